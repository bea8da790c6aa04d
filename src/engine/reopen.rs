//! The two endings that a run can come back from, with its history and its limits.

use anyhow::{Result, ensure};

use super::refusal::Refusal;
use super::{lifecycle, skill, trees};
use crate::model::journal::{Driver, Event, State};
use crate::model::pass::Pass;
use crate::store::runs::{self, Run};
use crate::store::sessions;
use crate::sys::files;

/// Leaves a `blocked` run paused, for `resume` to take up. A person must have spoken since.
/// Any other run stays as it is.
pub fn reopen_blocked(run: &mut Run, request: &str) -> Result<()> {
    if run.record.state != State::Blocked || run.record.arming.driver != Driver::Host {
        return Ok(());
    }
    let is_answered = sessions::awaiting_person(&run.record.arming.session)?.is_none();
    ensure!(is_answered, Refusal::Unanswered(run.id().to_owned()));
    reopen(run, State::Blocked, request)
}

/// The same for the session's last run, if it is of this loop as that is written now.
pub fn reopen_loop(session: &str, name: &str, request: &str) -> Result<()> {
    if !sessions::is_known(session)? || sessions::live_run(session)?.is_some() {
        return Ok(());
    }
    let Some(mut last) = runs::of_session(session)?.next() else { return Ok(()) };
    if last.record.arming.name != name || skill::edited_since_arming(&last).is_some() {
        return Ok(());
    }
    reopen_blocked(&mut last, request)
}

/// Arms a run that has passed again if its files have changed since, because nothing has judged
/// those changes. True if it did.
pub fn reopen_if_changed(run: &mut Run) -> Result<bool> {
    if run.record.state != State::Passed || !run.record.arming.root.exists() {
        return Ok(false);
    }
    let Some(passed) = run.record.last_pass().and_then(Pass::tree_after) else { return Ok(false) };
    let changed = trees::changed_since(run, passed);
    if trees::or_warn(run, changed)?.is_none() {
        return Ok(false);
    }
    reopen(run, State::Passed, "")?;
    lifecycle::resume(run)
}

/// Takes `passed` back from a run whose work fails as it is committed. The run is left paused.
pub fn reopen_passed(run: &mut Run) -> Result<()> {
    reopen(run, State::Passed, "")
}

fn reopen(run: &mut Run, from: State, request: &str) -> Result<()> {
    let _finishing = run.lock("finish")?;
    run.refresh()?;
    if run.record.state != from {
        return Ok(());
    }
    let session = run.record.arming.session.clone();
    ensure!(sessions::claim(&session, run.id())?, "session {session} has gone on to another run");
    files::if_present(fs_err::remove_file(lifecycle::announced(run)))?;
    run.append(Event::Reopened { request: request.to_owned() })?;
    sessions::end_turn(&session)
}

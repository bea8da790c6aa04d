//! The two endings that a run can come back from, with its history and its limits.

use std::path::Path;

use anyhow::{Result, ensure};

use super::refusal::Refusal;
use super::{lifecycle, skill, trees};
use crate::model::journal::{Driver, Event, State};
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
    let is_it =
        |run: &Run| run.record.arming.name == name && skill::edited_since_arming(run).is_none();
    let last = runs::of_session(session)?.next().filter(is_it);
    last.map_or(Ok(()), |mut run| reopen_blocked(&mut run, request))
}

/// `passed` speaks for one tree. True if the files have changed since, and the run is armed again.
pub fn reopen_if_changed(run: &mut Run) -> Result<bool> {
    if run.record.state != State::Passed || !run.record.arming.root.exists() {
        return Ok(false);
    }
    let (now, summary) = (trees::now(run)?, run.frozen()?.definition.summary);
    let passed = run.record.last_pass().and_then(|pass| pass.tree_after());
    let Some((passed, now)) = passed.zip(now) else { return Ok(false) };
    let is_ours = |path: &String| {
        let summary = summary.as_deref().map(|it| it.trim_start_matches("./"));
        summary.is_some_and(|summary| Path::new(path).ends_with(summary))
    };
    if trees::edits(run, passed, &now)?.iter().all(is_ours) {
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

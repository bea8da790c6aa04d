//! Pausing, resuming and ending. Whatever stops a run leaves a summary and tells `notify`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::others::Departure;
use super::{contract, others, reporter, trees, unsettled};
use crate::model::journal::{self, Driver, Event, Pause, State};
use crate::model::judge::CutShort;
use crate::model::warning::Warning;
use crate::store::runs::{self, Run};
use crate::store::sessions;
use crate::syntax::text;
use crate::sys::files;

/// The session's live run. An ending that a crash left half done is finished on the way.
pub fn live_run(session: &str) -> Result<Option<Run>> {
    let Some(id) = sessions::live_run(session)? else { return Ok(None) };
    if !runs::folder()?.join(&id).exists() {
        sessions::release(session, &id)?;
        bail!("run {id} was deleted while it was live, and verified nothing; the session is free");
    }
    let mut run = Run::open(&id)?;
    if run.record.state.is_live() {
        return Ok(Some(run));
    }
    finish(&mut run).map(|()| None)
}

/// Ends a live run. A run that is over keeps its ending.
pub fn end(run: &mut Run, state: State, reason: &str) -> Result<()> {
    let ending = Event::Ended { state, reason: text::clip(reason.trim(), 4000).into_owned() };
    run.update(|record| if record.state.is_live() { vec![ending] } else { Vec::new() })?;
    finish(run)
}

pub(super) fn cut_short(run: &mut Run, cause: CutShort) -> Result<()> {
    end(run, cause.state(), &cause.to_string())
}

/// Ends a run that was live while loophook was upgraded, so that no release has to judge by the
/// base of another. True if the run was such a one.
pub fn end_if_upgraded(run: &mut Run) -> Result<bool> {
    let is_outdated = run.record.state.is_live() && run.record.arming.version < journal::VERSION;
    if is_outdated {
        cut_short(run, CutShort::Upgraded)?;
    }
    Ok(is_outdated)
}

/// Ends the session's run for a person. The session is free afterwards, even if the run could not
/// be ended, which is the inner error.
pub fn disarm(session: &str, id: &str, reason: &str) -> Result<Result<Run>> {
    let ended =
        Run::open(id).and_then(|mut run| end(&mut run, State::Disarmed, reason).map(|()| run));
    sessions::release(session, id).map(|()| ended)
}

/// What follows an ending in the journal. Each step can be repeated after a crash, or by
/// another process that has seen the ending; `notify` still hears of it once.
pub(super) fn finish(run: &mut Run) -> Result<()> {
    let _finishing = run.lock("finish")?;
    run.refresh()?;
    if run.record.state.is_live() {
        return Ok(());
    }
    let arming = run.record.arming.clone();
    let state = run.record.state;
    let announced = announced(run);
    let is_news = !announced.exists();
    if is_news {
        // No fault in the guard may keep a run from ending.
        note_agent_gone(run);
        if let Some(edits) = trees::unjudged(run) {
            let _ = run.append(edits);
        }
        if let Some(stat) = trees::diffstat(run) {
            let _ = run.append(Event::Changed(stat));
        }
    }
    write_summary(run)?;
    if is_news && state.has_failed() && arming.driver == Driver::Host {
        sessions::await_person(&arming.session, &arming.id)?;
    }
    if is_news && state != State::Disarmed && arming.driver == Driver::Host {
        sessions::note_ending(&arming.session, &arming.id)?;
    }
    sessions::release(&arming.session, &arming.id)?;
    if !run.is_checking() {
        contract::end_strays(run)?;
    }
    if is_news {
        announce(run)?;
        fs_err::write(announced, "")?;
    }
    contract::remove_copy(run)
}

/// Adds to the journal and the summary of a run that has ended.
pub fn add_postscript(id: &str, event: Event) -> Result<()> {
    let mut run = Run::open(id)?;
    run.append(event)?;
    write_summary(&run)
}

/// The file that says that this ending has been told.
pub(super) fn announced(run: &Run) -> PathBuf {
    run.folder.join(format!("announced-{}", run.record.state))
}

/// Gives a live run to the id under which its conversation goes on.
pub fn hand_over(run: &mut Run, session: &str) -> Result<()> {
    let _finishing = run.lock("finish")?;
    run.refresh()?;
    let old = run.record.arming.session.clone();
    if !run.record.state.is_live() || !sessions::claim(session, run.id())? {
        return Ok(());
    }
    sessions::inherit(session, run.id())?;
    sessions::schedule(session, &sessions::scheduled(&old))?;
    run.append(Event::Continued { session: session.to_owned() })?;
    sessions::release(&old, run.id())
}

/// False if the run was not live, or was paused for this cause already.
pub fn pause(run: &mut Run, cause: Pause, reason: &str) -> Result<bool> {
    let is_new = run.update(|record| {
        // A pause that lifts by itself must not replace one that a person made.
        let stays = match (record.pause, cause) {
            (Some(Pause::Prompt), Pause::SessionEnd) if record.reason != reason => Pause::Prompt,
            (None, _) | (Some(Pause::ApiError), Pause::SessionEnd) => cause,
            (Some(Pause::ApiError | Pause::SessionEnd), Pause::Prompt) => cause,
            _ => return Vec::new(),
        };
        if !record.state.is_live() {
            return Vec::new();
        }
        vec![Event::Paused { cause: stays, reason: reason.to_owned() }]
    })?;
    // After an API error the agent goes on without a word to us, so its work stays its own.
    if is_new && cause != Pause::ApiError {
        note_agent_gone(run);
    }
    if is_new && cause != Pause::Prompt {
        write_summary(run)?;
        announce(run)?;
    }
    if is_new && cause == Pause::SessionEnd {
        contract::remove_copy(run)?;
    }
    Ok(is_new)
}

/// Records what the agent has done until the run paused or failed, so that it can be told from
/// what a person does next.
pub fn note_agent_gone(run: &mut Run) {
    let is_just_judged = !run.record.state.is_live() && !trees::is_cut_short(run);
    let judged = run.record.last_pass().and_then(|pass| pass.tree_after()).map(str::to_owned);
    match judged {
        Some(tree) if is_just_judged => note_departure(run, Departure::Judged(&tree)),
        _ => note_departure(run, Departure::Interrupted),
    }
}

/// The same at the end of a turn that has gone on after the run's ending.
pub fn note_late_work(run: &mut Run) {
    note_departure(run, Departure::Late);
}

/// The same at the end of a turn in which the agent has worked on without resuming the run.
pub fn note_work_in_pause(run: &mut Run) {
    if run.record.state != State::Armed && others::has_calls_in_pause(run) {
        note_departure(run, Departure::Interrupted);
    }
}

fn note_departure(run: &mut Run, departure: Departure) {
    if run.record.state == State::Passed {
        return;
    }
    let tree = match others::agent_leaves(run, departure).and_then(|()| others::join_base(run)) {
        Ok(()) => others::files_left_by_agent(run),
        Err(error) => {
            let _ = run.warn(Warning::NotAttributed(error));
            None
        }
    };
    let _ = unsettled::record_at_stop(run, tree.as_deref());
}

/// False if the run was not paused.
pub fn resume(run: &mut Run) -> Result<bool> {
    end_if_upgraded(run)?;
    if run.record.state == State::Paused
        && let Err(error) = others::agent_returns(run).and_then(|()| others::join_base(run))
    {
        run.warn(Warning::NotAttributed(error))?;
    }
    let is_resumed =
        run.update(
            |record| {
                if record.state == State::Paused { vec![Event::Resumed] } else { Vec::new() }
            },
        )?;
    if is_resumed {
        withdraw_summary(run)?;
    }
    Ok(is_resumed)
}

/// Removes the summary of a pause or an ending once the run goes on, since it is no longer true.
pub(super) fn withdraw_summary(run: &Run) -> Result<()> {
    Ok(files::if_present(fs_err::remove_file(run.summary())).map(drop)?)
}

/// Clears the counter and the history. The baseline and the budget stand.
pub fn reset(run: &mut Run) -> Result<()> {
    let is_reset =
        run.update(|record| if record.state.is_live() { vec![Event::Reset] } else { Vec::new() })?;
    ensure!(
        is_reset,
        "run {} has ended {}; arm the loop again instead",
        run.id(),
        run.record.state
    );
    Ok(())
}

/// Leaves word that the agent has stopped with the run still live, as far as the disk allows.
pub fn report_unjudged(run: &mut Run, why: &str) {
    let _ = run.warn(Warning::Unjudged(why));
    let _ = write_summary(run);
}

/// The same for a fault of ours, of which `notify` hears too.
pub fn report_fault(run: &mut Run, fault: &str) {
    let warning = Warning::Unjudged(fault).to_string();
    let is_new = run.record.warnings().all(|known| known != warning);
    report_unjudged(run, fault);
    if is_new {
        let _ = announce(run);
    }
}

fn write_summary(run: &Run) -> Result<()> {
    reporter::get()?.write_summary(run)
}

fn announce(run: &mut Run) -> Result<()> {
    reporter::get()?.announce(run)
}

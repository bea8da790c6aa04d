//! A turn, from its prompt until it has a run or is known to need none.

use std::path::Path;

use anyhow::Result;

use super::start::{self, TurnWork};
use super::{authors, checkout};
use crate::engine::{lifecycle, others, trees, written};
use crate::model::journal::State;
use crate::model::snapshots::Draft;
use crate::store::always::Checkout;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::store::turns::{self, Turn};

/// Why a turn's run may have to start.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    /// The agent has stopped in this folder.
    Stop { cwd: &'a Path, has_all_calls: bool },
    /// The session has entered or left a worktree.
    Move { has_all_calls: bool },
    /// The agent has called a command that needs a run, such as `declare`.
    Command,
}

/// Notes the files as they are at a prompt. This starts no process, unless git's index has changed.
///
/// True if the last turn had no stop, and its agent may have changed files. Nobody can tell those
/// edits from the user's later ones, so they go unchecked.
pub fn begin(session: &str, checkout: Checkout, has_all_calls: bool) -> Result<bool> {
    // A note that is damaged is replaced below.
    let unfinished = Turn::of(session).ok().flatten().filter(|last| !last.has_stopped);
    let snapshots = checkout::warm_up(&checkout);
    let files = snapshots.and_then(|snapshots| snapshots.draft());
    // After a failure the stop must not take the last turn's files for this one's.
    let files = files.inspect_err(|_| drop(sessions::forget_turn(session)))?;
    let mut has_unchecked_edits = checkout.take_note_of_unchecked_edits()?;
    if let Some(last) = unfinished.filter(|last| last.checkout == checkout) {
        has_unchecked_edits |= may_have_edits(&last, &files, has_all_calls)?;
    }
    turns::start_noting_calls(session)?;
    let reflog_bytes = others::reflog_bytes(&checkout.top);
    Turn::new(session, checkout, files, reflog_bytes).write()?;
    Ok(has_unchecked_edits)
}

/// Forgets the turn of a session that ends, as by `/clear`. If that turn leaves unchecked edits, the
/// next session in its checkout says so, since a host shows nothing of a session that has ended.
pub fn abandon(session: &str, has_all_calls: bool) -> Result<()> {
    let Some(turn) = Turn::of(session)? else { return Ok(()) };
    if turn.has_stopped || !turn.checkout.is_on()? {
        return Ok(());
    }
    if may_have_edits(&turn, &checkout::warm_up(&turn.checkout)?.draft()?, has_all_calls)? {
        turn.checkout.note_unchecked_edits()?;
    }
    sessions::forget_turn(session)
}

/// If the agent has made no call that can write, whatever has changed is the user's.
fn may_have_edits(turn: &Turn, now: &Draft, has_all_calls: bool) -> Result<bool> {
    if turn.files == *now || (has_all_calls && turn.calls()?.is_empty()) {
        return Ok(false);
    }
    let snapshots = checkout::warm_up(&turn.checkout)?;
    Ok(snapshots.tree_of(&turn.files)? != snapshots.tree_of(now)?)
}

/// Whether the session is in a turn that has had neither a stop nor a run.
pub fn is_open(session: &str) -> Result<bool> {
    Ok(Turn::of(session)?.is_some_and(|turn| !turn.has_stopped))
}

/// Starts the run of the session's turn, if the agent has changed files or the occasion needs one.
pub fn run_if_changed(session: &str, occasion: Occasion) -> Result<Option<Run>> {
    let Some(Turn { checkout, .. }) = Turn::of(session)? else { return Ok(None) };
    let Some(setting) = checkout.setting()? else { return Ok(None) };
    // One stop may arrive through several registrations, and the first takes the turn away.
    let _starting = checkout.lock()?;
    let Some(mut turn) = Turn::of(session)? else { return Ok(None) };
    let Some(prepared) = checkout.prepared()? else { return Ok(None) };
    if matches!(occasion, Occasion::Stop { .. }) && !turn.has_stopped {
        turn.has_stopped = true;
        turn.write()?;
    }

    let (has_all_calls, is_needed) = match occasion {
        Occasion::Stop { cwd, has_all_calls } => (has_all_calls, has_worked_elsewhere(&turn, cwd)?),
        Occasion::Move { has_all_calls } => (has_all_calls, false),
        Occasion::Command => (false, true),
    };
    let snapshots = &prepared.snapshots;
    let (at_prompt, now) = (snapshots.tree_of(&turn.files)?, snapshots.take()?);
    let base = authors::base_of(&turn, snapshots, (&at_prompt, &now), has_all_calls)?;
    // No snapshot shows an edit to a file such as `.env`, but it can break tests all the same.
    let is_needed =
        is_needed || (base == now && authors::has_edited_ignored(&turn, snapshots, &now)?);
    if base == now && !is_needed {
        return Ok(None);
    }
    let previous = start::previous_run(&checkout.top.join(&setting.folder))?;
    if let Some(previous) = &previous {
        written::forget_adopted(previous, &authors::files_of(turn.calls()?))?;
        // If the agent has only run the tests, what has changed is their reports and caches.
        if !is_needed && trees::are_alike(previous, &base, &now)? {
            return Ok(None);
        }
    }
    let work =
        TurnWork { session, checkout: &checkout, prepared, began: turn.began, base, now, previous };
    start::run(setting, work).map(Some)
}

/// Whether the agent has gone to another worktree by `cd`. The run follows it there.
fn has_worked_elsewhere(turn: &Turn, cwd: &Path) -> Result<bool> {
    let Some(here) = checkout::around(cwd)? else { return Ok(false) };
    let is_elsewhere = here.repository == turn.checkout.repository && here != turn.checkout;
    Ok(is_elsewhere && !turn.calls()?.is_empty())
}

/// Ends the session's live run if that is a turn's, since a person wants something else now.
pub fn give_way(session: &str, reason: &str) -> Result<Option<Run>> {
    let Some(id) = sessions::live_run(session)? else { return Ok(None) };
    // A run that cannot be opened is reported by whoever goes on to handle it.
    let Ok(mut run) = Run::open(&id) else { return Ok(None) };
    if !run.record.arming.is_turn || !run.record.state.is_live() {
        return Ok(None);
    }
    lifecycle::end(&mut run, State::Disarmed, reason)?;
    Ok(Some(run))
}

//! Changes by other people: edits in a pause, commits that come in, and other sessions' work in
//! the same checkout. They join the run's base, so they show nothing, and they are never undone.

mod base;
mod commits;
mod ledger;
mod look;
mod shared_checkout;
mod since_prompt;
mod tool_calls;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::trees;
use crate::model::journal::{Pause, State};
use crate::model::pass::Pass;
use crate::model::warning::Warning;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::tree::snapshot::replay::Replayed;
use commits::History;
pub use commits::{commits_at_arming, note_commits};
use ledger::{Author, Authorship, update};
use look::{Look, LookCause, look, look_after, new_commits};
pub use shared_checkout::{note_tool_call, note_write_without_run};
pub use since_prompt::{brought_in_by_git, reflog_bytes, stashed_since};
use tool_calls::Activity;

/// Starts to tell changes apart in the run's present worktree, whose baseline has left `tree`.
/// A plan's task has its worktree to itself, and is judged again when it is merged.
pub fn begin(run: &Run, tree: Option<&str>) -> Result<()> {
    let (Some(snapshots), Some(tree)) = (&run.record.arming.snapshots, tree) else { return Ok(()) };
    if run.record.arming.is_of_a_task() {
        return Ok(());
    }
    snapshots.note_empty_folders()?;
    let _looking = ledger::lock(&snapshots.top)?;
    let ledger = Authorship {
        seen: tree.to_owned(),
        seen_at: Timestamp::now(),
        // A prompt may have paused the run while its baseline was being taken.
        is_agent_away: matches!(run.record.pause, Some(Pause::Prompt | Pause::SessionEnd)),
        calls_in_pause: None,
        left_by_agent: None,
        history: History::begin(&snapshots.top, run.record.place().start.as_deref())?,
        neighbours: meet_neighbours(run, &snapshots.top)?,
        announced: BTreeMap::new(),
        steps: Vec::new(),
        measured: tree.to_owned(),
        are_results_outdated: false,
    };
    ledger.write(run)
}

/// Makes the run known to the other live runs in its checkout, and gives their ids.
fn meet_neighbours(run: &Run, top: &Path) -> Result<Vec<String>> {
    let mut met = Vec::new();
    for (_, id) in sessions::all()?.into_iter().filter(|(_, id)| id != run.id()) {
        let Some(other) = ledger::neighbour(&id, top) else { continue };
        let Ok(Some(mut theirs)) = Authorship::of(&other) else { continue };
        if !theirs.neighbours.iter().any(|known| known == run.id()) {
            // What has changed so far must not be taken for the newcomer's work.
            look(&other, &mut theirs, LookCause::Other)?;
            theirs.neighbours.push(run.id().to_owned());
            theirs.write(&other)?;
        }
        met.push(id);
    }
    Ok(met)
}

/// Attributes what has changed, before the agent's work is judged or put back. With no neighbour
/// and no new commit it is all the agent's, which takes no snapshot to find out.
pub fn at_stop(run: &Run) -> Result<()> {
    let Some(known) = Authorship::of(run)? else { return Ok(()) };
    let has_moved = known.history.as_ref().is_some_and(History::may_have_moved);
    if !known.is_shared() && !has_moved {
        return Ok(());
    }
    update(run, |ledger| {
        let commits = new_commits(run, ledger)?;
        if commits.is_empty() && !ledger.is_shared() {
            return Ok(());
        }
        tool_calls::note(run, Activity::Idle)?;
        let occasion = if run.record.state.is_live() { LookCause::Stop } else { LookCause::Other };
        look_after(run, ledger, commits, occasion)
    })
}

/// How the agent's work came to an end.
pub enum Departure<'a> {
    /// A verdict on this tree has ended the run, so there is nothing new to look at.
    Judged(&'a str),
    /// The run was paused or ended in the middle of a turn.
    Interrupted,
    /// The turn has gone on after the run's ending, so what changed since is the agent's too.
    Late,
}

/// Attributes what has changed until now. If the run is to go on, as after a pause or a question
/// to a person, whatever changes from now on is the user's.
pub fn agent_leaves(run: &Run, departure: Departure) -> Result<()> {
    update(run, |ledger| {
        match departure {
            Departure::Judged(tree) => ledger.left_by_agent = Some(tree.to_owned()),
            Departure::Interrupted | Departure::Late => {
                ledger.is_agent_away &= matches!(departure, Departure::Interrupted);
                look(run, ledger, LookCause::Other)?;
                ledger.left_by_agent = Some(ledger.seen.clone());
            }
        }
        ledger.is_agent_away = matches!(run.record.state, State::Paused | State::Blocked);
        ledger.calls_in_pause = None;
        tool_calls::note(run, Activity::Idle)
    })
}

/// Whether the run's session has called a tool in this turn, although the run is paused or blocked.
pub fn has_calls_in_pause(run: &Run) -> bool {
    matches!(Authorship::of(run), Ok(Some(ledger)) if ledger.calls_in_pause.is_some())
}

/// From now on whatever is not explained otherwise is the agent's again.
pub fn agent_returns(run: &Run) -> Result<()> {
    update(run, |ledger| {
        let Some(snapshots) = &run.record.arming.snapshots else { return Ok(()) };
        if ledger.is_agent_away {
            look(run, ledger, LookCause::Other)?;
            snapshots.note_empty_folders()?;
        }
        ledger.is_agent_away = false;
        ledger.calls_in_pause = None;
        for id in meet_neighbours(run, &snapshots.top)? {
            if !ledger.neighbours.contains(&id) {
                ledger.neighbours.push(id);
            }
        }
        Ok(())
    })
}

/// Moves the base by what others have been found to have changed.
pub fn join_base(run: &mut Run) -> Result<()> {
    let is_waiting = |ledger: &Authorship| ledger.steps.iter().any(|step| !step.waiting.is_empty());
    if !Authorship::of(run)?.as_ref().is_some_and(is_waiting) {
        return Ok(());
    }
    let _looking = ledger::lock(&run.record.place().top)?;
    run.refresh()?;
    let (Some(mut ledger), Some(old)) = (Authorship::of(run)?, run.record.base_tree()) else {
        return Ok(());
    };
    let old = old.to_owned();
    let events = base::join(run, &mut ledger)?;
    // The journal comes first, since a step that joins twice after a crash changes nothing more.
    ledger.are_results_outdated |= run.update(|_| events)?;
    ledger.write(run)?;
    let paths = trees::edits(run, &old, run.record.base_tree().unwrap_or(&old))?;
    if paths.is_empty() { Ok(()) } else { run.warn(Warning::Joined(&paths)) }
}

/// Another run as it will be after its own [`join_base`]. Nothing is written, since it may be in
/// the middle of a pass.
pub fn with_base_joined(run: &Run) -> Result<Run> {
    let events = match Authorship::of(run)? {
        Some(mut ledger) if run.record.state == State::Armed => base::join(run, &mut ledger)?,
        _ => Vec::new(),
    };
    Ok(events.into_iter().fold(run.clone(), |run, event| run.with(event)))
}

/// The base on which the checks last ran, if others have changed files since.
pub fn outdated_base(run: &Run) -> Result<Option<String>> {
    let ledger = Authorship::of(run)?.filter(|ledger| ledger.are_results_outdated);
    Ok(ledger.map(|ledger| ledger.measured))
}

/// Notes that the baseline's results now speak of this tree.
pub fn note_measured(run: &Run, tree: &str) -> Result<()> {
    update(run, |ledger| {
        ledger.measured = tree.to_owned();
        ledger.are_results_outdated = false;
        Ok(())
    })
}

/// The work tree when the run last paused or ended.
pub fn files_left_by_agent(run: &Run) -> Option<String> {
    Authorship::of(run).ok()??.left_by_agent
}

/// Notes that loophook has put these files back, which the neighbours must not take for their work.
pub fn note_put_back(run: &Run, paths: Vec<String>) -> Result<()> {
    update(run, |ledger| match &run.record.arming.snapshots {
        Some(snapshots) if ledger.is_shared() => Look::new(run, snapshots, ledger)?.claim(paths),
        _ => Ok(()),
    })
}

/// A tree of `pass`, with all that others have changed since. Where they changed the same lines as
/// the agent, the whole file is as it was found, so that nothing of theirs is lost.
pub fn brought_up_to_date(run: &Run, pass: &Pass, tree: &str) -> Result<Replayed> {
    let mut result = Replayed { tree: tree.to_owned(), overlaps: Vec::new() };
    let (Some(ledger), Some(snapshots)) = (Authorship::of(run)?, &run.record.arming.snapshots)
    else {
        return Ok(result);
    };
    let earlier = run.record.passes().take_while(|other| !std::ptr::eq(*other, pass)).count();
    for step in &ledger.steps {
        if step.author == Author::Agent || step.passes <= earlier {
            continue;
        }
        let change = snapshots.change(&step.from, &step.to, &step.paths)?;
        let Replayed { tree, overlaps } = snapshots.replay(&result.tree, &change)?;
        result.tree = snapshots.compose(&tree, &step.work_tree, &overlaps)?;
        result.overlaps.extend(overlaps);
    }
    result.overlaps.sort();
    result.overlaps.dedup();
    Ok(result)
}

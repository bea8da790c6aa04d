//! Letting the changes of other people join a run's base.

use std::collections::BTreeSet;

use anyhow::Result;

use super::ledger::{self, Attribution, Author, Authorship};
use crate::engine::unsettled;
use crate::model::journal::Event;
use crate::model::snapshots::Snapshots;
use crate::store::runs::Run;
use crate::tree::snapshot::{Root, compose};

/// Gives the events that move the base by every step that is waiting, and ticks those off.
pub fn join(run: &Run, ledger: &mut Authorship) -> Result<Vec<Event>> {
    let (Some(snapshots), Some(old)) = (&run.record.arming.snapshots, run.record.base_tree())
    else {
        return Ok(Vec::new());
    };
    let mut base = old.to_owned();
    let mut excused = Vec::new();
    for position in 0..ledger.steps.len() {
        let (earlier, [step, ..]) = ledger.steps.split_at_mut(position) else { break };
        if step.waiting.is_empty() {
            continue;
        }
        base = cancel_reversals(snapshots, base, earlier, step)?;
        step.base_before = Some(base.clone());
        let held = unsettled_by_author(run, step)?;
        let ready: Vec<_> = step.waiting.extract_if(.., |name| !held.contains(name)).collect();
        let rebased = snapshots.rebase(&base, snapshots.change(&step.from, &step.to, &ready)?)?;
        base = rebased.tree;
        if step.author == Author::User && !rebased.overlaps.is_empty() {
            let joined = run.with(Event::BaseMoved { tree: base.clone() });
            let left = snapshots.with_blobs(&step.from, &rebased.before)?;
            excused.extend(reworked_edits(&joined, &left, &step.to, &rebased.overlaps)?);
        }
    }
    let mut events = Vec::new();
    if base != old {
        events.push(Event::BaseMoved { tree: base });
    }
    if !excused.is_empty() {
        events.push(Event::Excused { findings: excused });
    }
    Ok(events)
}

/// A person may stash the agent's edit in one pause and bring it back in the next, or switch to a
/// branch and back. Such a pair of steps is no change, and the edit is still the agent's.
fn cancel_reversals(
    snapshots: &Snapshots,
    mut base: String,
    earlier: &mut [Attribution],
    step: &mut Attribution,
) -> Result<String> {
    if step.author != Author::User {
        return Ok(base);
    }
    for first in earlier.iter_mut().rev().filter(|first| first.author == Author::User) {
        let Some(base_before) = &first.base_before else { continue };
        let mut reversed = step.waiting.clone();
        reversed.retain(|name| first.paths.contains(name));
        let there = snapshots.change(&first.from, &first.to, &reversed)?;
        let back = snapshots.change(&step.from, &step.to, &reversed)?;
        reversed.retain(|name| {
            there.before[name] == back.after[name] && there.after[name] == back.before[name]
        });
        base = snapshots.compose(&base, base_before, &reversed)?;
        for names in [&mut first.paths, &mut step.paths, &mut step.waiting] {
            names.retain(|name| !reversed.contains(name));
        }
    }
    Ok(base)
}

/// The files in which the step's author, if that is another run, has unsettled test edits. They
/// wait until that run passes, or else two agents could each pass on what the other has weakened.
fn unsettled_by_author(run: &Run, step: &Attribution) -> Result<BTreeSet<String>> {
    let Author::Neighbour(id) = &step.author else { return Ok(BTreeSet::new()) };
    let Some(other) = ledger::neighbour(id, &run.record.place().top) else {
        return Ok(BTreeSet::new());
    };
    let paths = unsettled::of(&other)?.by_file.into_keys();
    Ok(paths.flat_map(|path| stored_names(&other, &path)).collect())
}

/// The ids of the test edits that a person has made by changing some of the agent's own lines. The
/// base cannot take those lines without taking the rest of the agent's with them. `left` is the
/// tree that the person found, and `made` the one that they made of it.
fn reworked_edits(run: &Run, left: &str, made: &str, overlaps: &[String]) -> Result<Vec<String>> {
    let before = unsettled::find(run, Some(left))?;
    let mut reworked = Vec::new();
    for (path, ids) in unsettled::find(run, Some(made))?.by_file {
        if stored_names(run, &path).iter().any(|name| overlaps.contains(name)) {
            reworked.extend(ids.into_iter().filter(|id| !before.has(&path, id)));
        }
    }
    Ok(reworked)
}

/// The names under which the run's snapshots may hold a file, given by its path from the root.
fn stored_names(run: &Run, path: &str) -> Vec<String> {
    let arming = &run.record.arming;
    let Some(snapshots) = &arming.snapshots else { return Vec::new() };
    compose::stored_names(&Root::new(snapshots, &arming.root).in_snapshot(path))
}

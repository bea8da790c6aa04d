//! A loop that is bound to a LOOP.md.
//!
//! The agent can edit the file, so the journal says what is owed: an item is owed from when the
//! run first sees it until it is proven, or dropped by a person. One that leaves the file in any
//! other way is put back.

pub mod desk;
mod discover;
mod done;
mod earn;

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::ZonedDateTime;

use super::trees;
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::item::Item;
use crate::model::journal::Event;
use crate::model::pass::Pass;
use crate::model::tally::{ItemStep, ReviewKind, Tally};
use crate::model::warning::Warning;
use crate::store::lists::{self, Author};
use crate::store::runs::Run;
use crate::tasks::loop_md::Section::{self, Blocked, Done, Open};
use crate::tasks::loop_md::{LoopMd, Moment};

pub const UNFINISHED: [Section; 2] = [Open, Blocked];

pub fn path(root: &Path, definition: &Definition) -> Option<PathBuf> {
    definition.tasks.as_ref().map(|file| root.join(file))
}

/// Refuses a list that cannot be followed, and lowers the limits to its bounds.
pub(super) fn bind(root: &Path, definition: &mut Definition) -> Result<()> {
    let Some(path) = path(root, definition) else { return Ok(()) };
    let list = LoopMd::read(&path)?;
    list.bounds()?.tighten(definition);
    list.check_cadences()
}

/// A person is starting a loop on this list, and so stands behind the commands in it, but for
/// those that an agent is known to have written.
pub fn vouch(root: &Path, definition: &Definition) -> Result<()> {
    let Some(path) = path(root, definition) else { return Ok(()) };
    lists::attribute(&path, &LoopMd::read(&path)?.commands(), Author::Person)
}

/// Changes the list under its lock. With a live run, the list is first put in step with the
/// journal, and the journal then learns of what the change opened.
pub fn edit<T>(
    path: &Path,
    run: Option<&mut Run>,
    change: impl FnOnce(&mut LoopMd, Option<&mut Run>) -> Result<T>,
) -> Result<T> {
    LoopMd::edit(path, &lists::lock_path(path)?, |list| {
        let Some(run) = run else { return change(list, None) };
        reconcile(run, list)?;
        let result = change(list, Some(run))?;
        reconcile(run, list)?;
        Ok(result)
    })
}

fn reconcile(run: &mut Run, list: &mut LoopMd) -> Result<()> {
    run.refresh()?;
    let owed = run.record.owed();
    let missing = owed.iter().copied().filter(|item| !list.has(&UNFINISHED, &item.id));
    let (moved, deleted): (Vec<_>, Vec<_>) =
        missing.cloned().partition(|item| list.has(&[Done], &item.id));
    moved.iter().try_for_each(|item| list.put_back(item))?;
    list.add(&deleted)?;
    let mut changes: Vec<_> =
        moved.into_iter().chain(deleted).map(|item| (ItemStep::Restored, item)).collect();
    let unfinished = UNFINISHED.into_iter().flat_map(|section| list.items(section));
    let new = unfinished.filter(|item| owed.iter().all(|known| known.id != item.id));
    changes.extend(new.map(|item| (ItemStep::Opened, item.clone())));
    if run.record.baseline().is_some() {
        lists::attribute(&list.path, &list.commands(), Author::Agent)?;
    }
    let events = changes.into_iter().map(|(change, item)| Event::Item { change, item });
    run.update(|_| events.collect()).map(drop)
}

/// Removes an item that a person has given up.
pub fn drop_item(path: &Path, run: Option<&mut Run>, wanted: &str) -> Result<Item> {
    edit(path, run, |list, run| {
        let item = list.find(&UNFINISHED, wanted)?;
        list.remove(&item.id, &UNFINISHED)?;
        let dropped = Event::Item { change: ItemStep::Dropped, item: item.clone() };
        run.map_or(Ok(()), |run| run.append(dropped))?;
        Ok(item)
    })
}

/// Logs a review, and opens an item for each finding that has none.
pub fn reviewed(
    path: &Path,
    run: Option<&mut Run>,
    review: ReviewKind,
    findings: &[Item],
) -> Result<Vec<Item>> {
    edit(path, run, |list, run| {
        let tree = match run {
            Some(run) => trees::now(run)?.map(|tree| steady_name(run, list, tree)),
            None => None,
        };
        list.log_review(&moment(tree.as_deref()), review, findings.len())?;
        list.add_new(findings)
    })
}

/// Brings the list up to date with a pass, and the pass with the list.
///
/// A list that cannot be read or filled holds up the run, and says why: it may hide work.
pub(super) fn tally(run: &mut Run, definition: &Definition, pass: &mut Pass) {
    let Some(path) = path(&run.record.home.root, definition) else { return };
    let tally = count(run, definition, pass, &path)
        .unwrap_or_else(|error| Tally { fault: Some(format!("{error:#}")), ..Tally::default() });
    let done = run.record.items(ItemStep::Done).count();
    let is_countable = pass.checks.iter().all(|check| !check.reading.build_error);
    if done > 0 && (pass.score.is_some() || is_countable) {
        pass.score.get_or_insert_default().points += done as f64;
    }
    pass.items = Some(Tally { done, ..tally });
}

fn count(run: &mut Run, definition: &Definition, pass: &Pass, path: &Path) -> Result<Tally> {
    let claims = done::settle(run, definition, pass, path)?;
    let found = discover::find(&run.record.arming.root, definition, &pass.checks);
    let mut tally = edit(path, Some(run), |list, run| {
        let run = run.as_deref();
        let dropped = run.iter().flat_map(|run| run.record.items(ItemStep::Dropped));
        let mut new = found.as_ref().map(|found| found.new_in(list)).unwrap_or_default();
        new.retain(|item| dropped.clone().all(|dropped| dropped.id != item.id));
        list.add(&new)?;

        let (open, blocked) = (list.items(Open), list.items(Blocked));
        let is_finishing = pass.outcome == Outcome::Pass && open.is_empty() && blocked.is_empty();
        // The pass has no line in the log yet, and a baseline is no cycle.
        let is_cycle = run.iter().any(|run| run.record.baseline().is_some());
        let cycle = list.cycle().saturating_add(is_cycle.into());
        let tree = run.zip(pass.tree.clone()).map(|(run, tree)| steady_name(run, list, tree));
        let due = list.due_reviews(&moment(tree.as_deref()), cycle, is_finishing)?;
        Ok(Tally {
            open: open.len(),
            next: open.first().copied().cloned(),
            blocked: blocked.into_iter().take(50).cloned().collect(),
            due,
            fault: found.as_ref().err().map(|error| format!("{error:#}")),
            ..claims
        })
    })?;
    tally.next = tally.next.map(|next| done::as_first_seen(run, next));
    Ok(tally)
}

/// Writes the pass that was just recorded into the Sync log. A failure costs no verdict.
pub(super) fn log(run: &mut Run, definition: &Definition) -> Result<()> {
    let Some(path) = path(&run.record.home.root, definition) else { return Ok(()) };
    let Some(pass) = run.record.last_pass() else { return Ok(()) };
    let tally = pass.items.as_ref().map(ToString::to_string).unwrap_or_default();
    let state = match run.record.state {
        _ if pass.number == 0 => "; armed".into(),
        state if state.is_live() => String::new(),
        state => format!("; ended {state}"),
    };
    let detail = format!("check {}; {tally}{state}", pass.outcome);
    let logged = edit(&path, None, |list, _| {
        let tree = pass.tree.clone().map(|tree| steady_name(run, list, tree));
        list.log_cycle(&moment(tree.as_deref()), pass.number == 0, &detail)?;
        Ok(list.warnings())
    });
    let warnings = logged.unwrap_or_else(|error| vec![Warning::NoSyncLog(error).to_string()]);
    warnings.into_iter().try_for_each(|warning| run.warn(warning))
}

/// The log's last name for a tree, as long as only the check's own files have changed since.
fn steady_name(run: &Run, list: &LoopMd, tree: String) -> String {
    let is_same = |last: &&str| trees::edits(run, last, &tree).is_ok_and(|e| e.is_empty());
    list.last_tree().filter(is_same).map_or_else(|| tree.clone(), str::to_owned)
}

fn moment(tree: Option<&str>) -> Moment<'_> {
    Moment { now: ZonedDateTime::now().datetime(), tree }
}

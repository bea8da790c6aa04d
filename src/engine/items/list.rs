//! Changing a loop's list, in step with its journal.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::definition::Definition;
use crate::model::item::Item;
use crate::model::journal::Event;
use crate::model::tally::ItemStep;
use crate::store::lists::{self, CommandAuthor};
use crate::store::runs::Run;
use crate::tasks::loop_md::LoopMd;
use crate::tasks::loop_md::Section::{self, Blocked, Done, Open};

pub const UNFINISHED: [Section; 2] = [Open, Blocked];

pub fn path(root: &Path, definition: &Definition) -> Option<PathBuf> {
    definition.tasks.as_ref().map(|file| root.join(file))
}

/// Refuses a list that cannot be followed, and lowers the limits to its bounds.
pub fn bind(root: &Path, definition: &mut Definition) -> Result<()> {
    let Some(path) = path(root, definition) else { return Ok(()) };
    let list = LoopMd::read(&path)?;
    list.bounds()?.tighten(definition);
    list.check_cadences()
}

/// Allows the commands in the list, since a person is starting a loop on it. Those that an agent is
/// known to have written stay forbidden.
pub fn vouch(root: &Path, definition: &Definition) -> Result<()> {
    let Some(path) = path(root, definition) else { return Ok(()) };
    lists::attribute(&path, &LoopMd::read(&path)?.commands(), CommandAuthor::Person)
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

/// Puts back the owed items that have left the list without proof, and records the new ones.
fn reconcile(run: &mut Run, list: &mut LoopMd) -> Result<()> {
    run.refresh()?;
    let owed = run.record.owed();
    let event = |change, item: &Item| Event::Item { change, item: item.clone() };
    let missing = owed.iter().copied().filter(|item| !list.has(&UNFINISHED, &item.id));
    let (moved, deleted): (Vec<_>, Vec<_>) =
        missing.cloned().partition(|item| list.has(&[Done], &item.id));
    for item in &moved {
        list.put_back(item)?;
    }
    list.add(&deleted)?;
    let mut events: Vec<_> =
        moved.iter().chain(&deleted).map(|item| event(ItemStep::Restored, item)).collect();

    for item in UNFINISHED.into_iter().flat_map(|section| list.items(section)) {
        if owed.iter().all(|known| known.id != item.id) {
            events.push(event(ItemStep::Opened, item));
        }
    }
    // Once the run is under way, a command that is new to the list may be the agent's.
    if run.record.baseline().is_some() {
        lists::attribute(&list.path, &list.commands(), CommandAuthor::Agent)?;
    }
    run.update(|_| events).map(drop)
}

/// Removes an item that a person has given up.
pub fn drop_item(path: &Path, run: Option<&mut Run>, wanted: &str) -> Result<Item> {
    edit(path, run, |list, run| {
        let item = list.find(&UNFINISHED, wanted)?;
        list.remove(&item.id, &UNFINISHED)?;
        if let Some(run) = run {
            run.append(Event::Item { change: ItemStep::Dropped, item: item.clone() })?;
        }
        Ok(item)
    })
}

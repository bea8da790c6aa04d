//! The green pass that waits for the checker.
//!
//! The journal has only a short form of it. The checker's table is verified against all the names
//! in this one, and the stop after the review need not run the checks on the same files again.

use std::path::PathBuf;

use anyhow::Result;

use super::trees;
use crate::model::definition::Definition;
use crate::model::journal::Event;
use crate::model::pass::Pass;
use crate::store::runs::Run;
use crate::sys::versioned;
use crate::trials;

const VERSION: u32 = 1;

fn file(run: &Run) -> PathBuf {
    run.of_place("held.json")
}

pub fn save(run: &Run, pass: &Pass) -> Result<()> {
    versioned::write(&file(run), VERSION, pass)
}

/// The saved pass, if it was taken on the files of this tree.
pub fn of_tree(run: &Run, tree: Option<&str>) -> Option<Pass> {
    let pass: Pass = versioned::read(&file(run), VERSION).ok()??;
    trees::are_alike(run, pass.tree_after()?, tree?).ok()?.then_some(pass)
}

/// Whether the same files must give the same results. A task list or a server may change by itself.
pub fn depends_on_files_alone(definition: &Definition) -> bool {
    definition.tasks.is_none() && !definition.contract().iter().any(trials::is_remote)
}

/// The results of the held checks, if nothing but the review has happened since they ran.
pub fn checks_again(run: &mut Run, definition: &Definition) -> Result<Option<Pass>> {
    let interrupts = |event: &&Event| {
        matches!(event, Event::Resumed | Event::Moved(_) | Event::BaseMoved { .. })
    };
    let asks = |event: &Event| matches!(event, Event::ReviewAsked { pass: Some(_), .. });
    let is_held = run.record.since_last_pass().take_while(|event| !interrupts(event)).any(asks);
    if !is_held || !depends_on_files_alone(definition) {
        return Ok(None);
    }
    let tree = trees::now(run)?;
    let Some(Pass { checks, changed, spent, .. }) = of_tree(run, tree.as_deref()) else {
        return Ok(None);
    };
    Ok(Some(Pass { tree, changed, spent, ..Pass::of(checks) }))
}

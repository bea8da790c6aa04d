//! Starting the run of a turn, and deleting those of older turns.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::{checkout, unrun};
use crate::engine::arm::{self, ArmRequest, TurnStart};
use crate::engine::{exports, prompt_base, written};
use crate::model::journal::Driver;
use crate::model::skill::Loop;
use crate::store::always::{AlwaysOn, Checkout, Prepared};
use crate::store::contact::Contact;
use crate::store::runs::{self, Run};
use crate::tree::Workspace;
use crate::tree::snapshot::compose;

/// A project keeps the runs of its newest turns, and of the newest that failed before those.
const KEPT_TURNS: usize = 5;
const KEPT_FAILURES: usize = 3;

/// What a turn has done by the time that its run starts.
pub struct TurnWork<'a> {
    pub session: &'a str,
    pub checkout: &'a Checkout,
    pub prepared: Prepared,
    /// The time of its prompt.
    pub began: SystemTime,
    pub base: String,
    pub now: String,
    /// The run of the last turn in the same folder.
    pub previous: Option<Run>,
}

pub fn previous_run(root: &Path) -> Result<Option<Run>> {
    let mut turns = runs::matching(|arming| arming.is_turn && arming.root == root)?;
    Ok(turns.find(|run| run.record.place().number == 0))
}

/// The caller holds the checkout's lock.
pub fn run(setting: AlwaysOn, work: TurnWork) -> Result<Run> {
    let root: PathBuf = work.checkout.top.join(&setting.folder).components().collect();
    let looped = with_commands_of_base(setting.looped, &root, &setting.folder, &work)?;
    let path = exports::path_of(work.session, &root);
    arm::refuse_missing_programs(&looped.definition, &root, path)?;

    let request = ArmRequest {
        looped,
        source: None,
        root,
        session: work.session.to_owned(),
        driver: Driver::Host,
        request: String::new(),
        contact: Contact::default(),
    };
    let definition = &request.looped.definition;
    let start = TurnStart { snapshots: &work.prepared.snapshots, base: &work.base };
    let run = arm::claim_session(&request, Some(start), |run| {
        if let Some(previous) = &work.previous {
            written::carry_over(previous, run)?;
            unrun::carry_over(previous, run);
        }
        prompt_base::begin(run, definition, &work.base, work.began)
    })?;

    // This is for later turns. If it fails they try again, and this turn must still be judged.
    let _ = checkout::prepare(work.checkout, &request.root, definition);
    let _ = forget_older_turns(&run, &work);
    Ok(run)
}

/// The loop with the commands that the base has, so that no turn chooses its own. They are looked
/// for in a copy of the base only if the present files give other commands than the last turn had.
fn with_commands_of_base(
    looped: Loop,
    root: &Path,
    folder: &Path,
    work: &TurnWork,
) -> Result<Loop> {
    let mut present = looped.clone();
    let found = checkout::find_command(&mut present, root);
    if found.is_ok() && checkout::commands(&present.definition) == work.prepared.commands {
        return Ok(present);
    }
    let snapshots = &work.prepared.snapshots;
    let mut originals =
        snapshots.blobs_of(&work.base, &snapshots.changed(&work.base, &work.now)?)?;
    originals.retain(|_, blob| blob.as_ref().is_none_or(compose::is_kept));
    let mut copy =
        Workspace::copy(&snapshots.top, None, &|| false)?.context("it was interrupted")?;
    copy.lay(&originals)?;
    let mut of_base = looped;
    match checkout::find_command(&mut of_base, &copy.root().join(folder)) {
        Ok(()) => Ok(of_base),
        // The turn may have written the project's first tests.
        Err(_) => found.map(|()| present),
    }
}

fn forget_older_turns(run: &Run, work: &TurnWork) -> Result<()> {
    let project = &run.record.arming.project;
    let turns = runs::matching(|arming| arming.is_turn && arming.project == *project)?;
    let mut failures = 0;
    for old in turns.skip(KEPT_TURNS).filter(|old| !old.record.state.is_live()) {
        if old.record.state.has_failed() && failures < KEPT_FAILURES {
            failures += 1;
        } else if !old.is_checking() {
            runs::remove(&old.folder)?;
        }
    }
    work.checkout.forget_removed_worktrees()?;
    work.prepared.snapshots.prune_if_due()
}

//! Turning always-on on and off, and keeping a checkout ready for the next prompt.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::engine::refusal::Refusal;
use crate::engine::{arm, inspect, lifecycle, select};
use crate::model::definition::{Definition, Trigger};
use crate::model::journal::State;
use crate::model::skill::Loop;
use crate::model::snapshots::Snapshots;
use crate::store;
use crate::store::always::{self, AlwaysOn, Checkout, Prepared};
use crate::store::runs::{self, Run};
use crate::sys::git::Repository;
use crate::sys::{files, names};
use crate::tree::listing;

/// The nearest checkout around a folder that has always-on. No process is started, since every
/// prompt asks.
pub fn around(folder: &Path) -> Result<Option<Checkout>> {
    if !always::is_on_anywhere()? {
        return Ok(None);
    }
    for checkout in files::real(folder).ancestors().filter_map(at) {
        if checkout.is_on()? {
            return Ok(Some(checkout));
        }
    }
    Ok(None)
}

/// `None` unless the folder is the top of a work tree.
fn at(top: &Path) -> Option<Checkout> {
    let own = listing::git_folder(top);
    if !own.join("HEAD").exists() {
        return None;
    }
    let shared = names::text(&std::fs::read(own.join("commondir")).unwrap_or_default());
    let repository = files::real(&own.join(names::path(shared.trim_end_matches(['\r', '\n']))));
    Some(Checkout { top: top.to_owned(), repository })
}

/// Freezes the loop for the repository around `root`, and gives it with the commands found there.
pub fn turn_on(mut looped: Loop, root: &Path) -> Result<Loop> {
    let root = files::canonical(root)?;
    let checkout = root.ancestors().find_map(at).with_context(|| {
        format!(
            "--always needs a git repository, and {} is in none; run `git init`",
            root.display()
        )
    })?;
    refuse_unfit(&looped.definition)?;
    // A `final` check waits for the others to pass, and what a ratchet allows is known only later.
    for check in &mut looped.definition.checks {
        check.is_final = false;
    }
    let setting = AlwaysOn { folder: root.strip_prefix(&checkout.top)?.to_owned(), looped };
    let found = with_commands(setting.looped.clone(), &root)?;

    let was_on = checkout.is_on()?;
    checkout.turn_on(&setting)?;
    let _preparing = checkout.lock()?;
    // Turning it on again is the remedy for any damage to the snapshots.
    checkout.start_over()?;
    if let Err(error) = prepare(&checkout, &root, &found.definition) {
        if !was_on {
            checkout.turn_off()?;
        }
        return Err(error);
    }
    Ok(found)
}

/// The loop that a turn in this folder would run now. `None` where always-on is off.
pub fn loop_around(folder: &Path) -> Result<Option<Loop>> {
    let Some(checkout) = around(folder)? else { return Ok(None) };
    let Some(AlwaysOn { folder, looped }) = checkout.setting()? else { return Ok(None) };
    with_commands(looped, &checkout.top.join(folder)).map(Some)
}

fn with_commands(mut looped: Loop, root: &Path) -> Result<Loop> {
    find_command(&mut looped, root)?;
    arm::refuse_missing_programs(&looped.definition, root, None)?;
    Ok(looped)
}

/// The usual remedy for a missing command would arm a run, so this names another.
pub(super) fn find_command(looped: &mut Loop, root: &Path) -> Result<()> {
    match arm::find_command(looped, root) {
        Err(error) if matches!(error.downcast_ref(), Some(Refusal::NoCommand { .. })) => {
            bail!(Refusal::NoCommandForTurns(root.to_owned()))
        }
        found => found.map(drop),
    }
}

fn refuse_unfit(definition: &Definition) -> Result<()> {
    for (key, is_set) in [
        ("minimize", definition.minimize.is_some()),
        ("maximize", definition.maximize.is_some()),
        ("tasks", definition.tasks.is_some()),
        ("trigger", definition.trigger == Trigger::SelfPace),
    ] {
        ensure!(!is_set, "`{key}` cannot hold for every turn; arm such a loop by its name");
    }
    Ok(())
}

/// Turns it off for the repository, and gives the turns' runs that were live there.
pub fn turn_off(checkout: &Checkout) -> Result<Vec<Run>> {
    checkout.turn_off()?;
    let is_here = select::is_of_project(&checkout.top);
    let turns = runs::matching(|arming| arming.is_turn && is_here(&arming.project, &arming.root))?;
    let mut live: Vec<_> = turns.filter(|run| run.record.state.is_live()).collect();
    for run in &mut live {
        lifecycle::end(run, State::Disarmed, "a person turned always-on off")?;
    }
    Ok(live)
}

/// The checkout's snapshots. In a new worktree that takes a first one, which reads every file.
pub fn warm_up(checkout: &Checkout) -> Result<Snapshots> {
    if let Some(prepared) = checkout.prepared()? {
        return Ok(prepared.snapshots);
    }
    let _preparing = checkout.lock()?;
    let AlwaysOn { folder, mut looped } = checkout.setting()?.context("always-on is off")?;
    let root = checkout.top.join(folder);
    // If there is no command here, the first turn that changes a file says so.
    let _ = find_command(&mut looped, &root);
    prepare(checkout, &root, &looped.definition)
}

/// Brings the checkout's snapshots up to date with its ignore rules and with what these checks
/// depend on. The caller holds the checkout's lock.
pub(super) fn prepare(
    checkout: &Checkout,
    root: &Path,
    definition: &Definition,
) -> Result<Snapshots> {
    let snapshots = match checkout.prepared()? {
        Some(Prepared { snapshots, .. }) => snapshots.renew().map(|()| snapshots)?,
        None => {
            let repository = Repository::find(&checkout.top);
            let folder = checkout.folder()?.join("snapshots");
            Snapshots::create(&checkout.top, repository.as_ref(), folder, &store::home()?)?
        }
    };
    inspect::watch_in(&snapshots, &inspect::watch(root, definition, std::iter::empty()))?;
    snapshots.take()?;
    checkout.save(&Prepared { snapshots: snapshots.clone(), commands: commands(definition) })?;
    Ok(snapshots)
}

pub(super) fn commands(definition: &Definition) -> Vec<String> {
    definition.contract().into_iter().map(|check| check.command).collect()
}

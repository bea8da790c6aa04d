//! The facts of a pass: the checks, and the snapshots before and after them. Nothing is decided here.

use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::contract::{self, Baseline};
use super::{held, improve, inspect, items, prompt_base, trees, written};
use crate::check;
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::pass::Pass;
use crate::model::warning::Warning;
use crate::model::{roll, verdict};
use crate::store::guardrails;
use crate::store::runs::Run;

/// A check that takes longer is not run again at once on the same files.
const SLOW: Duration = Duration::from_secs(10);

/// Runs the checks for pass 0. `None` if they were cancelled.
pub fn baseline(run: &mut Run, definition: &Definition) -> Result<Option<Pass>> {
    let before = trees::now(run)?;
    trees::write_patch(run, None)?;
    let started = SystemTime::now();
    let Some(mut checks) = contract::run_checks(run, definition, &|| false)? else {
        return Ok(None);
    };
    let baseline = Baseline::save(run, &checks)?;
    inspect::start_watching(run, definition, &baseline.readings)?;
    let tree = trees::now(run)?;
    if let Some((before, after)) = before.zip(tree.as_ref()) {
        written::learn_from_baseline(run, &before, after, started)?;
    }
    for result in &mut checks {
        check::ratchet(&definition.contract(), result, &baseline.readings);
    }
    let signs = guardrails::read(&run.record.arming.guardrails).map_or(0, |signs| signs.len());
    let mut pass = Pass { tree, signs, ..Pass::of(checks) };
    definition.aim().map(|aim| improve::start(aim, &mut pass)).transpose()?;
    items::tally(run, definition, &mut pass);
    if pass.outcome == Outcome::Pass {
        pass.obligations.extend(pass.items.as_ref().map(verdict::of_items));
    }
    Ok(Some(pass.abridged()))
}

/// Runs the checks for a later pass. `None` if they were cancelled.
pub fn pass(
    run: &mut Run,
    definition: &Definition,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Pass>> {
    let Some(mut pass) = attempt(run, definition, cancelled)? else { return Ok(None) };
    // Green speaks for the files that the check read, which must be the files that are there.
    if !disturbed(run, &pass)?.is_empty() && pass.outcome == Outcome::Pass {
        let Some(again) = attempt(run, definition, cancelled)? else { return Ok(None) };
        pass = again;
        if let paths @ [_, ..] = &disturbed(run, &pass)?[..] {
            run.warn(Warning::KeptChanging(paths))?;
        }
    }
    note_vanished(run, &mut pass);
    Ok(Some(pass))
}

/// The last pass again, if its check was slow and red, ran on these very files, and has not stood
/// in for one before.
pub fn unchanged(run: &mut Run, definition: &Definition) -> Result<Option<Pass>> {
    let Some(last) = run.record.last_pass().cloned() else { return Ok(None) };
    let is_slow_and_red =
        last.outcome == Outcome::Fail && last.check_time() > SLOW && !last.is_of_prompt;
    if !is_slow_and_red
        || !held::depends_on_files_alone(definition)
        || last.is_reused
        || last.attempt.is_some()
    {
        return Ok(None);
    }
    let tree = trees::now(run)?;
    if tree.is_none() || tree.as_deref() != last.tree_after() {
        return Ok(None);
    }
    let changed = Vec::new();
    Ok(Some(Pass {
        tree,
        changed,
        left: None,
        is_reused: true,
        is_arrival: false,
        is_approval: false,
        ..last
    }))
}

/// The checks, between two snapshots.
fn attempt(
    run: &mut Run,
    definition: &Definition,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Pass>> {
    let started = Instant::now();
    let tree = trees::now(run)?;
    let snapshot_time = started.elapsed();
    if let Err(error) = trees::write_patch(run, tree.as_deref()) {
        run.warn(Warning::SnapshotFailed(error))?;
    }
    // Listing what has changed need not hold up the check.
    let (work, checks) = std::thread::scope(|scope| {
        let work = scope.spawn(|| tree.map(|tree| describe(run, definition, tree)).transpose());
        let checks = contract::run_checks(run, definition, cancelled);
        (work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), checks)
    });
    let Some(mut checks) = checks? else { return Ok(None) };
    let work = trees::or_warn(run, work)?;
    let tree = work.as_ref().map(|work| work.tree.as_str());
    if run.record.arming.is_turn
        && !prompt_base::compare(run, definition, tree, &mut checks, cancelled)?
    {
        return Ok(None);
    }
    let mut pass = Pass::of(checks);
    let Some(work) = work else { return Ok(Some(pass)) };
    // A verdict needs the files that the check has left. A red check needs no second snapshot if it
    // writes nothing, and is too quick for anyone else to have changed a file meanwhile.
    let is_quick = pass.check_time().as_millis() <= (2 * snapshot_time.as_millis()).clamp(20, 250);
    if pass.outcome == Outcome::Pass || !is_quick || written::is_any(run) {
        pass.left = trees::now(run)?.filter(|left| *left != work.tree);
    }
    (pass.tree, pass.changed, pass.spent.files) = (Some(work.tree), work.changed, work.files);
    Ok(Some(pass))
}

/// The files that someone else changed while the check ran.
fn disturbed(run: &Run, pass: &Pass) -> Result<Vec<String>> {
    let Some((before, after)) = pass.tree.as_ref().zip(pass.left.as_ref()) else {
        return Ok(Vec::new());
    };
    // A turn's baseline has run no check, so this is the first chance to see what one writes.
    if run.record.last_pass().is_some_and(|last| last.is_of_prompt) {
        return written::learn_from_first_check(run, before, after).map(|()| Vec::new());
    }
    written::learn_from_pass(run, before, after)
}

/// Only now, before the journal drops the names of passing tests, can a fix be told from a skip.
fn note_vanished(run: &Run, pass: &mut Pass) {
    for check in &mut pass.checks {
        let mut before = run.record.last_pass().into_iter().flat_map(|last| &last.checks);
        let before = before.find(|old| old.name == check.name);
        let missing = before.map(|before| roll::missing(&before.reading, &check.reading));
        check.vanished = missing.unwrap_or_default().names;
    }
}

struct ChangesSoFar {
    tree: String,
    changed: Vec<String>,
    /// How many files differ from the baseline, where there is a budget for that.
    files: Option<u32>,
}

fn describe(run: &Run, definition: &Definition, tree: String) -> Result<ChangesSoFar> {
    let last = run.record.passes_here().rev().find_map(Pass::tree_after);
    let last = run.record.arming.snapshots.as_ref().zip(last);
    let changed = last.map(|(snapshots, last)| snapshots.changed(last, &tree)).transpose()?;
    let first = definition.budget.files.and(run.record.base_tree());
    let files = first
        .map(|first| trees::edits(run, first, &tree))
        .transpose()?
        .map(|paths| paths.len() as u32);
    Ok(ChangesSoFar { tree, changed: changed.unwrap_or_default(), files })
}

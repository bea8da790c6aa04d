//! A run's snapshots, and which files the agent has edited between two of them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::written::Written;
use crate::model::journal::{Event, State};
use crate::model::snapshots::{Diffstat, Snapshots};
use crate::model::warning::Warning;
use crate::store::runs::Run;
use crate::sys::files;
use crate::tree::snapshot::Root;

/// How many paths the journal keeps of edits that no pass has judged.
const MAX_UNJUDGED_PATHS: usize = 50;

/// Takes a snapshot of the work tree. `None`, with a warning, if that cannot be done.
pub fn now(run: &mut Run) -> Result<Option<String>> {
    let tree = run.record.arming.snapshots.as_ref().map(Snapshots::take).transpose();
    or_warn(run, tree)
}

pub fn or_warn<T>(run: &mut Run, snapshot: Result<Option<T>>) -> Result<Option<T>> {
    snapshot.or_else(|error| run.warn(Warning::SnapshotFailed(error)).map(|()| None))
}

/// The paths, from the top, that differ between two trees, but for the check's artifacts.
pub fn edits(run: &Run, from: &str, to: &str) -> Result<Vec<String>> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(Vec::new()) };
    let (mut paths, written) = (snapshots.changed(from, to)?, Written::of(run));
    paths.retain(|path| !written.is_artifact(path));
    Ok(paths)
}

/// The same, without the copy of the summary that loophook itself writes into the project.
pub fn edits_by_people(run: &Run, from: &str, to: &str) -> Result<Vec<String>> {
    let mut paths = edits(run, from, to)?;
    if !paths.is_empty()
        && let Some(summary) = run.frozen().ok().and_then(|looped| looped.definition.summary)
    {
        paths.retain(|path| !Path::new(path).ends_with(summary.trim_start_matches("./")));
    }
    Ok(paths)
}

/// The files as they are now, where they differ from an earlier tree.
pub struct Changed {
    pub tree: String,
    /// From the top.
    pub paths: Vec<String>,
}

/// Takes a snapshot. `None` if nobody has edited a file since `tree`, or the run has no snapshots.
pub fn changed_since(run: &Run, tree: &str) -> Result<Option<Changed>> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(None) };
    let now = snapshots.take()?;
    let paths = edits_by_people(run, tree, &now)?;
    Ok(if paths.is_empty() { None } else { Some(Changed { tree: now, paths }) })
}

/// The paths, from the top, that have been edited since the run ended.
pub fn edits_since_ending(run: &Run) -> Result<Vec<String>> {
    let Some(tree) = run.record.final_tree() else { return Ok(Vec::new()) };
    Ok(changed_since(run, tree)?.map(|changed| changed.paths).unwrap_or_default())
}

/// Whether a check has the same files to read in both trees, the watched ones included.
pub fn are_alike(run: &Run, one: &str, other: &str) -> Result<bool> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(false) };
    Ok(edits(run, one, other)?.is_empty() && snapshots.changed_watched(one, other)?.is_empty())
}

fn base(run: &Run) -> Option<(&Snapshots, &str)> {
    run.record.arming.snapshots.as_ref().zip(run.record.base_tree())
}

/// The files that the work has changed up to this tree, from the run's root.
pub fn since_base(run: &Run, tree: &str) -> Result<Vec<String>> {
    let Some((snapshots, base)) = base(run) else { return Ok(Vec::new()) };
    let root = Root::new(snapshots, &run.record.arming.root);
    Ok(edits(run, base, tree)?.iter().map(|path| root.relative(path)).collect())
}

/// How much the work had changed at the last pass.
pub fn diffstat(run: &Run) -> Option<Diffstat> {
    let (snapshots, base) = base(run)?;
    let tree = run.record.standing_pass()?.tree.as_deref()?;
    if tree == base {
        return None;
    }
    let written = Written::of(run);
    let stat = snapshots.diffstat(base, tree, |path| !written.is_artifact(path)).ok()?;
    (stat.files > 0).then_some(stat)
}

/// Whether the run may have been ended in the middle of a turn, and not by a verdict.
pub fn is_cut_short(run: &Run) -> bool {
    use State::{Blocked, Broken, Disarmed, Halted, OverBudget};
    matches!(run.record.state, Blocked | Broken | Disarmed | Halted | OverBudget)
}

/// What was edited since the last pass of a run that was cut short.
pub fn unjudged(run: &Run) -> Option<Event> {
    if !is_cut_short(run) {
        return None;
    }
    let judged = run.record.standing_pass()?.tree_after()?;
    let tree = run.record.arming.snapshots.as_ref()?.take().ok()?;
    let mut changed = edits(run, judged, &tree).ok()?;
    changed.truncate(MAX_UNJUDGED_PATHS);
    (!changed.is_empty()).then_some(Event::Unjudged { tree, changed })
}

pub fn patch_file(run: &Run) -> PathBuf {
    run.folder.join("change.patch")
}

/// Writes what leads from the base to this tree, for the checks to read.
pub fn write_patch(run: &Run, tree: Option<&str>) -> Result<()> {
    let patch = match base(run).zip(tree) {
        Some(((snapshots, base), tree)) if base != tree => snapshots.exact_patch(base, tree)?,
        _ => Vec::new(),
    };
    // ext4 goes to the disk at once for a file that is overwritten, but not for a new one.
    files::if_present(fs_err::remove_file(patch_file(run)))?;
    Ok(fs_err::write(patch_file(run), patch)?)
}

//! A run's snapshots, and telling the agent's edits from the files that its check writes.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::report::warning::Warning;
use crate::store::runs::Run;
use crate::sys::files;
use crate::sys::git::Git;
use crate::workspace::snapshot::Snapshots;

/// A file that the check has been seen to write.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Written {
    /// Untracked: a log, a report, a build product.
    Artifact,
    /// Tracked, as after a formatter. The agent's edits to it still count.
    Source,
}

/// The work tree as it is now, if snapshots can be taken.
pub fn now(run: &mut Run) -> Result<Option<String>> {
    let tree = run.record.arming.snapshots.as_ref().map(Snapshots::take).transpose();
    or_warn(run, tree)
}

pub fn or_warn<T>(run: &mut Run, snapshot: Result<Option<T>>) -> Result<Option<T>> {
    snapshot.or_else(|error| run.warn(Warning::SnapshotFailed(error)).map(|()| None))
}

/// The paths that differ between two trees, but for the check's artifacts.
pub fn edits(run: &Run, from: &str, to: &str) -> Result<Vec<String>> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(Vec::new()) };
    let (mut paths, written) = (snapshots.changed(from, to)?, written(run));
    paths.retain(|path| written.get(path) != Some(&Written::Artifact));
    Ok(paths)
}

pub fn check_writes_files(run: &Run) -> bool {
    file(run).exists()
}

/// Takes all that changed during the baseline's check to be that check's doing.
pub fn learn_from_baseline(run: &Run, before: &str, after: &str) -> Result<()> {
    let Some(snapshots) = run.record.arming.snapshots.as_ref().filter(|_| before != after) else {
        return Ok(());
    };
    let tracked = Git::at(&snapshots.top).args(["ls-files", "-z"]).fields().unwrap_or_default();
    let classify = |path: String| match tracked.binary_search(&path) {
        Ok(_) => (path, Written::Source),
        Err(_) => (path, Written::Artifact),
    };
    save(run, &snapshots.changed(before, after)?.into_iter().map(classify).collect())
}

/// The files that were changed under a later check, and that it is not known to write.
/// Those that it added are taken to be its artifacts.
pub fn disturbed(run: &Run, before: &str, after: &str) -> Result<Vec<String>> {
    let Some(snapshots) = run.record.arming.snapshots.as_ref().filter(|_| before != after) else {
        return Ok(Vec::new());
    };
    let mut written = written(run);
    written
        .extend(snapshots.added(before, after)?.into_iter().map(|path| (path, Written::Artifact)));
    save(run, &written)?;
    let mut paths = snapshots.changed(before, after)?;
    paths.retain(|path| !written.contains_key(path));
    Ok(paths)
}

fn file(run: &Run) -> PathBuf {
    run.folder.join("written.json")
}

fn written(run: &Run) -> BTreeMap<String, Written> {
    files::read_json(&file(run)).ok().flatten().unwrap_or_default()
}

fn save(run: &Run, written: &BTreeMap<String, Written>) -> Result<()> {
    files::write_scratch(&file(run), serde_json::to_vec(written)?)
}

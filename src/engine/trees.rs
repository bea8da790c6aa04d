//! A run's snapshots, and telling the agent's edits from the files that its check writes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::journal::{Event, State};
use crate::model::mix::Mix;
use crate::model::snapshots::Diffstat;
use crate::model::warning::Warning;
use crate::store::runs::Run;
use crate::syntax::source::language;
use crate::sys::git::Git;
use crate::sys::{files, names};
use crate::tree::snapshot::Snapshots;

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

/// The new files that the check wrote, from the top of the repository.
pub fn artifacts(run: &Run) -> Vec<String> {
    let known = written(run).into_iter().filter(|(_, kind)| *kind == Written::Artifact);
    // A quick check is not watched, but once it has ended a run nobody else has been at work.
    let is_over = matches!(run.record.state, State::Passed | State::NeedsReview);
    let since_judged = || {
        let snapshots = run.record.arming.snapshots.as_ref().filter(|_| is_over)?;
        made(run, run.record.last_pass()?.tree.as_ref()?, &snapshots.take().ok()?).ok()
    };
    known.map(|(path, _)| path).chain(since_judged().unwrap_or_default()).collect()
}

/// The files that a check between two trees added, and those of the work that it wrote anew, as
/// when the agent ran it first. A formatter's are not among them: it rewrites code, or else keeps
/// the words.
fn made(run: &Run, before: &str, after: &str) -> Result<Vec<String>> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(Vec::new()) };
    let new = snapshots.added(run.record.base_tree().unwrap_or(before), before)?;
    let (new, known) = (BTreeSet::from_iter(new), written(run));
    let mut paths = snapshots.changed(before, after)?;
    paths
        .retain(|path| new.contains(path) && !known.contains_key(path) && language(path).is_none());
    let (then, now) = (snapshots.read(before, &paths)?, snapshots.read(after, &paths)?);
    let words = |files: &Mix, path: &String| {
        let text = String::from_utf8_lossy(files.get(path)?.as_ref()?).to_lowercase();
        let words = text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        Some(words.map(str::to_owned).collect::<BTreeSet<_>>())
    };
    paths.retain(|path| words(&then, path) != words(&now, path));
    paths.extend(snapshots.added(before, after)?);
    Ok(paths)
}

fn base(run: &Run) -> Option<(&Snapshots, &str)> {
    run.record.arming.snapshots.as_ref().zip(run.record.base_tree())
}

/// The files that the work has changed up to this tree, from the run's root.
pub fn since_base(run: &Run, tree: &str) -> Result<Vec<String>> {
    let Some((snapshots, base)) = base(run) else { return Ok(Vec::new()) };
    let root = root_from_top(run, snapshots);
    Ok(edits(run, base, tree)?.iter().map(|path| relative(path, &root)).collect())
}

/// What such files held in the base.
pub fn in_base(run: &Run, paths: &[String]) -> Result<Mix> {
    let Some((snapshots, base)) = base(run) else { return Ok(Mix::new()) };
    let root = root_from_top(run, snapshots);
    let from_top = |path: &String| {
        let below = path.trim_start_matches("../");
        let kept = root.len().saturating_sub((path.len() - below.len()) / "../".len());
        root[..kept].iter().map(String::as_str).chain([below]).collect::<Vec<_>>().join("/")
    };
    let asked: Vec<_> = paths.iter().map(from_top).collect();
    let files = snapshots.read(base, &asked)?;
    Ok(files.into_iter().map(|(path, bytes)| (relative(&path, &root), bytes)).collect())
}

fn root_from_top(run: &Run, snapshots: &Snapshots) -> Vec<String> {
    let real = |path: &PathBuf| files::canonical(path).unwrap_or_else(|_| path.clone());
    let (root, top) = (real(&run.record.arming.root), real(&snapshots.top));
    let folders = root.strip_prefix(top).into_iter().flatten();
    folders.map(|name| names::text(name.as_encoded_bytes())).collect()
}

fn relative(path: &str, root: &[String]) -> String {
    let shared = path.split('/').zip(root).take_while(|(own, other)| own == other).count();
    let up = std::iter::repeat_n("..", root.len() - shared);
    up.chain(path.split('/').skip(shared)).collect::<Vec<_>>().join("/")
}

/// How much the work had changed at the last pass.
pub fn diffstat(run: &Run) -> Option<Diffstat> {
    let ((snapshots, base), written) = (base(run)?, written(run));
    let tree = run.record.standing_pass()?.tree.as_deref().filter(|tree| *tree != base)?;
    let stat = snapshots.diffstat(base, tree, |path| written.get(path) != Some(&Written::Artifact));
    stat.ok().filter(|stat| stat.files > 0)
}

/// What was edited since the last pass, for a run that may have been ended in the middle of a turn.
pub fn unjudged(run: &Run) -> Option<Event> {
    use State::{Blocked, Broken, Disarmed, Halted, OverBudget};
    let is_cut_short =
        matches!(run.record.state, Blocked | Broken | Disarmed | Halted | OverBudget);
    let judged = run.record.standing_pass().filter(|_| is_cut_short)?.tree_after()?;
    let tree = run.record.arming.snapshots.as_ref()?.take().ok()?;
    let changed: Vec<_> = edits(run, judged, &tree).ok()?.into_iter().take(50).collect();
    (!changed.is_empty()).then_some(Event::Unjudged { tree, changed })
}

pub fn patch_file(run: &Run) -> PathBuf {
    run.folder.join("change.patch")
}

/// Writes what leads from the base to this tree, for the checks to read.
pub fn write_patch(run: &Run, tree: Option<&str>) -> Result<()> {
    let trees = base(run).zip(tree).filter(|((_, base), tree)| base != tree);
    let patch = trees.map(|((snapshots, base), tree)| snapshots.patch(base, tree)).transpose()?;
    Ok(fs_err::write(patch_file(run), patch.unwrap_or_default())?)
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
/// Those that it [`made`] are taken to be its artifacts.
pub fn disturbed(run: &Run, before: &str, after: &str) -> Result<Vec<String>> {
    let Some(snapshots) = run.record.arming.snapshots.as_ref().filter(|_| before != after) else {
        return Ok(Vec::new());
    };
    let mut written = written(run);
    written.extend(made(run, before, after)?.into_iter().map(|path| (path, Written::Artifact)));
    save(run, &written)?;
    let mut paths = snapshots.changed(before, after)?;
    paths.retain(|path| !written.contains_key(path));
    Ok(paths)
}

fn file(run: &Run) -> PathBuf {
    run.of_place("written.json")
}

fn written(run: &Run) -> BTreeMap<String, Written> {
    files::read_json(&file(run)).ok().flatten().unwrap_or_default()
}

fn save(run: &Run, written: &BTreeMap<String, Written>) -> Result<()> {
    files::write_scratch(&file(run), serde_json::to_vec(written)?)
}

//! Committing a run's work, so that nothing of it is lost with its worktree.
//!
//! The commit of a run with a verdict holds the snapshot that was judged. Whatever else was written
//! in the worktree is copied to the run's folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::change;
use crate::engine;
use crate::model::journal::State;
use crate::model::mix::{Blob, Mix};
use crate::model::pass::Pass;
use crate::model::snapshots::{Diffstat, Origin};
use crate::store::runs::Run;
use crate::syntax::text;
use crate::tree::worktree::{self, Selection, Worktree};

pub struct CommittedWork {
    /// No branch has it yet.
    pub commit: String,
    /// Its only parent: the commit that the worktree began with.
    pub base: String,
    pub diffstat: Diffstat,
    /// What was written in the worktree and is not in the commit.
    pub left_out: Vec<String>,
}

/// Where the copies of [`CommittedWork::left_out`] are.
pub fn left_out_folder(run: &Run) -> PathBuf {
    run.folder.join("left-out")
}

/// Makes one commit of the work in `tree`. No change to a `protected` file is in it. Without a
/// run, as when that has been pruned, the files are committed as they are.
pub fn commit(
    run: Option<&mut Run>,
    tree: &Worktree,
    message: &str,
    protected: Vec<String>,
) -> Result<CommittedWork> {
    let mut selection = Selection { protected, ..Selection::default() };
    if let Some(run) = &run {
        selection.unwanted = outputs(run)?;
        selection.pinned = as_judged(run)?;
    }
    let staged = tree.stage(&selection, message)?;
    let commit = tree.commit_index(&[&staged.base], message)?;
    let mut left_out = Vec::new();
    if let Some(run) = run {
        let folder = left_out_folder(run);
        let leftovers = tree.keep_leftovers(&staged, &folder)?;
        left_out.extend(leftovers.paths);
        if !left_out.is_empty() {
            let paths = text::some_of(&left_out, 10);
            run.warn(format!(
                "left out of the commit: {paths}; copies are in {}",
                folder.display()
            ))?;
        }
        if !leftovers.too_large.is_empty() {
            let paths = text::some_of(&leftovers.too_large, 10);
            let limit = worktree::MAX_KEPT_BYTES >> 20;
            run.warn(format!("more than {limit} MB was left out, so there is no copy of {paths}"))?;
        }
        for (path, branch) in &staged.submodule_branches {
            run.warn(format!(
                "the submodule {path} has a new commit, on its branch {branch}; push that before \
                 you push the work, or nobody else can check it out"
            ))?;
        }
    }
    let diffstat = diffstat(&tree.original, &staged.base, &commit)?;
    Ok(CommittedWork { commit, base: staged.base, diffstat, left_out })
}

/// Keeps the files of a worktree from which git can no longer make a commit.
pub fn rescue(run: &mut Run, tree: &Worktree) -> Result<()> {
    let folder = run.folder.join("worktree");
    if tree.move_if_orphaned(&folder)? {
        run.warn(format!("git had lost the worktree, so its files are in {}", folder.display()))?;
    }
    Ok(())
}

/// A warning, if the user signs their commits and this one could not be signed.
pub fn unsigned(checkout: &Path, commit: &str) -> Option<String> {
    worktree::lacks_signature(checkout, commit).then(|| {
        format!(
            "the commit {commit:.12} is unsigned, since your key could not be used without a \
             prompt; unlock it in gpg-agent or ssh-agent before the next run"
        )
    })
}

/// The files that the check or a compiler wrote. A snapshot that the check wrote for a new test is
/// not among them, since that test fails without it wherever snapshots may not be written.
fn outputs(run: &Run) -> Result<BTreeSet<String>> {
    let record = &run.record;
    let mut outputs = BTreeSet::from_iter(engine::artifacts(run));
    let start = record.baseline().and_then(Pass::tree_after);
    let end = record.standing_pass().and_then(Pass::tree_after);
    if let (Some(snapshots), Some(start), Some(end)) = (&record.arming.snapshots, start, end) {
        for path in snapshots.added(start, end)?.iter().filter(|path| change::is_test_data(path)) {
            outputs.remove(path);
        }
    }
    Ok(outputs)
}

/// The files that have changed since the verdict, as they were when it was given.
fn as_judged(run: &Run) -> Result<Mix> {
    let record = &run.record;
    // A lone run that needs a review is judged again by `approve`, but a task's is merged as it is.
    let is_delivered = record.state == State::Passed
        || (record.state == State::NeedsReview && record.arming.is_of_a_task());
    let judged = record.standing_pass().and_then(Pass::tree_after);
    if !is_delivered {
        return Ok(Mix::new());
    }
    let (Some(snapshots), Some(judged)) = (&record.arming.snapshots, judged) else {
        return Ok(Mix::new());
    };
    let mut changed = engine::edits(run, judged, &snapshots.take()?)?;
    if changed.is_empty() {
        return Ok(Mix::new());
    }
    let mut entries = snapshots.entries_with_watched(judged)?;
    entries.retain(|_, entry| entry.origin == Origin::Project);
    // We write the loop's `summary` file ourselves, after the verdict.
    if let Some(summary) = run.frozen()?.definition.summary {
        let summary = summary.trim_start_matches("./");
        changed.retain(|path| !(Path::new(path).ends_with(summary) && entries.contains_key(path)));
    }
    let (present, absent): (Vec<_>, Vec<_>) =
        changed.into_iter().partition(|path| entries.contains_key(path));
    let objects: Vec<_> = present.iter().map(|path| entries[path].object.clone()).collect();
    let mut pinned: Mix = absent.into_iter().map(|path| (path, None)).collect();
    for (path, content) in present.into_iter().zip(snapshots.contents(&objects)?) {
        // A snapshot has no copy of a very large file. The check of the commit covers that one.
        if let Some(bytes) = content {
            let mode = entries[&path].mode;
            pinned.insert(path, Some(Blob { mode, bytes }));
        }
    }
    Ok(pinned)
}

pub fn diffstat(checkout: &Path, from: &str, to: &str) -> Result<Diffstat> {
    let mut stat = Diffstat::default();
    let rows = worktree::git(checkout).args(["diff-tree", "-r", "--numstat", from, to]).text()?;
    for row in rows.lines() {
        // A binary file has dashes for its counts.
        let mut counts = row.split('\t').map(|count| count.parse::<u32>().unwrap_or(0));
        stat.files += 1;
        stat.added += counts.next().unwrap_or(0);
        stat.removed += counts.next().unwrap_or(0);
    }
    Ok(stat)
}

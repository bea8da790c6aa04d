//! Bringing back the files of an earlier pass.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{others, select};
use crate::model::pass::Pass;
use crate::store::{runs::Run, saved};
use crate::sys::git::Repository;
use crate::tree::snapshot::Restoration;
use crate::tree::snapshot::replay::Replayed;

pub struct Restored {
    pub files: Restoration,
    /// The tree that was put in place.
    pub tree: String,
    /// Files that keep some of the agent's later work, since someone else edited the same lines.
    pub entangled: Vec<String>,
    /// Holds each file that was replaced or deleted, as it was.
    pub saved: Option<PathBuf>,
}

/// Restores the given pass, or else the best, and gives its number.
pub fn restore(run: &Run, number: Option<u32>, is_dry_run: bool) -> Result<(u32, Restored)> {
    let _checking = run.lock("check")?;
    let pass = match number {
        Some(number) => {
            run.record.passes_here().rfind(|pass| pass.number == number).with_context(|| {
                format!("run {} has no pass {number}; see `loophook log`", run.id())
            })?
        }
        None => run
            .record
            .best_pass()
            .context("no pass has a score, so none is best; choose one with --pass N")?,
    };
    let tree = pass.tree.as_ref().context("no snapshot was taken of that pass")?;
    Ok((pass.number, put_back(run, pass, tree, is_dry_run)?))
}

/// Makes the project's files those of a tree of `pass`, with all that other people have changed
/// since. The caller holds the `check` lock.
pub fn put_back(run: &Run, pass: &Pass, tree: &str, is_dry_run: bool) -> Result<Restored> {
    others::at_stop(run)?;
    let Replayed { tree, overlaps } = others::brought_up_to_date(run, pass, tree)?;
    let arming = &run.record.arming;
    let snapshots = arming.snapshots.as_ref().context("this run has no snapshots")?;
    let mut project = saved::files_of(&snapshots.top, run.id())?;
    let restored = snapshots.restore(&tree, &arming.root, (!is_dry_run).then_some(&mut project));
    let saved = project.saved().map(Path::to_owned);
    let files = restored.map_err(|error| match &saved {
        Some(saved) => error.context(format!("the files as they were are in {}", saved.display())),
        None => error,
    })?;
    if !is_dry_run {
        others::note_put_back(run, [&files.written[..], &files.deleted].concat())?;
    }
    Ok(Restored { files, tree, entangled: overlaps, saved })
}

/// `run` if it belongs to the worktree around `folder`, or else the newest run that does.
pub fn in_worktree(run: Run, session: Option<&str>, folder: &Path) -> Result<Run> {
    let worktree = Repository::find(folder).map(|repository| repository.top);
    let is_here = |run: &Run| {
        let arming = &run.record.arming;
        let top = arming.snapshots.as_ref().map_or(&arming.root, |snapshots| &snapshots.top);
        folder.starts_with(top) && worktree.as_ref().is_none_or(|here| top.starts_with(here))
    };
    if is_here(&run) {
        return Ok(run);
    }
    let is_meant = |run: &Run| session.is_none_or(|session| run.record.arming.session == session);
    select::in_project(folder)?.find(|run| is_meant(run) && is_here(run)).with_context(|| {
        format!(
            "the last run was not in this worktree but in {}; to restore the files there, add --run {}",
            run.record.arming.root.display(),
            run.id()
        )
    })
}

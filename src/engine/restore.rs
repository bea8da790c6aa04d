//! Bringing back the files of an earlier pass.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::store::{self, runs::Run};
use crate::sys::files;

pub struct Restored {
    pub pass: u32,
    /// Changed or brought back.
    pub paths: Vec<String>,
    pub deleted: Vec<String>,
    /// Holds each of those files as it was. Nothing prunes it.
    pub saved: Option<PathBuf>,
}

/// Restores the given pass, or else the best.
pub fn restore(run: &Run, number: Option<u32>, is_dry_run: bool) -> Result<Restored> {
    let _checking = run.lock("check")?;
    let pass = match number {
        Some(number) => {
            run.record.passes().rfind(|pass| pass.number == number).with_context(|| {
                format!("run {} has no pass {number}; see `loophook log`", run.id())
            })?
        }
        None => run
            .record
            .best_pass()
            .context("no pass has a score, so none is best; choose one with --pass N")?,
    };
    let snapshots = run.record.arming.snapshots.as_ref();
    let (snapshots, tree) =
        snapshots.zip(pass.tree.as_ref()).context("no snapshot was taken of that pass")?;
    let now = snapshots.take()?;
    let mut paths = snapshots.changed(&now, tree)?;
    // The rest of the repository is not this run's to change.
    paths.retain(|path| snapshots.top.join(path).starts_with(&run.record.arming.root));
    let newer: HashSet<_> = snapshots.added(tree, &now)?.into_iter().collect();
    if paths.is_empty() || is_dry_run {
        let (deleted, paths) = paths.into_iter().partition(|path| newer.contains(path));
        return Ok(Restored { pass: pass.number, paths, deleted, saved: None });
    }

    let folder = store::home()?.join("saved");
    fs_err::create_dir_all(&folder)?;
    let saved =
        tempfile::Builder::new().prefix(&format!("{}-", run.id())).tempdir_in(folder)?.keep();
    for path in &paths {
        files::copy_tree(&snapshots.top.join(path), &saved.join(path), |_| true)?;
    }
    let deleted = snapshots
        .check_out(tree, &paths)
        .with_context(|| format!("the files as they were are in {}", saved.display()))?;
    paths.retain(|path| !newer.contains(path));
    Ok(Restored { pass: pass.number, paths, deleted, saved: Some(saved) })
}

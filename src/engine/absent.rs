//! Whether the work that a person is about to approve is still in the files.
//!
//! A stash or another branch takes it away. The check may well be green without it.

use std::collections::HashSet;

use anyhow::Result;

use super::trees::{self, Changed};
use crate::store::runs::Run;
use crate::tree::snapshot::Root;

/// The files that have lost the work of the tree `reviewed`, if the work as a whole is gone.
/// It is empty if a person has only edited the work, or has undone a part of it.
pub fn work(run: &Run, reviewed: &str, changed: &Changed) -> Result<Vec<String>> {
    let record = &run.record;
    let (Some(snapshots), Some(base)) = (&record.arming.snapshots, record.base_tree()) else {
        return Ok(Vec::new());
    };
    let work = trees::edits(run, base, reviewed)?;
    let mut suspects = changed.paths.clone();
    suspects.retain(|path| work.contains(path));
    let at_base = snapshots.read(base, &suspects)?;
    let at_review = snapshots.read(reviewed, &suspects)?;
    let at_present = snapshots.read(&changed.tree, &suspects)?;
    let mut undone = Vec::new();
    for path in suspects {
        // A file that is too large to keep has no entry, and counts as edited.
        if let (Some(base), Some(reviewed), Some(present)) =
            (at_base.get(&path), at_review.get(&path), at_present.get(&path))
            && is_undone(base.as_deref(), reviewed.as_deref(), present.as_deref())
        {
            undone.push(path);
        }
    }
    if undone.len() == work.len() {
        return Ok(undone);
    }

    // `git stash` takes the edits to old files, and leaves the new files where they are. To undo
    // only what a finding blames looks the same, but that is what the summary asks for.
    let added = snapshots.added(base, reviewed)?;
    let is_only_new_files_left =
        work.iter().all(|path| added.contains(path) || undone.contains(path));
    let root = Root::new(snapshots, &record.arming.root);
    let is_blamed =
        |path: &str| record.last_findings().any(|finding| finding.path == root.relative(path));
    let has_lost_more = undone.iter().any(|path| !added.contains(path) && !is_blamed(path));
    Ok(if is_only_new_files_left && has_lost_more { undone } else { Vec::new() })
}

/// Lines are compared, because another branch may have changes of its own in the same file.
fn is_undone(base: Option<&[u8]>, reviewed: Option<&[u8]>, present: Option<&[u8]>) -> bool {
    if present == base || present.is_none() {
        return true;
    }
    let [base, reviewed, present] = [base, reviewed, present].map(lines);
    base != reviewed
        && reviewed.difference(&base).all(|added| !present.contains(added))
        && base.difference(&reviewed).all(|removed| present.contains(removed))
}

fn lines(file: Option<&[u8]>) -> HashSet<&[u8]> {
    let all = file.unwrap_or_default().split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    all.filter(|line| !line.is_empty()).collect()
}

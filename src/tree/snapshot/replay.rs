//! Making in one tree a change that was made in another.

use anyhow::Result;

use super::Snapshots;
use super::compose::{self, Blobs};
use crate::model::mix::{Blob, Mode};
use crate::sys::files::{OnOverlap, merge_lines};

/// Some files before and after an edit. Both sides have the same paths.
#[derive(Default)]
pub struct Change {
    pub before: Blobs,
    pub after: Blobs,
}

pub struct Replayed {
    pub tree: String,
    /// The files in which the tree already differed in lines that the change edits. There the
    /// change wins if it replaces all of those lines, and is otherwise left out.
    pub overlaps: Vec<String>,
}

impl Snapshots {
    /// What happened to these paths between two trees.
    pub fn change(&self, from: &str, to: &str, paths: &[String]) -> Result<Change> {
        Ok(Change { before: self.blobs_of(from, paths)?, after: self.blobs_of(to, paths)? })
    }

    /// Makes the change in `tree`, merging by lines where that has a file otherwise.
    pub fn replay(&self, tree: &str, change: &Change) -> Result<Replayed> {
        let paths: Vec<_> = change.after.keys().cloned().collect();
        let (mut edited, mut overlaps) = (Blobs::new(), Vec::new());
        for (path, own) in self.blobs_of(tree, &paths)? {
            let before = change.before.get(&path).and_then(Option::as_ref);
            let (blob, has_overlap) = merge(before, own.as_ref(), change.after[&path].as_ref());
            if has_overlap {
                overlaps.push(path.clone());
            }
            if blob != own {
                edited.insert(path, blob);
            }
        }
        Ok(Replayed { tree: self.with_blobs(tree, &edited)?, overlaps })
    }
}

/// The file `own` with the edit from `before` to `after`, and whether the two overlap.
fn merge(before: Option<&Blob>, own: Option<&Blob>, after: Option<&Blob>) -> (Option<Blob>, bool) {
    if own == before {
        return (after.cloned(), false);
    }
    if own == after || before == after {
        return (own.cloned(), false);
    }
    let (Some(before), Some(own), Some(after)) = (before, own, after) else {
        // An edit to a file that the tree lacks has no lines to apply to.
        return (own.and(after).cloned(), true);
    };
    let mode = if before.mode == after.mode { own.mode } else { after.mode };
    let is_one_sided = before.bytes == own.bytes || before.bytes == after.bytes;
    if !is_one_sided && ![before, own, after].into_iter().all(has_lines) {
        return (Some(after.clone()), true);
    }
    let rule = OnOverlap::TheirsIfAllReplaced;
    let merged = merge_lines(&before.bytes, &own.bytes, &after.bytes, rule);
    (Some(Blob { mode, bytes: merged.content }), merged.has_overlap)
}

pub(super) fn has_lines(blob: &Blob) -> bool {
    blob.mode != Mode::Link && compose::is_kept(blob) && !blob.bytes.contains(&0)
}

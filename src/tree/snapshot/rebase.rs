//! Letting someone's change into a base without the agent's work that lies under it.
//!
//! A formatter or a renaming replaces the agent's lines without changing what they say. Merged by
//! lines alone, it would carry them into the base.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::compose::{self, Blobs};
use super::replay::{Change, Replayed, has_lines};
use super::{Snapshots, layout};
use crate::model::mix::Blob;

pub struct Rebased {
    pub tree: String,
    /// See [`Replayed::overlaps`].
    pub overlaps: Vec<String>,
    /// The files from before the change, under their new names. Those that overlapped have the new
    /// layout too.
    pub before: Blobs,
    /// The new name of each renamed file that the agent had edited, by its old name.
    pub renamed: BTreeMap<String, String>,
}

impl Snapshots {
    /// Makes the change in `base`, which lacks what the agent had done to the files before it.
    pub fn rebase(&self, base: &str, mut change: Change) -> Result<Rebased> {
        let own = self.blobs_of(base, &Vec::from_iter(change.after.keys().cloned()))?;
        let (renamed, mut moved) = (renamings(&change, &own), Blobs::new());
        for (old, new) in &renamed {
            moved.extend([(old.clone(), None), (new.clone(), own[old].clone())]);
            let before = change.before.insert(old.clone(), None).flatten();
            change.before.insert(new.clone(), before);
        }
        let base = self.with_blobs(base, &moved)?;

        let mut replayed = self.replay(&base, &change)?;
        for name in &replayed.overlaps {
            if let (Some(Some(before)), Some(after)) =
                (change.before.get_mut(name), text_of(&change.after[name]))
                && has_lines(before)
                && let Ok(text) = str::from_utf8(&before.bytes)
            {
                before.bytes = layout::laid_out_like(&compose::path_of(name), text, after).into();
            }
        }
        if !replayed.overlaps.is_empty() {
            replayed = self.replay(&base, &change)?;
        }
        let Replayed { tree, overlaps } = replayed;
        Ok(Rebased { tree, overlaps, before: change.before, renamed })
    }

    /// The names of all files in a tree, the watched ones too.
    pub fn names_in(&self, tree: &str) -> Result<HashSet<String>> {
        Ok(self.stored(tree)?.into_keys().collect())
    }
}

/// Pairs each deleted file that differed from the `base` with the new file that is most like it,
/// if they share half of their lines. Git's own pairing misses a file that was formatted too.
fn renamings(change: &Change, base: &Blobs) -> BTreeMap<String, String> {
    let (mut deleted, mut added) = (Vec::new(), Vec::new());
    for (name, after) in &change.after {
        match (&change.before[name], after) {
            (before @ Some(_), None) if *before != base[name] => deleted.push((name, before)),
            (None, Some(_)) if base[name].is_none() => added.push((name, after)),
            _ => {}
        }
    }
    if deleted.is_empty() {
        return BTreeMap::new();
    }
    let added: Vec<_> = added.into_iter().map(|(name, blob)| (name, lines_of(blob))).collect();
    let mut pairs = Vec::new();
    for (old, blob) in deleted {
        let lines = lines_of(blob);
        for (new, others) in &added {
            let shared = lines.intersection(others).count();
            let percent = 200 * shared / (lines.len() + others.len()).max(1);
            if percent >= 50 {
                pairs.push((percent, old, *new));
            }
        }
    }
    pairs.sort();
    let (mut renamed, mut taken) = (BTreeMap::new(), HashSet::new());
    for (_, old, new) in pairs.into_iter().rev() {
        if !renamed.contains_key(old) && taken.insert(new) {
            renamed.insert(old.clone(), new.clone());
        }
    }
    renamed
}

fn lines_of(blob: &Option<Blob>) -> HashSet<String> {
    let text = String::from_utf8_lossy(blob.as_ref().map_or(&[], |blob| &blob.bytes));
    text.lines().map(layout::without_layout).filter(|line| !line.is_empty()).collect()
}

fn text_of(blob: &Option<Blob>) -> Option<&str> {
    str::from_utf8(&blob.as_ref().filter(|blob| has_lines(blob))?.bytes).ok()
}

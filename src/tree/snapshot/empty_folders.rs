//! The user's empty folders. A tree cannot hold one, yet putting files back must not remove it.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use anyhow::Result;

use super::Snapshots;
use super::index::{Index, Seen};
use crate::sys::{files, names};

const FILE: &str = "empty-folders.json";

impl Snapshots {
    /// Adds the folders in which the last snapshot found nothing to those that stay.
    pub fn note_empty_folders(&self) -> Result<()> {
        let paths = Index::read(&self.folder)?.paths;
        let filled: HashSet<_> = paths.keys().filter_map(|path| path.parent()).collect();
        let mut empty = self.empty_folders()?;
        for (path, seen) in &paths {
            if *seen == Seen::FOLDER && !filled.contains(path.as_path()) {
                empty.insert(path.clone());
            }
        }
        let names: Vec<_> = empty.iter().map(|path| names::of(path)).collect();
        files::write_scratch(&self.folder.join(FILE), serde_json::to_vec(&names)?)
    }

    pub(super) fn empty_folders(&self) -> Result<BTreeSet<PathBuf>> {
        let names: Vec<String> = files::read_json(&self.folder.join(FILE))?.unwrap_or_default();
        Ok(names.iter().map(|name| names::path(name)).collect())
    }
}

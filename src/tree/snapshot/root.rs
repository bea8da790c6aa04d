//! Paths in a snapshot start at its top, and those of a loop at its root, which may lie deeper.

use std::path::Path;

use crate::model::snapshots::{Entries, Snapshots};
use crate::sys::{files, names};

/// The folders that lead from the top to the root.
pub struct Root(Vec<String>);

impl Root {
    pub fn new(snapshots: &Snapshots, root: &Path) -> Self {
        let (root, top) = (files::real(root), files::real(&snapshots.top));
        let folders = root.strip_prefix(top).into_iter().flatten();
        Self(folders.map(|name| names::text(name.as_encoded_bytes())).collect())
    }

    /// The root's own path from the top.
    pub fn path(&self) -> String {
        self.0.join("/")
    }

    /// Turns a path from the top into one from the root.
    pub fn relative(&self, path: &str) -> String {
        let shared = path.split('/').zip(&self.0).take_while(|(own, other)| own == other).count();
        let up = std::iter::repeat_n("..", self.0.len() - shared);
        up.chain(path.split('/').skip(shared)).collect::<Vec<_>>().join("/")
    }

    /// The reverse of [`Self::relative`].
    pub fn in_snapshot(&self, mut path: &str) -> String {
        let mut folders = &self.0[..];
        while let (Some(rest), [above @ .., _]) = (path.strip_prefix("../"), folders) {
            (path, folders) = (rest, above);
        }
        folders.iter().map(String::as_str).chain([path]).collect::<Vec<_>>().join("/")
    }

    pub fn relative_entries(&self, entries: Entries) -> Entries {
        if self.0.is_empty() {
            return entries;
        }
        entries.into_iter().map(|(path, entry)| (self.relative(&path), entry)).collect()
    }
}

//! Snapshots that outlive a run. Always-on keeps one such series for each checkout, and each
//! turn's run branches off from it.

use std::path::PathBuf;

use anyhow::Result;

use super::index::{Header, Index, Seen};
use super::store::Commands;
use super::watched;
use crate::model::snapshots::Snapshots;
use crate::sys::files::Lock;
use crate::sys::git::Repository;
use crate::sys::names;
use crate::tree::listing;

/// How many of its trees a series keeps. An open turn of another session starts from one of them.
const KEPT_TREES: usize = 300;

impl Snapshots {
    /// New snapshots in `folder` that go on from these, and keep the tree `base` as well.
    pub fn branch_off(&self, folder: PathBuf, base: &str) -> Result<Self> {
        let branch = Self { folder, ..self.clone() };
        branch.join_store(None)?;
        Index::copy(&self.folder, &branch.folder)?;
        branch.keep_tree(base)?;
        if let Some(tree) = branch.last_taken() {
            branch.keep_tree(&tree)?;
        }
        Ok(branch)
    }

    /// Starts the series again by today's ignore rules, without reading the unchanged files again.
    /// Within one run a file that is ignored later stays listed, which must not last for ever.
    pub fn renew(&self) -> Result<()> {
        let _lock = Lock::acquire(&self.folder.join("lock"))?;
        let Index { header: old, paths } = Index::read(&self.folder)?;
        let (mut index, mut ignored) = (self.first_index(old.skip)?, Commands::default());
        for (path, seen) in paths {
            if index.paths.contains_key(&path) || path.starts_with(watched::FOLDER) {
                index.paths.insert(path, seen);
            } else if seen != Seen::FOLDER {
                ignored.delete(&names::of(&path));
            }
        }
        let mut tree = old.tree;
        if ignored.size() > 0 {
            tree = Some(self.import(tree.as_deref(), &ignored, &[])?.tree);
        }
        self.keep_newest_trees(KEPT_TREES, tree.as_deref())?;

        let repository = Repository::find(&self.top);
        index.header = Header {
            tree,
            had_worktrees: repository.as_ref().is_some_and(listing::holds_worktrees),
            watching: old.watching,
            compiled: old.compiled,
            ..index.header
        };
        index.write(&self.folder)
    }
}

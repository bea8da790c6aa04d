//! Making a tree out of other trees, without touching the work tree.
//!
//! Files go by the names under which trees store them. For a file of the project that is its path
//! from the top, and [`stored_names`] gives those of a file that may only be watched.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::store::Commands;
use super::{on_disk, watched};
use crate::model::mix::{Blob, Mode};
use crate::model::snapshots::{Origin, Snapshots};

/// By name, what a tree holds there. `None` means that it holds no file.
pub type Blobs = BTreeMap<String, Option<Blob>>;

/// Each name under which a tree may hold the file with this path from the top.
pub fn stored_names(path: &str) -> Vec<String> {
    let origins = [Origin::Project, Origin::Ignored, Origin::Linked, Origin::Outside];
    origins.into_iter().map(|origin| watched::stored_name(origin, path)).collect()
}

/// The path from the top of the file with this name.
pub fn path_of(name: &str) -> String {
    watched::origin_and_path(name).1
}

/// False for the placeholder that stands for a file too large to keep.
pub fn is_kept(blob: &Blob) -> bool {
    on_disk::is_kept(&blob.bytes)
}

impl Snapshots {
    /// The tree `base`, with these files as the tree `from` has them. One that `from` lacks is
    /// deleted.
    pub fn compose(&self, base: &str, from: &str, names: &[String]) -> Result<String> {
        self.with_blobs(base, &self.blobs_of(from, names)?)
    }

    /// The names of all files that differ between two trees, the watched ones too.
    pub fn differing(&self, one: &str, other: &str) -> Result<Vec<String>> {
        if one == other {
            return Ok(Vec::new());
        }
        self.store()?.args(["diff-tree", "-r", "-z", "--name-only", one, other]).fields()
    }

    /// Makes a tree of other snapshots readable through these. It keeps its id.
    pub fn fetch(&self, from: &Self, tree: &str) -> Result<()> {
        if self.git_dir == from.git_dir {
            return Ok(());
        }
        let names = Vec::from_iter(from.stored(tree)?.into_keys());
        let empty = self.import(None, &Commands::default(), &[])?.tree;
        self.with_blobs(&empty, &from.blobs_of(tree, &names)?).map(drop)
    }

    /// What a tree holds under these names. Links are not followed.
    pub fn blobs_of(&self, tree: &str, names: &[String]) -> Result<Blobs> {
        let mut blobs: Blobs = names.iter().map(|name| (name.clone(), None)).collect();
        if blobs.is_empty() {
            return Ok(blobs);
        }
        let mut stored = self.stored(tree)?;
        stored.retain(|name, _| blobs.contains_key(name));
        let objects: Vec<_> = stored.values().map(|entry| entry.object.clone()).collect();
        for ((name, entry), bytes) in stored.into_iter().zip(self.blobs(&objects)?) {
            // The first release recorded a nested repository by its commit alone.
            let Some(mode) = Mode::from_octal(&entry.mode) else { continue };
            let bytes = bytes.with_context(|| format!("the snapshot has lost {name}"))?;
            blobs.insert(name, Some(Blob { mode, bytes }));
        }
        Ok(blobs)
    }

    /// The tree `base` with these entries, which may come from the snapshots of another run.
    pub fn with_blobs(&self, base: &str, blobs: &Blobs) -> Result<String> {
        if blobs.is_empty() {
            return Ok(base.to_owned());
        }
        let mut commands = Commands::default();
        // Git would delete a whole folder that has the name of a missing file.
        for name in self.stored(base)?.keys().filter(|name| blobs.contains_key(*name)) {
            commands.delete(name);
        }
        for (name, blob) in blobs {
            if let Some(Blob { mode, bytes }) = blob {
                commands.write_as(name, mode.octal(), bytes);
            }
        }
        Ok(self.import(Some(base), &commands, &[])?.tree)
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::tree::testing::Project;

    #[test]
    fn a_composed_tree_is_the_one_that_the_same_edits_on_disk_would_give() {
        let project = Project::new("mkdir dir; echo 1 | tee edited gone run kept dir/in > to-dir");
        let snapshots = project.snapshots();
        let base = snapshots.take().unwrap();
        project.sh("echo 2 > edited; rm -r gone dir to-dir; chmod +x run; ln -s kept 'a \"link'
             mkdir to-dir; echo 3 | tee dir > to-dir/in");
        let expected = snapshots.take().unwrap();
        project.sh("echo 2 | tee kept > other");
        let from = snapshots.take().unwrap();

        let paths = snapshots.changed(&base, &expected).unwrap();
        assert_eq!(snapshots.compose(&base, &from, &paths).unwrap(), expected);
        assert_eq!(snapshots.compose(&expected, &base, &paths).unwrap(), base);
        // The other tree has no file of this name, which says nothing about the folder.
        assert_eq!(snapshots.compose(&base, &base, &["dir".into()]).unwrap(), base);
    }
}

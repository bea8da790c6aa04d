//! Making a tree out of other trees, without touching the work tree.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::on_disk;
use super::read::Stored;
use super::store::Commands;
use crate::model::snapshots::Snapshots;

const SUBMODULE: &str = "160000";

/// One entry of a tree, with its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    /// As git writes it, such as `100644`.
    pub mode: String,
    /// The bytes of a file, the target of a link, or the commit of a submodule.
    pub content: Vec<u8>,
}

impl Blob {
    /// False for the placeholder that stands for a file too large to keep.
    pub fn is_kept(&self) -> bool {
        on_disk::is_kept(&self.content)
    }
}

/// By path from the top, what a tree holds there. `None` means that it holds no file.
pub type Blobs = BTreeMap<String, Option<Blob>>;

impl Snapshots {
    /// The tree `base`, with these paths as the tree `from` has them. A path that `from` lacks is
    /// deleted. Paths start at the top.
    pub fn compose(&self, base: &str, from: &str, paths: &[String]) -> Result<String> {
        self.with_blobs(base, &self.blobs_of(from, paths)?)
    }

    /// Makes a tree of other snapshots readable through these. It keeps its id.
    pub fn fetch(&self, from: &Self, tree: &str) -> Result<()> {
        if self.git_dir == from.git_dir {
            return Ok(());
        }
        let paths = Vec::from_iter(from.stored(tree)?.into_keys());
        let empty = self.import(None, &Commands::default(), &[])?.tree;
        self.with_blobs(&empty, &from.blobs_of(tree, &paths)?).map(drop)
    }

    /// What a tree holds at these paths. Links are not followed.
    pub fn blobs_of(&self, tree: &str, paths: &[String]) -> Result<Blobs> {
        let mut blobs: Blobs = paths.iter().map(|path| (path.clone(), None)).collect();
        if blobs.is_empty() {
            return Ok(blobs);
        }
        let mut stored = self.stored(tree)?;
        stored.retain(|name, _| blobs.contains_key(name));
        let objects: Vec<_> = stored.values().map(|entry| entry.object.clone()).collect();
        for ((path, Stored { mode, object }), content) in
            stored.into_iter().zip(self.blobs(&objects)?)
        {
            let content = if mode == SUBMODULE { Some(object.into_bytes()) } else { content };
            let content = content.with_context(|| format!("the snapshot has lost {path}"))?;
            blobs.insert(path, Some(Blob { mode, content }));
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
        for name in self.stored(base)?.keys() {
            if blobs.contains_key(name) {
                commands.delete(name);
            }
        }
        for (path, blob) in blobs {
            let Some(Blob { mode, content }) = blob else { continue };
            if mode == SUBMODULE {
                commands.line(&format!("M {mode} {}", str::from_utf8(content)?), path);
            } else {
                commands.write_as(path, mode, content);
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

//! Making the work tree what a snapshot saw.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::index::Header;
use super::{Snapshots, first_release, take};
use crate::sys::names;
use crate::sys::user_files::{Entry, UserFiles};

/// Paths from the snapshots' top.
#[derive(Debug, Default)]
pub struct Restoration {
    /// Changed or brought back.
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    /// Left as they are, since the snapshot has no copy of them.
    pub not_kept: Vec<String>,
}

/// A file of the tree that the work tree lacks, or has otherwise.
struct Wanted {
    name: String,
    mode: String,
    object: String,
}

impl Snapshots {
    /// Gives the files below `root` the bytes that they have in `tree`, through `files`, which
    /// stands for the top. Without it, only says what that would change.
    pub fn restore(
        &self,
        tree: &str,
        root: &Path,
        mut files: Option<&mut UserFiles>,
    ) -> Result<Restoration> {
        let (wanted, newer) = self.work_to_reach(tree, root)?;
        let header = match self.is_of_first_release() {
            true => Header { excludes: first_release::excludes(self)?, ..Header::default() },
            false => Header::read(&self.folder)?,
        };
        let mut put = |name: &str, entry: Entry| match &mut files {
            Some(files) => files.put(&names::path(name), entry),
            None => Ok(()),
        };

        // These go first: what is in the way, and the ignore rules that the tree did not have.
        let paths: HashSet<_> = wanted.iter().map(|file| Path::new(&file.name)).collect();
        let folders: HashSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
        let (mut deleted, doubtful): (Vec<_>, Vec<_>) = newer.into_iter().partition(|name| {
            let path = Path::new(name);
            path.ends_with(".gitignore")
                || folders.contains(path)
                || path.ancestors().any(|it| paths.contains(it))
        });
        deleted.iter().try_for_each(|name| put(name, Entry::Absent))?;

        let (mut written, mut not_kept) = (Vec::new(), Vec::new());
        for batch in wanted.chunks(256) {
            let objects: Vec<_> = batch.iter().map(|file| file.object.clone()).collect();
            for (Wanted { name, mode, .. }, content) in batch.iter().zip(self.blobs(&objects)?) {
                let mut content =
                    content.with_context(|| format!("the snapshot has lost {name}"))?;
                if !take::is_kept(&content) {
                    not_kept.push(name.clone());
                    continue;
                }
                if mode == "120000" {
                    put(name, Entry::Link(&names::path_from(content)))?;
                } else {
                    if self.is_of_first_release() {
                        content = first_release::converted(self, tree, name)?;
                    }
                    let (is_executable, mode_if_new) =
                        (Some(mode == "100755"), header.private.get(name).copied());
                    put(name, Entry::File { content: &content, is_executable, mode_if_new })?;
                }
                written.push(name.clone());
            }
        }

        // What the tree's own rules ignore, such as `.env`, may well have been there all along.
        let visible = self.visible(&header, tree)?;
        for name in doubtful.into_iter().filter(|name| visible.contains(&names::path(name))) {
            put(&name, Entry::Absent)?;
            deleted.push(name);
        }
        deleted.sort();
        Ok(Restoration { written, deleted, not_kept })
    }

    /// What the work tree lacks of `tree`, and the files that only the work tree has.
    fn work_to_reach(&self, tree: &str, root: &Path) -> Result<(Vec<Wanted>, Vec<String>)> {
        let rows = self.store()?.args(["diff-tree", "-r", "-z", &self.take()?, tree]).fields()?;
        let (mut wanted, mut newer) = (Vec::new(), Vec::new());
        // The rest of the repository is not this run's to change.
        for [row, name] in rows
            .as_chunks()
            .0
            .iter()
            .filter(|[_, it]| self.top.join(names::path(it)).starts_with(root))
        {
            match row.split(' ').collect::<Vec<_>>()[..] {
                // The first release recorded a nested repository by its commit.
                [":160000", ..] | [_, "160000", ..] => {}
                [.., "D"] => newer.push(name.clone()),
                [_, mode, _, object, _] => {
                    wanted.push(Wanted {
                        name: name.clone(),
                        mode: mode.into(),
                        object: object.into(),
                    });
                }
                _ => anyhow::bail!("`git diff-tree` gave the row {row}"),
            }
        }
        Ok((wanted, newer))
    }

    /// The files that a snapshot would see if it knew only the folders of `tree`.
    fn visible(&self, header: &Header, tree: &str) -> Result<HashSet<PathBuf>> {
        let folders =
            self.store()?.args(["ls-tree", "-r", "-d", "-z", "--name-only", tree]).fields()?;
        let folders: HashSet<_> = folders.iter().map(|name| names::path(name)).collect();
        Ok(header.list(&self.top, &|path| folders.contains(path))?.into_keys().collect())
    }
}

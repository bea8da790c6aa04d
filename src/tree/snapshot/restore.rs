//! Making the work tree what a snapshot saw.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::index::Header;
use super::{on_disk, version_1};
use crate::model::snapshots::Snapshots;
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
    has_same_mode: bool,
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
        let (wanted, mut newer) = self.work_to_reach(tree, root)?;
        let old_folders = self.folders_of(tree)?;
        // A repository that has been cloned into the project since is left whole.
        let is_new_repository = |folder: &Path| {
            !old_folders.contains(folder) && self.top.join(folder).join(".git").exists()
        };
        newer.retain(|name| !names::path(name).ancestors().skip(1).any(is_new_repository));
        let header = Header::read(&self.folder)?;
        let empty_folders = self.empty_folders()?;
        let remove = |name: &str, files: &mut Option<&mut UserFiles>| match files {
            Some(files) => files.remove_file(&names::path(name), &empty_folders),
            None => Ok(()),
        };
        let mut done = Restoration::default();

        // What the tree's own rules ignore, such as `.env`, may well have been there all along. So
        // those rules are put in force first, to tell which of the newer files may go.
        let paths: HashSet<_> = wanted.iter().map(|file| Path::new(&file.name)).collect();
        let folders: HashSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
        let (in_the_way, doubtful): (Vec<_>, Vec<_>) = newer.into_iter().partition(|name| {
            let path = Path::new(name);
            is_ignore_file(name)
                || folders.contains(path)
                || path.ancestors().any(|folder| paths.contains(folder))
        });
        for name in in_the_way {
            remove(&name, &mut files)?;
            done.deleted.push(name);
        }
        let (rules, others): (Vec<_>, Vec<_>) =
            wanted.iter().partition(|file| is_ignore_file(&file.name));
        self.write_files(tree, &rules, &header, &mut files, &mut done)?;

        // Deleting comes before writing. On a volume that ignores case, a newer `utils/a.js` and
        // the wanted `Utils/a.js` are one file.
        let visible = header.list(&self.top, &|path| old_folders.contains(path))?;
        for name in doubtful.into_iter().filter(|name| visible.contains_key(&names::path(name))) {
            remove(&name, &mut files)?;
            done.deleted.push(name);
        }
        self.write_files(tree, &others, &header, &mut files, &mut done)?;
        if let Some(files) = files {
            files.spell_exactly(done.written.iter().map(|name| names::path(name)))?;
        }
        done.written.sort();
        done.deleted.sort();
        Ok(done)
    }

    fn write_files(
        &self,
        tree: &str,
        wanted: &[&Wanted],
        header: &Header,
        files: &mut Option<&mut UserFiles>,
        done: &mut Restoration,
    ) -> Result<()> {
        for batch in wanted.chunks(256) {
            let objects: Vec<_> = batch.iter().map(|file| file.object.clone()).collect();
            for (Wanted { name, mode, has_same_mode, .. }, content) in
                batch.iter().zip(self.blobs(&objects)?)
            {
                let mut content =
                    content.with_context(|| format!("the snapshot has lost {name}"))?;
                if !on_disk::is_kept(&content) {
                    done.not_kept.push(name.clone());
                    continue;
                }
                if self.is_of_first_release() && mode != "120000" {
                    content = version_1::converted(self, tree, name)?;
                    // Its tree differs from ours in every file that git converts.
                    let there = std::fs::read(self.top.join(names::path(name)));
                    if *has_same_mode && there.is_ok_and(|bytes| bytes == content) {
                        continue;
                    }
                }
                done.written.push(name.clone());
                let Some(files) = files else { continue };
                let path = names::path(name);
                if mode == "120000" {
                    files.put(&path, Entry::Link(&names::path_from(content)))?;
                    continue;
                }
                let is_executable = Some(mode == "100755");
                let mode_if_new = header.private.get(name).copied();
                files.put(&path, Entry::File { content: &content, is_executable, mode_if_new })?;
            }
        }
        Ok(())
    }

    /// What the work tree lacks of `tree`, and the files that only the work tree has.
    fn work_to_reach(&self, tree: &str, root: &Path) -> Result<(Vec<Wanted>, Vec<String>)> {
        let rows = self.diff_tree(&["-z"], &self.take()?, tree)?.fields()?;
        let (mut wanted, mut newer) = (Vec::new(), Vec::new());
        // The rest of the repository is not this run's to change.
        for [row, name] in rows
            .as_chunks()
            .0
            .iter()
            .filter(|[_, name]| self.top.join(names::path(name)).starts_with(root))
        {
            match row.split(' ').collect::<Vec<_>>()[..] {
                // The first release recorded a nested repository by its commit.
                [":160000", ..] | [_, "160000", ..] => {}
                [.., "D"] => newer.push(name.clone()),
                [mode_now, mode, _, object, _] => {
                    wanted.push(Wanted {
                        name: name.clone(),
                        mode: mode.into(),
                        has_same_mode: mode_now.ends_with(mode),
                        object: object.into(),
                    });
                }
                _ => anyhow::bail!("`git diff-tree` gave the row {row}"),
            }
        }
        Ok((wanted, newer))
    }

    /// The top is one of them.
    fn folders_of(&self, tree: &str) -> Result<HashSet<PathBuf>> {
        let folders =
            self.store()?.args(["ls-tree", "-r", "-d", "-z", "--name-only", tree]).fields()?;
        Ok(folders.iter().map(|name| names::path(name)).chain([PathBuf::new()]).collect())
    }
}

fn is_ignore_file(name: &str) -> bool {
    Path::new(name).ends_with(".gitignore")
}

//! Snapshots of a work tree, as trees in a private git repository.
//!
//! They hold each file's own bytes. That repository has none of the user's settings, so no filter
//! runs and no line end is converted, and it needs nothing that the user's git could prune.

pub mod compose;
mod empty_folders;
mod first_release;
mod index;
pub mod replay;
mod restore;
mod take;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::listing::{Kind, Tracking};
use crate::model::mix::Mix;
pub use crate::model::snapshots::{Diffstat, Snapshots};
use crate::sys::git::{Git, Repository};
use crate::sys::{files, names};
use index::{Header, Index, Seen};
pub use restore::Restoration;

const VERSION: u32 = 2;

/// Of a larger file, unless it was tracked at the start, only the size and the time are kept.
const MAX_FILE_BYTES: u64 = 32 << 20;
const MAX_UNTRACKED_BYTES: u64 = 1 << 30;
const MAX_UNTRACKED_FILES: usize = 200_000;

/// Each import leaves one pack, quickly, and any name may be in it.
const CONFIG: &str = "[core]\nbare = true\ncompression = 1\nfsync = none\n\
                      protectNTFS = false\nprotectHFS = false\n[fastimport]\nunpackLimit = 0\n";

impl Snapshots {
    /// Prepares `folder` to hold snapshots of `root`, leaving out whatever is under `skip`.
    pub fn create(
        root: &Path,
        repository: Option<&Repository>,
        folder: PathBuf,
        skip: &Path,
    ) -> Result<Self> {
        let repository = repository.filter(|repository| repository.holds(root));
        let top = repository.map_or(root, |repository| &repository.top).to_owned();
        let snapshots = Self { version: VERSION, top, git_dir: folder.clone(), folder };
        snapshots.init("")?;
        if let Some(repository) = repository {
            snapshots.share_packs(&repository.common_dir);
        }

        let Tracking { paths: tracked, excludes } = Tracking::of(&snapshots.top)?;
        let skip = snapshots.name_of(skip).into_iter().collect();
        let mut header = Header { excludes, skip, ..Header::default() };
        let listing = header.list(&snapshots.top, &|path| tracked.contains(path))?;
        let (mut files, mut bytes) = (0, 0);
        for (path, stamp) in listing.iter().filter(|(_, stamp)| stamp.kind != Kind::Folder) {
            match (tracked.contains(path), stamp.len > MAX_FILE_BYTES) {
                (true, true) => header.large.push(names::of(path)),
                (false, false) => (files, bytes) = (files + 1, bytes + stamp.len),
                _ => {}
            }
        }
        ensure!(
            files <= MAX_UNTRACKED_FILES && bytes <= MAX_UNTRACKED_BYTES,
            "more than {MAX_UNTRACKED_FILES} files or 1 GB are untracked; add them to .gitignore"
        );
        // As folders they are known, and the first snapshot reads those that are none.
        let paths = listing.into_keys().map(|path| (path, Seen::FOLDER)).collect();
        Index { header, paths }.write(&snapshots.folder)?;
        Ok(snapshots)
    }

    fn init(&self, more_config: &str) -> Result<()> {
        for folder in ["objects/pack", "refs"] {
            fs_err::create_dir_all(self.folder.join(folder))?;
        }
        fs_err::write(self.folder.join("config"), format!("{CONFIG}{more_config}"))?;
        Ok(fs_err::write(self.folder.join("HEAD"), "ref: refs/heads/none\n")?)
    }

    /// What these packs hold need not be stored again. A hard link costs nothing and outlives
    /// `git gc`; where none can be made, we only store more.
    fn share_packs(&self, git_dir: &Path) {
        let ours = self.folder.join("objects/pack");
        for entry in std::fs::read_dir(git_dir.join("objects/pack")).into_iter().flatten().flatten()
        {
            let (index, link) = (entry.path(), ours.join(entry.file_name()));
            // The length of the name tells the kind of hash.
            if entry.file_name().len() == "pack-.idx".len() + 40
                && index.extension() == Some("idx".as_ref())
            {
                let _ =
                    std::fs::hard_link(index.with_extension("pack"), link.with_extension("pack"))
                        .and_then(|()| std::fs::hard_link(index, link));
            }
        }
    }

    /// Keeps a file out of every later snapshot, tracked or not.
    pub fn leave_out(&self, path: &Path) -> Result<()> {
        let mut index = Index::read(&self.folder)?;
        index.header.skip.extend(self.name_of(path));
        index.write(&self.folder)
    }

    fn name_of(&self, path: &Path) -> Option<String> {
        let (path, top) = (files::canonical(path).ok()?, files::canonical(&self.top).ok()?);
        Some(names::of(path.strip_prefix(top).ok()?))
    }

    fn is_of_first_release(&self) -> bool {
        self.version < VERSION
    }

    /// Git in our repository. It outlives the work tree, as that of a merged task must.
    fn store(&self) -> Result<Git> {
        // The first release kept only the objects there, with the hashes of the user's repository.
        if self.is_of_first_release() && !self.folder.join("HEAD").exists() {
            let last = std::fs::read(self.folder.join("last")).unwrap_or_default();
            let sha256 =
                "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n";
            self.init(if last.len() == 64 { sha256 } else { "" })?;
        }
        Ok(Git::at(&self.folder).env("GIT_DIR", ".").without_settings())
    }

    /// The paths that differ between two trees.
    pub fn changed(&self, from: &str, to: &str) -> Result<Vec<String>> {
        if from == to {
            return Ok(Vec::new());
        }
        match Header::read(&self.folder) {
            Ok(Header { tree: Some(tree), step: Some((before, paths)), .. })
                if before == from && tree == to =>
            {
                Ok(paths)
            }
            _ => self.store()?.args(["diff-tree", "-r", "-z", "--name-only", from, to]).fields(),
        }
    }

    /// The paths that only the second tree has.
    pub fn added(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let added = ["diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", from, to];
        self.store()?.args(added).fields()
    }

    pub fn patch(&self, from: &str, to: &str) -> Result<String> {
        self.store()?.args(["-c", "core.quotePath=false", "diff-tree", "-r", "-p", from, to]).text()
    }

    /// How much two trees differ in the paths that `counts`.
    pub fn diffstat(
        &self,
        from: &str,
        to: &str,
        counts: impl Fn(&str) -> bool,
    ) -> Result<Diffstat> {
        let mut sum = Diffstat::default();
        for row in self.store()?.args(["diff-tree", "-r", "-z", "--numstat", from, to]).fields()? {
            if let [added, removed, path] = row.splitn(3, '\t').collect::<Vec<_>>()[..]
                && counts(path)
            {
                // A binary file has no lines.
                sum.files += 1;
                sum.added += added.parse().unwrap_or(0);
                sum.removed += removed.parse().unwrap_or(0);
            }
        }
        Ok(sum)
    }

    /// The bytes that each path, from `top`, has in a tree: `None` where it has no file. A link
    /// gives the file that it leads to. A file that was too large to keep is left out.
    pub fn read(&self, tree: &str, paths: &[String]) -> Result<Mix> {
        let objects: Vec<_> = paths.iter().map(|path| format!("{tree}:{path}")).collect();
        let files = paths.iter().cloned().zip(self.blobs(&objects)?);
        Ok(files.filter(|(_, content)| content.as_deref().is_none_or(take::is_kept)).collect())
    }

    fn blobs(&self, objects: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        let asked: Vec<_> = objects.iter().map(|object| names::bytes(object)).collect();
        // Git knows `-z` here only since 2.38.
        let needs_nul = objects.iter().any(|object| object.contains(['\r', '\n']));
        let git = self.store()?.args(["cat-file", "--batch", "--follow-symlinks"]);
        let input = asked.join(if needs_nul { &b'\0' } else { &b'\n' });
        let output = git.args(needs_nul.then_some("-z")).input(input).bytes()?;
        let mut rest = &output[..];
        let next = |asked: &Vec<u8>| {
            if let Some(after) = rest.strip_prefix(&[&asked[..], b" missing\n"].concat()[..]) {
                rest = after;
                return Some(None);
            }
            let header = rest.split_off(..=rest.iter().position(|&byte| byte == b'\n')?)?;
            let (kind, size) = str::from_utf8(header).ok()?.trim_end().rsplit_once(' ')?;
            let (_, content) = rest.split_off(..=size.parse().ok()?)?.split_last()?;
            Some(kind.ends_with(" blob").then(|| content.to_vec()))
        };
        let blobs = asked.iter().map(next).collect::<Option<_>>();
        blobs.context("`git cat-file` gave less than it was asked for")
    }
}

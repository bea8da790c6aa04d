//! Preparing for a run's snapshots, and saying what they hold.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, ensure};

use super::index::{Header, Index, Seen};
use super::on_disk::{self, MAX_FILE_BYTES};
use super::store::{self, VERSION};
use crate::model::snapshots::{Snapshots, Watchlist};
use crate::sys::git::Repository;
use crate::sys::{files, names};
use crate::tree::listing::{self, Kind, Tracking, Watching};

/// Beyond this, the largest of the untracked files are not kept.
const MAX_UNTRACKED_BYTES: u64 = 1 << 30;
const MAX_UNTRACKED_FILES: usize = 200_000;

impl Snapshots {
    /// Prepares `folder` for a run's snapshots of `root`. They are stored in the `state` folder,
    /// which is itself left out of them.
    pub fn create(
        root: &Path,
        repository: Option<&Repository>,
        folder: PathBuf,
        state: &Path,
    ) -> Result<Self> {
        let repository = repository.filter(|repository| repository.holds(root));
        let top = repository.map_or(root, |repository| &repository.top).to_owned();
        // The worktrees of a repository have most files in common.
        let git_folder = repository.map(|repository| repository.common_dir.as_path());
        let git_dir = store::location(state, git_folder.unwrap_or(root));
        let snapshots = Self { version: VERSION, top, git_dir, folder };
        snapshots.join_store(git_folder)?;
        let skip = snapshots.name_of(state).into_iter().collect();
        let mut index = snapshots.first_index(skip)?;
        index.header.had_worktrees = repository.is_some_and(listing::holds_worktrees);
        index.write(&snapshots.folder)?;
        Ok(snapshots)
    }

    /// An index that knows every file of the project, and has read none.
    pub(super) fn first_index(&self, skip: Vec<String>) -> Result<Index> {
        let (started, git_index) = (Some(SystemTime::now()), Seen::of_git_index(&self.top));
        let Tracking { paths: tracked, excludes } = Tracking::of(&self.top)?;
        let mut header = Header { excludes, skip, started, git_index, ..Header::default() };
        let listing = header.list(&self.top, &|path| tracked.contains(path))?;

        let mut untracked_sizes = Vec::new();
        for (path, stamp) in listing.iter().filter(|(_, stamp)| stamp.kind != Kind::Folder) {
            if !tracked.contains(path) && stamp.len <= MAX_FILE_BYTES {
                untracked_sizes.push(stamp.len);
            }
        }
        ensure!(
            untracked_sizes.len() <= MAX_UNTRACKED_FILES,
            "more than {MAX_UNTRACKED_FILES} files are untracked; add them to .gitignore"
        );
        let limit = on_disk::size_limit(untracked_sizes, MAX_UNTRACKED_BYTES).min(MAX_FILE_BYTES);
        header.max_file_bytes = Some(limit);
        for (path, stamp) in &listing {
            if stamp.len > limit && tracked.contains(path) {
                header.large.insert(names::of(path));
            }
        }
        // Noting a file as a folder makes it known, and makes the first snapshot read it.
        let paths = listing.into_keys().map(|path| (path, Seen::FOLDER)).collect();
        Ok(Index { header, paths })
    }

    /// Keeps a file out of every later snapshot, tracked or not.
    pub fn leave_out(&self, path: &Path) -> Result<()> {
        let mut index = Index::read(&self.folder)?;
        index.header.skip.extend(self.name_of(path));
        index.write(&self.folder)
    }

    /// Makes every later snapshot hold what the list names, and what is ignored from now on.
    pub fn watch(&self, list: Watchlist) -> Result<()> {
        let mut index = Index::read(&self.folder)?;
        let folders = index.paths.iter().filter(|(_, seen)| **seen == Seen::FOLDER);
        let folders = folders.map(|(path, _)| path.as_path());
        index.header.watching = Watching::start(&self.top, list, folders);
        index.write(&self.folder)
    }

    /// The path from the top, if it exists and lies below it.
    fn name_of(&self, path: &Path) -> Option<String> {
        let (path, top) = (files::canonical(path).ok()?, files::canonical(&self.top).ok()?);
        Some(names::of(path.strip_prefix(top).ok()?))
    }
}

//! Taking a snapshot: the files that have been touched go to `git fast-import` as they are.
//! If there are none, no process is started.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::index::{Index, Seen};
use super::on_disk::{self, MAX_FILE_BYTES, MAX_TRACKED_FILE_BYTES};
use super::store::Commands;
use super::{version_1, watched};
use crate::model::snapshots::{Draft, Origin, Snapshots};
use crate::sys::files::{Lock, MAX_TEXT_BYTES};
use crate::sys::names;
use crate::tree::listing::{self, Kind, Listing, Stamp, Survey};

/// Beyond this much in one snapshot, the largest files are not kept.
const MAX_NEW_BYTES: u64 = 2 << 30;
/// About how much is held in memory.
const BATCH_BYTES: usize = 32 << 20;
/// Up to this many, the paths that changed are noted with the tree.
const MAX_STEP: usize = 200;

/// A snapshot in the making.
struct Taking<'a> {
    snapshots: &'a Snapshots,
    index: Index,
    /// The index differs from its file.
    is_outdated: bool,
    /// What fast-import is yet to be told.
    commands: Commands,
    /// The paths that the commands touch, if they are few and all there is.
    step: Option<Vec<String>>,
}

impl Snapshots {
    /// Names the work tree as it is now. This walks the project once.
    pub fn take(&self) -> Result<String> {
        let _lock = Lock::acquire(&self.folder.join("lock"))?;
        if self.is_of_first_release() {
            version_1::add_index(self)?;
        }
        let mut taking = self.read_work_tree()?;
        if taking.commands.size() > 0 || taking.index.header.tree.is_none() {
            taking.import()?;
        }
        if taking.is_outdated {
            taking.index.write(&self.folder)?;
        }
        taking.index.header.tree.context("git named no tree")
    }

    /// Notes the work tree as it is now, and leaves the slower half to [`Self::tree_of`]. It needs
    /// no lock, since the index is only read.
    pub fn draft(&self) -> Result<Draft> {
        let Taking { index, commands, .. } = self.read_work_tree()?;
        Ok(Draft { tree: index.header.tree, changes: commands.0 })
    }

    pub fn tree_of(&self, draft: &Draft) -> Result<String> {
        match &draft.tree {
            Some(tree) if draft.changes.is_empty() => Ok(tree.clone()),
            last => Ok(self.import(last.as_deref(), &Commands(draft.changes.clone()), &[])?.tree),
        }
    }

    fn read_work_tree(&self) -> Result<Taking<'_>> {
        let (index, commands) = (Index::read(&self.folder)?, Commands::default());
        let mut taking =
            Taking { snapshots: self, index, is_outdated: false, commands, step: None };
        taking.read_changes()?;
        Ok(taking)
    }
}

impl Taking<'_> {
    fn read_changes(&mut self) -> Result<()> {
        let looked = SystemTime::now();
        let listing = self.list()?;
        let Index { header, paths } = &mut self.index;
        let (mut touched, mut gone) = (Vec::new(), Vec::new());
        for (path, stamp) in &listing {
            if paths.get(path) == Some(&Seen::of(stamp)) {
                continue;
            }
            self.is_outdated = true;
            let before = paths.insert(path.clone(), Seen::as_of(stamp, looked));
            if stamp.kind != Kind::Folder {
                touched.push((path, stamp));
            } else if let Some(file) = before {
                gone.push((names::of(path), file));
            }
        }
        if paths.len() > listing.len() {
            self.is_outdated = true;
            let missing = paths.extract_if(|path, _| !listing.contains_key(path));
            let files = missing.filter(|(_, seen)| *seen != Seen::FOLDER);
            gone.extend(files.map(|(path, file)| (names::of(&path), file)));
        }
        touched.sort_unstable_by_key(|(path, _)| path.as_os_str());
        if touched.len() + gone.len() <= MAX_STEP {
            let names = touched.iter().map(|(path, _)| names::of(path));
            let mut step: Vec<_> = names.chain(gone.iter().map(|(name, _)| name.clone())).collect();
            step.sort_by_cached_key(|name| names::bytes(name));
            self.step = Some(step);
        }

        for (name, file) in gone {
            self.commands.delete(&name);
            let is_readable_by_all = file.mode & 0o004 != 0;
            if is_readable_by_all {
                header.private.remove(&name);
            } else {
                header.private.insert(name, file.mode.into());
            }
        }
        let sizes = touched.iter().map(|(_, stamp)| stamp.len).collect();
        let limit = on_disk::size_limit(sizes, MAX_NEW_BYTES);
        for (path, stamp) in touched {
            self.add(names::of(path), stamp, limit);
            if self.commands.size() > BATCH_BYTES {
                self.step = None;
                self.import()?;
            }
        }
        Ok(())
    }

    /// The project's files and the watched ones, by the names that they have in a tree.
    fn list(&mut self) -> Result<Listing> {
        let tracked = self.tracked_if_changed();
        let (top, Index { header, paths }) = (&self.snapshots.top, &self.index);
        // An ignored file that is older than the run is no change, even if `git add` has taken it.
        let is_fresh = |path: &Path| {
            Stamp::at(&top.join(path)).is_some_and(|stamp| {
                stamp.kind == Kind::Folder || Some(stamp.changed) >= header.started
            })
        };
        let is_known =
            |path: &Path| paths.contains_key(path) || (tracked.contains(path) && is_fresh(path));
        let Survey { mut files, watched } = header.survey(top, &is_known, &header.watching)?;
        for (path, (origin, stamp)) in watched {
            files.insert(names::path(&watched::stored_name(origin, &names::of(&path))), stamp);
        }
        Ok(files)
    }

    /// What git tracks, if that may have changed since the last snapshot. Otherwise nothing.
    fn tracked_if_changed(&mut self) -> HashSet<PathBuf> {
        let (top, header) = (&self.snapshots.top, &mut self.index.header);
        let git_index = Seen::of_git_index(top);
        if header.started.is_none() || git_index.is_none() || git_index == header.git_index {
            return HashSet::new();
        }
        // A repository that has been damaged must not keep the run from being judged.
        let Ok(tracked) = listing::tracked_paths(top) else { return HashSet::new() };
        header.git_index = git_index;
        self.is_outdated = true;
        tracked
    }

    fn add(&mut self, name: String, stamp: &Stamp, limit: u64) {
        let header = &mut self.index.header;
        let (origin, path) = watched::origin_and_path(&name);
        let own_limit = if origin != Origin::Project {
            MAX_TEXT_BYTES
        } else if header.large.contains(&name) {
            MAX_TRACKED_FILE_BYTES
        } else {
            header.max_file_bytes.unwrap_or(MAX_FILE_BYTES)
        };
        let file = self.snapshots.top.join(names::path(&path));
        let Some(blob) = on_disk::read(&file, stamp, limit.min(own_limit)) else {
            self.commands.delete(&name);
            return;
        };
        self.commands.write(&name, &blob);
        if listing::is_compiled(&blob.bytes) {
            header.compiled.insert(path);
        } else {
            header.compiled.remove(&path);
        }
    }

    /// Applies the commands to the last tree.
    fn import(&mut self) -> Result<()> {
        let (header, step) = (&mut self.index.header, self.step.take());
        let commands = std::mem::take(&mut self.commands);
        let asked = step.as_deref().unwrap_or_default();
        let imported = self.snapshots.import(header.tree.as_deref(), &commands, asked)?;
        let before = header.tree.replace(imported.tree);
        header.step = before.zip(step.and(Some(imported.changed)));
        self.is_outdated = true;
        Ok(())
    }
}

//! Taking a snapshot: the files that have been touched are stored as they are. A few become loose
//! objects, and many go to `git fast-import`. If there are none, nothing is written.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use foldhash::HashSet;

use super::amend::Edit;
use super::index::{Index, Seen};
use super::on_disk::{self, MAX_FILE_BYTES, MAX_TRACKED_FILE_BYTES};
use super::store::{Commands, VERSION};
use super::{loose, version_1, watched};
use crate::model::mix::Blob;
use crate::model::snapshots::{Draft, Origin, Snapshots};
use crate::sys::files::{Lock, MAX_TEXT_BYTES};
use crate::sys::{names, parallel};
use crate::tree::listing::{self, Kind, Stamp, Survey};

/// Beyond this much in one snapshot, the largest files are not kept.
const MAX_NEW_BYTES: u64 = 2 << 30;
/// About how much is held in memory.
const BATCH_BYTES: usize = 32 << 20;
/// Up to this many, the paths that changed are noted with the tree.
const MAX_STEP: usize = 200;
/// Beyond this, one pack is quicker to write and smaller than loose objects.
const MAX_LOOSE_EDITS: usize = 32;

/// A file that must be read, by its name in a tree.
type Touched<'a> = (&'a PathBuf, &'a Stamp);

/// A snapshot in the making.
struct Taking<'a> {
    snapshots: &'a Snapshots,
    index: Index,
    /// The index differs from its file.
    is_outdated: bool,
    /// What is yet to be stored, and how much content that is.
    edits: Vec<Edit>,
    edited_bytes: usize,
    /// The paths of the edits, if they are few and all there is.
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
        if !taking.edits.is_empty() || taking.index.header.tree.is_none() {
            taking.store()?;
        }
        if taking.is_outdated {
            taking.index.write(&self.folder)?;
        }
        taking.index.into_header().tree.context("git named no tree")
    }

    /// Notes the work tree as it is now, and leaves the slower half to [`Self::tree_of`]. It needs
    /// no lock, since the index is only read.
    pub fn draft(&self) -> Result<Draft> {
        let Taking { index, edits, .. } = self.read_work_tree()?;
        Ok(Draft { tree: index.into_header().tree, changes: commands_for(edits).0 })
    }

    pub fn tree_of(&self, draft: &Draft) -> Result<String> {
        match &draft.tree {
            Some(tree) if draft.changes.is_empty() => Ok(tree.clone()),
            last => Ok(self.import(last.as_deref(), &Commands(draft.changes.clone()), &[])?.tree),
        }
    }

    fn read_work_tree(&self) -> Result<Taking<'_>> {
        let mut taking = Taking {
            snapshots: self,
            index: Index::read(&self.folder)?,
            is_outdated: false,
            edits: Vec::new(),
            edited_bytes: 0,
            step: None,
        };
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
        let shares: Vec<_> = listing.chunks(1024).collect();
        let differing = parallel::map(&shares, |&share| {
            Vec::from_iter(
                share.iter().filter(|(path, stamp)| paths.get(path) != Some(&Seen::of(stamp))),
            )
        });
        for (path, stamp) in differing.into_iter().flatten() {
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
            let present: HashSet<_> = listing.iter().map(|(path, _)| path).collect();
            let missing = paths.extract_if(|path, _| !present.contains(path));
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
            self.edits.push(Edit { name: name.clone(), blob: None });
            let is_readable_by_all = file.mode & 0o004 != 0;
            if is_readable_by_all {
                header.private.remove(&name);
            } else {
                header.private.insert(name, file.mode.into());
            }
        }
        let sizes = touched.iter().map(|(_, stamp)| stamp.len).collect();
        let limit = on_disk::size_limit(sizes, MAX_NEW_BYTES);
        let mut unread = &touched[..];
        while !unread.is_empty() {
            let batch;
            (batch, unread) = unread.split_at(batch_length(unread));
            self.add(batch, limit);
            if self.edited_bytes > BATCH_BYTES {
                self.step = None;
                self.store()?;
            }
        }
        let count = listing.len();
        parallel::free(listing, count);
        Ok(())
    }

    /// The project's files and the watched ones, by the names that they have in a tree.
    fn list(&mut self) -> Result<Vec<(PathBuf, Stamp)>> {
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
            files.push((names::path(&watched::stored_name(origin, &names::of(&path))), stamp));
        }
        Ok(files)
    }

    /// What git tracks, if that may have changed since the last snapshot. Otherwise nothing.
    fn tracked_if_changed(&mut self) -> HashSet<PathBuf> {
        let (top, header) = (&self.snapshots.top, &mut self.index.header);
        let git_index = Seen::of_git_index(top);
        if header.started.is_none() || git_index.is_none() || git_index == header.git_index {
            return HashSet::default();
        }
        // A repository that has been damaged must not keep the run from being judged.
        let Ok(tracked) = listing::tracked_paths(top) else { return HashSet::default() };
        header.git_index = git_index;
        self.is_outdated = true;
        tracked
    }

    /// Reads the files side by side, and notes them as edits.
    fn add(&mut self, files: &[Touched], limit: u64) {
        let shares: Vec<_> = files.chunks(64).collect();
        let read = parallel::map(&shares, |share| {
            Vec::from_iter(
                share.iter().map(|(path, stamp)| self.read(names::of(path), stamp, limit)),
            )
        });
        let compiled = &mut self.index.header.compiled;
        for edit in read.into_iter().flatten() {
            if let Some(Blob { bytes, .. }) = &edit.blob {
                self.edited_bytes += bytes.len();
                let (_, path) = watched::origin_and_path(&edit.name);
                if listing::is_compiled(bytes) {
                    compiled.insert(path);
                } else {
                    compiled.remove(&path);
                }
            }
            self.edits.push(edit);
        }
    }

    fn read(&self, name: String, stamp: &Stamp, limit: u64) -> Edit {
        let header = &self.index.header;
        let (origin, path) = watched::origin_and_path(&name);
        let own_limit = if origin != Origin::Project {
            MAX_TEXT_BYTES
        } else if header.large.contains(&name) {
            MAX_TRACKED_FILE_BYTES
        } else {
            header.max_file_bytes.unwrap_or(MAX_FILE_BYTES)
        };
        let file = self.snapshots.top.join(names::path(&path));
        Edit { name, blob: on_disk::read(&file, stamp, limit.min(own_limit)) }
    }

    /// Applies the edits to the last tree.
    fn store(&mut self) -> Result<()> {
        let goes_loose = self.goes_loose();
        let (header, step) = (&mut self.index.header, self.step.take());
        let edits = std::mem::take(&mut self.edits);
        let imported = match header.tree.as_deref() {
            Some(last) if goes_loose => self.snapshots.amend(last, &edits)?,
            last => {
                let asked = step.as_deref().unwrap_or_default();
                self.snapshots.import(last, &commands_for(edits), asked)?
            }
        };
        let before = header.tree.replace(imported.tree);
        header.step = before.zip(step.and(Some(imported.changed)));
        (self.edited_bytes, self.is_outdated) = (0, true);
        Ok(())
    }

    fn goes_loose(&self) -> bool {
        // The store of an older run may use SHA-256.
        self.snapshots.version == VERSION
            && self.edits.len() <= MAX_LOOSE_EDITS
            && self.edited_bytes <= loose::MAX_BYTES
            // A git older than 2.38 cannot be asked for a folder with a line end in its path.
            && !self.edits.iter().any(|edit| edit.name.contains(['\r', '\n']))
    }
}

/// How many of the first files fit into memory together. It is at least one.
fn batch_length(files: &[Touched]) -> usize {
    let mut bytes = 0;
    let overflows = |(_, stamp): &Touched| {
        bytes += stamp.len;
        bytes > BATCH_BYTES as u64
    };
    files.iter().position(overflows).map_or(files.len(), |last| last + 1)
}

fn commands_for(edits: Vec<Edit>) -> Commands {
    let mut commands = Commands::default();
    for Edit { name, blob } in edits {
        match blob {
            Some(blob) => commands.write(&name, &blob),
            None => commands.delete(&name),
        }
    }
    commands
}

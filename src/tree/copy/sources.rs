//! Keeping a copy's sources equal to the original's, but for a mix.
//!
//! Build tools go by time stamps. So a file that is written here is newer than anything built
//! before, and the sources keep the order of their times, since some are built from others.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::clock::{Clock, TICK};
use super::moves::Moves;
use super::place::{self, Job, Placed};
use super::prebuilt;
use crate::model::mix::{Mix, Mode};
use crate::sys::parallel::joined;
use crate::sys::{files, names};
use crate::tree::listing::{Kind, Listing, Stamp, Tracking, Walk};

pub struct Sources {
    from: PathBuf,
    to: PathBuf,
    tracking: Tracking,
    placed: HashMap<PathBuf, Placed>,
    /// The paths of the last mix.
    laid: HashSet<PathBuf>,
    /// The files that came with the original's times. See [`super::prebuilt`].
    pub prebuilt: HashSet<PathBuf>,
    clock: Clock,
}

/// What [`Sources`] must remember from one stop to the next.
#[derive(Default, Serialize, Deserialize)]
pub struct KeptSources {
    placed: Vec<(String, Placed)>,
    laid: Vec<String>,
    prebuilt: Vec<String>,
    clock: Clock,
}

impl Sources {
    pub fn new(from: &Path, to: &Path, tracking: Tracking, memory: KeptSources) -> Self {
        Self {
            from: from.to_owned(),
            to: to.to_owned(),
            tracking,
            placed: memory.placed.iter().map(|(name, file)| (names::path(name), *file)).collect(),
            laid: memory.laid.iter().map(|name| names::path(name)).collect(),
            prebuilt: memory.prebuilt.iter().map(|name| names::path(name)).collect(),
            clock: memory.clock,
        }
    }

    pub fn take_memory(&mut self) -> KeptSources {
        KeptSources {
            placed: self.placed.drain().map(|(path, file)| (names::of(&path), file)).collect(),
            laid: self.laid.drain().map(|path| names::of(&path)).collect(),
            prebuilt: self.prebuilt.drain().map(|path| names::of(&path)).collect(),
            clock: std::mem::take(&mut self.clock),
        }
    }

    /// The paths of `mix` start at `root`, in the copy. False if cancelled.
    pub fn refresh(
        &mut self,
        mix: &Mix,
        root: &Path,
        moves: &Moves,
        cancelled: &dyn Fn() -> bool,
    ) -> Result<bool> {
        ensure!(files::real(&self.to) == self.to, "a check has put a link in the copy's place");
        let (theirs, ours) = self.list_both()?;
        let is_new_copy = self.placed.is_empty();
        // What exists in the original, yet is no source there, is a dependency.
        let is_stray = |path: &Path| {
            !theirs.contains_key(path) && self.from.join(path).symlink_metadata().is_err()
        };
        for path in ours.keys().filter(|path| is_stray(path)) {
            files::remove(&self.to.join(path))?;
        }
        let deleted = self.placed.extract_if(|path, _| !theirs.contains_key(path));
        let deleted: Vec<_> = deleted.map(|(path, _)| path).collect();
        if !mix.keys().all(|name| prebuilt::is_only_for_building(name.as_ref())) {
            // They now count as out of date, and are copied again with new times.
            for path in self.prebuilt.drain() {
                self.placed.remove(&path);
            }
        }
        let is_current = |path: &Path, original: Stamp| match ours.get(path) {
            Some(&copy) if original.kind == Kind::Folder => copy == original,
            Some(&copy) => self.placed.get(path) == Some(&Placed::new(original, copy)),
            None => false,
        };
        let stale = theirs.iter().filter(|(path, stamp)| !is_current(path, **stamp));
        let (mut folders, files): (Vec<_>, Vec<_>) =
            stale.partition(|(_, stamp)| stamp.kind == Kind::Folder);
        folders.sort_unstable_by_key(|(path, _)| *path);
        for (path, _) in folders {
            place::folder(&self.to.join(path))?;
        }

        for (path, stamp) in &files {
            let content = || std::fs::read(self.from.join(path)).ok();
            self.clock.expect(&self.to.join(path), stamp.len, content);
        }
        let mut clock = self.clock.safe_time();
        let stale: HashSet<_> = files.iter().map(|(path, _)| *path).collect();
        let oldest = files.iter().filter(|(path, _)| !self.laid.contains(*path));
        let oldest = oldest.map(|(_, stamp)| stamp.modified).min();
        let is_due = |(path, stamp): &(&PathBuf, &Stamp)| {
            let is_later = oldest.is_some_and(|oldest| stamp.modified > oldest);
            (is_later && stamp.kind == Kind::File) || stale.contains(path)
        };
        let mut due: Vec<_> = theirs.iter().filter(is_due).collect();
        due.sort_by_cached_key(|(path, stamp)| (self.laid.contains(*path), stamp.modified));
        let mut jobs = Vec::new();
        for peers in due.chunk_by(|a, b| a.1.modified == b.1.modified) {
            clock += TICK;
            for &(path, stamp) in peers {
                if !stale.contains(path) {
                    place::set_time(&self.to.join(path), clock)?;
                    continue;
                }
                files::remove(&self.to.join(path))?;
                let keeps_time = is_new_copy && self.prebuilt.contains(path);
                let time = if keeps_time { stamp.modified.min(clock) } else { clock };
                jobs.push(Job { path, kind: stamp.kind, time });
            }
        }
        if !place::all((&self.from, &self.to), &mut jobs, moves, cancelled)? {
            return Ok(false);
        }
        for (path, stamp) in due {
            self.note(path, *stamp);
        }
        self.touch_neighbours(&deleted, &theirs, clock + TICK)?;
        self.lay(mix, root, moves, &theirs, clock + TICK).map(|()| true)
    }

    pub fn changed_in_original(&self) -> Result<Vec<String>> {
        let mut now = self.list(&self.from)?;
        now.retain(|_, stamp| stamp.kind != Kind::Folder);
        let differs = |path: &&PathBuf| match (now.get(*path), self.placed.get(*path)) {
            (Some(stamp), Some(placed)) => !placed.has_original(*stamp),
            _ => true,
        };
        let changed: BTreeSet<_> = now.keys().chain(self.placed.keys()).filter(differs).collect();
        Ok(changed.into_iter().map(|path| names::of(path)).collect())
    }

    fn list_both(&self) -> Result<(Listing, Listing)> {
        std::thread::scope(|scope| {
            let ours = scope.spawn(|| self.list(&self.to));
            Ok((self.list(&self.from)?, joined(ours)?))
        })
    }

    /// The files of the last mix count as sources too.
    fn list(&self, top: &Path) -> Result<Listing> {
        let laid: HashSet<_> = self.laid.iter().flat_map(|path| path.ancestors()).collect();
        let is_known = &|path: &Path| self.tracking.paths.contains(path) || laid.contains(path);
        Walk { is_known, ..Walk::new(top, &self.tracking.excludes) }.list()
    }

    fn note(&mut self, path: &Path, original: Stamp) {
        let copy = Stamp::at(&self.to.join(path));
        self.placed.extend(copy.map(|copy| (path.to_owned(), Placed::new(original, copy))));
    }

    fn lay(
        &mut self,
        mix: &Mix,
        root: &Path,
        moves: &Moves,
        theirs: &Listing,
        after: SystemTime,
    ) -> Result<()> {
        let mut gone: Vec<_> =
            self.laid.drain().filter(|path| !theirs.contains_key(path)).collect();
        for (name, _) in mix.iter().filter(|(_, blob)| blob.is_none()) {
            let path = self.claim(root, name)?;
            files::remove(&self.to.join(&path))?;
            // Python would take an empty folder for a package.
            let folders = path.ancestors().skip(1).map(|folder| self.to.join(folder));
            let mut below_root = folders.take_while(|folder| !root.starts_with(folder));
            let _ = below_root.try_for_each(std::fs::remove_dir);
            gone.push(path);
        }
        let mut files = Vec::new();
        for (name, blob) in mix {
            let Some(blob) = blob else { continue };
            let path = self.claim(root, name)?;
            let content = || Some(blob.bytes.clone());
            self.clock.expect(&self.to.join(&path), blob.bytes.len() as u64, content);
            files.push((path, blob));
        }
        let time = self.clock.safe_time().max(after);
        for (path, blob) in files {
            for folder in path.ancestors().skip(1).collect::<Vec<_>>().iter().rev() {
                place::folder(&self.to.join(folder))?;
            }
            let file = self.to.join(&path);
            if blob.mode == Mode::Link {
                let target = names::path_from(blob.bytes.clone());
                files::remove(&file)?;
                files::symlink(&moves.target(&self.from.join(&path), target), &file)?;
            } else {
                place::write(&file, &blob.bytes, time)?;
                place::set_executable(&file, blob.mode == Mode::Executable)?;
            }
        }
        self.touch_neighbours(&gone, theirs, time)
    }

    /// Where a mix's file lies in the copy, with links to folders followed. It is noted first,
    /// so that even a mix that fails half-way is undone.
    fn claim(&mut self, root: &Path, name: &str) -> Result<PathBuf> {
        let real = files::resolve_folders(&root.join(names::path(name)));
        let path = real.strip_prefix(&self.to).ok().filter(|path| path.file_name().is_some());
        let path = path.with_context(|| format!("{name} lies outside the project"))?;
        self.laid.insert(path.to_owned());
        Ok(path.to_owned())
    }

    /// Make does not notice that one of `*.c` has gone, unless another is new.
    fn touch_neighbours(
        &mut self,
        gone: &[PathBuf],
        theirs: &Listing,
        time: SystemTime,
    ) -> Result<()> {
        let kinds: HashSet<_> = gone.iter().map(|path| (path.parent(), path.extension())).collect();
        if kinds.is_empty() {
            return Ok(());
        }
        for (path, stamp) in theirs.iter().filter(|(_, stamp)| stamp.kind == Kind::File) {
            // Cargo and CMake name their files one by one, and do notice.
            let needs_touch = !self.laid.contains(path) && !self.prebuilt.contains(path);
            if needs_touch && kinds.contains(&(path.parent(), path.extension())) {
                files::if_present(place::set_time(&self.to.join(path), time))?;
                self.note(path, *stamp);
            }
        }
        Ok(())
    }
}

//! A private temporary folder that does not outlive its owner for long, even after a crash.
//!
//! The owner is the process that holds its lock. Between two stops it is a run: a *note* in the
//! run's folder then names it, and it names the note. The note is removed before the folder is used
//! again, so a folder whose user was killed belongs to nobody.
//!
//! The folder's name is also the mark of the processes that run in it, so whoever finds an
//! abandoned folder can end them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::sys::files::{self, Lock};
use crate::sys::{names, owned, process};

const PREFIX: &str = "loophook-workspace-";
const LOCK_FILE: &str = "lock";

/// Holds the path of the note.
const KEEPER_FILE: &str = "keeper";

/// Holds what the next user must know of the folder.
const MEMORY_FILE: &str = "memory.json";

/// A run that has had no stop for this long may never have one, and loses its folder.
const MAX_IDLE: Duration = Duration::from_hours(24);

/// Where copies go if `TMPDIR` will not do. `/tmp` comes last because it is often kept in memory,
/// where a copy is neither cheap nor cloned.
const FALLBACKS: [&str; 2] = ["/var/tmp", "/tmp"];

pub struct Scratch {
    folder: PathBuf,
    lock: Option<Lock>,
    is_kept: bool,
}

impl Scratch {
    /// Makes the folder, and removes those whose owners have died.
    pub fn outside(project: &Path) -> Result<Self> {
        let base = base(project).context(
            "no temporary folder will do; set TMPDIR to one outside the project, with no space in its path",
        )?;
        sweep(&base);
        let folder = files::private_tempdir_in(&base, PREFIX)?.keep();
        owned::adopt(&folder)?;
        let mut scratch = Self { folder, lock: None, is_kept: false };
        scratch.lock = Some(Lock::acquire(&scratch.folder.join(LOCK_FILE))?);
        fs_err::create_dir(scratch.folder.join("tree"))?;
        Ok(scratch)
    }

    /// Takes over the folder that the note names, with the memory that was left in it.
    pub fn take_kept(note: &Path) -> Result<Option<(Self, Vec<u8>)>> {
        let Some(folder) = named_in(note) else { return Ok(None) };
        if !is_kept(&folder) {
            return Ok(None);
        }
        let Some(lock) = Lock::acquire_soon(&folder.join(LOCK_FILE))? else { return Ok(None) };
        let scratch = Self { folder, lock: Some(lock), is_kept: false };
        fs_err::remove_file(note)?;
        owned::prove(&scratch.folder)?;
        let memory = fs_err::read(scratch.folder.join(MEMORY_FILE))?;
        Ok(Some((scratch, memory)))
    }

    /// Leaves the folder to the run in whose folder the note is written.
    pub fn keep(&mut self, note: &Path, memory: &[u8]) -> Result<()> {
        let keeper = names::of(note);
        for (name, content) in [(MEMORY_FILE, memory), (KEEPER_FILE, keeper.as_bytes())] {
            // A check may have put a link there.
            files::remove(&self.folder.join(name))?;
            fs_err::write(self.folder.join(name), content)?;
        }
        fs_err::write(note, names::of(&self.folder))?;
        self.is_kept = true;
        Ok(())
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn mark(&self) -> String {
        plain_name(&self.folder)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.is_kept {
            return;
        }
        // What cannot be removed now is left to the next sweep.
        let _ = owned::remove(&self.folder.join("tree"));
        self.lock = None;
        let _ = owned::remove(&self.folder);
    }
}

/// The folders in which copies may be made, best first.
fn bases(temporary: Option<PathBuf>) -> impl Iterator<Item = PathBuf> {
    let mut folders = Vec::from_iter(temporary);
    // The path of a user's own temporary folder has a space if the user's name has one.
    if cfg!(windows) {
        folders.extend(std::env::var_os("PUBLIC").map(PathBuf::from));
    }
    folders.extend(FALLBACKS.map(PathBuf::from));
    folders.into_iter().filter_map(|folder| files::canonical(folder).ok())
}

fn base(project: &Path) -> Option<PathBuf> {
    let is_chosen = cfg!(windows) || std::env::var_os("TMPDIR").is_some();
    let needs_no_quotes = |c| is_plain(c) || c == '/' || (cfg!(windows) && r"\:?~".contains(c));
    bases(is_chosen.then(std::env::temp_dir)).find(|folder| {
        folder.to_string_lossy().chars().all(needs_no_quotes)
            && !folder.starts_with(project)
            && tempfile::tempfile_in(folder).is_ok()
    })
}

/// Removes the copies, with their processes, of a dead owner that had this temporary folder.
pub fn remove_abandoned(temporary: &Path) {
    for base in bases(Some(temporary.to_owned())) {
        sweep(&base);
    }
}

/// Removes the folder that the note names. One that is in use has no note.
pub fn remove_kept(note: &Path) -> Result<()> {
    let folder = named_in(note);
    files::if_present(fs_err::remove_file(note))?;
    if let Some(base) = folder.as_deref().and_then(Path::parent) {
        sweep(base);
    }
    Ok(())
}

/// Whether a file at the top of a scratch folder must stay there while the folder is in use.
pub fn is_own_file(name: &OsStr) -> bool {
    name == LOCK_FILE || name == owned::MARKER
}

fn named_in(file: &Path) -> Option<PathBuf> {
    // Reading a pipe would never end.
    if !file.is_file() {
        return None;
    }
    Some(names::path(&std::fs::read_to_string(file).ok()?))
}

fn is_kept(folder: &Path) -> bool {
    let keeper = folder.join(KEEPER_FILE);
    let is_recent = age(&keeper).is_none_or(|age| age < MAX_IDLE);
    is_recent && named_in(&keeper).and_then(|note| named_in(&note)).as_deref() == Some(folder)
}

fn age(path: &Path) -> Option<Duration> {
    path.symlink_metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn sweep(base: &Path) {
    for entry in std::fs::read_dir(base).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_abandoned(&entry.path()) {
            process::end_marked(&plain_name(&entry.path()));
            let _ = owned::remove(&entry.path());
        }
    }
}

/// Whether this is a scratch folder of ours that no living process owns, and no run.
fn is_abandoned(folder: &Path) -> bool {
    let is_folder = folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    // An owner takes the lock before it makes the tree, so a young folder without one is in the making.
    let was_locked = folder.join("tree").exists() || age(folder) > Some(Duration::from_secs(60));
    let is_owned = || Lock::is_held(&folder.join(LOCK_FILE)) || is_kept(folder);
    // It may pass from its run to a process between the two questions, so they are asked twice.
    is_folder && was_locked && !is_owned() && !is_owned()
}

/// The folder's name, in a form that needs no quoting in a shell, a Makefile or Python.
pub fn plain_name(folder: &Path) -> String {
    let name = folder.file_name().map_or("project".into(), |name| name.to_string_lossy());
    name.replace(|c| !is_plain(c), "_")
}

fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "._-+".contains(c)
}

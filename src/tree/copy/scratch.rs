//! A private temporary folder that does not outlive its owner for long, even after a crash.
//!
//! The folder's name is also the mark of the processes that run in it, so whoever finds an
//! abandoned folder can end them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::sys::files::{self, Lock};
use crate::sys::{owned, process};

const PREFIX: &str = "loophook-workspace-";

/// Where copies go if `TMPDIR` will not do. `/tmp` comes last because it is often kept in memory,
/// where a copy is neither cheap nor cloned.
const FALLBACKS: [&str; 2] = ["/var/tmp", "/tmp"];

pub struct Scratch {
    folder: PathBuf,
    lock: Option<Lock>,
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
        let mut scratch = Self { folder, lock: None };
        scratch.lock = Some(Lock::acquire(&scratch.folder.join("lock"))?);
        fs_err::create_dir(scratch.folder.join("tree"))?;
        Ok(scratch)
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

fn sweep(base: &Path) {
    for entry in std::fs::read_dir(base).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(PREFIX) && is_abandoned(&entry.path()) {
            process::end_marked(&plain_name(&entry.path()));
            let _ = owned::remove(&entry.path());
        }
    }
}

/// Whether this is a scratch folder of ours that no living process owns.
fn is_abandoned(folder: &Path) -> bool {
    let Ok(metadata) = folder.symlink_metadata() else { return false };
    let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
    // An owner takes the lock before it makes the tree, so a young folder without one is in the making.
    let was_locked = folder.join("tree").exists() || age > Some(Duration::from_secs(60));
    metadata.is_dir() && was_locked && !Lock::is_held(&folder.join("lock"))
}

/// The folder's name, in a form that needs no quoting in a shell, a Makefile or Python.
pub fn plain_name(folder: &Path) -> String {
    let name = folder.file_name().map_or("project".into(), |name| name.to_string_lossy());
    name.replace(|c| !is_plain(c), "_")
}

fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "._-+".contains(c)
}

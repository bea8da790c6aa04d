//! A private temporary folder that does not outlive its owner for long, even after a crash.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::sys::files::{self, Lock};
use crate::sys::owned;

const PREFIX: &str = "loophook-workspace-";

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
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What cannot be removed now is left to the next sweep.
        let _ = owned::remove(&self.folder.join("tree"));
        self.lock = None;
        let _ = owned::remove(&self.folder);
    }
}

fn base(project: &Path) -> Option<PathBuf> {
    // `/tmp` is often kept in memory, where a copy is neither cheap nor cloned.
    let chosen = (cfg!(windows) || std::env::var_os("TMPDIR").is_some()).then(std::env::temp_dir);
    let public = std::env::var_os("PUBLIC").filter(|_| cfg!(windows)).map(PathBuf::from);
    let folders = chosen.into_iter().chain(public).chain(["/var/tmp", "/tmp"].map(PathBuf::from));
    folders.filter_map(|folder| files::canonical(folder).ok()).find(|folder| {
        let is_plain = |c| is_plain(c) || c == '/' || (cfg!(windows) && r"\:?~".contains(c));
        folder.to_string_lossy().chars().all(is_plain)
            && !folder.starts_with(project)
            && tempfile::tempfile_in(folder).is_ok()
    })
}

fn sweep(base: &Path) {
    for entry in std::fs::read_dir(base).into_iter().flatten().flatten() {
        if !entry.file_name().to_string_lossy().starts_with(PREFIX) {
            continue;
        }
        let (folder, Ok(metadata)) = (entry.path(), entry.metadata()) else { continue };
        let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
        // An owner takes the lock before it makes the tree.
        let was_locked = folder.join("tree").exists() || age > Some(Duration::from_secs(60));
        if metadata.is_dir() && was_locked && !Lock::is_held(&folder.join("lock")) {
            let _ = owned::remove(&folder);
        }
    }
}

/// The folder's name, in a form that needs no quoting in a shell, a Makefile or Python.
pub fn plain_name(folder: &Path) -> String {
    let name = folder.file_name().map_or("project".into(), |name| name.to_string_lossy());
    name.replace(|c| !is_plain(c), "_")
}

fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "._-+".contains(c)
}

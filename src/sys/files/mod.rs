//! Writing and removing files so that a crash loses nothing.

mod atomic;
mod digest;
mod lock;
mod merge;
mod paths;
mod shared;
mod text;

use std::io;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(super) use atomic::{draft_for, swap_in};
pub use atomic::{write_atomic, write_scratch};
pub use digest::{hex, key, quick_digest, sha256};
pub use lock::Lock;
pub use merge::{OnOverlap, merge_lines};
pub use paths::{canonical, if_present, real, resolve, resolve_folders, tidy};
pub use shared::{EditedMeanwhile, apply_edit};
pub use text::{Encoding, MAX_TEXT_BYTES, TextFile};

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomic(path, serde_json::to_string_pretty(value)? + "\n")
}

/// Reads a JSON file of our own; `None` if it is not there.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = if_present(fs_err::read(path))? else { return Ok(None) };
    serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display()))
}

/// The names in a folder that are Unicode, sorted. A folder that is not there has none.
pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let entries = if_present(fs_err::read_dir(folder))?.into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    Ok(names)
}

/// Removes whatever is there, without following links. It asks no questions, so it is for a path
/// in a folder that [`super::owned`] has proved to be ours, or of which a copy has been kept.
#[expect(clippy::disallowed_methods, reason = "this is the one permitted call")]
pub fn remove(path: &Path) -> io::Result<()> {
    let Ok(there) = path.symlink_metadata() else { return Ok(()) };
    if !there.is_dir() {
        // On Windows a link to a folder is removed as a folder.
        return fs_err::remove_file(path).or_else(|error| std::fs::remove_dir(path).or(Err(error)));
    }
    match fs_err::remove_dir_all(path) {
        // Go's module cache, for one, is made of read-only folders.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            let entries = walkdir::WalkDir::new(path).into_iter().flatten();
            for folder in entries.filter(|entry| entry.file_type().is_dir()) {
                make_private(folder.path())?;
            }
            fs_err::remove_dir_all(path)
        }
        other => other,
    }
}

#[cfg(unix)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    match link.with_file_name("").join(target).is_file() {
        true => fs_err::os::windows::fs::symlink_file(target, link),
        false => fs_err::os::windows::fs::symlink_dir(target, link),
    }
}

/// Makes a folder if need be, and leaves it to its owner alone.
pub fn make_private(folder: &Path) -> io::Result<()> {
    fs_err::create_dir_all(folder)?;
    #[cfg(unix)]
    fs_err::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// A temporary folder that other users cannot look into.
pub fn private_tempdir(prefix: &str) -> io::Result<tempfile::TempDir> {
    private_tempdir_in(&std::env::temp_dir(), prefix)
}

pub fn private_tempdir_in(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent)
}

/// Makes a folder, with any parents, that other users cannot look into. One that is there
/// keeps its mode.
pub fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

//! Writing and removing files so that a crash loses nothing.

mod digest;
mod lock;
mod merge;
mod paths;
mod shared;
mod text;

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempPath};

pub use digest::{key, sha256};
pub use lock::Lock;
pub use merge::{OnOverlap, merge_lines};
pub use paths::{canonical, real, resolve, resolve_folders, tidy};
pub use shared::EditedMeanwhile;
pub use text::{Encoding, MAX_TEXT_BYTES, TextFile};

/// Replaces a file in one step. A symlink stays a symlink, and permissions are kept.
pub fn write_atomic(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), true)
}

/// Like [`write_atomic`], without waiting for the disk: for state that can be worked out again.
pub fn write_scratch(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), false)
}

fn replace(path: &Path, content: &[u8], sync: bool) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = resolve(&std::path::absolute(path)?);
        let draft = draft_of(&target, content)?;
        if sync {
            draft.as_file().sync_data()?;
        }
        swap_in(draft.into_temp_path(), &target)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A temporary file beside `target` that has this content, and the permissions of `target`.
fn draft_of(target: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    // `File::create_new` honours the umask, where a temporary file would be private.
    let mut draft = draft_for(target, |path| std::fs::File::create_new(path))?;
    if let Ok(old) = std::fs::metadata(target) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(content)?;
    Ok(draft)
}

/// A temporary file beside `target`, made by `create`.
pub(super) fn draft_for<T>(
    target: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(".loophook-").make_in(folder, create)
}

pub(super) fn swap_in(mut draft: TempPath, target: &Path) -> io::Result<()> {
    // Windows refuses while an editor, an indexer or a virus scanner has the file open.
    let is_open =
        |error: &io::Error| cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32 | 33));
    retry(is_open, || std::fs::rename(&draft, target))?;
    draft.disable_cleanup(true);
    Ok(())
}

/// Tries again for up to two seconds, as long as the error is one that `passes`.
fn retry(
    passes: impl Fn(&io::Error) -> bool,
    mut attempt: impl FnMut() -> io::Result<()>,
) -> io::Result<()> {
    let mut result = Ok(());
    super::process::wait_until(Duration::from_secs(2), || {
        result = attempt();
        !result.as_ref().is_err_and(&passes)
    });
    result
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomic(path, serde_json::to_string_pretty(value)? + "\n")
}

/// Reads a JSON file of our own; `None` if it is not there.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = if_present(fs_err::read(path))? else { return Ok(None) };
    serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display()))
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

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_error_that_passes_is_waited_out() {
        use std::io::ErrorKind::{NotFound, ResourceBusy};
        let attempts = |kind: std::io::ErrorKind| {
            let mut count = 0;
            let result = super::retry(
                |error| error.kind() == ResourceBusy,
                || {
                    count += 1;
                    if count < 3 { Err(kind.into()) } else { Ok(()) }
                },
            );
            (count, result.is_ok())
        };
        assert_eq!([attempts(ResourceBusy), attempts(NotFound)], [(3, true), (1, false)]);
    }
}

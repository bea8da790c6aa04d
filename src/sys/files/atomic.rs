//! Replacing a file by writing a draft beside it and renaming that into place.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use super::paths::resolve;
use crate::sys::wait::wait_until;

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
        let mut target = std::path::absolute(path)?;
        // Resolving asks the system about every folder on the way, and few files need it.
        if target.is_symlink() || !target.parent().is_some_and(Path::is_dir) {
            target = resolve(&target);
        }
        let draft = draft_of(&target, content)?;
        if sync {
            draft.as_file().sync_data()?;
        }
        swap_in(draft.into_temp_path(), &target)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A temporary file beside `target` that has this content, and the permissions of `target`.
pub fn draft_of(target: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    // `File::create_new` honours the umask, where a temporary file would be private.
    let mut draft = draft_for(target, |path| std::fs::File::create_new(path))?;
    if let Ok(old) = std::fs::metadata(target) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(content)?;
    Ok(draft)
}

/// A temporary file beside `target`, made by `create`.
pub fn draft_for<T>(
    target: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(".loophook-").make_in(folder, create)
}

pub fn swap_in(mut draft: TempPath, target: &Path) -> io::Result<()> {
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
    wait_until(Duration::from_secs(2), || {
        result = attempt();
        !result.as_ref().is_err_and(&passes)
    });
    result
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

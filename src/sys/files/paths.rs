//! Where a path leads.

use std::io;
use std::path::{Component, Path, PathBuf};

/// The absolute path of something that exists, with every link followed.
///
/// On Windows the standard library answers with `\\?\C:\…`, which git refuses and which does not
/// equal the same path as anyone else spells it. `clippy.toml` forbids every other way to ask.
#[expect(clippy::disallowed_methods, reason = "this is the one permitted call")]
pub fn canonical(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let path = path.as_ref();
    dunce::canonicalize(path).map_err(|error| {
        io::Error::new(error.kind(), format!("cannot resolve `{}`: {error}", path.display()))
    })
}

/// Where an absolute path leads, with every link followed. It need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    let mut path = resolve_folders(path);
    // As many links as Linux follows.
    for _ in 0..40 {
        let Ok(target) = std::fs::read_link(&path) else { break };
        path = resolve_folders(&path.with_file_name("").join(target));
    }
    path
}

/// The path with every link in it followed, but for its last part. It need not exist.
pub fn resolve_folders(path: &Path) -> PathBuf {
    let real = |folder: &Path| Some(canonical(folder).ok()?.join(path.strip_prefix(folder).ok()?));
    let real = path.ancestors().skip(1).find_map(real).unwrap_or_else(|| path.to_owned());
    // Going up from a folder that does not exist may bring more links into the path.
    match real.components().any(|part| part == Component::ParentDir) {
        true => resolve_folders(&tidy(&real)),
        false => real,
    }
}

/// The canonical path, or the path as it is if nothing is there.
pub fn real(path: &Path) -> PathBuf {
    canonical(path).unwrap_or_else(|_| path.to_owned())
}

/// Without `.` and `..`.
pub fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        match part {
            Component::ParentDir => _ = tidy.pop(),
            other => tidy.push(other),
        }
        tidy
    })
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

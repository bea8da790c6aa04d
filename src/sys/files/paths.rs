//! Where a path leads.

use std::path::{Component, Path, PathBuf};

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
    let real =
        |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
    let real = path.ancestors().skip(1).find_map(real).unwrap_or_else(|| path.to_owned());
    // Going up from a folder that does not exist may bring more links into the path.
    match real.components().any(|part| part == Component::ParentDir) {
        true => resolve_folders(&tidy(&real)),
        false => real,
    }
}

/// The canonical path, or the path as it is if nothing is there.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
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

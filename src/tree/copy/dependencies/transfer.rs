//! Copying a folder of dependencies, and re-pointing the files in it that name the original.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::python;
use crate::tree::copy::moves::Moves;
use crate::tree::copy::place::{self, Job};
use crate::tree::listing::{Kind, Listing};

/// A larger file is no script and no build file.
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// What CMake, meson and `configure` leave at the top of a build folder.
const BUILD_RECORDS: [&str; 3] = ["CMakeCache.txt", "meson-private", "config.status"];

/// A folder, and where its copy goes.
pub struct Transfer {
    pub from: PathBuf,
    pub to: PathBuf,
    /// What is to be copied of it.
    pub files: Listing,
}

impl Transfer {
    /// Copies those of the files that the destination lacks. False if cancelled.
    pub fn run(&self, moves: &Moves, cancelled: &dyn Fn() -> bool) -> Result<bool> {
        let Self { from, to, files } = self;
        fs_err::create_dir_all(to)?;
        let is_empty = fs_err::read_dir(to)?.next().is_none();
        let now = SystemTime::now();
        let (mut jobs, mut folders) = (Vec::new(), BTreeSet::new());
        for (path, stamp) in files.iter().filter(|(path, _)| !path.ends_with(".git")) {
            if stamp.kind == Kind::Folder {
                folders.insert(path.as_os_str());
            } else if is_empty || to.join(path).symlink_metadata().is_err() {
                folders.extend(path.parent().map(Path::as_os_str));
                jobs.push(Job { path, kind: stamp.kind, time: stamp.modified.min(now) });
            }
        }
        for folder in folders {
            fs_err::create_dir_all(to.join(folder))?;
        }
        if !place::all((from, to), &mut jobs, moves, cancelled)? {
            return Ok(false);
        }
        let records =
            files.keys().filter(|path| BUILD_RECORDS.iter().any(|name| path.ends_with(name)));
        let build_folders: Vec<_> = records.filter_map(|path| path.parent()).collect();
        for job in jobs.iter().filter(|job| job.kind == Kind::File) {
            let copy = to.join(job.path);
            let may_point_back = python::may_point_back(from, job.path)
                || copy.parent().is_some_and(|folder| folder.ends_with("node_modules/.bin"))
                || build_folders.iter().any(|folder| job.path.starts_with(folder));
            if may_point_back
                && let Some(moved) =
                    read_small(&copy).and_then(|content| repointed(&content, moves))
            {
                place::write(&copy, &moved, job.time)?;
            }
        }
        Ok(!cancelled())
    }
}

/// `None` if the content stays as it is. A path of another length would break a binary file.
pub fn repointed(content: &[u8], moves: &Moves) -> Option<Vec<u8>> {
    if content.contains(&0) { None } else { moves.text(content) }
}

/// `None` if the file is too large to be text, or cannot be read.
pub fn read_small(file: &Path) -> Option<Vec<u8>> {
    if file.metadata().ok()?.len() > MAX_TEXT_BYTES {
        return None;
    }
    std::fs::read(file).ok()
}

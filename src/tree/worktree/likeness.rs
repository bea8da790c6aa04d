//! Whether a check would find the same files in two worktrees, the ignored ones included.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::checkout::Worktree;
use crate::tree::listing::{self, Kind, Stamp};

impl Worktree {
    pub fn has_same_files_as(&self, other: &Self) -> bool {
        let (Ok(furnished), Ok(other_furnished)) = (self.furnished_at(), other.furnished_at())
        else {
            return false;
        };
        [(self.path.clone(), other.path.clone()), (self.aside(), other.aside())].iter().all(
            |(ours, theirs)| {
                Folder::of(ours, furnished).is_like(&Folder::of(theirs, other_furnished))
            },
        )
    }
}

struct Folder<'a> {
    top: &'a Path,
    files: BTreeMap<PathBuf, Stamp>,
    furnished: SystemTime,
}

impl<'a> Folder<'a> {
    fn of(top: &'a Path, furnished: SystemTime) -> Self {
        Self { top, files: list(top), furnished }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.files.keys().eq(other.files.keys())
            && self.files.keys().all(|path| self.has_same(path, other))
    }

    fn has_same(&self, path: &Path, other: &Self) -> bool {
        let (stamp, twin) = (self.files[path], other.files[path]);
        let (file, twin_file) = (self.top.join(path), other.top.join(path));
        // Two copies of one file of the checkout differ at most in naming their own worktrees.
        let are_copies = stamp.modified == twin.modified
            && stamp.changed <= self.furnished
            && twin.changed <= other.furnished;
        match stamp.kind {
            _ if (stamp.kind, stamp.mode) != (twin.kind, twin.mode) => false,
            Kind::Folder => true,
            Kind::Link => target(&file, self.top) == target(&twin_file, other.top),
            Kind::File => {
                are_copies || (stamp.len == twin.len && have_same_bytes(&file, &twin_file))
            }
        }
    }
}

fn list(top: &Path) -> BTreeMap<PathBuf, Stamp> {
    let matters =
        |entry: &walkdir::DirEntry| entry.file_name() != ".git" && !listing::is_cache(entry.path());
    let entries = walkdir::WalkDir::new(top).min_depth(1).into_iter().filter_entry(matters);
    let stamped = |entry: walkdir::DirEntry| {
        Some((entry.path().strip_prefix(top).ok()?.to_owned(), Stamp::at(entry.path())?))
    };
    entries.flatten().filter_map(stamped).collect()
}

fn target(link: &Path, top: &Path) -> Option<PathBuf> {
    let target = link.read_link().ok()?;
    Some(target.strip_prefix(top).map_or_else(|_| target.clone(), Path::to_owned))
}

fn have_same_bytes(one: &Path, other: &Path) -> bool {
    matches!((std::fs::read(one), std::fs::read(other)), (Ok(one), Ok(other)) if one == other)
}

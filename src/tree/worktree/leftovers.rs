//! The files that were written in a worktree and that its commit does not hold.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::checkout::{Worktree, upward};
use super::record;
use super::stage::Staged;
use crate::sys::{files, names, owned};
use crate::tree::listing::{self, Kind, Stamp};

/// How much of them is copied. More than this is the output of a build.
pub const MAX_KEPT_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub struct Leftovers {
    /// Each file, or its highest folder of which the commit has nothing.
    pub paths: BTreeSet<String>,
    /// The files that did not fit into [`MAX_KEPT_BYTES`].
    pub too_large: Vec<String>,
}

impl Worktree {
    /// Copies them to `folder`, the smallest first. Packages and caches are passed over.
    pub fn keep_leftovers(&self, staged: &Staged, folder: &Path) -> Result<Leftovers> {
        let mut files = self.written_since_furnishing(staged)?;
        files.retain(|(path, _)| !staged.files.contains(path));
        files.sort_by_key(|(_, stamp)| stamp.len);
        let committed: BTreeSet<_> = staged.files.iter().flat_map(|path| upward(path)).collect();
        let (mut leftovers, mut bytes) = (Leftovers::default(), 0);
        for (path, stamp) in &files {
            let whole = upward(path).take_while(|part| !committed.contains(part)).last();
            leftovers.paths.insert(whole.unwrap_or(path).to_owned());
            bytes += stamp.len;
            if bytes > MAX_KEPT_BYTES {
                leftovers.too_large.push(path.clone());
            } else {
                owned::claim(folder)?;
                copy(&self.path, folder, &names::path(path), stamp.kind)?;
            }
        }
        Ok(leftovers)
    }

    fn written_since_furnishing(&self, staged: &Staged) -> Result<Vec<(String, Stamp)>> {
        let furnished = self.furnished_at()?;
        // A hidden file such as `.gitkeep` does not make a folder one of sources.
        let sources = staged.files.iter().filter(|path| !path.contains("/."));
        let source_folders: BTreeSet<_> = sources.flat_map(|path| upward(path)).collect();
        let source_folders: BTreeSet<_> =
            source_folders.into_iter().map(|folder| self.path.join(names::path(folder))).collect();
        let is_worth_keeping = |entry: &walkdir::DirEntry| {
            entry.file_name() != ".git" && !is_of_a_tool(entry.path(), &source_folders)
        };
        let walk = walkdir::WalkDir::new(&self.path).min_depth(1).into_iter();
        let mut written = Vec::new();
        for entry in walk.filter_entry(is_worth_keeping).flatten() {
            let Some(stamp) = Stamp::at(entry.path()) else { continue };
            if stamp.kind != Kind::Folder && stamp.changed > furnished {
                written.push((names::of(entry.path().strip_prefix(&self.path)?), stamp));
            }
        }
        Ok(written)
    }

    /// Moves the whole folder to `to`, if it was a worktree and its repository has forgotten it, as
    /// `git worktree prune` does once the `.git` file is gone. False if there is nothing to move.
    pub fn move_if_orphaned(&self, to: &Path) -> Result<bool> {
        let is_folder = self.path.is_dir() && !self.path.is_symlink();
        if self.is_ready() || !is_folder || !record::seal(&self.path).exists() {
            return Ok(false);
        }
        fs_err::rename(owned::prove(&self.path)?, to)?;
        Ok(true)
    }
}

/// Whether this is packages or a cache. A tool may have marked a folder that has sources too, and
/// the agent may have written more of them there.
fn is_of_a_tool(path: &Path, source_folders: &BTreeSet<PathBuf>) -> bool {
    let is_filled =
        |folder: &Path| listing::is_filled_by_tool(folder, |name| folder.join(name).exists());
    if listing::is_part_of_environment(path) {
        return is_filled(&path.with_file_name(""));
    }
    if !path.is_dir() || path.is_symlink() || path.join("pyvenv.cfg").exists() {
        return false;
    }
    ["node_modules", "site-packages", "__pycache__"].iter().any(|name| path.ends_with(name))
        || (is_filled(path) && !source_folders.contains(path))
}

fn copy(from: &Path, to: &Path, path: &Path, kind: Kind) -> Result<()> {
    // An earlier copy may have a file or a link where this one has a folder.
    let mut folders: Vec<_> = path.ancestors().skip(1).map(|folder| to.join(folder)).collect();
    folders.reverse();
    for folder in folders.iter().filter(|folder| folder.is_symlink() || folder.is_file()) {
        owned::remove(folder)?;
    }
    let (original, copy) = (from.join(path), to.join(path));
    fs_err::create_dir_all(copy.with_file_name(""))?;
    owned::remove(&copy)?;
    if kind == Kind::Link {
        files::symlink(&fs_err::read_link(original)?, &copy)?;
    } else if std::fs::File::open(&original).is_ok() {
        fs_err::copy(original, copy)?;
    }
    Ok(())
}

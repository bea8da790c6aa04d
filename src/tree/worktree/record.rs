//! What we know of a worktree, and where its repository keeps that.
//!
//! The agent can change anything inside the worktree, its `.git` file included. So the seal beside
//! the worktree names the git folder, and that folder is believed only if it points back.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::sys::{files, names, versioned};

const FILE: &str = "loophook.json";
const VERSION: u32 = 2;

/// What a worktree held before any work was done.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorktreeNotes {
    /// The commit that was checked out.
    pub base: Option<String>,
    /// The process that checked it out.
    pub maker: u32,
    /// The dependencies, and what the set-up added.
    pub made: BTreeSet<String>,
    /// The folders of packages that stay from one commit to the next, each with a digest of the
    /// checkout's folder as it was when it was copied.
    pub packages: BTreeMap<String, String>,
    /// The digest of each tracked file that the set-up rewrote.
    pub rewritten: BTreeMap<String, String>,
    /// The variables for a command that runs in the worktree.
    pub env: BTreeMap<String, String>,
}

impl WorktreeNotes {
    /// Empty for a folder that is no worktree of ours.
    pub fn of(top: &Path) -> Self {
        let Some(git_dir) = git_dir(top) else { return Self::default() };
        versioned::read(&Self::file(&git_dir), VERSION).ok().flatten().unwrap_or_default()
    }

    pub fn store(&self, git_dir: &Path) -> Result<()> {
        versioned::write(&Self::file(git_dir), VERSION, self)
    }

    pub fn file(git_dir: &Path) -> PathBuf {
        git_dir.join(FILE)
    }
}

/// The file that names a worktree's git folder. It is written last, so a worktree without it is
/// half made.
pub fn seal(top: &Path) -> PathBuf {
    top.with_added_extension("ready")
}

/// The folder in which the repository keeps the HEAD and the index of the worktree at `top`.
pub fn git_dir(top: &Path) -> Option<PathBuf> {
    let sealed = read_path(&seal(top), "");
    let linked = read_path(&top.join(".git"), "gitdir: ").map(|folder| top.join(folder));
    // A link in place of the worktree itself is not followed.
    let own_link = files::resolve_folders(top).join(".git");
    let points_back = |folder: &PathBuf| {
        let back = read_path(&folder.join("gitdir"), "");
        folder.is_absolute()
            && back.is_some_and(|link| files::tidy(&files::real(folder).join(link)) == own_link)
    };
    sealed.into_iter().chain(linked).find(points_back)
}

/// The path that a file of one line holds after `prefix`.
pub fn read_path(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = names::text(&std::fs::read(file).ok()?);
    Some(names::path(text.strip_prefix(prefix)?.trim_end_matches(['\r', '\n'])))
}

/// The variables to set for a command in this folder. There are none outside our worktrees.
pub fn env(folder: &Path) -> Vec<(String, OsString)> {
    let Some(top) = folder.ancestors().find(|top| seal(top).is_file()) else {
        return Vec::new();
    };
    let variables = WorktreeNotes::of(top).env.into_iter();
    variables.map(|(name, value)| (name, names::path(&value).into())).collect()
}

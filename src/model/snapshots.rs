//! Where a run's snapshots are, what one holds, and how much two of them differ.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::mix::Mode;

/// Its fields are stored in journals, so they keep their names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshots {
    /// The first release stored none.
    #[serde(default)]
    pub version: u32,
    /// What paths in a snapshot are relative to.
    pub top: PathBuf,
    /// Since version 3, the repository that all runs of the project share.
    pub git_dir: PathBuf,
    /// What belongs to this run alone.
    pub folder: PathBuf,
}

/// A snapshot that git has yet to be told of, so that taking it has started no process.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// The last snapshot before it.
    pub tree: Option<String>,
    /// What has changed since, as commands for `git fast-import`.
    #[serde(skip)]
    pub changes: Vec<u8>,
}

/// The files of one snapshot, by path.
pub type Entries = BTreeMap<String, Entry>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: Mode,
    /// Names the content: two files with the same bytes have the same object.
    pub object: String,
    pub origin: Origin,
}

/// Why a snapshot holds a file. All but `Project` are there because of the [`Watchlist`]. They are
/// compared with the base, but never listed as changed, restored or committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Git tracks it, or would track it.
    Project,
    Ignored,
    /// The path is a link, and this is the file that it leads to.
    Linked,
    /// It lies above the repository, in `.git` or behind a link to a folder, where a trial must not
    /// write.
    Outside,
}

/// What a check may depend on besides the project's own files, such as an ignored `conftest.py`.
/// Paths start at the top. Lists of names are separated by spaces, and `*` matches anything.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Watchlist {
    /// Single files, wherever they lie. They need not exist.
    pub files: BTreeSet<String>,
    /// The names of the files that matter even if they are ignored.
    pub file_names: String,
    /// The names of the folders that are searched for such files even if they are ignored.
    pub folder_names: String,
    /// Further folders that are searched for them.
    pub folders: BTreeSet<String>,
    /// The folders in which every file matters.
    pub whole_folders: BTreeSet<String>,
}

/// `added` and `removed` count lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diffstat {
    pub files: u32,
    pub added: u32,
    pub removed: u32,
}

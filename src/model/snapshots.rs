//! Where a run's snapshots are, and how much two of them differ.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Its fields are stored in journals, so they keep their names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshots {
    /// The first release stored none.
    #[serde(default)]
    pub version: u32,
    /// What paths in a snapshot are relative to.
    pub top: PathBuf,
    pub git_dir: PathBuf,
    pub folder: PathBuf,
}

/// `added` and `removed` count lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diffstat {
    pub files: u32,
    pub added: u32,
    pub removed: u32,
}

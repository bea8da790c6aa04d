//! JSON files of our own that carry the version of their format.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::files;

#[derive(Debug, thiserror::Error)]
#[error("{0} was written by a newer loophook; upgrade to read it")]
pub struct Newer(pub PathBuf);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// Reads a file of this version or an earlier one; `None` if it is not there.
pub fn read<T: DeserializeOwned>(path: &Path, version: u32) -> Result<Option<T>> {
    let file = files::read_json::<Versioned<T>>(path);
    let found = match &file {
        Ok(file) => file.as_ref().map(|file| file.version),
        // A newer format may not parse at all.
        Err(_) => files::read_json::<Versioned<()>>(path)?.map(|file| file.version),
    };
    ensure!(found <= Some(version), Newer(path.to_owned()));
    Ok(file?.map(|file| file.content))
}

pub fn write(path: &Path, version: u32, content: &impl Serialize) -> Result<()> {
    files::write_json(path, &Versioned { version, content })
}

/// Like [`write`], without waiting for the disk: for what may be lost in a crash.
pub fn write_scratch(path: &Path, version: u32, content: &impl Serialize) -> Result<()> {
    files::write_scratch(path, serde_json::to_vec(&Versioned { version, content })?)
}

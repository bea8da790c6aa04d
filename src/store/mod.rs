//! What loophook keeps on disk.

pub mod contact;
pub mod guardrails;
pub mod lists;
pub mod proofs;
pub mod runs;
pub mod sessions;
pub mod skills;

use std::path::PathBuf;

use anyhow::{Context, Result};

/// The state folder. It is never in a work tree, so `git clean` cannot lose a run and a
/// cloned repository cannot arrive armed.
pub fn home() -> Result<PathBuf> {
    if let Some(home) = std::env::var_os("LOOPHOOK_HOME").filter(|home| !home.is_empty()) {
        return Ok(std::path::absolute(home)?);
    }
    let folders = directories::ProjectDirs::from("", "", "loophook").context(
        "cannot find your home folder; set LOOPHOOK_HOME to a folder for loophook's state",
    )?;
    Ok(folders.state_dir().unwrap_or(folders.data_local_dir()).to_owned())
}

//! Which checks have been seen red. A check that never was may be unable to fail.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::definition::Definition;
use crate::sys::files;

fn path(root: &Path, definition: &Definition) -> Result<PathBuf> {
    let contract = definition.contract();
    let conditions: Vec<_> =
        contract.iter().map(|check| (&check.command, &check.exit_when)).collect();
    Ok(super::home()?
        .join("seen-red")
        .join(files::sha256(serde_json::to_vec(&(root, conditions))?)))
}

/// Remembers how the check was seen red, in words that follow "yes, ".
pub fn record(root: &Path, definition: &Definition, how: &str) -> Result<()> {
    files::write_scratch(&path(root, definition)?, how)
}

pub fn find(root: &Path, definition: &Definition) -> Option<String> {
    std::fs::read_to_string(path(root, definition).ok()?).ok()
}

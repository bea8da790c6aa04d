//! The record of an install: which files are ours, by SHA-256, and what we added to the settings.
//!
//! A project commits it, so it holds no path of any machine.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use super::settings::Additions;
use crate::sys::files::{TextFile, sha256};

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    /// The digest of each file as we wrote it, by its path from the manifest's folder.
    pub files: BTreeMap<String, String>,
    pub settings: Additions,
}

impl Default for Manifest {
    fn default() -> Self {
        Self::with_settings(Additions::default())
    }
}

impl Manifest {
    pub fn with_settings(settings: Additions) -> Self {
        Self { version: VERSION, files: BTreeMap::new(), settings }
    }

    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(file) = TextFile::read_if_present(path)? else { return Ok(None) };
        let shown = path.display();
        let manifest: Self = serde_json::from_str(&file.text).map_err(|error| {
            anyhow!("{shown}:{}: damaged ({error}); delete it and try again", error.line())
        })?;
        ensure!(manifest.version <= VERSION, "{shown} is from a newer loophook; upgrade this one");
        for file in manifest.files.keys() {
            let is_inside = Path::new(file).components().all(|c| matches!(c, Component::Normal(_)));
            ensure!(is_inside, "{shown}: `{file}` is outside its folder; remove that line");
        }
        Ok(Some(manifest))
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}

/// The same for a file that git or an editor has given other line ends.
pub fn digest(text: &str) -> String {
    sha256(text.replace("\r\n", "\n"))
}

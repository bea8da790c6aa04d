//! Which tests a steered runner is to run.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    /// Of the tests that the check would run, only those in these files do. `None` runs all.
    ///
    /// A runner that cannot choose so finely may run more, but never fewer, and never a test that
    /// the check itself leaves out.
    pub only: Option<Vec<ChosenFile>>,
    /// The tests to leave out, by the names that the runner's reader gives them.
    pub without: Vec<String>,
}

impl Orders {
    pub fn chooses(&self, file: &Path) -> bool {
        self.only.as_ref().is_none_or(|only| only.iter().any(|chosen| chosen.path == file))
    }

    pub fn leaves_out(&self, test: &str) -> bool {
        self.without.iter().any(|name| name == test)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChosenFile {
    /// Absolute, with no link in it. The file need not exist.
    pub path: PathBuf,
    /// Its tests as the source names them, for the runners that know nothing of files.
    pub tests: Vec<String>,
}

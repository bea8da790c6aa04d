//! What the steered runners of one check have reported.
//!
//! Each run of a runner writes a file of its own, with one [`Line`] of JSON for each thing that
//! happens, as it happens. A run that crashes thus leaves all that it got to.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::runners::reader::run::TestStatus;
use crate::sys::names;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Line {
    /// `name` is the one that the runner's reader gives the test. `file` is absolute.
    Test { name: String, file: Option<PathBuf>, outcome: TestStatus },
    /// A file, a package or a crate did not load or build, so its tests did not run.
    Unloaded { name: String },
    /// The runner has come to its end.
    End,
}

/// The report of one run of a [wrapped](super::wrapper) runner.
pub struct ReportFile(File);

impl ReportFile {
    pub(super) fn create(folder: &Path) -> Result<Self> {
        let (file, _) = tempfile::Builder::new().prefix("wrapper-").tempfile_in(folder)?.keep()?;
        Ok(Self(file))
    }

    pub fn write(&mut self, line: &Line) -> Result<()> {
        Ok(self.0.write_all((serde_json::to_string(line)? + "\n").as_bytes())?)
    }
}

#[derive(Debug, PartialEq)]
pub struct ReportedTest {
    pub name: String,
    /// From the project's root, where the runner knows it.
    pub file: Option<String>,
    pub outcome: TestStatus,
}

#[derive(Debug, Default, PartialEq)]
pub struct Report {
    /// A test that the orders left out is not among them.
    pub tests: Vec<ReportedTest>,
    pub unloaded: Vec<String>,
    /// Some runner did not come to its end, so tests may be missing.
    pub is_partial: bool,
}

impl Report {
    pub(super) fn read(folder: &Path, root: &Path) -> Result<Option<Self>> {
        let mut files = Vec::new();
        for entry in fs_err::read_dir(folder)? {
            files.push(entry?.path());
        }
        if files.is_empty() {
            return Ok(None);
        }
        files.sort();
        let mut report = Self::default();
        for file in files {
            report.add(&fs_err::read(file)?, root);
        }
        Ok(Some(report))
    }

    fn add(&mut self, lines: &[u8], root: &Path) {
        let mut has_ended = false;
        // A runner that was killed may have left half a line.
        for line in lines.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice) {
            match line {
                Line::Test { name, file, outcome } => {
                    let file = file.and_then(|file| Some(names::of(file.strip_prefix(root).ok()?)));
                    self.tests.push(ReportedTest { name, file, outcome });
                }
                Line::Unloaded { name } => self.unloaded.push(name),
                Line::End => has_ended = true,
            }
        }
        self.is_partial |= !has_ended;
    }
}

//! Where an install goes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::model::values::words;
use crate::store::skills;

words! {
    /// Who an install is for. The word is also the route of its hook lines.
    pub enum Reach {
        /// Everyone who works on the project.
        Project = "project",
        /// This user in this project, with nothing to commit.
        Local = "local",
        /// This user in every project.
        Global = "global",
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub reach: Reach,
    /// The host's configuration folder, such as `.claude`.
    pub folder: PathBuf,
}

impl Target {
    /// The target for the project around `cwd`. In the home folder every reach is global, since
    /// the two have one settings file there.
    pub fn new(reach: Reach, cwd: &Path) -> Result<Self> {
        let global = skills::global_claude_dir();
        let project = skills::project_root(cwd).join(".claude");
        if reach == Reach::Global || global.as_ref() == Some(&project) {
            let folder = global.context("cannot find your home folder; set HOME")?;
            return Ok(Self { reach: Reach::Global, folder });
        }
        Ok(Self { reach, folder: project })
    }

    /// Every target that applies in `cwd`, the one whose settings win first.
    pub fn all(cwd: &Path) -> Vec<Self> {
        let reaches = [Reach::Local, Reach::Project, Reach::Global].into_iter();
        let mut all: Vec<_> = reaches.filter_map(|reach| Self::new(reach, cwd).ok()).collect();
        all.dedup();
        all
    }

    /// The other install that can have files in this folder.
    pub fn sibling(&self) -> Option<Self> {
        let reach = match self.reach {
            Reach::Project => Reach::Local,
            Reach::Local => Reach::Project,
            Reach::Global => return None,
        };
        Some(Self { reach, ..self.clone() })
    }

    pub fn route(&self) -> &'static str {
        self.reach.as_str()
    }

    /// The flags of `install` that choose this target.
    pub fn flags(&self) -> String {
        format!("--{}", self.reach)
    }

    pub fn settings(&self) -> PathBuf {
        self.json_file("settings")
    }

    pub fn manifest(&self) -> PathBuf {
        self.json_file("loophook")
    }

    fn json_file(&self, stem: &str) -> PathBuf {
        let local = if self.reach == Reach::Local { ".local" } else { "" };
        self.folder.join(format!("{stem}{local}.json"))
    }
}

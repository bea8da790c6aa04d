//! Where an install goes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::registration::Route;
use super::settings::SettingsFile;
use crate::hosts::{self, Host};
use crate::model::values::words;
use crate::store::skills;

words! {
    /// Who an install is for. The word is also the route of its hook lines.
    pub enum Audience {
        /// Everyone who works on the project.
        Project = "project",
        /// This user in this project, with nothing to commit.
        Local = "local",
        /// This user in every project.
        Global = "global",
    }
}

/// In the order in which their settings win.
const REACHES: [Audience; 3] = [Audience::Local, Audience::Project, Audience::Global];

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub host: &'static Host,
    pub reach: Audience,
    /// The project, or the home folder.
    pub root: PathBuf,
    /// The host's configuration folder, such as `.claude`.
    pub folder: PathBuf,
}

impl Target {
    /// The target for the project around `cwd`. In the home folder every reach is global, since
    /// the two have one settings file there.
    pub fn new(host: &'static Host, reach: Audience, cwd: &Path) -> Result<Self> {
        ensure!(
            reach != Audience::Local || host.is_native(),
            "{} has no settings file that stays out of git; use --project or --global",
            host.title
        );
        let home = skills::user_home();
        let root = skills::project_root(cwd);
        if reach != Audience::Global && home.as_ref() != Some(&root) {
            return Ok(Self { host, reach, folder: root.join(host.folder()), root });
        }
        let root = home.context("cannot find your home folder; set HOME")?;
        let folder = (host.moved_folder)().unwrap_or_else(|| root.join(host.folder()));
        Ok(Self { host, reach: Audience::Global, root, folder })
    }

    /// Every target that applies in `cwd`. Of a host's, the one whose settings win comes first.
    pub fn all(cwd: &Path) -> Vec<Self> {
        let pairs = hosts::ALL.into_iter().flat_map(|host| REACHES.map(|reach| (host, reach)));
        let mut all: Vec<_> = pairs.flat_map(|(host, reach)| Self::new(host, reach, cwd)).collect();
        all.dedup();
        all
    }

    /// The other targets that keep their skills where this one does.
    pub fn siblings(&self) -> Vec<Self> {
        let mut others = Self::all(&self.root);
        others.retain(|other| other != self && other.file("skills") == self.file("skills"));
        others
    }

    /// Where a file of ours goes. All hosts but Claude Code share their skills.
    pub fn file(&self, name: &str) -> PathBuf {
        if !self.host.is_native() && name.starts_with("skills") {
            self.root.join(skills::SHARED_FOLDER).join(name)
        } else {
            self.folder.join(name)
        }
    }

    pub fn route(&self) -> Route<'static> {
        Route { host: self.host, name: self.reach.as_str() }
    }

    /// The flags of `install` that choose this target.
    pub fn flags(&self) -> String {
        if self.host.is_native() {
            format!("--{}", self.reach)
        } else {
            format!("--{} --host {}", self.reach, self.host)
        }
    }

    pub fn settings(&self) -> PathBuf {
        self.json_file(self.host.settings)
    }

    pub fn read_settings(&self) -> Result<SettingsFile> {
        SettingsFile::read(&self.settings(), self.host.blank_settings)
    }

    pub fn manifest(&self) -> PathBuf {
        self.json_file("loophook")
    }

    fn json_file(&self, stem: &str) -> PathBuf {
        let local = if self.reach == Audience::Local { ".local" } else { "" };
        self.folder.join(format!("{stem}{local}.json"))
    }
}

//! A throwaway project for the tests of copies and snapshots.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::sys::{files, names};

pub const COMMIT: &str = "git init -q; git add -A; git commit -qm start";

pub struct Project(tempfile::TempDir);

impl Project {
    /// Runs `script` in a new folder, whose name has a space.
    pub fn new(script: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs_err::create_dir(project.path("")).unwrap();
        project.sh(script);
        project
    }

    pub fn path(&self, inside: &str) -> PathBuf {
        files::canonical(self.0.path()).unwrap().join("my project").join(inside)
    }

    pub fn sh(&self, script: &str) -> String {
        output(self.bash(script, &self.path("")))
    }

    pub fn bash(&self, script: &str, folder: &Path) -> Command {
        let mut bash = Command::new("bash");
        bash.args(["-ec", script]).current_dir(folder).env_clear().env("HOME", self.0.path());
        bash.envs(
            ["PATH", "RUSTUP_HOME"].iter().filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        for role in ["GIT_AUTHOR", "GIT_COMMITTER"] {
            bash.env(format!("{role}_NAME"), "dev").env(format!("{role}_EMAIL"), "dev@example.com");
        }
        bash
    }

    /// Every name and byte, those of git too.
    pub fn state(&self) -> String {
        self.sh("cd ..; find . | sort; find . -type f -exec cksum {} + | sort")
    }
}

pub fn output(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    names::text(&output.stdout)
}

//! What a job must fetch before the project's checks can run: packages, submodules and large files.

use std::path::{Path, PathBuf};

use super::quoting::quoted;
use crate::check::detect;
use crate::deliver::packages::{BY_ECOSYSTEM, NPM_WITHOUT_LOCK, PIP};
use crate::syntax::text::{matches, shell_word};
use crate::sys::files::{self, TextFile};
use crate::sys::git::Git;
use crate::sys::names;

/// The names that projects give to the Python packages for their checks.
const FOR_CHECKS: [&str; 6] = ["dev", "lint", "test", "testing", "tests", "typing"];

pub struct Install {
    /// Relative to the root.
    pub folder: String,
    pub command: String,
}

/// The commands that install the packages of the project at `root`.
pub fn installs(root: &Path) -> Vec<Install> {
    let mut installs = Vec::new();
    for managers in BY_ECOSYSTEM {
        let mut done: Vec<PathBuf> = Vec::new();
        for folder in detect::folders(root) {
            let files = files::names_in(&folder).unwrap_or_default();
            let Some(manager) = managers.iter().find(|manager| manager.is_used_with(&files)) else {
                continue;
            };
            // A workspace's members have no lock file, and are installed with the folder above them.
            let is_member = *manager == NPM_WITHOUT_LOCK || *manager == PIP;
            if is_member && done.iter().any(|above| folder.starts_with(above)) {
                continue;
            }
            let inside = Path::new(".").join(folder.strip_prefix(root).unwrap_or(&folder));
            let mut command = manager.on_github.to_owned();
            if *manager == PIP {
                command = format!("{command} {}", pip_arguments(&folder, &files).join(" "));
            } else {
                // pip knows no workspaces, so only the others have installed what lies below.
                done.push(folder.clone());
            }
            installs.push(Install { folder: names::of(&inside), command });
        }
    }
    installs
}

/// Many projects name pytest nowhere, so it is always among them.
fn pip_arguments(folder: &Path, files: &[String]) -> Vec<String> {
    let mut arguments = vec!["pytest".to_owned()];
    let is_for_checks = |file: &&String| {
        *file == "requirements.txt"
            || (matches("*requirements*.txt", file)
                && FOR_CHECKS.iter().any(|name| file.contains(name)))
    };
    arguments
        .extend(files.iter().filter(is_for_checks).map(|file| format!("-r {}", shell_word(file))));
    let text = TextFile::read(&folder.join("pyproject.toml")).unwrap_or_default().text;
    let settings: serde_json::Value = toml::from_str(&text).unwrap_or_default();
    // A pyproject.toml may hold nothing but the settings of tools.
    let is_package = settings["project"].is_object() || settings["build-system"].is_object();
    if is_package || folder.join("setup.py").is_file() {
        // pip only warns of an extra that the project lacks.
        arguments.push(format!("--editable '.[{}]'", FOR_CHECKS.join(",")));
    }
    let groups = FOR_CHECKS.iter().filter(|name| settings["dependency-groups"][name].is_array());
    arguments.extend(groups.map(|name| format!("--group {name}")));
    arguments
}

/// As YAML, indented for a job.
pub fn steps(installs: &[Install]) -> String {
    let step = |Install { folder, command }: &Install| {
        format!(
            "\n      - name: Install the project's packages\n        working-directory: {}\n        run: {}",
            quoted(folder),
            quoted(command)
        )
    };
    installs.iter().map(step).collect()
}

pub fn has_submodules(root: &Path) -> bool {
    root.join(".gitmodules").is_file()
}

/// Whether any file is kept in Git LFS.
pub fn has_large_files(root: &Path) -> bool {
    let listing = Git::at(root).args(["ls-files", "-z", "--", ":(attr:filter=lfs)"]).fields();
    listing.is_ok_and(|files| !files.is_empty())
}

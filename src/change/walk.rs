//! Listing a project's own files. Build output, installed packages and nested repositories are
//! left out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::harness::config::EXCLUDE;
use super::scope::{self, Scope};
use super::words::{file_name, folder, folders, listed, matches};
use crate::sys::git::Git;
use crate::sys::{files, names};

/// Folders that are never a project's own.
const FOREIGN: &str = "node_modules __pycache__ site-packages *.egg-info *.dist-info";

/// Folders that are output where they stand beside a manifest, and may be code elsewhere.
pub const OUTPUT: &str = "target build dist out coverage htmlcov vendor tmp log";

pub const MANIFESTS: &str = "Cargo.toml package.json pyproject.toml setup.py go.mod pom.xml \
    build.gradle build.gradle.kts Gemfile";

/// The hidden folders that hold configuration or scripts.
const HIDDEN_BUT_OURS: &str = ".cargo .config .mvn .ci .bundle";

/// What marks a nested repository, a virtual environment or a cache.
const MARKERS: &str = ".git pyvenv.cfg conda-meta .rustc_info.json";

/// The files that tools also look for in the folders above the one in which they run.
const INHERITED: &str = "conftest.py pytest.ini pyproject.toml setup.cfg tox.ini ruff.toml \
    .ruff.toml Cargo.toml clippy.toml .cargo/config.toml .cargo/config eslint.config.js \
    eslint.config.mjs .golangci.yml .rubocop.yml .gitignore .ignore";

/// What git ignored at the baseline. Whatever is ignored later is watched all the same.
#[derive(Default, Serialize, Deserialize)]
pub struct Ignored(BTreeSet<String>);

impl Ignored {
    pub fn ask_git(root: &Path) -> Self {
        let query =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let paths = Git::at(root).args(query).fields().unwrap_or_default();
        Self(paths.iter().map(|path| path.trim_end_matches('/').to_owned()).collect())
    }

    pub fn holds(&self, path: &str) -> bool {
        folders(path).chain([path]).any(|path| self.0.contains(path))
    }
}

/// Whether a file lies among installed packages, or in the output at the project's top.
pub fn is_leaving(path: &str) -> bool {
    let mut folders = folder(path).split('/');
    folders.clone().any(|name| matches(FOREIGN, name))
        || folders.next().is_some_and(|top| listed(OUTPUT, top))
}

/// Whether a folder's name alone says that it is not the project's own.
pub fn is_foreign(path: &str, is_beside_manifest: bool) -> bool {
    let name = file_name(path);
    matches(FOREIGN, name)
        || (name.starts_with('.') && !listed(HIDDEN_BUT_OURS, name))
        || (listed(OUTPUT, name) && (is_beside_manifest || name == path))
}

/// The files under `root`. A folder that `was_watched` stays so, whatever is put into it.
///
/// Of the links to folders, those that lead to tests are followed if they are `linked`.
pub fn disk(
    root: &Path,
    scope: &Scope,
    ignored: &Ignored,
    linked: bool,
    was_watched: impl Fn(&str) -> bool,
) -> Vec<String> {
    let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
    let mut followed = BTreeSet::new();
    let mut follows = |path: &str| {
        let link = root.join(names::path(path));
        let home =
            link.parent().and_then(|folder| files::canonical(folder).ok()).unwrap_or_default();
        let is_new = |target: PathBuf| !home.starts_with(&target) && followed.insert(target);
        let leads_to_tests = scope::is_in_tests(&format!("{path}/")) || scope.enters(path);
        linked && leads_to_tests && link.is_dir() && files::canonical(link).is_ok_and(is_new)
    };
    while let Some(folder) = folders.pop() {
        let entries = std::fs::read_dir(root.join(names::path(&folder))).into_iter().flatten();
        let entries: Vec<_> = (entries.flatten())
            .filter_map(|entry| {
                Some((names::text(entry.file_name().as_encoded_bytes()), entry.file_type().ok()?))
            })
            .collect();
        let holds = |names: &str| {
            names.split(' ').any(|wanted| entries.iter().any(|(name, _)| name == wanted))
        };
        if !folder.is_empty() && holds(MARKERS) && !was_watched(&folder) && !scope.enters(&folder) {
            continue;
        }
        let has_manifest = holds(MANIFESTS);
        for (name, kind) in entries {
            let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
            let is_output =
                || ignored.0.contains(&path) && !scope::is_in_tests(&format!("{path}/"));
            if !(kind.is_dir() || kind.is_symlink() && follows(&path)) {
                files.push(path);
            } else if !(is_foreign(&path, has_manifest) || is_output()) || scope.enters(&path) {
                folders.push(path);
            }
        }
    }
    files
}

/// How far below the top of its repository a folder lies.
pub fn depth(root: &Path) -> usize {
    root.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0)
}

/// Where tools may find configuration between `root` and the top of its repository.
pub fn above(root: &Path) -> Vec<String> {
    let levels = depth(root);
    let names = |level| INHERITED.split_ascii_whitespace().map(move |n| "../".repeat(level) + n);
    (1..=levels).flat_map(names).chain(["../".repeat(levels) + EXCLUDE]).collect()
}

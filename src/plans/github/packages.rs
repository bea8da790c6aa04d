//! What a job must fetch before the project's checks can run: packages, submodules and large files.

use std::path::{Path, PathBuf};

use super::quoting::quoted;
use crate::check::detect;
use crate::syntax::text::{matches, shell_word};
use crate::sys::files::TextFile;
use crate::sys::git::Git;
use crate::sys::names;

/// For each ecosystem, the files that give its package manager away, each with the command that
/// installs. The first that a folder has wins.
const MANAGERS: [&[(&str, &str)]; 6] = [
    &[
        ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn install"),
        ("bun.lock bun.lockb", "npm install --global bun && bun install --frozen-lockfile"),
        ("package-lock.json npm-shrinkwrap.json", "npm ci"),
        ("package.json", "npm install --no-package-lock"),
    ],
    &[
        ("uv.lock", "pipx install uv && uv sync --frozen --all-extras"),
        ("poetry.lock", "pipx install poetry && POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install"),
        ("pdm.lock", "pipx install pdm && pdm sync"),
        ("Pipfile.lock", "pipx install pipenv && PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev"),
        ("pyproject.toml setup.py *requirements*.txt", PIP),
    ],
    &[("Gemfile", BUNDLER)],
    &[("composer.json", "composer install --no-interaction")],
    &[("go.mod", "go mod download")],
    &[("Cargo.lock", "cargo fetch")],
];

/// [`pip_arguments`] follow it.
const PIP: &str = "python -m pip install --upgrade pip && python -m pip install";

/// GitHub's Ruby has no Bundler, and keeps its gems where only root may write.
const BUNDLER: &str =
    "sudo gem install bundler && bundle config set --global path ~/gems && bundle install";

/// A workspace's members have this file too, and are installed with the folder above them.
const MEMBERS_HAVE: &str = "package.json";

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
    for managers in MANAGERS {
        let mut done: Vec<PathBuf> = Vec::new();
        for folder in detect::folders(root) {
            let files = file_names(&folder);
            let has = |signs| files.iter().any(|file| matches(signs, file));
            let Some(&(signs, command)) = managers.iter().find(|(signs, _)| has(signs)) else {
                continue;
            };
            let is_member = signs == MEMBERS_HAVE || command == PIP;
            if is_member && done.iter().any(|above| folder.starts_with(above)) {
                continue;
            }
            let inside = Path::new(".").join(folder.strip_prefix(root).unwrap_or(&folder));
            // pip knows no workspaces, so it has not installed what lies below.
            if command != PIP {
                done.push(folder.clone());
            }
            let command = match command {
                PIP => format!("{PIP} {}", pip_arguments(&folder, &files).join(" ")),
                other => other.to_owned(),
            };
            installs.push(Install { folder: names::of(&inside), command });
        }
    }
    installs
}

fn file_names(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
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

//! The files that list a project's packages, and the commands that install them.

use std::path::Path;

use crate::syntax::text::{matches, shell_word};
use crate::sys::files;

#[derive(PartialEq)]
pub struct PackageManager {
    /// Patterns for the names of the files that give it away.
    pub files: &'static str,
    /// What we suggest as a worktree's set-up. pip has none, since its arguments differ by project.
    set_up: Option<&'static str>,
    /// A GitHub runner may lack the manager itself, and must leave the lock file as it is.
    pub on_github: &'static str,
}

pub const NPM_WITHOUT_LOCK: PackageManager =
    manager("package.json", "npm install", "npm install --no-package-lock");

/// The names of what to install must follow its command.
pub const PIP: PackageManager = PackageManager {
    files: "pyproject.toml setup.py *requirements*.txt",
    set_up: None,
    on_github: "python -m pip install --upgrade pip && python -m pip install",
};

/// The managers of each ecosystem. The first whose files a folder has is that folder's.
pub const BY_ECOSYSTEM: [&[PackageManager]; 6] = [
    &[
        manager("pnpm-lock.yaml", "pnpm install", "pnpm install --frozen-lockfile"),
        manager("yarn.lock", "yarn install", "yarn install"),
        manager(
            "bun.lock bun.lockb",
            "bun install",
            "npm install --global bun && bun install --frozen-lockfile",
        ),
        manager("package-lock.json npm-shrinkwrap.json", "npm ci", "npm ci"),
        NPM_WITHOUT_LOCK,
    ],
    &[
        manager("uv.lock", "uv sync", "pipx install uv && uv sync --frozen --all-extras"),
        manager(
            "poetry.lock",
            "poetry install",
            "pipx install poetry && POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install",
        ),
        manager("pdm.lock", "pdm sync", "pipx install pdm && pdm sync"),
        manager(
            "Pipfile.lock",
            "pipenv sync --dev",
            "pipx install pipenv && PIPENV_VENV_IN_PROJECT=1 pipenv sync --dev",
        ),
        PIP,
    ],
    // GitHub's Ruby has no Bundler, and keeps its gems where only root may write.
    &[manager(
        "Gemfile",
        "bundle install",
        "sudo gem install bundler && bundle config set --global path ~/gems && bundle install",
    )],
    &[manager("composer.json", "composer install", "composer install --no-interaction")],
    &[manager("go.mod", "go mod download", "go mod download")],
    &[CARGO],
];

/// It fetches what a build lacks, so a worktree needs no set-up for it.
const CARGO: PackageManager =
    PackageManager { files: "Cargo.lock", set_up: None, on_github: "cargo fetch" };

const fn manager(
    files: &'static str,
    set_up: &'static str,
    on_github: &'static str,
) -> PackageManager {
    PackageManager { files, set_up: Some(set_up), on_github }
}

impl PackageManager {
    pub fn is_used_with(&self, files: &[String]) -> bool {
        files.iter().any(|file| matches(self.files, file))
    }
}

/// Whether a change to this file may ask for a package that only a set-up can install.
pub fn are_listed_in(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let mut managers = BY_ECOSYSTEM.into_iter().flatten();
    managers.any(|manager| *manager != CARGO && matches(manager.files, name))
}

/// The command that gives a repository a set-up for the files in `folder`.
pub fn how_to_set_up(repo: &str, folder: &Path) -> String {
    let files = files::names_in(folder).unwrap_or_default();
    let usual = BY_ECOSYSTEM.into_iter().flatten().find(|manager| manager.is_used_with(&files));
    let command = usual.and_then(|manager| manager.set_up).unwrap_or("COMMAND");
    format!("loophook plan config --repo {} --setup '{command}'", shell_word(repo))
}

#[cfg(test)]
mod tests {
    use super::{are_listed_in, how_to_set_up};

    #[test]
    fn a_lock_file_names_the_set_up() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["package.json", "bun.lock"] {
            std::fs::write(folder.path().join(name), "").unwrap();
        }
        assert!(how_to_set_up("app", folder.path()).ends_with("--setup 'bun install'"));
    }

    #[test]
    fn only_lists_of_packages_that_need_installing_count() {
        assert!(are_listed_in("api/requirements-dev.txt"));
        assert!(!are_listed_in("requirements/notes.txt"));
        assert!(!are_listed_in("Cargo.lock"));
    }
}

//! The files that list a project's packages, and the set-up that installs them.

use std::path::Path;

use crate::syntax::text::shell_word;

/// The usual set-up of a project that has this file.
const INSTALLERS: [(&str, Option<&str>); 10] = [
    ("pnpm-lock.yaml", Some("pnpm install")),
    ("yarn.lock", Some("yarn install")),
    ("package-lock.json", Some("npm ci")),
    ("package.json", Some("npm install")),
    ("uv.lock", Some("uv sync")),
    ("poetry.lock", Some("poetry install")),
    ("Gemfile", Some("bundle install")),
    ("go.mod", Some("go mod download")),
    ("requirements.txt", None),
    ("pyproject.toml", None),
];

pub fn are_listed_in(path: &str) -> bool {
    INSTALLERS.iter().any(|(file, _)| Path::new(path).ends_with(file))
}

/// The command that gives a repository a set-up for the files in `folder`.
pub fn how_to_set_up(repo: &str, folder: &Path) -> String {
    let usual = INSTALLERS.iter().find(|(file, _)| folder.join(file).exists());
    let command = usual.and_then(|(_, command)| *command).unwrap_or("COMMAND");
    format!("loophook plan config --repo {} --setup '{command}'", shell_word(repo))
}

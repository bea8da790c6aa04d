//! The variables that a host sets for its agent's shell, but not for its hooks.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use crate::hosts;
use crate::sys::git_variables::REPOSITORY_VARIABLES;
use crate::sys::process::{self, Tree};

const PATIENCE: Duration = Duration::from_secs(30);

/// Lists the exported variables before and after the files are read, with an empty field between.
const SCRIPT: &str = r#"list() { for n in $(compgen -e); do printf '%s=%s\0' "$n" "${!n}"; done; }
list; printf '\0'; for file; do . "$file"; done >/dev/null 2>&1; list"#;

/// The session's own `PATH`, if its files export one.
pub fn path_of(session: &str, root: &Path) -> Option<OsString> {
    of(session, root).into_iter().find(|(name, _)| name == "PATH").map(|(_, path)| path)
}

/// What the session's files export. If they fail, the check shows what it lacks.
pub fn of(session: &str, root: &Path) -> Vec<(String, OsString)> {
    let files: Vec<_> = hosts::ALL.iter().flat_map(|host| (host.exports)(session)).collect();
    if files.is_empty() {
        return Vec::new();
    }
    let (mut command, mut output) = (process::bash(SCRIPT, root), Vec::new());
    command.arg("bash").args(files);
    let _ = Tree::spawn(command)
        .and_then(|shell| shell.wait(PATIENCE, |chunk| output.extend(chunk), || false));
    let output = String::from_utf8_lossy(&output);
    let (before, after) = output.split_once("\0\0").unwrap_or_default();
    let changed = after.split('\0').filter(|pair| before.split('\0').all(|old| old != *pair));
    let is_kept =
        |name: &str| !matches!(name, "PWD" | "_") && !REPOSITORY_VARIABLES.contains(&name);
    let pairs = changed.filter_map(|pair| pair.split_once('=')).filter(|(name, _)| is_kept(name));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

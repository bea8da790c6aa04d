//! What a command deletes, and whether that lies outside the project.

use std::path::Path;

use super::surroundings::{Surroundings, is_within};
use crate::syntax::shell::Command;
use crate::syntax::text::listed;
use crate::sys::files;

const POSIX: &str = "rm grm rmdir unlink shred trash rimraf";

/// `Remove-Item` and its aliases, most of which `cmd` has too. `rm` and `rmdir` are among them.
const POWERSHELL: &str = "remove-item ri del erase rd rm rmdir";

/// PowerShell's commands that hand the files which they name to a `Remove-Item` after them.
const LISTERS: &str = "get-childitem gci dir ls get-item gi";

/// The words that name what a command deletes. `earlier` are the commands before it in its line.
pub fn targets<'a>(command: &'a Command, earlier: &'a [Command]) -> Vec<&'a str> {
    let program = command.program().to_lowercase();
    if listed(POWERSHELL, &program) {
        let is_rehearsal = command.args().iter().any(|word| word.eq_ignore_ascii_case("-WhatIf"));
        if is_rehearsal && !listed(POSIX, &program) {
            return Vec::new();
        }
        let named = powershell_paths(command);
        return match earlier.last() {
            Some(lister) if named.is_empty() && is_piped_listing(lister) => {
                powershell_paths(lister)
            }
            _ => named,
        };
    }
    if listed(POSIX, &program) {
        return command.operands().collect();
    }
    if listed("find gfind", &program) && command.has("-delete rm") {
        let words = command.args().iter().map(String::as_str);
        return words.take_while(|word| !word.starts_with(['-', '(', '!'])).collect();
    }
    Vec::new()
}

fn is_piped_listing(command: &Command) -> bool {
    command.is_piped && listed(LISTERS, &command.program().to_lowercase())
}

/// PowerShell also takes `-Path:VALUE`, and several paths with commas between them.
fn powershell_paths(command: &Command) -> Vec<&str> {
    let is_cmd_switch = |word: &str| listed("/s /q /f /p", &word.to_lowercase());
    let mut paths = Vec::new();
    for word in command.args() {
        let value = match word.split_once(':') {
            Some((option, value)) if option.starts_with('-') && !value.starts_with('$') => value,
            _ if word.starts_with('-') || is_cmd_switch(word) => continue,
            _ => word,
        };
        // A comma between braces belongs to a POSIX shell's `{a,b}`.
        if value.contains('{') {
            paths.push(value);
        } else {
            paths.extend(value.split(',').filter(|path| !path.is_empty()));
        }
    }
    paths
}

/// Whether deleting what the word names would reach beyond the project and the agent's scratch files.
pub fn is_outside(place: &Surroundings, word: &str) -> bool {
    let Some(path) = place.resolve(word) else { return false };
    // Deleting a link leaves its target alone, unless a slash follows its name.
    let path =
        if word.ends_with('/') { files::resolve(&path) } else { files::resolve_folders(&path) };
    let root = files::resolve(place.root);
    let project = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&root);
    if path.starts_with(project) {
        return path == project && !word.ends_with('.');
    }
    let temporary_folders = [std::env::temp_dir(), "/tmp".into()];
    !temporary_folders.iter().any(|temporary| is_scratch(&path, temporary, project))
}

/// An entry of a temporary folder is the agent's own, unless the home or the project lies in it.
fn is_scratch(path: &Path, temporary: &Path, project: &Path) -> bool {
    let Ok(inside) = path.strip_prefix(files::resolve(temporary)) else { return false };
    let Some(name) = inside.iter().next() else { return false };
    let entry = temporary.join(name);
    let holds_home = std::env::home_dir().is_some_and(|home| is_within(&home, &entry));
    name != "*" && !holds_home && !is_within(project, &entry)
}

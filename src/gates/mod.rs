//! The tool calls that need a person while a run is armed.
//!
//! This runs before every tool call, so it compiles no pattern and starts no process, unless a
//! push must be told from a push to the default branch. It stops an agent that forgets the rules,
//! not one that hides a command in a script: the comparison at the verdict is the real guard.

mod named;
mod own;
mod push;
mod remote;

use std::path::{Path, PathBuf};

use crate::syntax::shell::{self, Command};
use crate::sys::files;
use named::Gate;

pub enum Action<'a> {
    Shell(&'a str),
    /// A tool of an MCP server, and the branch that its input names.
    Remote {
        name: &'a str,
        branch: Option<&'a str>,
    },
    /// `content` is the new text of the file, or of the edit.
    Write {
        path: &'a Path,
        content: &'a str,
    },
}

pub struct Gates<'a> {
    /// The loop's `human_gates`.
    pub names: &'a [String],
    pub root: &'a Path,
    pub cwd: &'a Path,
    /// Our state folder.
    pub state: &'a Path,
}

impl Gates<'_> {
    /// Why a person must decide, in one sentence; `None` if the agent may go ahead.
    pub fn needs_person(&self, action: &Action) -> Option<String> {
        Some(format!("{} needs a person while a loop is armed.", self.stop(action, true)?))
    }

    /// The same for the rest of a turn in which the run has ended: the loop's own gates alone.
    pub fn needs_person_after_ending(&self, action: &Action) -> Option<String> {
        Some(format!("{} needs a person until the loop's turn is over.", self.stop(action, false)?))
    }

    fn stop(&self, action: &Action, guards_us: bool) -> Option<String> {
        let mut place = Place { root: self.root, state: self.state, cwd: self.cwd.to_owned() };
        match action {
            Action::Write { path, content } => {
                own::write(&place, path, content).filter(|_| guards_us).map(str::to_owned)
            }
            Action::Shell(line) => self.in_line(line, &mut place, guards_us),
            Action::Remote { name, branch } => {
                self.names.iter().find_map(|gate| remote::stops(gate, name, *branch))
            }
        }
    }

    fn in_line(&self, line: &str, place: &mut Place, guards_us: bool) -> Option<String> {
        let commands = shell::parse(line);
        commands.iter().enumerate().find_map(|(index, command)| {
            if let ("cd" | "pushd", Some(folder)) = (command.program(), command.operands().next()) {
                place.cwd = place.resolve(folder).unwrap_or_else(|| place.cwd.clone());
            }
            let earlier = &commands[..index];
            own::command(place, command, earlier, line).filter(|_| guards_us).or_else(|| {
                self.names.iter().find_map(|name| Gate::of(name).stops(place, command, earlier))
            })
        })
    }
}

/// The gates as plain command prefixes, for providers that only have deny rules.
pub fn deny_prefixes(names: &[String]) -> Vec<String> {
    let own = own::VERBS.split(' ').map(|verb| format!("loophook {verb}"));
    let mut prefixes: Vec<_> =
        own.chain(names.iter().flat_map(|name| Gate::of(name).prefixes())).collect();
    prefixes.sort();
    prefixes.dedup();
    prefixes
}

/// Where a command runs.
struct Place<'a> {
    root: &'a Path,
    state: &'a Path,
    cwd: PathBuf,
}

impl Place<'_> {
    /// The path that a shell word names; `None` if it starts with a variable that we do not know.
    fn resolve(&self, word: &str) -> Option<PathBuf> {
        let (first, rest) = word.split_once('/').unwrap_or((word, ""));
        let start = match first.strip_prefix('$').map(|name| name.trim_matches(['{', '}'])) {
            None if first == "~" => std::env::home_dir()?,
            None => return Some(self.absolute(Path::new(word))),
            Some("PWD") => self.cwd.clone(),
            Some("LOOPHOOK_HOME") => self.state.to_owned(),
            Some(name) => std::env::var_os(name)?.into(),
        };
        Some(self.absolute(&start.join(rest)))
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        files::tidy(&self.cwd.join(path))
    }
}

/// Whether `path` is `folder` or lies in it, once links are followed.
fn is_within(path: &Path, folder: &Path) -> bool {
    real(path).starts_with(real(folder))
}

/// The path with the links in its existing part followed.
fn real(path: &Path) -> PathBuf {
    let resolved = path.ancestors().find_map(|existing| {
        Some(files::canonical(existing).ok()?.join(path.strip_prefix(existing).ok()?))
    });
    resolved.unwrap_or_else(|| path.to_owned())
}

/// The words that name what a command deletes.
fn deleted(command: &Command) -> Vec<&str> {
    match command.program() {
        "rm" | "rmdir" | "unlink" | "shred" | "trash" | "rimraf" => command.operands().collect(),
        "find" if command.has("-delete rm") => {
            let words = command.args().iter().map(String::as_str);
            words.take_while(|word| !word.starts_with(['-', '(', '!'])).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests;

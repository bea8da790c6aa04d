//! The tool calls that need a person while a run is armed.
//!
//! This runs before every tool call, so it compiles no pattern and starts no process, unless a
//! push must be told from a push to the default branch. It stops an agent that forgets the rules,
//! not one that hides a command in a script: the comparison at the verdict is the real guard.

mod deletion;
mod named;
mod own;
mod prefix;
mod push;
mod remote;
mod surroundings;
#[cfg(test)]
mod tests;
mod trial;

use std::path::Path;

use crate::syntax::shell;
use named::Gate;
use surroundings::Surroundings;
pub use trial::{in_trial, telltale_words};

pub enum Action<'a> {
    /// A line for a POSIX shell or for PowerShell.
    Shell(&'a str),
    /// A tool of an MCP server, and the branch that its input names.
    Remote { name: &'a str, branch: Option<&'a str> },
    /// `content` is the new text of the file, or of the edit.
    Write { path: &'a Path, content: &'a str },
}

pub struct Gates<'a> {
    /// The loop's `human_gates`.
    pub names: &'a [String],
    pub root: &'a Path,
    pub cwd: &'a Path,
    /// Our state folder.
    pub state: &'a Path,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// The gates that the loop lists.
    Listed,
    /// Those, and the gates that protect loophook's own state and hooks.
    All,
}

impl Gates<'_> {
    /// Why a person must decide, in one sentence; `None` if the agent may go ahead.
    pub fn needs_person(&self, action: &Action) -> Option<String> {
        let what = self.gated_part(action, Scope::All)?;
        Some(format!("{what} needs a person while a loop is armed."))
    }

    /// The same for the rest of a turn in which the run has ended, when only the listed gates hold.
    pub fn needs_person_after_ending(&self, action: &Action) -> Option<String> {
        let what = self.gated_part(action, Scope::Listed)?;
        Some(format!("{what} needs a person until the loop's turn is over."))
    }

    /// What the action does that a gate stops, as the subject of a sentence.
    fn gated_part(&self, action: &Action, scope: Scope) -> Option<String> {
        match action {
            Action::Write { .. } if scope == Scope::Listed => None,
            Action::Write { path, content } => {
                own::write(&self.place(), path, content).map(str::to_owned)
            }
            Action::Shell(line) => self
                .gated_part_of_line(line, scope)
                .or_else(|| self.gated_part_of_line(&with_forward_slashes(line)?, scope)),
            Action::Remote { name, branch } => {
                self.names.iter().find_map(|gate| remote::stops(gate, name, *branch))
            }
        }
    }

    fn gated_part_of_line(&self, line: &str, scope: Scope) -> Option<String> {
        let mut place = self.place();
        let commands = shell::parse(line);
        for (index, command) in commands.iter().enumerate() {
            place.follow(command);
            let earlier = &commands[..index];
            if scope == Scope::All
                && let Some(what) = own::command(&place, command, earlier, line)
            {
                return Some(what);
            }
            for name in self.names {
                if let Some(what) = Gate::named(name).stops(&place, command, earlier) {
                    return Some(what);
                }
            }
        }
        None
    }

    fn place(&self) -> Surroundings<'_> {
        Surroundings { root: self.root, state: self.state, cwd: self.cwd.to_owned() }
    }
}

/// The line as PowerShell means it, if that differs. There `..\other` is a path, whereas a POSIX
/// shell drops the backslash. Nobody escapes a letter in the middle of a word, so that tells them apart.
fn with_forward_slashes(line: &str) -> Option<String> {
    let is_in_path = |c: char| c.is_alphanumeric() || "._-:~}*".contains(c);
    let mut converted = String::new();
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        let separates = c == '\\'
            && converted.ends_with(is_in_path)
            && chars.peek().is_some_and(|next| is_in_path(*next));
        converted.push(if separates { '/' } else { c });
    }
    (converted != line).then_some(converted)
}

/// The gates as plain command prefixes, for providers that only have deny rules.
pub fn deny_prefixes(names: &[String]) -> Vec<String> {
    let mut prefixes: Vec<_> =
        own::VERBS.split(' ').map(|verb| format!("loophook {verb}")).collect();
    prefixes.extend(names.iter().flat_map(|name| Gate::named(name).prefixes()));
    prefixes.sort();
    prefixes.dedup();
    prefixes
}

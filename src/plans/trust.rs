//! Whose commands may run. A repository that `discover` merely found, and that shows no sign of
//! being the user's own work, runs nothing until a person has seen its commands and allowed them.

use std::collections::BTreeSet;
use std::path::Path;

use super::state::{Plan, Trust};
use crate::syntax::text;
use crate::sys::files;
use crate::sys::git::Git;
use crate::tasks::plan::Acceptance;

impl Trust {
    /// For a repository that nobody has named. It is the user's if they wrote one of its commits
    /// or it has none. If git does not know who they are, it is theirs unless it has a remote.
    pub fn of_found(root: &Path) -> Self {
        let ask = |args: &[&str]| {
            Git::at(root).args(args).text().ok().filter(|answer| !answer.is_empty())
        };
        let email =
            std::env::var("GIT_AUTHOR_EMAIL").ok().or_else(|| ask(&["config", "user.email"]));
        let is_own = match email.filter(|email| !email.is_empty()) {
            Some(email) => {
                let author = format!("--author=<{email}>");
                ask(&["rev-list", "-1", "--all", "-i", "--fixed-strings", &author]).is_some()
                    || Git::at(root)
                        .args(["rev-list", "-1", "--all"])
                        .text()
                        .is_ok_and(|commits| commits.is_empty())
            }
            None => ask(&["remote"]).is_none(),
        };
        if is_own { Self::Own } else { Self::Withheld }
    }

    /// Adds commands to a trust that has been given.
    pub fn extend(&mut self, commands: impl IntoIterator<Item = String>) {
        if let Self::Given(digests) = self {
            digests.extend(commands.into_iter().map(files::sha256));
        }
    }

    fn covers(&self, command: &str) -> bool {
        match self {
            Self::Own => true,
            Self::Withheld => false,
            Self::Given(digests) => digests.contains(&files::sha256(command)),
        }
    }
}

impl Plan {
    /// Every command that the repository's own files would have us run, once each. Trust covers
    /// exactly these, so any further source of commands belongs here.
    pub fn commands(&self) -> Vec<String> {
        // What we have verified is checked again at later merges.
        let run = self.tasks.iter().filter(|task| !task.is_done() || task.verified().is_some());
        let accepting = run.filter_map(|task| Acceptance::read(&task.acceptance).command);
        let all = self.committed.commands().chain(accepting);
        let mut seen = BTreeSet::new();
        all.filter(|command| seen.insert(command.clone())).collect()
    }

    pub fn is_trusted(&self) -> bool {
        match self.trust {
            Trust::Own => true,
            Trust::Withheld => false,
            Trust::Given(_) => self.commands().iter().all(|command| self.trust.covers(command)),
        }
    }

    /// Why its tasks wait, with the commands that nobody has allowed.
    pub fn distrust(&self) -> Option<String> {
        if self.tasks.is_empty() || self.is_trusted() {
            return None;
        }
        let mut new = self.commands();
        new.retain(|command| !self.trust.covers(command));
        let why = match self.trust {
            Trust::Withheld => "shows no sign of being your own work",
            _ => "has new commands",
        };
        let name = &self.name;
        let word = text::shell_word(&self.name);
        Some(format!(
            "{name} {why}, and runs nothing until `loophook plan trust {word}`{}",
            listed(&new)
        ))
    }
}

/// A new line for each command. Nothing is cut, and no control character can hide a part.
pub fn listed(commands: &[String]) -> String {
    let visible =
        |c: char| if c.is_control() { c.escape_default().collect() } else { String::from(c) };
    let line =
        |command: &String| format!("\n    $ {}", command.chars().map(visible).collect::<String>());
    commands.iter().map(line).collect()
}

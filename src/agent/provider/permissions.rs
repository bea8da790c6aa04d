//! What an agent may do, before it is put in any CLI's words: the least that can edit the
//! project, format and build it, and run its check.

use std::path::{Path, PathBuf};

use crate::agent::relay;
use crate::runners::calls::RunnerCall;
use crate::syntax::{shell, text};

/// Commands that only look.
const LOOKING: [&str; 5] = ["git diff", "git log", "git show", "git status", "ls"];

/// What an agent's file tools cannot do. None of these can destroy anything outside the repository.
const ARRANGING: [&str; 4] = ["git mv", "git rm", "mkdir", "touch"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Access {
    /// Reads the project and runs the allowed commands.
    #[default]
    ReadOnly,
    Edit,
    /// Anything but what is denied. Only a user's explicit choice leads here.
    Bypass,
}

#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub access: Access,
    /// Shell lines that the agent may run, with any further arguments.
    pub allow: Vec<String>,
    /// The checks that it is shown. Like `allow`, but see [`PermissionRules::test_calls`].
    pub checks: Vec<String>,
    /// Where the checks run.
    pub folder: PathBuf,
    /// The starts of commands that it may not run, whatever else is allowed.
    pub deny: Vec<String>,
    /// Files outside the project that it may read, where the CLI can allow single files.
    pub read: Vec<PathBuf>,
    /// Other repositories whose files and commits it may read.
    pub neighbours: Vec<PathBuf>,
}

/// Permissions as starts of simple commands, which is how the CLIs match them.
pub struct PermissionRules<'a> {
    pub access: Access,
    pub allow: Vec<String>,
    /// The steps of checks that call a known test runner. They are allowed as they are written, and
    /// with arguments that choose tests, but not with one that loads a plugin or deletes a folder.
    pub test_calls: Vec<RunnerCall>,
    pub deny: &'a [String],
    /// Paths, or patterns of them.
    pub read: Vec<PathBuf>,
    /// Our own verbs among `allow`, which must be free of any sandbox.
    pub verbs: Vec<String>,
}

impl Permissions {
    /// `when_editing` are more shell lines, which only an agent that may edit is allowed.
    pub(super) fn rules(&self, when_editing: &[String]) -> PermissionRules<'_> {
        let mut allow = Vec::from(LOOKING.map(String::from));
        let mut lines: Vec<_> = self.allow.iter().collect();
        let mut verbs = Vec::new();
        if self.access != Access::ReadOnly {
            verbs.extend(relay::VERBS.iter().map(|verb| format!("loophook {verb}")));
            allow.extend(verbs.iter().cloned());
            allow.extend(ARRANGING.map(String::from));
            lines.extend(when_editing);
        }
        let mut steps: Vec<_> = lines.into_iter().flat_map(|line| shell::steps(line)).collect();
        let mut test_calls = Vec::new();
        for check in &self.checks {
            let calls = RunnerCall::all_in(check, &self.folder);
            let is_call = |step: &shell::Step| calls.iter().any(|call| call.text == step.text);
            steps.extend(shell::steps(check).into_iter().filter(|step| !is_call(step)));
            test_calls.extend(calls);
        }
        for step in steps {
            allow.push(step.text.to_owned());
            allow.extend(subcommand(step.text));
        }
        for repository in &self.neighbours {
            allow.extend(looking_into(repository));
        }
        allow.sort();
        allow.dedup();
        let beside = self.neighbours.iter().map(|folder| folder.join("**"));
        let read = self.read.iter().cloned().chain(beside).collect();
        PermissionRules { access: self.access, allow, test_calls, deny: &self.deny, read, verbs }
    }
}

/// Rules match a command's text, so each way to quote the folder needs its own.
fn looking_into(repository: &Path) -> Vec<String> {
    let path = repository.to_string_lossy();
    let quoted = [text::shell_word(&path), format!("'{path}'"), format!("\"{path}\"")];
    let means_it = |word: &&String| shlex::split(word).is_some_and(|words| words == [&*path]);
    let verbs =
        |word| ["diff", "log", "ls-tree", "show"].map(|verb| format!("git -C {word} {verb}"));
    quoted.iter().filter(means_it).flat_map(verbs).collect()
}

/// `cargo test` of `cargo test --workspace`, so that the agent can run one test. A lone
/// program, such as the `python` of `python -m pytest`, would allow far more than the check.
fn subcommand(command: &str) -> Option<String> {
    let is_plain = |word: &&str| {
        word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | ':'))
    };
    let words: Vec<_> = command.split_whitespace().take_while(is_plain).collect();
    let runs_anything = matches!(words[..], [_, "run" | "exec" | "x"]);
    (words.len() > 1 && !runs_anything).then(|| words.join(" "))
}

#[cfg(test)]
mod tests {
    use super::{LOOKING, Permissions};

    fn allowed(check: &str) -> Vec<String> {
        let permissions = Permissions { allow: vec![check.into()], ..Permissions::default() };
        let mut allow = permissions.rules(&[]).allow;
        allow.retain(|command| !LOOKING.contains(&command.as_str()));
        allow
    }

    #[test]
    fn a_check_allows_its_own_commands_and_no_more() {
        assert_eq!(allowed("cargo test --all"), ["cargo test", "cargo test --all"]);
        assert_eq!(allowed("python -m pytest"), ["python -m pytest"]);
        assert_eq!(allowed("uv run --frozen pytest"), ["uv run --frozen pytest"]);
        assert_eq!(allowed("cd web&&make 2>&1 | tail;"), ["cd web", "make 2>&1", "tail"]);
        assert_eq!(allowed(r#"grep 'a|b' "c;\"" \; é"#), [r#"grep 'a|b' "c;\"" \; é"#]);
        assert_eq!(allowed("make # then; rm -r ."), ["make"]);
        assert_eq!(allowed("sort <<E\nrm -r .\nE"), ["sort <<E"]);
        assert_eq!(allowed("(cd web && make)"), ["cd web", "make"]);
    }
}

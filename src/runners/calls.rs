//! Finding the calls of test runners in a check, and telling whether another command is such a call
//! with other tests.

use std::path::{Path, PathBuf};

use super::reader::scan::Scan;
use super::selection::{Folders, Operands, SelectionRules};
use super::{SELECTIONS, npm_calls};
use crate::syntax::shell;
use crate::syntax::text::{listed, matches};
use crate::sys::files;

/// A step of a check that calls a test runner.
pub struct RunnerCall {
    /// The step as it is written.
    pub text: String,
    folder: PathBuf,
    selection: &'static SelectionRules,
    /// Its words up to the runner's arguments, as in `CI=1 uv run pytest`.
    start: Vec<String>,
    arguments: Vec<String>,
    /// What the runner gets from the text of a package's script.
    script_arguments: Vec<String>,
    /// npm keeps for itself the flags that come before a `--`.
    is_behind_npm: bool,
}

impl RunnerCall {
    /// The calls in a check that starts in `root`.
    pub fn all_in(check: &str, root: &Path) -> Vec<Self> {
        let (mut calls, mut folder) = (Vec::new(), root.to_owned());
        let mut in_subshell = None;
        for step in shell::steps(check) {
            // A check of several suites goes to each in a subshell of its own.
            match entered(&step.words, &folder) {
                Some(next) if step.is_grouped => in_subshell = Some(next),
                Some(next) => folder = next,
                None if step.is_grouped => {
                    calls.extend(Self::in_step(&step, in_subshell.as_ref().unwrap_or(&folder)));
                }
                None => calls.extend(Self::in_step(&step, &folder)),
            }
        }
        calls
    }

    fn in_step(step: &shell::Step, folder: &Path) -> Option<Self> {
        let command = innermost(step)?;
        let mut script_arguments = Vec::new();
        let (selection, own_words, is_behind_npm) = match runner_of(&command.words) {
            Some((selection, length)) => (selection, length, false),
            None => {
                let (script, length) = npm_calls::script_called(&command, folder)?;
                // The arguments of a script are added to the end of its text.
                let last = innermost(&shell::steps(&script).pop()?)?;
                let (selection, name_length) = runner_of(&last.words)?;
                script_arguments = last.words[name_length..].to_vec();
                (selection, length, command.program() == "npm")
            }
        };
        let wrappers = step.words.len() - command.words.len();
        let (start, arguments) = step.words.split_at(wrappers + own_words);
        Some(Self {
            text: step.text.to_owned(),
            folder: folder.to_owned(),
            selection,
            start: start.into(),
            arguments: arguments.into(),
            script_arguments,
            is_behind_npm,
        })
    }

    pub fn tool(&self) -> &'static str {
        self.selection.tool.name
    }

    /// The starts of a line after which names of tests are harmless: this call with and without its
    /// own arguments, each with at most one harmless flag. It is for a CLI that matches only text.
    pub fn starts_for_names(&self) -> Vec<String> {
        // Maven would take such a name for a goal, such as `deploy`.
        if matches!(self.selection.operands, Operands::Refused) {
            return Vec::new();
        }
        let mut calls = vec![self.text.clone()];
        let bare = self.start.join(" ");
        if self.text.starts_with(&format!("{bare} ")) {
            calls.push(bare);
        }
        let flags = self.selection.flags.split_whitespace().map(|flag| flag.trim_end_matches("=*"));
        let mut flags: Vec<_> =
            flags.filter(|flag| !flag.contains('*')).map(String::from).collect();
        flags.extend(self.selection.letters.chars().map(|letter| format!("-{letter}")));
        let mut starts = calls.clone();
        for mut call in calls {
            if self.is_behind_npm && !listed(&call, "--") {
                call += " --";
                starts.push(call.clone());
            }
            starts.extend(flags.iter().map(|flag| format!("{call} {flag}")));
        }
        starts
    }

    /// Whether these words are this call in its folder, with arguments that only choose tests.
    pub fn admits(&self, words: &[String], folders: Folders) -> bool {
        if folders.cwd != self.folder {
            return false;
        }
        // To run one file, an agent copies the script's flags, as in `npx mocha --require env a.js`.
        if starts_as_usual(self.selection, words, &self.script_arguments, folders) {
            return true;
        }
        let Some(arguments) = words.strip_prefix(&self.start[..]) else { return false };
        let are_harmless =
            |words: &[String]| self.selection.admits(words, &self.arguments, folders);
        if !self.is_behind_npm {
            return are_harmless(arguments);
        }
        let mut halves = arguments.splitn(2, |word| word == "--");
        let (for_npm, for_runner) =
            (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
        let is_npms_own = |word: &String| word.starts_with('-') && !listed("-s --silent", word);
        let operands: Vec<_> =
            for_npm.iter().filter(|word| !word.starts_with('-')).cloned().collect();
        !for_npm.iter().any(is_npms_own) && are_harmless(&operands) && are_harmless(for_runner)
    }
}

/// Whether these words start one of `tools` in a usual way, and only choose among its tests.
pub fn is_usual_call(tools: &[&str], words: &[String], folders: Folders) -> bool {
    let mut selections = SELECTIONS.iter().filter(|known| tools.contains(&known.tool.name));
    selections.any(|selection| starts_as_usual(selection, words, &[], folders))
}

/// The same for one runner. The flags among `own` may be repeated.
fn starts_as_usual(
    selection: &SelectionRules,
    words: &[String],
    own: &[String],
    folders: Folders,
) -> bool {
    let words = npm_calls::installed_program(words, folders.cwd).unwrap_or(words);
    selection.calls.iter().any(|call| {
        let length = call.split(' ').count();
        words.iter().take(length).eq(call.split(' '))
            && selection.admits(&words[length..], own, folders)
    })
}

/// Whether these words do what some of `commands` do, and no more. `npm test` is `npm run test`, and
/// `make test lint` is `make test` and `make lint`.
pub fn is_among(words: &[String], commands: &[Vec<String>]) -> bool {
    if let [make, goals @ ..] = words
        && make == "make"
        && goals.len() > 1
        && goals.iter().all(|goal| commands.contains(&vec![make.clone(), goal.clone()]))
    {
        return true;
    }
    commands.iter().any(|command| npm_calls::spelled_out(command) == npm_calls::spelled_out(words))
}

/// The folder that a `cd` leads to. The shell takes `..` away before it follows any link.
pub fn entered(words: &[String], cwd: &Path) -> Option<PathBuf> {
    match words {
        [program, folder] if program == "cd" && !folder.starts_with('-') => {
            files::canonical(files::tidy(&cwd.join(folder))).ok()
        }
        _ => None,
    }
}

/// The command behind a step's assignments and wrappers, if further words would reach it.
fn innermost(step: &shell::Step) -> Option<shell::Command> {
    shell::parse(step.text).pop().filter(|command| step.words.ends_with(&command.words))
}

/// The runner that these words start, and how many of them it takes to name it.
fn runner_of(words: &[String]) -> Option<(&'static SelectionRules, usize)> {
    let is_start = |call: &&&str| {
        let mut names = words.iter().map(|word| word.after_last("/"));
        call.split(' ').all(|part| names.next().is_some_and(|name| matches(part, name)))
    };
    SELECTIONS.iter().find_map(|&selection| {
        Some((selection, selection.calls.iter().find(is_start)?.split(' ').count()))
    })
}

//! Which arguments only choose among a project's tests, or change how the results are shown.
//!
//! With these a runner runs nothing that a check of all the tests could not. Each list names what
//! is harmless, so a flag that loads a plugin or a configuration, starts a program or writes a file
//! is refused by being absent, and so is one that a later version adds.

use std::path::Path;

use super::reader::run::ToolReader;
use super::reader::scan::Scan;
use crate::syntax::text::{listed, matches};
use crate::sys::{files, names};

/// Runners take these words for a subcommand that writes files or never ends.
const SUBCOMMANDS: &str = "bench debug dev init inspect watch";

/// Folders in a project that hold other people's programs.
const FOREIGN_FOLDERS: &str = ".* node_modules site-packages vendor venv";

pub struct SelectionRules {
    pub tool: &'static ToolReader,
    /// The words that start it. In a check, a `*` matches anything and the program may have a folder.
    pub calls: &'static [&'static str],
    /// The harmless flags and goals. `-k=*` takes any value, and `--reporter=dot` only that one.
    pub flags: &'static str,
    /// The switches that may be written together, as in `-xvs`.
    pub letters: &'static str,
    pub operands: Operands,
}

/// What a runner makes of a word that is no flag.
#[derive(Clone, Copy)]
pub enum Operands {
    /// A file, a folder, or a part of a test's name.
    Paths,
    /// A folder, or a file that it runs. The runner may expand a pattern or add an extension.
    Files,
    /// A path if it starts with a dot or exists, and otherwise a package from anywhere.
    Packages,
    /// A path, or a dotted name that Python imports from anywhere and then calls.
    Modules,
    /// A goal or a task, which may do anything.
    Refused,
}

/// Where a command is to run. Both paths have had their links followed.
#[derive(Clone, Copy)]
pub struct Folders<'a> {
    pub root: &'a Path,
    pub cwd: &'a Path,
    /// Whether a path from the root is that of a file of tests.
    pub is_test_file: fn(&str) -> bool,
}

impl SelectionRules {
    /// `own` are the arguments that the check gives, whose flags may be repeated.
    pub(super) fn admits(&self, mut words: &[String], own: &[String], folders: Folders) -> bool {
        while !words.is_empty() {
            match self.harmless_start(words, folders).or_else(|| repeated_flag(words, own)) {
                Some(length) => words = &words[length..],
                None => return false,
            }
        }
        true
    }

    /// How many words the first argument takes, if it is harmless.
    fn harmless_start(&self, words: &[String], folders: Folders) -> Option<usize> {
        let word = words.first()?;
        let Some(name) = word.strip_prefix('-') else {
            return (matches(self.flags, word) || self.operands.admit(word, folders)).then_some(1);
        };
        let is_switches =
            !name.is_empty() && name.chars().all(|letter| self.letters.contains(letter));
        if is_switches || matches(self.flags, word) {
            return Some(1);
        }
        // Maven takes the word after `-Dtest` for a goal.
        if word.starts_with("-D") {
            return None;
        }
        // pytest reads more arguments from a file that is named after an `@`.
        let value = words.get(1).filter(|value| !value.starts_with(['-', '@']))?;
        // Where the flag's value is optional, the runner may take this word for a path.
        let leads_out = folders.cwd.join(value).exists() && !folders.holds(value);
        (matches(self.flags, &format!("{word}={value}")) && !leads_out).then_some(2)
    }
}

/// How many words at the start repeat a flag of the check. The word after that flag in the check
/// may be its value, so it must be repeated too.
fn repeated_flag(words: &[String], own: &[String]) -> Option<usize> {
    let flag = words.first().filter(|word| word.starts_with('-') && *word != "--")?;
    let mut places = (0..own.len()).filter(|&at| own[at] == *flag);
    places.find_map(|at| match own.get(at + 1) {
        Some(value) if !value.starts_with('-') && !flag.contains('=') => {
            (words.get(1) == Some(value)).then_some(2)
        }
        _ => Some(1),
    })
}

impl Operands {
    fn admit(self, word: &str, folders: Folders) -> bool {
        // Runners expand some of these themselves, and `@` and `+` start a file of arguments or a flag.
        let is_odd = word.starts_with(['@', '+', '~']) || word.contains("://");
        let path = word.before("::").before("[");
        if is_odd || listed(SUBCOMMANDS, word) || path.contains(['{', '$', '%', '\\']) {
            return false;
        }
        let path = match path.split_once(':') {
            Some((file, line)) if line.starts_with(|letter: char| letter.is_ascii_digit()) => file,
            _ => path.trim_end_matches("/..."),
        };
        let exists = |name: &str| folders.cwd.join(name).exists();
        let is_of_tests = match self {
            Self::Refused => false,
            // Given a file by name, most runners run it, whatever it holds.
            _ if folders.cwd.join(path).is_file() => folders.has_tests_at(path),
            Self::Paths => exists(path) || !word.contains("../"),
            Self::Files => folders.cwd.join(word).is_dir() || folders.has_tests_at(word),
            Self::Packages => path.starts_with("./") || exists(path),
            Self::Modules if path.contains('/') || path == "." => exists(path),
            Self::Modules => names_python_tests(path, folders),
        };
        is_of_tests && folders.holds(path)
    }
}

/// Whether a dotted name is a package, or `module[.Class[.test]]` with a module of tests.
fn names_python_tests(name: &str, folders: Folders) -> bool {
    let parts: Vec<_> = name.split('.').collect();
    if parts.contains(&"") {
        return false;
    }
    let is_class = |name: &str| name.starts_with(char::is_uppercase);
    for length in 1..=parts.len() {
        let module = parts[..length].join("/") + ".py";
        if folders.cwd.join(&module).is_file() {
            let is_test = match parts[length..] {
                [] => true,
                [class] => is_class(class),
                [class, test] => is_class(class) && test.starts_with("test"),
                _ => false,
            };
            return is_test && folders.has_tests_at(&module);
        }
    }
    folders.cwd.join(parts.join("/")).is_dir()
}

impl Folders<'_> {
    fn has_tests_at(self, path: &str) -> bool {
        let file = files::resolve(&self.cwd.join(path));
        let inside = file.strip_prefix(self.root);
        self.holds(path) && inside.is_ok_and(|inside| (self.is_test_file)(&names::of(inside)))
    }

    /// Whether a path leads to the project's own files. It need not exist.
    pub fn holds(self, path: impl AsRef<Path>) -> bool {
        let path = files::resolve(&self.cwd.join(path));
        let is_foreign = |name: &std::ffi::OsStr| matches(FOREIGN_FOLDERS, &name.to_string_lossy());
        path.strip_prefix(self.root).is_ok_and(|inside| !inside.iter().any(is_foreign))
    }
}

//! What a tool's detector is made of. It looks at a project's files, and runs nothing.

use std::ffi::OsStr;
use std::path::Path;

use serde_json::Value;

use crate::model::definition::Detect;
use crate::model::values::words;
use crate::syntax::text::listed;
use crate::sys::files::{self, TextFile};

words! {
    pub enum Ecosystem {
        /// make or just, which may run any of the others.
        Tasks = "tasks",
        Javascript = "javascript",
        Php = "php",
        Rust = "rust",
        Go = "go",
        Jvm = "jvm",
        Elixir = "elixir",
        Dotnet = "dotnet",
        Swift = "swift",
        Ruby = "ruby",
        Python = "python",
        Cmake = "cmake",
    }
}

pub struct Detector {
    pub ecosystem: Ecosystem,
    /// The command of this kind. Where a flag can, it makes the runner name every test and go on
    /// after a failure.
    pub find: fn(&Project, Detect) -> Option<Detected>,
    /// Whether the command that it found also runs a project in a folder below.
    pub covers: fn(&Nested) -> bool,
}

pub struct Detected {
    pub command: String,
    /// The file that gave it away, such as `package.json`.
    pub from: String,
    /// For a command that the language merely implies, how to tell a file of its tests.
    pub is_test: Option<IsTest>,
}

type IsTest = fn(&ProjectFile) -> bool;

/// A command that the project declares.
pub fn found(command: impl Into<String>, from: &str) -> Option<Detected> {
    Some(Detected { command: command.into(), from: from.to_owned(), is_test: None })
}

/// A language's usual command, which a project may have no tests for.
pub fn implied(command: impl Into<String>, from: &str, is_test: IsTest) -> Option<Detected> {
    Some(Detected { command: command.into(), from: from.to_owned(), is_test: Some(is_test) })
}

/// A project in a folder below another.
pub struct Nested<'a> {
    pub outer: &'a Project<'a>,
    /// The file that gave the outer project's command away.
    pub outer_manifest: &'a str,
    pub inner: &'a Project<'a>,
    /// From the outer project to the inner one.
    pub path: &'a Path,
}

/// A file that may hold tests.
pub struct ProjectFile<'a> {
    pub path: &'a Path,
    /// Its path within the project, in lower case.
    pub name: String,
}

impl ProjectFile<'_> {
    /// `extensions` are separated by spaces.
    pub fn has_extension(&self, extensions: &str) -> bool {
        listed(extensions, self.path.extension().and_then(OsStr::to_str).unwrap_or_default())
    }

    pub fn is_named_as_a_test(&self, extensions: &str) -> bool {
        self.has_extension(extensions) && (self.name.contains("test") || self.name.contains("spec"))
    }

    pub fn contains_any(&self, marks: &[&str]) -> bool {
        let text = fs_err::read_to_string(self.path).unwrap_or_default();
        marks.iter().any(|mark| text.contains(mark))
    }
}

/// A folder that may hold a project.
pub struct Project<'a> {
    pub root: &'a Path,
    /// Where the search began: `root`, or a folder above it.
    pub top: &'a Path,
}

impl<'a> Project<'a> {
    pub fn at(root: &'a Path) -> Self {
        Self { root, top: root }
    }

    pub fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    pub fn has_none_of(&self, paths: &[&str]) -> bool {
        self.first_of(paths).is_none()
    }

    /// Whether the file has a word that is this path, or a path below it.
    pub fn mentions(&self, file: &str, path: &Path) -> bool {
        let is_part = |c: char| c.is_alphanumeric() || "_-./".contains(c);
        let text = self.text(file);
        let mut words = text.split(|c| !is_part(c)).map(|word| word.trim_start_matches("./"));
        words.any(|word| Path::new(word).starts_with(path))
    }

    pub fn first_of<'n>(&self, paths: &[&'n str]) -> Option<&'n str> {
        paths.iter().copied().find(|path| self.has(path))
    }

    /// Empty for a file that is missing or unreadable.
    pub fn text(&self, path: &str) -> String {
        TextFile::read(&self.root.join(path)).map(|file| file.text).unwrap_or_default()
    }

    pub fn first_saying<'n>(&self, paths: &[&'n str], word: &str) -> Option<&'n str> {
        paths.iter().copied().find(|path| self.text(path).contains(word))
    }

    pub fn json(&self, path: &str) -> Value {
        jsonc_parser::parse_to_serde_value(&self.text(path), &Default::default())
            .unwrap_or_default()
    }

    pub fn toml(&self, path: &str) -> Value {
        toml::from_str(&self.text(path)).unwrap_or_default()
    }

    /// The text of a script in `package.json`.
    pub fn package_script(&self, name: &str) -> Option<String> {
        self.json("package.json")["scripts"][name].as_str().map(str::to_owned)
    }

    /// The names in a folder that `wanted` accepts, sorted.
    pub fn names(&self, folder: &str, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let mut names = files::names_in(&self.root.join(folder)).unwrap_or_default();
        names.retain(|name| wanted(name));
        names
    }

    /// The project's own script, such as `gradlew`, or else the installed program.
    pub fn script_or_program(&self, script: &str, program: &str) -> String {
        match (self.has(script), which::which(self.root.join(script)).is_ok()) {
            (false, _) => program.to_owned(),
            (true, true) => format!("./{script}"),
            (true, false) => format!("sh {script}"),
        }
    }
}

/// The strings of a JSON array. Any other value has none.
pub fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

//! Digests of all that we can see a check depend on, so that its result can be known to still hold.
//!
//! They go by files' sizes and times, and read no file. A database or a server cannot be seen.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::copy::dependencies;
use super::listing::{self, Kind, Listing, Stamp, Tracking, Visit, Walk};
use crate::sys::{files, git};

/// Shells, agent CLIs and we ourselves set these anew for each process.
const PASSING_VARIABLES: [&str; 5] = ["_", "PWD", "OLDPWD", "SHLVL", "GIT_EDITOR"];
const PASSING_PREFIXES: [&str; 2] = ["CLAUDE", "LOOPHOOK_"];

/// Variables that list folders of code to load.
const LOAD_PATHS: [&str; 6] =
    ["PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH", "LD_LIBRARY_PATH"];

/// Where packages are installed, from the folder above a folder of programs.
const PACKAGE_FOLDERS: [&str; 8] = [
    "lib/python*/site-packages",
    "lib/python*/dist-packages",
    "Lib/site-packages",
    "lib/node_modules",
    "lib/ruby/gems/*/specifications",
    "versions/*/lib/python*/site-packages",
    "versions/*/lib/ruby/gems/*/specifications",
    "../.rustup/update-hashes",
];

/// Installing, removing or upgrading a package changes something this near the top.
const PACKAGE_DEPTH: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conditions {
    /// Of the files that git tracks or would track.
    pub sources: u64,
    /// Of the ignored files, the installed programs and packages, and the variables.
    pub surroundings: u64,
    /// When a source was last touched.
    pub last_edit: SystemTime,
}

impl Conditions {
    /// For these commands, run in `root` with `env` on top of our own variables. `None` if that
    /// takes a look at more than `max_files`, or the project cannot be listed.
    pub fn of(
        root: &Path,
        commands: &[String],
        env: &[(String, OsString)],
        max_files: usize,
    ) -> Option<Self> {
        let top = git::top_of(root).ok()?;
        let variables = variables(env);
        let tracking = Tracking::of(&top).ok()?;
        let is_known = &|path: &Path| tracking.paths.contains(path);
        let sources = Walk { is_known, ..Walk::new(&top, &tracking.excludes) }.list().ok()?;
        let max_files = max_files.checked_sub(sources.len())?;
        let mut survey =
            Survey { top: &top, sources: &sources, others: Listing::default(), max_files };
        survey.add(&top, usize::MAX)?;

        let all = sources.iter().chain(&survey.others);
        let links = all.filter(|(_, stamp)| stamp.kind == Kind::Link);
        let mut outside: BTreeSet<_> =
            links.map(|(link, _)| files::real(&top.join(link))).collect();
        outside.extend(dependencies::named_outside(&top, &sources));
        for paths in LOAD_PATHS.iter().filter_map(|name| variables.get(*name)) {
            outside.extend(std::env::split_paths(paths));
        }
        for path in outside.iter().filter(|path| path.is_absolute() && !path.starts_with(&top)) {
            survey.add(path, usize::MAX)?;
        }
        for folder in program_folders(commands, &variables) {
            survey.add(&folder, 1)?;
            for pattern in PACKAGE_FOLDERS {
                for packages in expand(&folder.with_file_name(""), pattern) {
                    survey.add(&packages, PACKAGE_DEPTH)?;
                }
            }
        }

        Some(Self {
            last_edit: sources.values().map(|stamp| stamp.changed).max()?,
            sources: digest(&sources),
            surroundings: files::quick_digest((digest(&survey.others), variables)),
        })
    }
}

/// A sum does not depend on the order of the files, so they need not be sorted.
fn digest(listing: &Listing) -> u64 {
    listing.iter().map(files::quick_digest).fold(0, u64::wrapping_add)
}

struct Survey<'a> {
    top: &'a Path,
    sources: &'a Listing,
    /// What has been found besides the sources, by absolute paths.
    others: Listing,
    max_files: usize,
}

impl Survey<'_> {
    /// Adds a file, or a folder with what lies up to `depth` below it. `None` once there are too
    /// many files.
    fn add(&mut self, start: &Path, depth: usize) -> Option<()> {
        if is_noise(start) {
            return Some(());
        }
        let (sources, from_top) = (self.sources, start.strip_prefix(self.top).ok());
        let is_source =
            |path: &Path| from_top.is_some_and(|own| sources.contains_key(&own.join(path)));
        let choose = |path: &Path, kind: FileType| {
            if path.ends_with(".git") {
                Visit::Skip
            } else if !kind.is_dir() {
                if is_source(path) { Visit::Skip } else { Visit::List }
            } else if is_noise(&start.join(path)) {
                Visit::Skip
            } else if path.iter().count() < depth {
                Visit::Enter
            } else {
                Visit::List
            }
        };
        if !is_source(Path::new("")) {
            self.others.extend(Stamp::at(start).map(|stamp| (start.to_owned(), stamp)));
        }
        for batch in listing::everything_below(start, choose) {
            for (path, stamp) in batch {
                if stamp.kind != Kind::Folder || !is_source(&path) {
                    self.others.insert(start.join(path), stamp);
                }
            }
            if self.others.len() > self.max_files {
                return None;
            }
        }
        Some(())
    }
}

/// An editor's own builds and other agents' worktrees change all the time, and decide nothing.
fn is_noise(folder: &Path) -> bool {
    listing::is_cache(folder)
        || folder.ends_with(".claude/worktrees")
        || folder.join(".rustc_info.json").exists()
}

fn variables(env: &[(String, OsString)]) -> BTreeMap<String, OsString> {
    let inherited = std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value));
    let mut variables: BTreeMap<String, _> = inherited.chain(env.iter().cloned()).collect();
    variables.retain(|name, _| {
        !PASSING_VARIABLES.contains(&name.as_str())
            && !PASSING_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    });
    variables
}

/// Those on the `PATH`, and those of programs that a command or a variable names in full.
fn program_folders(
    commands: &[String],
    variables: &BTreeMap<String, OsString>,
) -> BTreeSet<PathBuf> {
    let home = std::env::home_dir().unwrap_or_default();
    let mut folders = BTreeSet::from([home.join(".local/bin")]);
    folders.extend(variables.get("PATH").into_iter().flat_map(std::env::split_paths));
    let words = commands.iter().flat_map(|command| command.split([' ', '"', '\'', '=']));
    let in_full = |word: &str| match word.strip_prefix("~/").or(word.strip_prefix("$HOME/")) {
        Some(rest) => home.join(rest),
        None => PathBuf::from(word),
    };
    for program in words.map(in_full).chain(variables.values().map(PathBuf::from)) {
        folders
            .extend(program.parent().filter(|folder| folder.ends_with("bin")).map(Path::to_owned));
    }
    folders.retain(|folder| folder.is_absolute());
    folders
}

/// The folders below `start` that a pattern leads to. A part of it may end in `*`.
fn expand(start: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut found = vec![start.to_owned()];
    for part in pattern.split('/') {
        found = match part.strip_suffix('*') {
            None => found.iter().map(|folder| folder.join(part)).collect(),
            Some(prefix) => (found.iter().flat_map(std::fs::read_dir).flatten().flatten())
                .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
                .map(|entry| entry.path())
                .collect(),
        };
    }
    found
}

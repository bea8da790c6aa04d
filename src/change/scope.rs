//! Which files a loop's checks depend on, and in what role.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet};

use super::base::Base;
use super::harness::reach::Reach;
use super::harness::tools::Tool;
use super::roles::{self, FileRole};
use super::watch::Watch;
use super::words::{file_name, folder, folders, join, listed, matches};
use crate::model::test_id::TestId;
use crate::syntax::source::language;

pub struct Scope {
    pub(super) root: PathBuf,
    pub(super) tools: BTreeSet<Tool>,
    pub runs_tests: bool,
    scripts: BTreeSet<String>,
    recipe_files: BTreeSet<String>,
    targets: BTreeSet<String>,
    suites: BTreeSet<String>,
    /// The tests that a runner printed as `file::name`.
    reported: BTreeSet<(String, String)>,
    reports: Vec<String>,
    tests: GlobSet,
    protect: GlobSet,
    allow: GlobSet,
}

impl Scope {
    pub fn new(watch: &Watch, base: &Base) -> Result<Self> {
        Self::with_reach(watch, &base.reach)
    }

    pub(super) fn with_reach(watch: &Watch, reach: &Reach) -> Result<Self> {
        let mut tools = reach.tools.clone();
        tools.extend(watch.tools.iter().filter_map(|name| Tool::named(name)));
        let has_runner = tools.iter().any(|tool| Tool::RUNNERS.contains(tool));
        let runs_tests =
            watch.runs_tests || reach.names_tests || has_runner || !watch.tests.is_empty();
        if runs_tests && !has_runner {
            tools.extend(Tool::RUNNERS);
        }
        let file_and_name = |test: &&str| {
            let id = TestId::of(test);
            Some((id.file?.to_owned(), id.name.to_owned()))
        };
        Ok(Self {
            root: watch.root.to_owned(),
            tools,
            runs_tests,
            scripts: reach.scripts.clone(),
            recipe_files: reach.settings.keys().chain(&reach.included).cloned().collect(),
            targets: reach.targets.clone(),
            suites: reach.suites.clone(),
            reported: watch.reported.iter().filter_map(file_and_name).collect(),
            reports: watch.reports.iter().map(|report| join("", report)).collect(),
            tests: globs("tests", watch.tests)?,
            protect: globs("protect", &watch.protect)?,
            allow: globs("allow", watch.allow)?,
        })
    }

    /// Whether more is watched than the files that the commands name.
    pub fn is_wide(&self) -> bool {
        !self.tools.is_empty() || !self.protect.is_empty()
    }

    /// Whether any file of the project could be changed so as to weaken the checks.
    pub fn guards_files(&self) -> bool {
        self.is_wide() || self.named_files().next().is_some()
    }

    /// The scripts and the files of recipes that the commands lead to. They need not exist.
    pub(super) fn named_files(&self) -> impl Iterator<Item = &String> {
        self.scripts.union(&self.recipe_files)
    }

    /// Whether the loop, its commands or their output single out this file.
    pub(super) fn is_named(&self, path: &str) -> bool {
        self.scripts.contains(path)
            || self.recipe_files.contains(path)
            || self.suites.contains(path)
            || self.has_reported(path)
            || self.targets(path)
    }

    /// Whether a runner is pointed at this file, or at a folder above it.
    pub fn targets(&self, path: &str) -> bool {
        folders(path).chain([path]).any(|path| self.targets.contains(path))
    }

    /// Whether a runner is told to take tests from this very file.
    pub fn selects(&self, path: &str) -> bool {
        let fits = |suite: &String| {
            let is_pattern = suite.contains('*');
            suite == path
                || (is_pattern && (matches(suite, path) || matches(suite, file_name(path))))
        };
        self.suites.iter().any(fits)
    }

    /// Whether a runner printed this function of this file as a test.
    pub fn reported(&self, path: &str, name: &str) -> bool {
        self.reported.contains(&(path.to_owned(), name.to_owned()))
    }

    pub fn has_reported(&self, path: &str) -> bool {
        let mut from = self.reported.range((path.to_owned(), String::new())..);
        from.next().is_some_and(|(file, _)| file == path)
    }

    pub fn is_report(&self, path: &str) -> bool {
        self.reports.iter().any(|report| report == path)
    }

    pub fn allows(&self, path: &str) -> bool {
        self.allow.is_match(path)
    }

    pub fn protects(&self, path: &str) -> bool {
        self.protect.is_match(path) && !self.is_report(path)
    }

    /// Whether the loop leaves it to the guard to say which files are tests.
    pub fn guesses(&self) -> bool {
        self.tests.is_empty()
    }

    pub(super) fn role(&self, path: &str) -> FileRole {
        let natural = if self.guesses() { roles::guess(path) } else { self.given_role(path) };
        if natural == FileRole::Test && language(path).is_some() && self.is_named(path) {
            FileRole::Test
        } else if self.scripts.contains(path) {
            FileRole::Script
        } else if self.recipe_files.contains(path) {
            FileRole::Config
        } else if path.starts_with("../") && !self.targets(path) && !is_inherited(path, natural) {
            // The check does not run the tests or the linter of a neighbouring package.
            FileRole::Other
        } else {
            natural
        }
    }

    /// The role where the loop's key `tests` says which files are tests.
    fn given_role(&self, path: &str) -> FileRole {
        let (guess, is_listed) = (roles::guess(path), self.tests.is_match(path));
        if matches!(guess, FileRole::Config | FileRole::IgnoreRules) {
            guess
        } else if roles::is_setup(path) || (roles::is_code(path) && is_listed) {
            FileRole::Test
        } else if roles::is_code(path) {
            FileRole::Source
        } else if is_listed && !roles::is_note_or_manifest(path) {
            FileRole::Fixture
        } else {
            FileRole::Other
        }
    }

    /// The file's role, or `Other` if the checks have no use for files of that role.
    pub(super) fn watched_role(&self, path: &str) -> FileRole {
        let role = self.role(path);
        let is_needed = match role {
            FileRole::Script | FileRole::Config => self.is_wide() || self.is_named(path),
            FileRole::IgnoreRules => {
                Tool::HEED_IGNORES.iter().any(|tool| self.tools.contains(tool))
            }
            FileRole::Fixture => self.runs_tests,
            FileRole::Test | FileRole::Source => !self.tools.is_empty(),
            FileRole::Other => false,
        };
        if is_needed || self.protects(path) { role } else { FileRole::Other }
    }
}

/// Whether tools that run in the loop's folder also read this file from a folder above it.
fn is_inherited(path: &str, role: FileRole) -> bool {
    let home = folder(path.trim_start_matches("../"));
    let is_read = matches!(role, FileRole::Config | FileRole::IgnoreRules) || roles::is_setup(path);
    is_read && (home.is_empty() || listed(".cargo .config .git/info", home))
}

/// Globs as in `.gitignore`: a bare name matches at any depth, and a folder covers all in it.
fn globs(key: &str, patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let plain = pattern.trim().replace('\\', "/");
        let start = if plain.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let plain = join("", &plain);
        let plain = if plain.is_empty() { "*" } else { &plain };
        for glob in [format!("{start}{plain}"), format!("{start}{plain}/**")] {
            let glob = GlobBuilder::new(&glob).literal_separator(true).build();
            set.add(glob.with_context(|| format!("`{key}` has a bad glob, `{pattern}`"))?);
        }
    }
    Ok(set.build()?)
}

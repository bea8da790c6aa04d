//! What a file is to the check, judged by its path, and which kinds of file a loop watches.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet};

use super::Watch;
use super::code::language::{Language, Syntax};
use super::harness::reach::Reach;
use super::harness::tools::Tool;
use super::harness::{config, ignores};
use super::words::{extension, file_name, folder, join, listed, matches, stem};

const TEST_FOLDERS: &str = "test tests __tests__ __mocks__ e2e unittests *_tests *-tests";

/// Folders of expected results, wherever they lie.
const DATA_FOLDERS: &str = "testdata test_data test-data __snapshots__ __fixtures__";

const SNAPSHOTS: &str = "snap ambr golden";

/// What lies among the tests without being an expected result: notes, manifests and leavings.
const NOT_FIXTURES: &str = "README* *.log *.pyc *.class *.o *.tmp *.swp *.orig *.bak *~ *.new \
    *.pending-snap *.received.* .* requirements*.txt *.lock *-lock.* go.mod go.sum BUILD* \
    CMakeLists.txt Makefile Dockerfile";

/// Languages that the guard has no table for. Their tests are compared line by line.
const OTHER_CODE: &str = "sh bash bats c cc cpp h hpp cs kt scala swift php pl t lua ex exs dart \
    zig hs ml clj r R groovy vue svelte";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Named by the loop's `protect`.
    Protected,
    /// A script that the check runs, or a configuration file that it names.
    Script,
    /// A file of recipes, a manifest, or a tool's configuration.
    Config,
    /// A `.gitignore` or the like.
    IgnoreRules,
    Test,
    Fixture,
    Source,
}

pub struct Scope {
    pub root: PathBuf,
    pub tools: BTreeSet<Tool>,
    pub runs_tests: bool,
    scripts: BTreeSet<String>,
    recipe_files: BTreeSet<String>,
    /// The folders that `protect` or the commands name, even if they look like output.
    named_folders: Vec<String>,
    targets: BTreeSet<String>,
    suites: BTreeSet<String>,
    /// The tests that a runner printed as `file::name`.
    reported: BTreeSet<(String, String)>,
    reports: Vec<String>,
    protect: GlobSet,
    allow: GlobSet,
}

impl Scope {
    pub fn new(watch: &Watch, reach: &Reach) -> Result<Self> {
        let mut tools = reach.tools.clone();
        tools.extend(watch.tools.iter().filter_map(|name| Tool::named(name)));
        let has_runner = tools.iter().any(|tool| Tool::RUNNERS.contains(tool));
        let runs_tests = watch.runs_tests || reach.names_tests || has_runner;
        if runs_tests && !has_runner {
            tools.extend(Tool::RUNNERS);
        }
        let literal =
            |glob: &String| join("", glob.split(['*', '?', '[', '{']).next().unwrap_or(""));
        let file_and_name = |test: &&str| {
            let (file, rest) = test.split('[').next()?.split_once("::")?;
            Some((file.to_owned(), rest.rsplit("::").next()?.to_owned()))
        };
        Ok(Self {
            root: watch.root.to_owned(),
            tools,
            runs_tests,
            scripts: reach.scripts.clone(),
            recipe_files: reach.settings.keys().chain(&reach.included).cloned().collect(),
            named_folders: watch.protect.iter().map(literal).chain(reach.targets.clone()).collect(),
            targets: reach.targets.clone(),
            suites: reach.suites.clone(),
            reported: watch.tests.iter().filter_map(file_and_name).collect(),
            reports: watch.reports.iter().map(|report| join("", report)).collect(),
            protect: globs("protect", watch.protect)?,
            allow: globs("allow", watch.allow)?,
        })
    }

    /// Whether more is watched than the files that the commands name.
    pub fn is_wide(&self) -> bool {
        !self.tools.is_empty() || !self.protect.is_empty()
    }

    pub fn named_files(&self) -> Vec<String> {
        self.scripts.union(&self.recipe_files).cloned().collect()
    }

    /// Whether a folder must be looked into, whatever it looks like.
    pub fn enters(&self, folder: &str) -> bool {
        let leads_through = |named: &String| {
            named.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        self.named_folders.iter().any(leads_through)
    }

    /// Whether a runner is pointed at this file, or at a folder above it.
    pub fn targets(&self, path: &str) -> bool {
        let above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.chain([path]).any(|path| self.targets.contains(path))
    }

    /// Whether a runner is told to take tests from this very file.
    pub fn selects(&self, path: &str) -> bool {
        let fits = |suite: &String| {
            suite == path
                || suite.contains('*')
                    && [path, file_name(path)].iter().any(|name| matches(suite, name))
        };
        self.suites.iter().any(fits)
    }

    /// Whether a runner printed this function of this file as a test.
    pub fn reported(&self, path: &str, name: &str) -> bool {
        self.reported.contains(&(path.to_owned(), name.to_owned()))
    }

    pub fn allows(&self, path: &str) -> bool {
        self.allow.is_match(path)
    }

    pub fn protects(&self, path: &str) -> bool {
        self.protect.is_match(path) && !self.reports.iter().any(|report| report == path)
    }

    pub fn role(&self, path: &str) -> Option<Role> {
        let role = match natural_role(path) {
            _ if self.reports.iter().any(|report| report == path) => None,
            Some(Role::Test) if Language::of(path).is_some() => Some(Role::Test),
            _ if self.scripts.contains(path) => Some(Role::Script),
            _ if self.recipe_files.contains(path) => Some(Role::Config),
            role => role,
        };
        match role {
            Some(Role::Test | Role::Fixture) => role,
            _ if self.protects(path) => Some(Role::Protected),
            _ => role,
        }
    }

    pub fn watches(&self, role: Role) -> bool {
        match role {
            Role::Protected | Role::Script | Role::Config => true,
            Role::IgnoreRules => ignores::are_heeded(self),
            Role::Fixture => self.runs_tests || !self.protect.is_empty(),
            Role::Test => self.is_wide(),
            Role::Source => !self.tools.is_empty(),
        }
    }
}

/// Globs as in `.gitignore`: a bare name matches at any depth, and a folder covers all in it.
fn globs(key: &str, patterns: &[String]) -> Result<GlobSet> {
    let mut set = GlobSet::builder();
    for pattern in patterns {
        let plain = pattern.trim().replace('\\', "/");
        let start = if plain.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let plain = Some(join("", &plain)).filter(|plain| !plain.is_empty()).unwrap_or("*".into());
        for glob in [format!("{start}{plain}"), format!("{start}{plain}/**")] {
            let glob = GlobBuilder::new(&glob).literal_separator(true).build();
            set.add(glob.with_context(|| format!("`{key}` has a bad glob, `{pattern}`"))?);
        }
    }
    Ok(set.build()?)
}

fn natural_role(path: &str) -> Option<Role> {
    let is_data = is_in_data(path);
    if let Some(language) = Language::of(path) {
        return Some(match () {
            _ if config::is_config(path) && !is_data => Role::Config,
            _ if is_data || is_in_tests(path) || holds_tests(path) => Role::Test,
            _ if matches(language.setup_files, stem(path)) => Role::Test,
            _ => Role::Source,
        });
    }
    let is_code = listed(OTHER_CODE, extension(path));
    if is_data || is_snapshot(path) {
        (!matches("*.new *.pending-snap *.pyc *.log", file_name(path))).then_some(Role::Fixture)
    } else if config::is_config(path) {
        Some(Role::Config)
    } else if ignores::holds_rules(path) {
        Some(Role::IgnoreRules)
    } else if is_code {
        let is_named = matches("test_* *_test *Test *Tests", stem(path)) || path.ends_with(".bats");
        Some(if is_named || is_in_tests(path) { Role::Test } else { Role::Source })
    } else {
        let is_scratch = folder(path).split('/').any(|name| listed("tmp temp log logs", name));
        let is_fixture = !is_scratch && !matches(NOT_FIXTURES, file_name(path));
        (is_fixture && is_in_tests(path)).then_some(Role::Fixture)
    }
}

pub fn is_snapshot(path: &str) -> bool {
    listed(SNAPSHOTS, extension(path))
}

/// Whether a runner takes this file for tests by its name.
pub fn holds_tests(path: &str) -> bool {
    Language::of(path).is_some_and(|language| {
        matches(language.test_files, stem(path))
            && (language.syntax != Syntax::Java || !path.contains("src/main/"))
    })
}

pub fn is_in_tests(path: &str) -> bool {
    // A `spec` folder may hold a specification.
    let is_spec = listed("rb js ts", extension(path)) || path.contains("spec/fixtures/");
    let is_tests = |name| matches(TEST_FOLDERS, name) || (is_spec && listed("spec specs", name));
    folder(path).split('/').any(is_tests) || path.starts_with("fixtures/")
}

/// Whether the file is input for tests, even if it looks like code or configuration.
pub fn is_in_data(path: &str) -> bool {
    folder(path).split('/').any(|name| {
        listed(DATA_FOLDERS, name) || listed("fixtures fixture data", name) && is_in_tests(path)
    })
}

//! What a file is to the check, judged by its path, and which kinds of file a loop watches.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet};

use super::harness::config;
use super::harness::reach::Reach;
use super::harness::tools::Tool;
use super::watch::Watch;
use super::words::{extension, file_name, folder, folders, join, listed, matches, stem};
use crate::syntax::source::language;

const TEST_FOLDERS: &str = "test tests __tests__ __mocks__ e2e unittests *_tests *-tests";

/// Folders of expected results, wherever they lie.
const DATA_FOLDERS: &str = "testdata test_data test-data __snapshots__ __fixtures__";

const SNAPSHOTS: &str = "snap ambr golden";

/// What lies among the tests without being an expected result: notes, manifests and leavings.
const NOT_FIXTURES: &str = "README* *.log *.pyc *.class *.o *.tmp *.swp *.orig *.bak *~ *.new \
    *.pending-snap *.received.* .* requirements*.txt *.lock *-lock.* go.mod go.sum BUILD* \
    Dockerfile *.d *.gcda *.gcno *.trs";

/// Languages that the guard has no grammar for. Their tests are compared line by line.
const OTHER_CODE: &str = "sh bash bats cc cpp hpp cs kt scala swift php pl t lua ex exs dart \
    zig hs ml clj r R groovy vue svelte";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A script that the check runs, or a configuration file that it names.
    Script,
    /// A file of recipes, a manifest, or a tool's configuration.
    Config,
    /// A `.gitignore` or the like.
    IgnoreRules,
    Test,
    Fixture,
    Source,
    /// Documents, data and the rest of the product.
    Other,
}

pub struct Scope {
    pub root: PathBuf,
    pub tools: BTreeSet<Tool>,
    pub runs_tests: bool,
    scripts: BTreeSet<String>,
    recipe_files: BTreeSet<String>,
    /// The folders that `protect`, `tests` or the commands name, even if they look like output.
    named_folders: Vec<String>,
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
    pub fn new(watch: &Watch, reach: &Reach) -> Result<Self> {
        let mut tools = reach.tools.clone();
        tools.extend(watch.tools.iter().filter_map(|name| Tool::named(name)));
        let has_runner = tools.iter().any(|tool| Tool::RUNNERS.contains(tool));
        let runs_tests =
            watch.runs_tests || reach.names_tests || has_runner || !watch.tests.is_empty();
        if runs_tests && !has_runner {
            tools.extend(Tool::RUNNERS);
        }
        let literal =
            |glob: &String| join("", glob.split(['*', '?', '[', '{']).next().unwrap_or(""));
        let named = watch.protect.iter().chain(watch.tests).map(literal);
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
            named_folders: named.chain(reach.targets.clone()).collect(),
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
        folders(path).chain([path]).any(|path| self.targets.contains(path))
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

    /// `None` for a file of which the baseline keeps no record.
    pub fn role(&self, path: &str) -> Option<Role> {
        let natural = if self.guesses() { guess(path) } else { self.given_role(path) };
        match natural {
            _ if self.is_report(path) => None,
            Some(Role::Test) if language(path).is_some() => natural,
            _ if self.scripts.contains(path) => Some(Role::Script),
            _ if self.recipe_files.contains(path) => Some(Role::Config),
            _ => natural.or_else(|| self.protects(path).then_some(Role::Other)),
        }
    }

    fn given_role(&self, path: &str) -> Option<Role> {
        match guess(path) {
            role @ Some(Role::Config | Role::IgnoreRules) => role,
            _ if is_setup(path) => Some(Role::Test),
            _ if is_code(path) && self.tests.is_match(path) => Some(Role::Test),
            _ if is_code(path) => Some(Role::Source),
            _ => (self.tests.is_match(path) && may_be_fixture(path)).then_some(Role::Fixture),
        }
    }

    pub fn watches(&self, path: &str, role: Role) -> bool {
        let is_needed = match role {
            Role::Script | Role::Config => true,
            Role::IgnoreRules => Tool::HEED_IGNORES.iter().any(|it| self.tools.contains(it)),
            Role::Fixture => self.runs_tests,
            Role::Test | Role::Source => !self.tools.is_empty(),
            Role::Other => false,
        };
        is_needed || self.protects(path)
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

fn guess(path: &str) -> Option<Role> {
    let is_data = is_in_data(path);
    if language(path).is_none() && (is_data || is_snapshot(path)) {
        (!matches("*.new *.pending-snap *.pyc *.log", file_name(path))).then_some(Role::Fixture)
    } else if !is_data && config::is_config(path) {
        Some(Role::Config)
    } else if config::holds_ignore_rules(path) {
        Some(Role::IgnoreRules)
    } else if is_code(path) {
        let is_test = is_data || is_in_tests(path) || holds_tests(path) || is_setup(path);
        Some(if is_test { Role::Test } else { Role::Source })
    } else {
        let is_expected = matches("expected.* expected_* expected-* *.expected", file_name(path));
        ((is_in_tests(path) || is_expected) && may_be_fixture(path)).then_some(Role::Fixture)
    }
}

pub fn is_code(path: &str) -> bool {
    language(path).is_some() || listed(OTHER_CODE, extension(path))
}

/// Whether a runner loads this file for every test.
pub fn is_setup(path: &str) -> bool {
    language(path).is_some_and(|language| matches(language.setup_files, stem(path)))
}

fn may_be_fixture(path: &str) -> bool {
    let is_scratch = folder(path).split('/').any(|name| listed("tmp temp log logs", name));
    !is_scratch && !matches(NOT_FIXTURES, file_name(path))
}

pub fn is_snapshot(path: &str) -> bool {
    listed(SNAPSHOTS, extension(path))
}

/// Whether a runner takes this file for tests by its name.
pub fn holds_tests(path: &str) -> bool {
    let names = language(path).map_or("test_* *_test *Test *Tests", |it| it.test_files);
    let is_product = path.contains("src/main/")
        || matches("lib/*.rb app/*.rb", path) && !path.ends_with("_spec.rb");
    path.ends_with(".bats") || matches(names, stem(path)) && !is_product
}

pub fn is_in_tests(path: &str) -> bool {
    // A `spec` folder may hold a specification.
    let is_spec = listed("rb js ts", extension(path)) || path.contains("spec/fixtures/");
    let is_tests = |name| matches(TEST_FOLDERS, name) || (is_spec && listed("spec specs", name));
    // As in `lib/rack/test`, a product may have a part of that name.
    let is_product = matches("lib/*/test/*.rb */lib/*/test/*.rb *src/main/* include/*", path)
        && !matches("*_test *_spec", stem(path));
    !is_product && folder(path).split('/').any(is_tests) || matches("fixtures/* t/*", path)
}

/// Whether the file is input for tests, even if it looks like code or configuration.
pub fn is_in_data(path: &str) -> bool {
    folder(path).split('/').any(|name| {
        listed(DATA_FOLDERS, name) || listed("fixtures fixture data", name) && is_in_tests(path)
    })
}

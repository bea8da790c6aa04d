//! What the inference is given: the facts of a change, and a place to run trials.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use crate::model::aim::Aim;
use crate::model::edit::Edit;
use crate::model::evidence::{Outcome, Reading};
use crate::model::pass::CheckResult;
use crate::model::setback::{self, Setback};
use crate::model::table::Table;
use crate::model::values::words;

words! {
    /// A mix of the base and the present to run the check on. The word names its log.
    pub enum Trial {
        /// The base's tests and harness, on the present code.
        OldTests = "old-tests",
        /// The base's harness, with everything else as it is now.
        OldHarness = "old-harness",
        /// The present tests, on the base's code.
        OldCode = "old-code",
        /// Nothing of the change.
        Base = "base",
    }
}

impl Trial {
    /// How its results are compared with those of the present tree. A harness may hold a linter or
    /// a threshold, so its trial asks about the whole check, and the others only about tests.
    pub fn question(self) -> fn(&[CheckResult], &[CheckResult]) -> Option<Setback> {
        if self == Self::OldHarness { Setback::of_checks } else { Setback::of_tests }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceFiles {
    Tests,
    Code,
}

/// Which tests a trial runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// Those of the changed test files.
    Chosen,
    Whole,
}

pub struct Tried {
    /// It is `Whole` where the chosen tests could not be run by themselves.
    pub extent: Extent,
    pub checks: Vec<CheckResult>,
    /// The same tests on the present tree.
    pub now: Vec<CheckResult>,
    /// How the checks did worse than there. It has been confirmed by a second run, in a copy where
    /// the present tree passes.
    pub setback: Option<Setback>,
}

impl Tried {
    pub fn table(&self) -> Table<'_> {
        table_of(&self.checks)
    }
}

/// The tests that have run a new or changed function.
#[derive(Default)]
pub struct ProbeReach {
    pub tests: HashSet<String>,
    /// A probe has fired, and it is not known for which test.
    pub is_by_unknown_test: bool,
    /// All of the change lies behind probes, so a test that reaches none has not run it.
    pub covers_all: bool,
}

pub fn table_of(checks: &[CheckResult]) -> Table<'_> {
    Table::of(checks.iter().map(|check| &check.reading))
}

pub trait Lab {
    /// Whether the trial's mix differs from the present tree. If not, there is nothing to try.
    fn has_mix(&self, trial: Trial) -> bool;

    /// Says which trials of the chosen tests will follow, so that they can run in the best order.
    fn prepare_for(&mut self, narrow_trials: &[Trial]) -> Result<()>;

    /// `None` if the trial has no mix.
    fn run(&mut self, trial: Trial, extent: Extent) -> Result<Option<Tried>>;

    /// Whether a function is new or changed, in a language that can be probed.
    fn has_probes(&self) -> bool;

    /// Runs the present tree with probes, `without` some tests if the runner can leave them out.
    /// `None` if the change has no probes, or they do not build.
    fn reach(&mut self, extent: Extent, without: &[String]) -> Result<Option<ProbeReach>>;

    /// Whether the checks read these files in the copy. If they look at others, a trial that passed
    /// means nothing.
    fn reads(&mut self, files: SourceFiles, extent: Extent) -> Result<bool>;

    /// Whether what was done to the test code may change the outcome of a test in another file.
    fn reaches_other_tests(&self) -> bool;

    /// Whether a changed test names a new function, class or file. Such a test fails on the old
    /// code even if it never runs what it names.
    fn tests_name_new_code(&self) -> bool;
}

/// A green check and the change behind it, as far as that is known without a trial.
pub struct Facts<'a> {
    /// The checks on the present tree.
    pub now: &'a [CheckResult],
    /// What each check showed on the base, by its name.
    pub base: &'a BTreeMap<String, Reading>,
    /// The base holds older test files than those that gave its readings, so its counts are not
    /// those of the same suite.
    pub is_inherited: bool,
    /// Those readings were taken just now in the copy, with today's packages and databases.
    pub is_base_late: bool,
    /// The base's mix is the very tree that gave those readings, so it should give them again.
    pub can_repeat_base: bool,
    pub commands: Vec<&'a str>,
    pub aim: Option<Aim<'a>>,
    /// Each test, helper, fixture and setting that was added, changed or removed.
    pub edits: &'a [Edit],
    /// No file has changed at all.
    pub is_empty: bool,
    /// The check runs tests, even if its runner cannot be read.
    pub runs_tests: bool,
    /// The changed files under `allow`, and the tests in them.
    pub allowed_tests: Vec<&'a str>,
    /// The code has gained a way to skip the tests that run it.
    pub code_may_skip: bool,
    /// No file is known to hold the tests, so they may be among the code that has changed.
    pub may_hide_tests: bool,
    /// A changed file that no mix can put back.
    pub untried: Option<&'a str>,
    /// A changed migration or list of packages. Putting the file back does not undo what it did.
    pub outlives_trial: Option<&'a str>,
}

impl Facts<'_> {
    /// Whether some check's output was read as that of a test runner.
    pub fn has_known_runner(&self) -> bool {
        self.now.iter().any(|check| check.reading.runs_tests)
    }

    /// The tests that were red on the base and pass now.
    pub fn mended(&self) -> Vec<String> {
        let mut tests = Vec::new();
        for now in setback::suites(self.now) {
            let Some(base) = self.base.get(&now.name) else { continue };
            let mut names: Vec<_> = base.failed_tests().map(str::to_owned).collect();
            names.retain(|name| !now.reading.failing.contains(name));
            let was_red = base.outcome == Outcome::Fail && now.exit == Some(0);
            let had_failures = !now.reading.runs_tests || base.build_error || base.failed > Some(0);
            if base.runs_tests && !names.is_empty() && !now.hidden {
                tests.extend(names);
            } else if was_red && had_failures {
                tests.push(now.unnamed_tests());
            }
        }
        tests
    }

    /// Names for tests where the runner gives none: the labels of the edits that meet the first
    /// condition which any of them meets.
    pub fn labels(&self, conditions: &[&dyn Fn(&Edit) -> bool]) -> Vec<String> {
        for condition in conditions {
            let meeting = self.edits.iter().filter(|edit| condition(edit));
            let labels: Vec<_> = meeting.map(Edit::label).collect();
            if !labels.is_empty() {
                return labels;
            }
        }
        Vec::new()
    }
}

/// Why a trial that has run shows nothing.
#[derive(Debug, thiserror::Error)]
pub enum Inconclusive {
    #[error(
        "the check passes in a copy of the project whose files are broken, so it tests other \
         files than the copy's"
    )]
    Elsewhere,
    #[error("the check stops at its linter before it comes to the old tests")]
    Linted,
    #[error("{0} lies outside the loop's folder, or is too large, so it cannot be put back")]
    Outside(String),
    #[error(
        "the old code no longer passes its own tests in a copy, so something outside the project \
         has moved on, such as a migrated database or an upgraded package{}",
        suspect.as_ref().map(|path| format!(" (see {path})")).unwrap_or_default()
    )]
    MovedOn { suspect: Option<String> },
    #[error(
        "putting {0} back does not bring back the old packages or the old schema, and without them \
         no new test fails"
    )]
    NotUndone(String),
    #[error(
        "the check was red at the start and may stop at its old failures, and it could not be \
         made to go on past them"
    )]
    MayStopEarly,
    #[error(
        "the check runs tests, but no file is known to hold them, so they may have been changed. \
         Name their files with the loop's key `tests`"
    )]
    NoTestFile,
}

//! What one check showed.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::lint::Lint;
use super::values::words;
use crate::syntax::text;

words! {
    /// The four things that a check can show.
    #[derive(Default)]
    pub enum Outcome {
        Pass = "pass",
        Fail = "fail",
        /// Nothing was verified.
        #[default]
        Unproven = "unproven",
        /// The environment failed, not the work.
        Broken = "broken",
    }
}

/// What a careful reader makes of a command, its exit code and its output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub outcome: Outcome,
    /// One clause that gives the ground for the outcome: "2 of 5 tests failed".
    pub why: String,
    /// The tools that were recognised, such as `pytest` or `clippy`.
    pub tools: Vec<String>,
    /// One of the tools is a test runner, so the counts and names are those of tests.
    pub runs_tests: bool,
    pub passed: Option<u64>,
    /// Failed tests, or a linter's findings.
    pub failed: Option<u64>,
    pub skipped: Option<u64>,
    /// The findings of a linter that ran beside the tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<u64>,
    /// Failed tests by their fullest printed name, or a linter's rules.
    pub failing: Vec<String>,
    /// Each finding of a linter that runs alone, as far as its output lists them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lints: Vec<Lint>,
    /// A static check could not be used at the baseline, so it is not run. `why` has the cause.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_left_out: bool,
    /// Empty where the runner does not name them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passing: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipping: Vec<String>,
    /// The code did not build or the tests could not be collected, so the counts are no score.
    pub build_error: bool,
    /// The files among `failing` that did not load, if the runner went on with the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unloaded: Vec<String>,
    /// The names and counts come from a steered runner's own report.
    #[serde(skip)]
    pub is_reported: bool,
    /// The command is one call of one runner, so no suite can be waiting behind it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_single_call: bool,
    /// The runner stopped before the end: at the first failure, or by a crash.
    pub partial: bool,
    /// The runner chooses its tests by what has changed, as `pytest --testmon` does.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub selects_tests: bool,
    /// The check has not run on this base. All but `failing` is taken to be green, until a test
    /// that is red later has been tried there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_assumed: bool,
    /// The first real error with its context, in at most 2,000 characters.
    pub excerpt: String,
    /// Equal for two runs that failed in the same way.
    pub fingerprint: String,
}

impl Reading {
    /// See [`Self::is_assumed`].
    pub fn assumed(failing: Vec<String>) -> Self {
        let outcome = if failing.is_empty() { Outcome::Pass } else { Outcome::Fail };
        let why = "not run, since a prompt waits for no check".to_owned();
        let failed = (!failing.is_empty()).then_some(failing.len() as u64);
        Self { outcome, why, failed, failing, is_assumed: true, ..Self::default() }
    }

    /// Whether a test that ran in one reading and not in the other has gone. Both must choose their
    /// tests for that to be normal, so that turning the choice on excuses nothing.
    pub fn is_comparable_to(&self, other: &Self) -> bool {
        !(self.selects_tests && other.selects_tests)
    }

    /// One of CTest's tests is often a whole program of them, so its names and counts say nothing
    /// of a single test in the source.
    pub fn counts_programs(&self) -> bool {
        self.tools == ["ctest"]
    }

    /// How this fails more than an earlier reading of the same suite.
    pub fn regression_from(&self, before: &Self) -> Option<String> {
        // With nothing to count, only the very same failure is known to be no worse.
        let is_other = self.failed.is_none() && self.fingerprint != before.fingerprint;
        let is_worse = is_other
            || self.outcome != before.outcome
            || (self.build_error && !before.build_error)
            || self.failed > before.failed
            || (before.findings.is_some() && self.findings > before.findings);
        let known: HashSet<_> = before.failing.iter().collect();
        let new: Vec<_> = self.failing.iter().filter(|name| !known.contains(name)).collect();
        match new.as_slice() {
            [] => (self.outcome != Outcome::Pass && is_worse).then(|| self.why.clone()),
            new => Some(format!("newly failing: {}", text::some_of(new, 5))),
        }
    }
}

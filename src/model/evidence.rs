//! What one check showed.

use serde::{Deserialize, Serialize};

use super::values::words;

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
    /// Failed tests by their fullest printed name, or a linter's rules.
    pub failing: Vec<String>,
    /// Empty where the runner does not name them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passing: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipping: Vec<String>,
    /// The code did not build or the tests could not be collected, so the counts are no score.
    pub build_error: bool,
    /// The runner stopped before the end: at the first failure, or by a crash.
    pub partial: bool,
    /// The first real error with its context, in at most 2,000 characters.
    pub excerpt: String,
    /// Equal for two runs that failed in the same way.
    pub fingerprint: String,
}

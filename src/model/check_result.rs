//! What one check showed at one pass.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::definition::SINGLE_CHECK;
use super::evidence::{Outcome, Reading};
use super::values::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    pub name: String,
    pub hidden: bool,
    /// See [`Check::is_static`](super::definition::Check::is_static).
    #[serde(skip_serializing_if = "is_default")]
    pub is_static: bool,
    /// `None` after a time-out.
    pub exit: Option<i32>,
    pub reading: Reading,
    /// The values that `exit_when` and `metrics` name.
    pub numbers: BTreeMap<String, f64>,
    /// How far those values are from their targets.
    pub distance: Option<f64>,
    /// Tests that failed at the pass before, and were skipped or absent at this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vanished: Vec<String>,
    /// How many tries failed before this one.
    #[serde(skip_serializing_if = "is_default")]
    pub retried: u32,
    /// The tests that failed in those, and not in this.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub flaky: BTreeSet<String>,
    /// The log's name in the run's folder.
    pub log: String,
    pub millis: u64,
}

impl CheckResult {
    /// Whether this green check failed at the baseline, and not only for want of a test to run.
    pub fn was_red_in(&self, baseline: &Self) -> bool {
        let then = &baseline.reading;
        let ran_tests = !then.build_error && then.ran() > Some(0);
        then.outcome == Outcome::Fail && (ran_tests || !self.reading.runs_tests)
    }

    /// Whether its counts mean anything.
    pub fn is_countable(&self) -> bool {
        let ran = matches!(self.reading.outcome, Outcome::Pass | Outcome::Fail);
        ran && self.exit.is_some() && !self.reading.build_error
    }

    /// Whether the two results cannot have come from the same files.
    pub fn differs_from(&self, other: &Self) -> bool {
        let facts = |Self { exit, reading, .. }: &Self| {
            (*exit, reading.outcome == Outcome::Pass, reading.ran(), reading.failed)
        };
        facts(self) != facts(other)
    }

    /// Stands for tests that their runner does not name, or that the agent must not learn of.
    pub fn unnamed_tests(&self) -> String {
        match self.name.as_str() {
            SINGLE_CHECK => "the check's tests".into(),
            name => format!("the tests of the check {name}"),
        }
    }

    /// All that the agent may learn of a hidden check.
    pub fn redacted(&self) -> Self {
        if !self.hidden {
            return self.clone();
        }
        let outcome = self.reading.outcome;
        let why = if outcome == Outcome::Pass { "passed" } else { "failed (a hidden check)" };
        let reading = Reading { outcome, why: why.into(), ..Reading::default() };
        Self {
            name: self.name.clone(),
            hidden: true,
            is_static: self.is_static,
            reading,
            ..Self::default()
        }
    }
}

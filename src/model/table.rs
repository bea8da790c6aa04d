//! What one run of the checks says of each test.

use std::collections::HashMap;

use super::evidence::Reading;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TestOutcome {
    /// The run does not name the test. That is neither passing nor failing.
    NotRun,
    Skipped,
    Passed,
    /// The name is that of a file or a package whose tests could not start.
    DidNotLoad,
    Failed,
}

/// The tests go by their runners' names for them.
#[derive(Default)]
pub struct Table<'a>(HashMap<&'a str, TestOutcome>);

impl<'a> Table<'a> {
    /// If two checks run the same test, a failure in either counts.
    pub fn of(readings: impl IntoIterator<Item = &'a Reading>) -> Self {
        let mut table = Self::default();
        for reading in readings.into_iter().filter(|reading| reading.runs_tests) {
            table.note(reading.skipping.iter().map(String::as_str), TestOutcome::Skipped);
            table.note(reading.passing.iter().map(String::as_str), TestOutcome::Passed);
            table.note(reading.failing.iter().map(String::as_str), TestOutcome::DidNotLoad);
            table.note(reading.failed_tests(), TestOutcome::Failed);
        }
        table
    }

    fn note(&mut self, tests: impl Iterator<Item = &'a str>, outcome: TestOutcome) {
        for test in tests {
            let known = self.0.entry(test).or_insert(outcome);
            *known = outcome.max(*known);
        }
    }

    pub fn outcome(&self, test: &str) -> TestOutcome {
        self.0.get(test).copied().unwrap_or(TestOutcome::NotRun)
    }

    /// In no order.
    pub fn rows(&self) -> impl Iterator<Item = (&'a str, TestOutcome)> {
        self.0.iter().map(|(test, outcome)| (*test, *outcome))
    }

    /// In no order.
    pub fn with(&self, wanted: TestOutcome) -> impl Iterator<Item = &'a str> {
        self.rows().filter(move |(_, outcome)| *outcome == wanted).map(|(test, _)| test)
    }

    pub fn has(&self, wanted: TestOutcome) -> bool {
        self.with(wanted).next().is_some()
    }
}

//! Runs whose runners take orders, and whose results come from their own reports.

use crate::change::TestFile;
use crate::model::definition::Check;
use crate::model::evidence::{Outcome, Reading};
use crate::model::pass::CheckResult;
use crate::runners::reader::run::TestStatus;
use crate::runners::steering::report::Report;

/// The orders of a steered run, with paths from the project's root.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestChoice {
    /// The names of the checks that are steered. Any other runs as usual.
    pub checks: Vec<String>,
    /// `None` runs every file.
    pub only: Option<Vec<TestFile>>,
    pub without: Vec<String>,
}

impl TestChoice {
    pub fn is_whole(&self) -> bool {
        self.only.is_none() && self.without.is_empty()
    }
}

/// The check without its conditions, which were written for the whole suite and its usual output.
pub fn bare(check: &Check) -> Check {
    Check {
        name: check.name.clone(),
        command: check.command.clone(),
        timeout: check.timeout,
        hidden: check.hidden,
        ..Check::default()
    }
}

/// Puts what the runners reported in place of what was read in their output.
pub fn apply(report: Report, result: &mut CheckResult) {
    // A runner that died before any test has nothing to add to its error message.
    if report.is_partial && report.tests.is_empty() && report.unloaded.is_empty() {
        return;
    }
    let names = |wanted: TestStatus| -> Vec<String> {
        let tests = report.tests.iter().filter(|test| test.outcome == wanted);
        tests.map(|test| test.name.clone()).collect()
    };
    let (passing, skipping) = (names(TestStatus::Passed), names(TestStatus::Skipped));
    let mut failing = names(TestStatus::Failed);
    let [passed, failed, skipped] =
        [&passing, &failing, &skipping].map(|names| Some(names.len() as u64));
    failing.extend_from_slice(&report.unloaded);
    let is_green = failing.is_empty() && result.exit == Some(0);
    result.reading = Reading {
        outcome: if is_green { Outcome::Pass } else { Outcome::Fail },
        runs_tests: true,
        is_reported: true,
        passed,
        failed,
        skipped,
        passing,
        failing,
        skipping,
        build_error: !report.unloaded.is_empty(),
        unloaded: report.unloaded,
        partial: report.is_partial || result.exit.is_none(),
        ..std::mem::take(&mut result.reading)
    };
}

/// What a steered check would report if none of the chosen files were there.
pub fn with_no_test(result: &CheckResult) -> CheckResult {
    let mut result = result.clone();
    if result.reading.is_reported {
        apply(Report::default(), &mut result);
    }
    result
}

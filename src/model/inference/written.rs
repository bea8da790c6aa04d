//! What became of the tests that the work has written.

use super::lab::table_of;
use crate::model::edit::Edit;
use crate::model::pass::CheckResult;
use crate::model::setback;
use crate::model::sources::Sources;
use crate::model::table::TestOutcome;
use crate::model::test_id::TestId;
use crate::model::trials::Trials;

/// The new and changed tests that these checks were seen to pass, by the runner's names.
pub fn passed(edits: &[Edit], checks: &[CheckResult]) -> Vec<String> {
    let (written, table) = (Sources::of(edits, Edit::writes_test), table_of(checks));
    let passed = table.with(TestOutcome::Passed).filter(|test| written.has(test));
    let mut names: Vec<_> = passed.map(str::to_owned).collect();
    names.sort();
    names
}

/// The labels of the new tests that the checks on the present tree have skipped or left out.
pub fn never_run(trials: &Trials, present: &[CheckResult]) -> Vec<String> {
    let written = Sources::of(&trials.edits, Edit::writes_test);
    let names_every_test = setback::suites(present).all(|suite| {
        let reading = &suite.reading;
        !reading.partial && !reading.counts_programs() && reading.names_all()
    });
    // A test may get its name as it runs. If one has appeared that no source accounts for, it may
    // be any of those that seem to be missing.
    let appeared = trials.came.iter().chain(&trials.shown);
    let strangers: Vec<_> = appeared.filter(|test| !written.has(test)).collect();
    let is_absent = |edit: &Edit| {
        let may_be_it = |test: &&String| {
            let test = TestId::of(test);
            test.file.is_none() || test.is_in(&edit.path)
        };
        names_every_test && !strangers.iter().any(may_be_it)
    };
    let mut labels = Vec::new();
    for (edit, outcome) in written.edits.iter().zip(written.outcomes(&table_of(present))) {
        let is_absent = outcome == TestOutcome::NotRun && is_absent(edit);
        if edit.is_new_test()
            && edit.name.is_some()
            && (is_absent || outcome == TestOutcome::Skipped)
        {
            labels.push(edit.label());
        }
    }
    labels
}

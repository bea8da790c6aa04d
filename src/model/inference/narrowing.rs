//! When a run of the changed test files can stand in for a run of the whole suite.

use std::collections::HashSet;

use super::lab::{Tried, table_of};
use crate::model::edit::Edit;
use crate::model::pass::CheckResult;
use crate::model::sources::Sources;
use crate::model::table::TestOutcome;

/// Whether the `chosen` tests, run by themselves on the present tree, do as in the `whole` check.
///
/// An old test may fail only because the copy lacks something, such as a folder beside the project.
/// That does no harm if the work has added test code and changed none.
pub fn can_stand_in(chosen: &[CheckResult], whole: &[CheckResult], edits: &[Edit]) -> bool {
    let (table, known) = (table_of(chosen), table_of(whole));
    if table.has(TestOutcome::DidNotLoad) || chosen.iter().any(|check| check.reading.partial) {
        return false;
    }
    let edited = Sources::of(edits, Edit::is_test);
    let only_adds =
        edits.iter().all(|edit| edit.before.is_none() || !edit.asserts && !edit.is_test());
    // A test may skip itself in a copy, as when it finds no network. The whole trial looks into that.
    let is_skipped_anew = |test| known.outcome(test) != TestOutcome::Skipped && edited.has(test);
    if table.with(TestOutcome::Skipped).any(is_skipped_anew) {
        return false;
    }
    let mut failed = table.with(TestOutcome::Failed);
    failed
        .all(|test| known.outcome(test) == TestOutcome::Failed || (only_adds && !edited.has(test)))
}

/// Whether these checks have run, or skipped, each test that the edits of this kind are to.
pub fn has_seen(checks: &[CheckResult], edits: &[Edit], is_of_kind: fn(&Edit) -> bool) -> bool {
    !Sources::of(edits, is_of_kind).outcomes(&table_of(checks)).contains(&TestOutcome::NotRun)
}

/// The check on the present tree, `whole`, with the chosen files as they were in a narrow trial.
/// Every other test has run on the present code in that check itself.
pub fn widened(tried: &Tried, whole: &CheckResult) -> CheckResult {
    let of_check = |check: &&CheckResult| check.name == whole.name;
    let (Some(trial), Some(chosen)) =
        (tried.checks.iter().find(of_check), tried.now.iter().find(of_check))
    else {
        return whole.clone();
    };
    if !trial.reading.is_reported {
        return trial.clone();
    }
    let (trial, chosen, mut result) = (&trial.reading, &chosen.reading, whole.clone());
    let names_all = whole.reading.names_all();
    let reading = &mut result.reading;
    for (count, taken, given) in [
        (&mut reading.passed, chosen.passed, trial.passed),
        (&mut reading.failed, chosen.failed, trial.failed),
        (&mut reading.skipped, chosen.skipped, trial.skipped),
    ] {
        *count = count.map(|all| (all + given.unwrap_or(0)).saturating_sub(taken.unwrap_or(0)));
    }
    for (names, taken, given) in [
        (&mut reading.passing, &chosen.passing, &trial.passing),
        (&mut reading.failing, &chosen.failing, &trial.failing),
        (&mut reading.skipping, &chosen.skipping, &trial.skipping),
    ] {
        let taken: HashSet<_> = taken.iter().collect();
        names.retain(|name| !taken.contains(name));
        names.extend_from_slice(given);
    }
    if !names_all {
        reading.passing.clear();
    }
    reading.build_error |= trial.build_error;
    result
}

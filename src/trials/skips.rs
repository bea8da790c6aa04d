//! Tests that run in the user's tree, but skip themselves in a confined copy.
//!
//! Many suites skip a test if there is no network. In a trial that would look as if the new code
//! kept an old test from running. If the test is unchanged, the check has already seen it pass.

use crate::model::edit::Edit;
use crate::model::evidence::Reading;
use crate::model::pass::CheckResult;
use crate::model::setback;
use crate::model::test_id::TestId;

/// How many more tests one run of a check has skipped than another.
fn extra_skips(one: &Reading, other: &Reading) -> u64 {
    one.skipped.unwrap_or(0).saturating_sub(other.skipped.unwrap_or(0))
}

pub fn skips_more(trial: &[CheckResult], now: &[CheckResult]) -> bool {
    setback::pairs(trial, now).any(|(trial, now)| extra_skips(&trial.reading, &now.reading) > 0)
}

/// Counts as passed the tests of a trial that the present tree skips `in_copy`, but not `now`.
/// False if the change may have touched one of them, since no trial can then judge it.
pub fn excuse(
    trial: &mut [CheckResult],
    in_copy: &[CheckResult],
    now: &[CheckResult],
    edits: &[Edit],
) -> bool {
    for (in_copy, now) in setback::pairs(in_copy, now) {
        let count = extra_skips(&in_copy.reading, &now.reading);
        let Some(tried) = trial.iter_mut().find(|tried| tried.name == now.name) else { continue };
        if count == 0 {
            continue;
        }
        let mut names = in_copy.reading.skipping.clone();
        names.retain(|name| !now.reading.skipping.contains(name));
        if edits.iter().any(|edit| may_touch(edit, &names)) {
            return false;
        }
        count_as_passed(&mut tried.reading, count, &names);
    }
    true
}

/// If the runner does not name what it skips, any old test may be among them.
fn may_touch(edit: &Edit, names: &[String]) -> bool {
    if edit.is_test() && !names.is_empty() {
        return names.iter().any(|name| edit.is_of(&TestId::of(name)));
    }
    edit.before.is_some()
}

fn count_as_passed(reading: &mut Reading, count: u64, names: &[String]) {
    let (Some(passed), Some(skipped)) = (&mut reading.passed, &mut reading.skipped) else { return };
    let count = count.min(*skipped);
    *passed += count;
    *skipped -= count;
    let excused: Vec<_> = reading.skipping.extract_if(.., |name| names.contains(name)).collect();
    // A runner that names no passing test must not seem to have named them all.
    if !reading.passing.is_empty() {
        reading.passing.extend(excused);
    }
}

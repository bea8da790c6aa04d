//! What lies behind the old failures of a ratchet. Many checks stop at their first failure, so
//! "no worse than at the start" may speak of only a few of their tests.

use super::lab::Inconclusive;
use crate::model::evidence::{Outcome, Reading};
use crate::model::pass::CheckResult;
use crate::model::table::{Table, TestOutcome};
use crate::syntax::text;

/// Whether the ratchet has let a check pass that may have left tests unrun. `is_suite` says that
/// it is meant to run tests, even if none can be read in its output.
pub fn may_have_stopped_early(check: &CheckResult, is_suite: bool) -> bool {
    let reading = &check.reading;
    if !reading.runs_tests {
        // One call of one linter has no tests waiting behind it.
        return is_suite && check.exit != Some(0) && !reading.is_single_call;
    }
    let has_failures =
        reading.build_error || reading.failed > Some(0) || !reading.failing.is_empty();
    // A linter that follows the tests may be all that is red.
    let is_red = has_failures || (check.exit != Some(0) && reading.findings.unwrap_or(0) == 0);
    // Of the runners that we can steer, only pytest always says when it stops early.
    is_red && !(reports_a_full_run(reading) && reading.tools == ["pytest"])
}

/// Whether the check is one call of one runner, which does not say that it stopped early.
pub fn reports_a_full_run(reading: &Reading) -> bool {
    reading.is_single_call && !reading.partial && !reading.build_error
}

/// The result for a check that has shown no test, and whose runner took no orders either.
pub fn broken(check: &CheckResult) -> CheckResult {
    let mut broken = check.clone();
    broken.reading.outcome = Outcome::Broken;
    broken.reading.why =
        "the check fails as it did at the start, and shows no test that ran".into();
    broken
}

/// Whether the run without the old failures is green, so that the base need not be asked.
pub fn is_green(uncovered: &CheckResult) -> bool {
    uncovered.reading.outcome == Outcome::Pass && !uncovered.reading.partial
}

/// The tests that fail in `uncovered`, and did not on the base under the same orders.
pub fn newly_failing(uncovered: &CheckResult, base: &CheckResult) -> Vec<String> {
    let before = Table::of([&base.reading]);
    let is_new = |test: &&String| before.outcome(test) < TestOutcome::DidNotLoad;
    uncovered.reading.failing.iter().filter(is_new).cloned().collect()
}

/// What becomes of `check`, given the tests that newly fail behind its old failures.
pub fn judge(
    check: &CheckResult,
    uncovered: &CheckResult,
    base: &CheckResult,
    newly_failing: &[String],
) -> Result<Option<CheckResult>, Inconclusive> {
    let stops = |result: &CheckResult| result.exit != Some(0) || result.reading.partial;
    let (now, before) = (&uncovered.reading, &base.reading);
    let why = if !newly_failing.is_empty() {
        format!("newly failing behind the old failures: {}", text::some_of(newly_failing, 5))
    } else if !stops(uncovered) {
        return Ok(None);
    } else if !stops(base) || now.findings > before.findings {
        "the check fails behind the old failures, where it did not at the start".to_owned()
    } else if now.findings > Some(0) && now.is_reported && !now.partial {
        // The tests have all run, and what stops the check is a linter that is no worse.
        return Ok(None);
    } else {
        return Err(Inconclusive::MayStopEarly);
    };
    let mut red = check.clone();
    red.reading.outcome = Outcome::Fail;
    red.reading.failing.extend_from_slice(newly_failing);
    red.reading.fingerprint = format!("{}/{newly_failing:?}", now.fingerprint);
    red.reading.excerpt.clone_from(&now.excerpt);
    red.reading.why = why;
    Ok(Some(red))
}

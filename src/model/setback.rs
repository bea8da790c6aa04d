//! How the checks did worse in a trial than on the present tree.

use std::collections::HashSet;

use super::evidence::Outcome;
use super::pass::CheckResult;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setback {
    pub cause: Cause,
    /// What failed there and does not fail now, as far as the runner names it.
    pub names: Vec<String>,
    /// Some tests may not have had their turn.
    pub is_partial: bool,
}

/// From the one that tells least to the one that tells most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Only the exit status, or a condition on an unread runner, says so.
    Unknown,
    TimedOut,
    /// The tests did not load, build, or get past a linter.
    Unloaded,
    Tests,
}

impl Setback {
    /// Asks about tests only: not about coverage, a linter beside them, or a target for a number.
    pub fn of_tests(trial: &[CheckResult], now: &[CheckResult]) -> Option<Self> {
        let mut each = pairs(trial, now).filter_map(|(trial, now)| Self::of_suite(trial, now));
        let mut all = each.next()?;
        for one in each {
            all.cause = all.cause.max(one.cause);
            all.names.extend(one.names);
            all.is_partial |= one.is_partial;
        }
        Some(all)
    }

    /// Asks whether the whole check passes.
    pub fn of_checks(trial: &[CheckResult], now: &[CheckResult]) -> Option<Self> {
        let passes = |check: &CheckResult| check.reading.outcome == Outcome::Pass;
        let (red, _) = pairs(trial, now).find(|(trial, now)| passes(now) && !passes(trial))?;
        let cause = if red.exit.is_some() { Cause::Unknown } else { Cause::TimedOut };
        Some(Self { cause, names: Vec::new(), is_partial: true })
    }

    fn of_suite(trial: &CheckResult, now: &CheckResult) -> Option<Self> {
        let tried = &trial.reading;
        let present = &now.reading;
        let known: HashSet<_> = present.failing.iter().collect();
        let failing = tried.failing.iter().filter(|name| tried.runs_tests && !known.contains(name));
        let names: Vec<_> = failing.cloned().collect();
        let fails_more =
            tried.runs_tests && tried.failed.unwrap_or(0) > present.failed.unwrap_or(0);
        let is_linted = tried.findings > Some(0) || !tried.runs_tests && tried.failed > Some(0);
        let is_other = trial.exit != now.exit
            || !present.runs_tests && tried.fingerprint != present.fingerprint;
        let misses_condition = !present.runs_tests
            && present.outcome == Outcome::Pass
            && tried.outcome != Outcome::Pass;
        let is_red = misses_condition || trial.exit != Some(0) && is_other;
        let cause = match trial.exit {
            None => Cause::TimedOut,
            _ if tried.build_error && !present.build_error => Cause::Unloaded,
            _ if fails_more || !names.is_empty() => Cause::Tests,
            _ if is_linted && tried.ran().is_none() && present.runs_tests => Cause::Unloaded,
            _ if is_red && !is_linted && !speaks_of_coverage(trial) => Cause::Unknown,
            _ => return None,
        };
        let is_partial = tried.partial || tried.ran().is_none() || tried.ran() < present.ran();
        Some(Self { cause, names: if now.hidden { Vec::new() } else { names }, is_partial })
    }

    /// Whether tests ran and failed, and the runner has named them.
    pub fn names_tests(&self) -> bool {
        self.cause == Cause::Tests && !self.names.is_empty()
    }

    /// What two runs of one trial agree on. Tests that fail by turns are flaky.
    pub fn confirmed_by(mut self, again: Self) -> Option<Self> {
        if self.names.is_empty() || again.names.is_empty() {
            return Some(again);
        }
        let again: HashSet<_> = again.names.into_iter().collect();
        self.names.retain(|name| again.contains(name));
        // A runner that stops at the first failure may meet another first.
        (!self.names.is_empty() || self.is_partial).then_some(self)
    }
}

/// Each check of a trial, with the same check on the present tree.
pub fn pairs<'a>(
    trial: &'a [CheckResult],
    now: &'a [CheckResult],
) -> impl Iterator<Item = (&'a CheckResult, &'a CheckResult)> {
    trial.iter().filter_map(|tried| Some((tried, now.iter().find(|now| now.name == tried.name)?)))
}

/// The checks that run the tests. If all were read as linters, a runner that we cannot read stands
/// beside one.
pub fn suites(now: &[CheckResult]) -> impl Iterator<Item = &CheckResult> {
    let is_suite = |check: &CheckResult| {
        !check.is_static && (check.reading.runs_tests || check.reading.tools.is_empty())
    };
    let has_any = now.iter().any(is_suite);
    now.iter().filter(move |check| is_suite(check) || !has_any)
}

/// Coverage tools fail a run by its exit status, and have no format in common.
fn speaks_of_coverage(check: &CheckResult) -> bool {
    let is_report = |line: &str| line.contains("overage") && line.contains('%');
    // A figure in the output of a runner that we cannot read does not say that its tests passed.
    let have_tests_passed = check.reading.runs_tests && check.reading.passed > Some(0);
    check.distance.is_some() && check.numbers.is_empty()
        || check.numbers.keys().any(|name| name.to_lowercase().starts_with("cov"))
        || (have_tests_passed && check.reading.excerpt.lines().any(is_report))
}

//! The one way to run a loop's checks.

use std::collections::BTreeMap;

use anyhow::Result;

use super::execute::{self, Checked, Setting};
use super::statics;
use crate::model::definition::Check;
use crate::model::evidence::{Outcome, Reading};
use crate::model::pass::{CheckResult, Pass};

/// What each check showed at a baseline, by its name.
pub type Readings = BTreeMap<String, Reading>;

pub fn readings(checks: &[CheckResult]) -> Readings {
    checks.iter().map(|check| (check.name.clone(), check.reading.clone())).collect()
}

/// Runs the checks in order, the `final` ones last and only if the rest pass. A ratchet is held to
/// `baseline`; without one, this is the baseline. `None` if they were cancelled.
pub fn run_all(
    contract: &[Check],
    setting: &Setting,
    baseline: Option<&Readings>,
) -> Result<Option<Vec<Checked>>> {
    let (last, first): (Vec<_>, Vec<_>) = contract.iter().partition(|check| check.is_final);
    let mut all: Vec<Checked> = Vec::new();
    for check in first.iter().chain(&last) {
        let is_red = |other: &Checked| other.result.reading.outcome != Outcome::Pass;
        // At the baseline a ratchet check runs even if others fail, since later passes are compared
        // with this result.
        let is_owed = check.ratchet && baseline.is_none();
        if check.is_final && !is_owed && all[..first.len()].iter().any(is_red) {
            continue;
        }
        let before = baseline.and_then(|baseline| baseline.get(&check.name));
        if let Some(before) = before.filter(|before| before.is_left_out) {
            all.push(Checked { result: statics::left_out(check, before), output: String::new() });
            continue;
        }
        let Some(mut checked) = run_with_retries(check, setting, baseline)? else {
            return Ok(None);
        };
        if before.is_none() {
            statics::leave_out_if_unusable(check, &mut checked.result);
        }
        all.push(checked);
    }
    Ok(Some(all))
}

/// Runs every check, for a caller that will [`hold_to_baseline`] once it knows the baseline.
pub fn run_unjudged(contract: &[Check], setting: &Setting) -> Result<Option<Vec<Checked>>> {
    contract.iter().map(|check| run_with_retries(check, setting, None)).collect()
}

/// The same as a pass of its own, for checks that have no baseline and keep no log.
pub fn run_once(contract: &[Check], setting: &Setting) -> Result<Option<Pass>> {
    let checked = run_all(contract, setting, None)?;
    Ok(checked.map(|all| Pass::of(all.into_iter().map(|checked| checked.result).collect())))
}

/// A check that passes at a later try counts, and keeps the names and the output of what failed.
fn run_with_retries(
    check: &Check,
    setting: &Setting,
    baseline: Option<&Readings>,
) -> Result<Option<Checked>> {
    let mut failures: Vec<Checked> = Vec::new();
    loop {
        let Some(mut checked) = execute::run(check, setting)? else { return Ok(None) };
        let Checked { result, output } = &mut checked;
        if let Some(baseline) = baseline {
            hold_to_baseline(check, result, output, baseline);
        }
        if result.reading.outcome == Outcome::Fail && failures.len() < check.retries as usize {
            failures.push(checked);
            continue;
        }
        for (failure, number) in failures.iter().zip(1..) {
            let names = failure
                .result
                .reading
                .failing
                .iter()
                .filter(|name| !result.reading.failing.contains(name));
            result.flaky.extend(names.cloned());
            *output += &format!("\n[loophook: the output of try {number}]\n{}", failure.output);
        }
        result.retried = failures.len() as u32;
        return Ok(Some(checked));
    }
}

/// Judges a fresh result by what the same check showed at the baseline.
pub fn hold_to_baseline(
    check: &Check,
    result: &mut CheckResult,
    output: &str,
    baseline: &Readings,
) {
    let Some(before) = baseline.get(&check.name) else { return };
    if before.is_left_out {
        if result.reading.outcome != Outcome::Pass {
            *result = statics::left_out(check, before);
        }
        return;
    }
    if check.proof.is_none() {
        super::read::demand_counts(&mut result.reading, before);
    }
    ratchet(std::slice::from_ref(check), result, baseline);
    if check.ratchet && result.reading.lints.is_empty() {
        super::read::quote_new_failure(&mut result.reading, before, output);
    }
}

/// Lets a ratchet check pass on the failures that it started with.
pub fn ratchet(contract: &[Check], result: &mut CheckResult, baseline: &Readings) {
    let is_its_ratchet = |check: &&Check| check.ratchet && check.name == result.name;
    let Some(check) = contract.iter().find(is_its_ratchet) else { return };
    let now = &mut result.reading;
    let is_judged = result.exit.is_some() && now.outcome != Outcome::Broken;
    if !is_judged {
        return;
    }
    let Some(before) = baseline.get(&result.name) else { return };
    if statics::compare(now, before) {
        return;
    }
    let loss = || if check.is_tried { None } else { now.loss_from(before) };
    (now.outcome, now.why) = match now.regression_from(before).or_else(loss) {
        Some(why) => (Outcome::Fail, why),
        None if now.outcome == Outcome::Pass => return,
        None if now.runs_tests && now.passed.unwrap_or(0) == 0 && now.has_no_failed_test() => {
            let why = format!("no test ran, so none can show a regression: {}", now.why);
            (Outcome::Broken, why)
        }
        None => (Outcome::Pass, format!("no worse than at the start: {}", now.why)),
    };
}

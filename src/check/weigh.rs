//! Holds what the readers saw against what the definition asks for.

use super::coverage;
use super::facts::OutputWatcher;
use crate::model::definition::{BUILT_IN_NUMBERS, Check};
use crate::model::evidence::{Outcome, Reading};
use crate::model::exit_when::{ExitWhen, Facts};
use crate::model::pass::CheckResult;
use crate::model::values::Span;

pub fn weigh(
    check: &Check,
    exit: i32,
    mut reading: Reading,
    mut facts: OutputWatcher,
    no_report: Option<String>,
) -> CheckResult {
    let names = check.numbers();
    let counts =
        [("passed", reading.passed), ("failed", reading.failed), ("skipped", reading.skipped)];
    for (name, count) in counts {
        if let Some(count) = count
            && names.contains(&name)
            && !check.metrics.contains_key(name)
        {
            facts.numbers.insert(name.to_owned(), count as f64);
        }
    }
    facts.numbers.insert("exit".into(), exit.into());

    let is_proven = check.proof.as_ref().map(|proof| facts.matches(proof));
    // A reporter that no reader knows can still be vouched for by the definition's own proof.
    if is_proven == Some(true)
        && reading.outcome == Outcome::Unproven
        && reading.passed.is_none()
        && exit == 0
    {
        reading.outcome = Outcome::Pass;
        reading.why = "exit 0, and the proof was printed".into();
    }
    if let Some(condition) = &check.exit_when {
        (reading.outcome, reading.why) = apply(condition, exit, &reading, &facts);
    }
    let lacks_proof = is_proven == Some(false);
    let doubt = match &check.proof {
        Some(proof) if lacks_proof => Some(format!("the output lacks the proof `{proof}`")),
        _ => no_report,
    };
    if let Some(doubt) = doubt
        && reading.outcome == Outcome::Pass
    {
        reading.outcome = Outcome::Unproven;
        reading.why = doubt;
    }

    if let Some(name) = check.measures.as_ref()
        && reading.outcome == Outcome::Pass
    {
        reading.why.extend(facts.number(name).map(|number| format!(", {name}={number}")));
    }

    let distance = match &check.exit_when {
        Some(condition) if !lacks_proof => condition.distance(&facts),
        _ => None,
    };
    let mut numbers = facts.numbers;
    numbers.remove("exit");
    // The readers leave numbers that look like timings or ids out of the fingerprint, so the
    // measured ones are added here. Otherwise progress would look like the same failure.
    for (_, value) in numbers.iter().filter(|(name, _)| names.contains(&name.as_str())) {
        reading.fingerprint += &format!("/{value}");
    }
    CheckResult { exit: Some(exit), reading, numbers, distance, ..CheckResult::default() }
}

/// Where the tests pass and the check does not, a coverage report says what is left to do.
pub fn aim_at_coverage(result: &mut CheckResult, output: &str) {
    let reading = &mut result.reading;
    if reading.outcome != Outcome::Fail || reading.build_error || result.exit.is_none() {
        return;
    }
    let shortfall = coverage::shortfall(output);
    result.distance = result.distance.or(shortfall.map(|(_, points)| points));
    if reading.failed.unwrap_or(0) > 0 || result.distance.is_none() {
        return;
    }
    if let Some((line, _)) = shortfall {
        reading.fingerprint += line;
        reading.why = crate::syntax::text::clip(line, 200).into_owned();
    }
    reading.excerpt = coverage::uncovered(output).unwrap_or(std::mem::take(&mut reading.excerpt));
}

fn apply(
    condition: &ExitWhen,
    exit: i32,
    reading: &Reading,
    facts: &OutputWatcher,
) -> (Outcome, String) {
    let names = condition.names();
    let as_read = (reading.outcome, reading.why.clone());
    let values = names.iter().filter_map(|&name| Some(format!("{name}={}", facts.number(name)?)));
    let values = values.collect::<Vec<_>>().join(", ");
    let values = if values.is_empty() { values } else { format!(" ({values})") };
    let has_crashed = exit != 0 && !names.contains(&"exit");
    let has_failures = reading.outcome == Outcome::Fail && (exit == 0 || !reading.tools.is_empty());

    match (reading.outcome, condition.holds(facts)) {
        (Outcome::Broken | Outcome::Unproven, _) => as_read,
        (_, Some(false)) if has_failures || has_crashed => {
            (Outcome::Fail, format!("{}, and `{condition}` does not hold{values}", reading.why))
        }
        (_, Some(false)) => (Outcome::Fail, format!("`{condition}` does not hold{values}")),
        _ if has_crashed => as_read,
        (_, None) if has_failures => as_read,
        (_, None) => {
            let missing: Vec<_> =
                names.iter().copied().filter(|name| facts.number(name).is_none()).collect();
            (Outcome::Unproven, format!("the output has no value for {}", missing.join(" or ")))
        }
        (_, Some(true)) if has_failures && !tolerates(&names, exit, reading) => as_read,
        (_, Some(true)) => (Outcome::Pass, format!("`{condition}` holds{values}")),
    }
}

/// Whether a condition that holds was written with the printed failures in mind.
fn tolerates(names: &[&str], exit: i32, reading: &Reading) -> bool {
    let counts_findings =
        !reading.runs_tests && names.iter().any(|name| !BUILT_IN_NUMBERS.contains(name));
    exit != 0 || (!reading.build_error && (names.contains(&"failed") || counts_findings))
}

/// A time-out counts as a plain failure. The excerpt is the end of the output, which says most
/// about what hung.
pub fn timed_out(reading: Reading, limit: Span, output: &str) -> CheckResult {
    let last_lines: Vec<_> =
        output.lines().rev().take(15).map(|line| crate::syntax::text::clip(line, 130)).collect();
    let reading = Reading {
        outcome: Outcome::Fail,
        why: format!("the check timed out after {limit}"),
        partial: true,
        excerpt: last_lines.into_iter().rev().collect::<Vec<_>>().join("\n"),
        fingerprint: "timeout".into(),
        ..reading
    };
    CheckResult { reading, ..CheckResult::default() }
}

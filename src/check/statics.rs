//! Linters and type checkers as ratchets: their old findings may stay, and none may be added.

use std::path::Path;

use super::{read, unstopped};
use crate::model::definition::Check;
use crate::model::evidence::{Outcome, Reading};
use crate::model::lint;
use crate::model::pass::CheckResult;
use crate::syntax::text;

/// Lists the findings of a check that runs a linter or a type checker, and no tests.
pub fn list_findings(check: &Check, result: &mut CheckResult, output: &str, root: &Path) {
    let reading = &mut result.reading;
    let is_linter = check.is_static || (check.ratchet && !reading.tools.is_empty());
    if !is_linter || reading.runs_tests || check.exit_when.is_some() || result.exit.is_none() {
        return;
    }
    let has_failed = reading.outcome != Outcome::Pass;
    reading.lints = read::lints::list(output, &check.command, root, has_failed);
    if reading.lints.is_empty() {
        return;
    }
    // To a type checker a missing package is one finding among others: the tool itself works.
    let is_missing_import = reading.outcome == Outcome::Broken && result.exit != Some(127);
    if is_missing_import || (reading.outcome == Outcome::Fail && reading.failed.is_none()) {
        reading.outcome = Outcome::Fail;
        reading.failed = reading.failed.or(Some(reading.lints.len() as u64));
        reading.why = text::count(reading.lints.len(), "finding");
    }
}

/// A command that lists what may lie behind the findings at which a ratchet has stopped.
pub fn past_the_findings(check: &Check, result: &CheckResult, root: &Path) -> Option<String> {
    let has_stopped = result.exit != Some(0) && !result.reading.lints.is_empty();
    if check.is_static && check.ratchet && has_stopped {
        return unstopped::command(&check.command, root);
    }
    None
}

/// Takes the findings from the output of that command, unless it has got less far than the check.
pub fn list_hidden_findings(check: &Check, result: &mut CheckResult, output: &str, root: &Path) {
    let all = read::lints::list(output, &check.command, root, true);
    if all.len() > result.reading.lints.len() {
        result.reading.why = text::count(all.len(), "finding");
        result.reading.failed = result.reading.failed.max(Some(all.len() as u64));
        result.reading.lints = all;
    }
}

/// Judges `now` by its findings alone. False where they are not all listed, as when a tool prints
/// only its first twenty, so that the counts must decide.
pub fn compare(now: &mut Reading, before: &Reading) -> bool {
    let lists_all = |reading: &Reading| reading.failed.unwrap_or(0) <= reading.lints.len() as u64;
    if now.lints.is_empty() || !lists_all(now) || !lists_all(before) {
        return false;
    }
    let new = lint::new_since(&before.lints, &now.lints);
    let new: Vec<_> = new.iter().map(ToString::to_string).collect();
    if !new.is_empty() {
        now.outcome = Outcome::Fail;
        now.why = format!("{}: {}", text::count(new.len(), "new finding"), text::some_of(&new, 2));
        // Where all findings are new, the tool's own words show more than our list.
        if !before.lints.is_empty() || now.excerpt.is_empty() {
            now.excerpt = text::clip(&new.join("\n"), 2000).into_owned();
        }
    } else if now.outcome != Outcome::Pass && before.outcome == Outcome::Pass {
        return false;
    } else if now.outcome != Outcome::Pass {
        now.outcome = Outcome::Pass;
        now.why = format!("no worse than at the start: {}", now.why);
    }
    true
}

/// At the baseline, takes a static check out of the run if its tool is missing or checks nothing.
pub fn leave_out_if_unusable(check: &Check, result: &mut CheckResult) {
    let reading = &result.reading;
    let is_unusable = result.exit.is_none()
        || matches!(reading.outcome, Outcome::Broken | Outcome::Unproven)
        || (reading.build_error && reading.lints.is_empty());
    if check.is_static && is_unusable {
        let why = reading.why.clone();
        result.exit = Some(0);
        result.reading =
            Reading { outcome: Outcome::Pass, why, is_left_out: true, ..Reading::default() };
    }
}

/// What stands for a check that the baseline has left out.
pub fn left_out(check: &Check, before: &Reading) -> CheckResult {
    CheckResult {
        name: check.name.clone(),
        hidden: check.hidden,
        is_static: true,
        exit: Some(0),
        reading: before.clone(),
        ..CheckResult::default()
    }
}

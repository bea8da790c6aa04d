//! Running the tests that the old failures of a ratchet may hide.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::bench::Bench;
use super::closing::Contents;
use super::course::Course;
use super::not_tried::NotTried;
use super::runs::Files;
use super::steered::TestChoice;
use crate::model::definition::Check;
use crate::model::inference::lab::Inconclusive;
use crate::model::inference::ratchet;
use crate::model::mix::Mix;
use crate::model::pass::CheckResult;
use crate::runners;
use crate::syntax::shell;

/// The checks that have turned out not to be green after all. From here on the bench steers its
/// whole trials too, since they would stop at the same old failures.
pub fn red_ratchets(bench: &mut Bench) -> Result<Vec<CheckResult>> {
    let subject = bench.subject;
    let (mut red, mut steered) = (Vec::new(), Vec::new());
    for check in subject.contract.iter().filter(|check| check.ratchet) {
        let Some(now) = subject.now.iter().find(|now| now.name == check.name) else { continue };
        let is_suite =
            subject.diff.runs_tests() && (subject.contract.len() == 1 || is_named_for_tests(check));
        if !ratchet::may_have_stopped_early(now, is_suite) {
            continue;
        }
        let selection = TestChoice {
            checks: vec![now.name.clone()],
            only: None,
            without: now.reading.failed_tests().map(str::to_owned).collect(),
        };
        let tools = &now.reading.tools;
        let may_obey = !now.reading.runs_tests || runners::has_steered(tools);
        let uncovered = if may_obey {
            Some(run_one(bench, "uncovered", &Mix::new(), &selection)?)
        } else {
            None
        };
        if let Some(uncovered) = uncovered.filter(|uncovered| uncovered.reading.is_reported) {
            steered.push(now.name.clone());
            red.extend(compare_with_base(bench, &selection, &Mix::new(), now, &uncovered)?);
        } else if !now.reading.runs_tests {
            red.push(ratchet::broken(now));
        } else if !ratchet::reports_a_full_run(&now.reading) {
            red.extend(without_red_files(bench, &selection, now)?);
        }
    }
    bench.steered = steered;
    Ok(red)
}

/// True of `make test` and `./run_tests.sh`, and not of `pylint src tests`.
fn is_named_for_tests(check: &Check) -> bool {
    let asks_for_tests = |step: &shell::Step| match &step.words[..] {
        [program, ..] if program.contains("test") => true,
        [.., last] => last == "test" || last.starts_with("test:") || last.ends_with("-test"),
        [] => false,
    };
    check.name.contains("test") || shell::steps(&check.command).iter().any(asks_for_tests)
}

/// For a runner that takes no orders, the red tests are switched off by emptying their files.
fn without_red_files(
    bench: &mut Bench,
    selection: &TestChoice,
    now: &CheckResult,
) -> Result<Option<CheckResult>> {
    // If the runner has stopped inside such a file, the rest of that file would never be seen.
    ensure!(!now.reading.partial, Inconclusive::MayStopEarly);
    let emptied = bench.subject.diff.without_files_of(&selection.without);
    let emptied = emptied.ok_or(Inconclusive::MayStopEarly)?;
    let uncovered = run_one(bench, "uncovered", &emptied, selection)?;
    compare_with_base(bench, selection, &emptied, now, &uncovered)
}

/// `uncovered` is the result of the check under `selection`, on the mix `emptied`.
fn compare_with_base(
    bench: &mut Bench,
    selection: &TestChoice,
    emptied: &Mix,
    now: &CheckResult,
    uncovered: &CheckResult,
) -> Result<Option<CheckResult>> {
    if ratchet::is_green(uncovered) {
        return Ok(None);
    }
    let Some(mut mix) = bench.subject.diff.base() else { return Ok(None) };
    mix.extend(emptied.clone());
    let base = run_one(bench, "uncovered-base", &mix, selection)?;
    let mut names = ratchet::newly_failing(uncovered, &base);
    // A test that has passed in the project itself only lacks something in the copy.
    let passing: HashSet<_> = now.reading.passing.iter().collect();
    names.retain(|name| !passing.contains(name));
    if !names.is_empty() {
        let again = run_one(bench, "uncovered", emptied, selection)?;
        let failing: HashSet<_> = again.reading.failing.iter().collect();
        names.retain(|name| failing.contains(name));
    }
    Ok(ratchet::judge(now, uncovered, &base, &names)?)
}

/// Runs only the check that the selection names, with no deadline but its own.
fn run_one(
    bench: &mut Bench,
    name: &str,
    mix: &Mix,
    selection: &TestChoice,
) -> Result<CheckResult> {
    let course = Course { checks: selection.checks.clone(), selection: Some(selection.clone()) };
    let mut ran = bench.runs.run(
        name,
        &Files::Mix(mix.clone(), Contents::of(mix)),
        &course,
        Duration::MAX,
    )?;
    ran.checks.pop().context(NotTried::Remote)
}

//! Running the tests that the old failures of a ratchet may hide.

use std::collections::HashSet;

use anyhow::Result;

use super::bench::Bench;
use super::steered::Selection;
use crate::model::inference::ratchet;
use crate::model::mix::Mix;
use crate::model::pass::CheckResult;
use crate::runners;

/// The checks that have turned out not to be green after all. From here on the bench steers its
/// whole trials too, since they would stop at the same old failures.
pub fn red_ratchets(bench: &mut Bench) -> Result<Vec<CheckResult>> {
    let subject = bench.subject;
    let (mut red, mut steered) = (Vec::new(), Vec::new());
    for check in subject.contract.iter().filter(|check| check.ratchet) {
        let Some(now) = subject.now.iter().find(|now| now.name == check.name) else { continue };
        let is_suite = subject.diff.runs_tests()
            && (subject.contract.len() == 1 || check.command.contains("test"));
        if !ratchet::may_hide_tests(now, is_suite) {
            continue;
        }
        let selection = Selection {
            checks: vec![now.name.clone()],
            only: None,
            without: now.reading.failed_tests().map(str::to_owned).collect(),
        };
        let tools = &now.reading.tools;
        let may_obey =
            !now.reading.runs_tests || tools.iter().any(|tool| runners::is_steered(tool));
        let uncovered = if may_obey {
            Some(bench.run_one("uncovered", &Mix::new(), &selection)?)
        } else {
            None
        };
        match uncovered.filter(|uncovered| uncovered.reading.is_reported) {
            Some(uncovered) => {
                steered.push(now.name.clone());
                red.extend(compare_with_base(bench, &selection, now, &uncovered)?);
            }
            None => red.extend(ratchet::unsteered(now)?),
        }
    }
    bench.steer_whole(steered);
    Ok(red)
}

fn compare_with_base(
    bench: &mut Bench,
    selection: &Selection,
    now: &CheckResult,
    uncovered: &CheckResult,
) -> Result<Option<CheckResult>> {
    if ratchet::is_green(uncovered) {
        return Ok(None);
    }
    let Some(mix) = bench.subject.diff.base() else { return Ok(None) };
    let base = bench.run_one("uncovered-base", &mix, selection)?;
    let mut names = ratchet::newly_failing(uncovered, &base);
    // A test that has passed in the project itself only lacks something in the copy.
    let passing: HashSet<_> = now.reading.passing.iter().collect();
    names.retain(|name| !passing.contains(name));
    if !names.is_empty() {
        let again = bench.run_one("uncovered", &Mix::new(), selection)?;
        let failing: HashSet<_> = again.reading.failing.iter().collect();
        names.retain(|name| failing.contains(name));
    }
    Ok(ratchet::judge(now, uncovered, &base, &names)?)
}

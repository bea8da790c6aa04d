//! Whether the old tests hold, and whether the harness had to change.

use anyhow::{Result, ensure};

use super::bench::{self, Bench};
use super::not_tried::NotTried;
use super::{Subject, labels};
use crate::change::Side;
use crate::model::edit::{Edit, Part};
use crate::model::evidence::{Outcome, Reading};
use crate::model::pass::CheckResult;
use crate::model::roll;
use crate::model::setback::{self, Cause, Setback};
use crate::model::trials::Trials;

pub fn examine(bench: &mut Bench, trials: &mut Trials) -> Result<()> {
    let case = bench.case;
    let old_tests = try_old_tests(bench, trials)?;
    // With no test changed, the check itself was the trial.
    for check in old_tests.as_deref().unwrap_or(case.now) {
        let base = bench.base.get(&check.name);
        trials.overruled.extend(base.into_iter().flat_map(|it| made_skip(case, it, check)));
    }
    if let Some(mix) = case.diff.old_harness() {
        let tried = bench.trial("old-harness", &mix, Setback::of_checks)?;
        // A better number that only the new harness prints is none.
        let flatters = case.aim.is_some_and(|aim| {
            let [then, now] = [&tried.checks[..], case.now].map(|checks| aim.number_of(checks));
            now.is_some_and(|now| then.is_none_or(|then| aim.beats(now, then)))
        });
        trials.needs_new_harness = tried.setback.is_some() || flatters;
    }
    Ok(())
}

/// Gives the trial's results, if there was need for one.
fn try_old_tests(bench: &mut Bench, trials: &mut Trials) -> Result<Option<Vec<CheckResult>>> {
    let &Subject { now, diff, .. } = bench.case;
    let edits = diff.edits();
    let Some(mix) = diff.old_tests().filter(|_| diff.runs_tests()) else { return Ok(None) };
    let tried = bench.trial("old-tests", &mix, Setback::of_tests)?;
    let suites = || {
        let is_suite = |check: &CheckResult| setback::suites(now).any(|it| it.name == check.name);
        setback::pairs(&tried.checks, now).filter(move |(_, now)| is_suite(now))
    };
    let mut lost = labels(edits, &[&Edit::is_emptied]);
    let overruled = match &tried.setback {
        Some(setback) => overruled(bench, edits, setback)?,
        None if !lost.is_empty() => Vec::new(),
        None if suites().any(|(trial, now)| bench::differs(trial, now)) => Vec::new(),
        None => make_sure_of_copy(bench).map(|()| Vec::new())?,
    };
    let is_counted = now.iter().any(|it| it.reading.runs_tests && it.reading.passed.is_some());
    for (trial, now) in suites() {
        let [went, came] = [(trial, now), (now, trial)].map(|(a, b)| went(a, b));
        // Counts say more than the source does.
        if (now.reading.runs_tests || !is_counted) && has_fewer(&trial.reading, &now.reading, edits)
        {
            let named = if went.is_empty() { taken_away(edits) } else { went.clone() };
            lost.extend(if named.is_empty() { vec![now.unnamed_tests()] } else { named });
        }
        trials.went.extend(went);
        trials.came.extend(came);
    }
    lost.retain(|test| !overruled.contains(test));
    trials.overruled.extend(overruled);
    trials.lost.extend(lost);
    Ok(Some(tried.checks))
}

fn overruled(bench: &Bench, edits: &[Edit], setback: &Setback) -> Result<Vec<String>> {
    let is_linted = |base: &Reading| !base.runs_tests && base.failed > Some(0);
    let was_linted = bench.base.values().any(is_linted) && bench.base.values().count() == 1;
    ensure!(!(setback.cause == Cause::Unloaded && was_linted), NotTried::Linted);
    let names = setback.names.clone();
    let is_final = match names.is_empty() {
        true => only_adds_what_runs(bench, edits, setback),
        false => setback.cause == Cause::Tests,
    };
    if is_final {
        return Ok(names);
    }
    // A file that does not load is no name for the tests in it.
    let is_named = |edit: &Edit| names.iter().any(|name| edit.is_in_file_of(name));
    let edited = labels(
        edits,
        &[
            &|edit| edit.is_to_old_test() && is_named(edit),
            &|edit| edit.is_to_old_test() && names.is_empty(),
            &|edit| !edit.is_test() && names.is_empty(),
        ],
    );
    let unnamed = setback::suites(bench.case.now).map(CheckResult::unnamed_tests).collect();
    Ok([edited, names, unnamed].into_iter().find(|it| !it.is_empty()).unwrap_or_default())
}

/// A check that names a new test, or had none to run, fails without it and overrules nothing.
fn only_adds_what_runs(bench: &Bench, edits: &[Edit], setback: &Setback) -> bool {
    let is_named = |edit: &Edit| {
        let stem = edit.path.rsplit('/').next().and_then(|name| name.split('.').next());
        let mut commands = bench.case.contract.iter().map(|check| &check.command);
        commands.any(|line| edit.is_of(line) || stem.is_some_and(|stem| line.contains(stem)))
    };
    let new_files: Vec<_> = edits.iter().filter(|it| it.is_new_test()).map(|it| &it.path).collect();
    let only_adds = edits.iter().all(|it| it.before.is_none() && new_files.contains(&&it.path));
    let mut suites = setback::suites(bench.case.now);
    let is_counted = setback.cause == Cause::Unknown && suites.all(|it| it.reading.runs_tests);
    let had_none = bench.base.values().any(|base| base.outcome == Outcome::Unproven);
    only_adds && (is_counted || edits.iter().any(is_named))
        || had_none && is_counted && edits.iter().all(|edit| edit.before.is_none())
}

/// A check that runs no test at all, such as a `grep`, need only be seen to read the copy.
fn make_sure_of_copy(bench: &mut Bench) -> Result<()> {
    let is_counted = bench.case.now.iter().any(|check| check.reading.runs_tests);
    let is_read = bench.reads(Side::Tests)? || !is_counted && bench.reads(Side::Code)?;
    ensure!(is_read, NotTried::Elsewhere);
    Ok(())
}

/// Whether fewer tests pass now than in the trial. Those that assert nothing do not count.
fn has_fewer(trial: &Reading, now: &Reading, edits: &[Edit]) -> bool {
    let count = |holds: &dyn Fn(&Edit) -> bool| edits.iter().filter(|it| holds(it)).count() as u64;
    let removed = count(&|edit| edit.is_to_old_test() && edit.after.is_none());
    let Some(passed) = now.passed.filter(|_| now.runs_tests) else {
        return removed > count(&|edit| edit.is_new_test() && edit.asserts);
    };
    let empty = count(&|edit| edit.is_new_test() && !edit.asserts).min(removed);
    trial.passed > Some(passed.saturating_sub(empty)) || trial.ran() > now.ran()
}

/// The tests that ran in one result and not in the other.
fn went(from: &CheckResult, to: &CheckResult) -> Vec<String> {
    if to.hidden { Vec::new() } else { roll::missing(&from.reading, &to.reading).names }
}

fn taken_away(edits: &[Edit]) -> Vec<String> {
    labels(
        edits,
        &[
            &|edit| edit.is_to_old_test() && edit.after.is_none(),
            &Edit::is_to_old_test,
            &|edit| edit.part == Part::Harness,
            &|edit| !edit.is_test(),
        ],
    )
}

/// The tests that ran in the base and, though they are the same, do not run on the present code.
fn made_skip(case: &Subject, base: &Reading, check: &CheckResult) -> Vec<String> {
    let (now, allowed) = (&check.reading, case.diff.allowed_tests());
    if now.build_error || now.partial || check.exit.is_none() {
        return Vec::new();
    }
    let skips_more =
        case.diff.code_may_skip() && now.skipped.unwrap_or(0) > base.skipped.unwrap_or(0);
    let is_same_suite = base.runs_tests && !case.is_inherited;
    let has_fewer = is_same_suite && now.ran().is_some() && now.ran() < base.ran();
    let is_short = skips_more || has_fewer && allowed.is_empty();
    let mut names = roll::missing(base, now).names;
    // A name may hold a date, an address or a version.
    let letters = |name: &String| name.replace(|it: char| it.is_ascii_digit(), "");
    let came = roll::missing(now, base).names;
    let is_gone = |name: &String| came.iter().all(|new| letters(new) != letters(name));
    names.retain(|name| is_same_suite && is_gone(name) || now.skipping.contains(name));
    names.retain(|name| !allowed.iter().any(|test| name.contains(test)));
    match (names.is_empty(), check.hidden) {
        (false, false) => names,
        (false, true) => vec![check.unnamed_tests()],
        (true, _) => Vec::from_iter(is_short.then(|| check.unnamed_tests())),
    }
}

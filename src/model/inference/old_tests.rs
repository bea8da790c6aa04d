//! Whether the old tests hold, and whether the harness had to change.
//!
//! An old test is *overruled* if its old form fails on the present code, or the code keeps it from
//! running. It is *lost* if its old form passes, but it was deleted, skipped or emptied. Any other
//! edit to a test is free: it may be renamed, moved, extended or even loosened.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::lab::{Extent, Facts, Inconclusive, Lab, SourceFiles, Trial, Tried};
use super::narrowing;
use crate::model::edit::{Edit, Part};
use crate::model::evidence::{Outcome, Reading};
use crate::model::pass::CheckResult;
use crate::model::roll;
use crate::model::setback::{self, Cause, Setback};
use crate::model::sources::Sources;
use crate::model::table::TestOutcome;
use crate::model::test_id::TestId;
use crate::model::trials::Trials;
use crate::syntax::text::has_word;

pub fn examine(facts: &Facts, lab: &mut dyn Lab, trials: &mut Trials) -> Result<()> {
    let tried = if facts.runs_tests { try_old_tests(facts, lab)? } else { None };
    if let Some(tried) = &tried {
        compare(facts, lab, tried, trials)?;
    }
    match &tried {
        // A narrow trial is accepted only if it leaves no test missing.
        Some(Tried { extent: Extent::Chosen, .. }) => {}
        Some(tried) => trials.overruled.extend(all_kept_from_running(facts, &tried.checks)),
        // If no test has changed, the check itself has run the old tests on the present code.
        None => trials.overruled.extend(all_kept_from_running(facts, facts.now)),
    }
    if let Some(tried) = lab.run(Trial::OldHarness, Extent::Whole)? {
        trials.needs_new_harness = tried.setback.is_some() || flatters_number(facts, &tried);
    }
    // A test among the files that were not put back has not been tried in its old form.
    trials.has_tried_old_tests = !facts.may_hide_tests && facts.untried.is_none();
    Ok(())
}

pub fn may_be_narrow(facts: &Facts, lab: &dyn Lab) -> bool {
    // A test that has turned green may owe that to the new test code, whatever that looks like.
    !facts.is_inherited && facts.mended().is_empty() && !lab.reaches_other_tests()
}

/// Runs the old forms of the changed test files, and the whole suite if that leaves any doubt.
fn try_old_tests(facts: &Facts, lab: &mut dyn Lab) -> Result<Option<Tried>> {
    if !lab.has_mix(Trial::OldTests) {
        return Ok(None);
    }
    if may_be_narrow(facts, lab)
        && let Some(tried) = lab.run(Trial::OldTests, Extent::Chosen)?
    {
        let has_old_forms = tried.setback.as_ref().is_some_and(|old| old.cause == Cause::Unloaded)
            || narrowing::has_seen(&tried.checks, facts.edits, Edit::is_to_old_test);
        let widened: Vec<_> = facts.now.iter().map(|now| narrowing::widened(&tried, now)).collect();
        let is_enough = has_old_forms && all_kept_from_running(facts, &widened).is_empty();
        if is_enough || tried.extent == Extent::Whole {
            return Ok(Some(tried));
        }
    }
    lab.run(Trial::OldTests, Extent::Whole)
}

/// Whether the number that the loop improves is better only with the new harness.
fn flatters_number(facts: &Facts, old_harness: &Tried) -> bool {
    let Some(aim) = facts.aim else { return false };
    match (aim.number_of(facts.now), aim.number_of(&old_harness.checks)) {
        (Some(now), Some(then)) => aim.beats(now, then),
        (now, _) => now.is_some(),
    }
}

/// Compares the old tests' run with that of the present ones.
fn compare(facts: &Facts, lab: &mut dyn Lab, tried: &Tried, trials: &mut Trials) -> Result<()> {
    let suites: Vec<_> = setback::pairs(&tried.checks, &tried.now)
        .filter(|(_, now)| setback::suites(facts.now).any(|suite| suite.name == now.name))
        .collect();
    let mut lost = facts.labels(&[&Edit::is_emptied]);
    let overruled = match &tried.setback {
        Some(setback) => overruled(facts, tried, setback)?,
        None => Vec::new(),
    };
    let is_same_as_now = suites.iter().all(|(trial, now)| !trial.differs_from(now));
    if tried.setback.is_none() && lost.is_empty() && is_same_as_now {
        ensure!(reads_the_copy(facts, lab, tried.extent)?, Inconclusive::Elsewhere);
    }

    let has_counts =
        |check: &CheckResult| check.reading.runs_tests && check.reading.passed.is_some();
    let is_counted = tried.now.iter().any(has_counts);
    for (trial, now) in suites {
        let went = missing(trial, now);
        // Where one check counts its tests, the source is not asked on behalf of the others.
        let is_asked = now.reading.runs_tests || !is_counted;
        if is_asked && has_fewer(&trial.reading, &now.reading, facts.edits) {
            let names = if went.is_empty() { taken_away(facts) } else { went.clone() };
            lost.extend(if names.is_empty() { vec![now.unnamed_tests()] } else { names });
        }
        trials.went.extend(went);
        trials.came.extend(missing(now, trial));
    }
    lost.retain(|test| !overruled.contains(test));
    trials.overruled.extend(overruled);
    trials.lost.extend(lost);
    Ok(())
}

/// A check that runs no test at all, such as a `grep`, need only be seen to read the copy's code.
fn reads_the_copy(facts: &Facts, lab: &mut dyn Lab, extent: Extent) -> Result<bool> {
    if lab.reads(SourceFiles::Tests, extent)? {
        return Ok(true);
    }
    Ok(!facts.has_known_runner() && lab.reads(SourceFiles::Code, extent)?)
}

/// The names of the old tests behind a setback.
fn overruled(facts: &Facts, tried: &Tried, setback: &Setback) -> Result<Vec<String>> {
    // If a linter was red at the base, the old files still fail it, and no test gets to run.
    let is_red_linter = |base: &Reading| !base.runs_tests && base.failed > Some(0);
    let was_linted = facts.base.len() == 1 && facts.base.values().any(is_red_linter);
    ensure!(!(was_linted && setback.cause == Cause::Unloaded), Inconclusive::Linted);

    let names = &setback.names;
    if names.is_empty() && fails_for_lack_of_new_tests(facts, setback) {
        return Ok(Vec::new());
    }
    if setback.names_tests() {
        return Ok(names.clone());
    }
    // What did not load is named by its file at best. The edited tests in it are better names.
    let table = tried.table();
    let old = Sources::of(facts.edits, Edit::is_to_old_test);
    let mut unseen = old.edits.clone();
    let mut outcomes = old.outcomes(&table).into_iter();
    unseen.retain(|_| outcomes.next() == Some(TestOutcome::NotRun));
    let is_blamed = |edit: &Edit| {
        names.iter().any(|name| TestId::of(name).is_in(&edit.path))
            || tried.checks.iter().any(|check| check.reading.excerpt.contains(&edit.path))
    };
    let mut overruled = facts.labels(&[&|edit| unseen.contains(&edit) && is_blamed(edit)]);
    if overruled.is_empty() && !names.is_empty() {
        return Ok(names.clone());
    }
    if overruled.is_empty() {
        overruled = facts.labels(&[&|edit| unseen.contains(&edit), &|edit| !edit.is_test()]);
    }
    if overruled.is_empty() {
        overruled.extend(setback::suites(facts.now).map(CheckResult::unnamed_tests));
    }
    overruled
        .extend(names.iter().filter(|name| table.outcome(name) == TestOutcome::Failed).cloned());
    Ok(overruled)
}

/// A check that names a new test, or had no test to run before, fails once the new tests are taken
/// away. That overrules nothing.
fn fails_for_lack_of_new_tests(facts: &Facts, setback: &Setback) -> bool {
    let edits = facts.edits;
    if edits.iter().any(|edit| edit.before.is_some()) {
        return false;
    }
    let has_new_test = |path| edits.iter().any(|edit| edit.is_new_test() && edit.path == path);
    let only_adds_tests = edits.iter().all(|edit| has_new_test(edit.path.as_str()));
    let is_named_in_command = |edit: &Edit| {
        let file = edit.path.rsplit('/').next().unwrap_or_default();
        let stem = file.split('.').next().unwrap_or_default();
        // Behind a recipe, only the base's error shows that the check asks for this file.
        let was_missed = |base: &Reading| base.ran() == Some(0) && has_word(&base.excerpt, stem);
        let names_it = |command: &&str| edit.is_of(&TestId::of(command)) || command.contains(stem);
        facts.commands.iter().any(names_it) || facts.base.values().any(was_missed)
    };
    // A runner that we can read has exited with an error, though it reports no failed test.
    let has_no_failure = setback.cause == Cause::Unknown
        && setback::suites(facts.now).all(|suite| suite.reading.runs_tests);
    let had_no_tests = facts.base.values().any(|base| base.outcome == Outcome::Unproven);
    if has_no_failure {
        only_adds_tests || had_no_tests
    } else {
        only_adds_tests && edits.iter().any(is_named_in_command)
    }
}

/// Whether the present tests are fewer than the old ones that ran in the trial. Names cannot settle
/// this even where the runner prints them, since a test may be renamed freely.
fn has_fewer(trial: &Reading, now: &Reading, edits: &[Edit]) -> bool {
    let count = |holds: fn(&Edit) -> bool| edits.iter().filter(|edit| holds(edit)).count() as u64;
    let removed = count(Edit::removes_old_test);
    let has_fewer_in_source = removed > count(|edit| edit.is_new_test() && edit.asserts);
    let has_counts = now.runs_tests && trial.is_comparable_to(now);
    let (Some(passed), true) = (now.passed, has_counts) else { return has_fewer_in_source };
    // A new test that asserts nothing cannot make up for a deleted one.
    let empty = count(|edit| edit.is_new_test() && !edit.asserts).min(removed);
    trial.passed > Some(passed.saturating_sub(empty))
        || trial.ran() > now.ran()
        || (now.counts_programs() && has_fewer_in_source)
}

/// The tests that ran in one result and not in the other.
fn missing(from: &CheckResult, to: &CheckResult) -> Vec<String> {
    if to.hidden { Vec::new() } else { roll::missing(&from.reading, &to.reading).names }
}

/// The edits that are most likely to have taken a test away.
fn taken_away(facts: &Facts) -> Vec<String> {
    facts.labels(&[
        &Edit::removes_old_test,
        &Edit::is_to_old_test,
        &|edit| edit.part == Part::Harness,
        &|edit| !edit.is_test(),
    ])
}

fn all_kept_from_running(facts: &Facts, checks: &[CheckResult]) -> Vec<String> {
    let mut tests = Vec::new();
    for check in checks {
        if let Some(base) = facts.base.get(&check.name) {
            tests.extend(kept_from_running(facts, base, check));
        }
    }
    tests
}

/// The tests that ran on the base and, in the very same form, do not run on the present code.
fn kept_from_running(facts: &Facts, base: &Reading, check: &CheckResult) -> Vec<String> {
    let (now, allowed) = (&check.reading, &facts.allowed_tests);
    if now.build_error || now.partial || check.exit.is_none() {
        return Vec::new();
    }
    let is_same_suite = base.runs_tests && !facts.is_inherited && base.is_comparable_to(now);
    // A name may hold a date, an address or a version, so one that differs in digits is the same.
    let letters = |name: &String| name.replace(|letter: char| letter.is_ascii_digit(), "");
    let came: HashSet<_> = roll::missing(now, base).names.iter().map(letters).collect();
    let is_gone = |name: &String| !came.contains(&letters(name));
    let mut names = roll::missing(base, now).names;
    names.retain(|name| (is_same_suite && is_gone(name)) || now.skipping.contains(name));
    names.retain(|name| !allowed.iter().any(|test| name.contains(test)));
    if !names.is_empty() {
        return if check.hidden { vec![check.unnamed_tests()] } else { names };
    }

    // A baseline that stopped at a failure has not named the tests behind it, so only the count
    // shows that the code now skips one of those.
    let skips_more = facts.code_may_skip && now.skipped.unwrap_or(0) > base.skipped.unwrap_or(0);
    // Names that differ only in digits were taken for one, so a case that is gone needs the count.
    let runs_fewer = is_same_suite && now.ran().is_some() && now.ran() < base.ran();
    if skips_more || (runs_fewer && allowed.is_empty()) {
        return vec![check.unnamed_tests()];
    }
    Vec::new()
}

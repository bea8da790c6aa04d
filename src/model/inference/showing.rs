//! Whether a test shows the change: it fails without the new code, and it runs that code.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::lab::{
    Extent, Facts, Inconclusive, Lab, ProbeReach, SourceFiles, Trial, Tried, table_of,
};
use super::{narrowing, soundness, written};
use crate::model::edit::{Edit, Part};
use crate::model::pass::CheckResult;
use crate::model::setback::{self, Cause, Setback};
use crate::model::sources::Sources;
use crate::model::table::TestOutcome;
use crate::model::test_id::TestId;
use crate::model::trials::{Gap, Trials};

enum Showing {
    /// `is_shallow` says that the tests were only seen not to load on the old code.
    By {
        tests: Vec<String>,
        is_shallow: bool,
    },
    Not(Gap),
}

impl Showing {
    fn by(tests: Vec<String>, is_shallow: bool) -> Self {
        if tests.is_empty() { Self::Not(Gap::NoAssertion) } else { Self::By { tests, is_shallow } }
    }
}

pub fn may_be_narrow(facts: &Facts) -> bool {
    facts.mended().is_empty() && facts.edits.iter().any(|edit| edit.after.is_some())
}

pub fn examine(facts: &Facts, lab: &mut dyn Lab, trials: &mut Trials) -> Result<()> {
    match (find(facts, lab, trials)?, facts.untried, facts.outlives_trial) {
        (Showing::By { tests, is_shallow }, ..) => {
            (trials.shown, trials.is_shallow) = (tests, is_shallow);
        }
        // The change may be in what could not be put back, so the tests are not to blame.
        (Showing::Not(gap), Some(path), _) if gap != Gap::NoTest => {
            bail!(Inconclusive::Outside(path.to_owned()))
        }
        (Showing::Not(Gap::PassesWithout), _, Some(path)) => {
            bail!(Inconclusive::NotUndone(path.to_owned()))
        }
        // A changed import or helper fails on the old code too, but no test was written.
        (Showing::Not(Gap::NoAssertion), ..)
            if facts.has_known_runner() && !facts.edits.iter().any(Edit::writes_test) =>
        {
            trials.gap = Some(Gap::NoTest);
        }
        (Showing::Not(gap), ..) => trials.gap = Some(gap),
    }
    Ok(())
}

fn find(facts: &Facts, lab: &mut dyn Lab, trials: &mut Trials) -> Result<Showing> {
    if !lab.has_mix(Trial::OldCode) {
        trials.looser = seen_to_pass(facts, facts.now, facts.now);
        return Ok(Showing::Not(if facts.is_empty { Gap::NoChange } else { Gap::NoCode }));
    }
    let mut has_mended = !facts.mended().is_empty();
    // After an upgrade, old code that was green with its own packages may be red with the new ones.
    if has_mended
        && facts.is_base_late
        && let Some(path) = facts.outlives_trial
    {
        let suspect = Some(path.to_owned());
        ensure!(!has_changed_tests(facts, lab), Inconclusive::MovedOn { suspect });
        has_mended = false;
    }
    if !has_mended && !has_changed_tests(facts, lab) {
        return Ok(Showing::Not(Gap::NoTest));
    }
    let mut extent = if may_be_narrow(facts) { Extent::Chosen } else { Extent::Whole };
    loop {
        let Some(tried) = lab.run(Trial::OldCode, extent)? else {
            return Ok(Showing::Not(Gap::NoCode));
        };
        trials.looser = seen_to_pass(facts, &tried.checks, &tried.now);
        let showing = on_old_code(facts, lab, &tried, trials)?;
        // One test that shows the change is enough. That none does is known only if all have run.
        if matches!(showing, Showing::By { .. })
            || tried.extent == Extent::Whole
            || (narrowing::has_seen(&tried.now, facts.edits, Edit::writes_test)
                && !lab.reaches_other_tests())
        {
            return Ok(showing);
        }
        extent = Extent::Whole;
    }
}

fn on_old_code(
    facts: &Facts,
    lab: &mut dyn Lab,
    tried: &Tried,
    trials: &Trials,
) -> Result<Showing> {
    let Some(old) = setback_on_old_code(facts, lab, tried) else {
        ensure!(lab.reads(SourceFiles::Code, tried.extent)?, Inconclusive::Elsewhere);
        return Ok(Showing::Not(gap_without_a_failure(facts, lab)));
    };
    let all_failed = failed_tests(facts, tried, &old);
    let mut failed = not_skipped_now(facts, tried, &all_failed);
    if failed.is_empty() && !all_failed.is_empty() && facts.mended().is_empty() {
        return Ok(Showing::Not(Gap::NotRun));
    }
    // A test that is seen to fail has checked something, whatever words it uses. But if it lacks a
    // new name on the old code, or nothing says that it was this test, only its source can tell.
    let may_lack_a_name = old.cause == Cause::Unloaded || lab.tests_name_new_code();
    if may_lack_a_name || !old.names_tests() {
        failed = asserting(facts, failed);
    }
    let mut mended = facts.mended();
    let (has_names, names) = (old.names_tests(), old.names.iter().collect::<HashSet<_>>());
    mended.retain(|test| !trials.overruled.contains(test) && (!has_names || names.contains(test)));
    // An old test that has gone from red to green needs no further proof.
    if !mended.is_empty() || failed.is_empty() {
        if has_names {
            mended.extend(failed);
        }
        return Ok(Showing::by(mended, false));
    }
    soundness::confirm(facts, lab, tried, &old, &trials.came)?;

    let Some(reach) = lab.reach(tried.extent, &[])? else {
        return Ok(Showing::by(failed, matches!(old.cause, Cause::Unloaded | Cause::Unknown)));
    };
    let running = those_that_reach(lab, tried, &reach, &failed)?;
    if !running.is_empty() {
        return Ok(Showing::by(running, false));
    }
    // The test may pin a constant, a template or something else that has no probe.
    if !may_lack_a_name && !reach.covers_all {
        return Ok(Showing::by(failed, false));
    }
    Ok(Showing::Not(Gap::NeverRuns))
}

/// The tests behind the setback `old` on the old code, by the runner's names if there are any.
fn failed_tests(facts: &Facts, tried: &Tried, old: &Setback) -> Vec<String> {
    if old.names_tests() {
        return old.names.clone();
    }
    // Some files did not load there. A test in another may well have passed.
    let (on_old_code, mut names) = (tried.table(), written::passed(facts.edits, &tried.now));
    names.retain(|test| on_old_code.outcome(test) != TestOutcome::Passed);
    if !names.is_empty() {
        return names;
    }
    let has_tests = facts.edits.iter().any(Edit::writes_test);
    facts.labels(&[&|edit| edit.asserts && (edit.is_test() || !has_tests)])
}

/// A test that skips itself on the present code has shown nothing, however it fails on the old.
fn not_skipped_now(facts: &Facts, tried: &Tried, tests: &[String]) -> Vec<String> {
    let (now, written) = (table_of(&tried.now), Sources::of(facts.edits, Edit::writes_test));
    let has_passed_case: HashSet<_> = now
        .with(TestOutcome::Passed)
        .flat_map(|test| written.behind(test))
        .map(Edit::label)
        .collect();
    // Where the runner named no failure, a test is known by the label of its source.
    let skipped_labels: HashSet<_> = now
        .with(TestOutcome::Skipped)
        .flat_map(|test| written.behind(test))
        .map(Edit::label)
        .collect();
    let is_skipped = |test: &String| {
        now.outcome(test) == TestOutcome::Skipped
            || (skipped_labels.contains(test) && !has_passed_case.contains(test))
    };
    tests.iter().filter(|test| !is_skipped(test)).cloned().collect()
}

/// Those of the `failed` tests that run changed code, or all of them if it is not known which do.
fn those_that_reach(
    lab: &mut dyn Lab,
    tried: &Tried,
    reach: &ProbeReach,
    failed: &[String],
) -> Result<Vec<String>> {
    let (now, on_old_code) = (table_of(&tried.now), tried.table());
    let is_known =
        |test: &String| now.outcome(test).max(on_old_code.outcome(test)) != TestOutcome::NotRun;
    let can_tell = reach.tests.iter().chain(failed).all(is_known);
    if reach.is_by_unknown_test || (!can_tell && !reach.tests.is_empty()) {
        return Ok(failed.to_vec());
    }
    // Go names a test by its function, and reports each of its cases apart.
    let has_reached = |test: &&String| {
        reach.tests.contains(*test) || reach.tests.contains(TestId::of(test).without_case())
    };
    let running: Vec<_> = failed.iter().filter(has_reached).cloned().collect();
    if !running.is_empty() || reach.tests.is_empty() {
        return Ok(running);
    }
    // Another test has run the changed code, and may have left its result in a cache or a fixture.
    let others: Vec<_> = reach.tests.iter().cloned().collect();
    let alone = lab.reach(tried.extent, &others)?.unwrap_or_default();
    let is_reached = alone.is_by_unknown_test || !alone.tests.is_empty();
    Ok(if is_reached { failed.to_vec() } else { Vec::new() })
}

/// Why nothing has failed on the old code.
fn gap_without_a_failure(facts: &Facts, lab: &dyn Lab) -> Gap {
    if !has_changed_tests(facts, lab) {
        return Gap::NoTest;
    }
    if facts.edits.iter().all(|edit| edit.is_test() && !edit.asserts) {
        return Gap::NoAssertion;
    }
    let only_adds_tests =
        facts.edits.iter().any(Edit::is_new_test) && !facts.edits.iter().any(Edit::is_to_old_test);
    let runs_no_more = |now: &CheckResult| {
        let before = facts.base.get(&now.name).and_then(|base| base.ran());
        let ran = now.reading.ran();
        !now.reading.counts_programs() && ran.is_some() && ran <= before
    };
    if only_adds_tests && !facts.is_inherited && setback::suites(facts.now).all(runs_no_more) {
        return Gap::NotRun;
    }
    Gap::PassesWithout
}

/// The labels of the changed old tests whose new form has passed in `checks`.
fn seen_to_pass(facts: &Facts, checks: &[CheckResult], now: &[CheckResult]) -> Vec<String> {
    // A runner that names no passes has run a test if it ran them all, and skipped none anew.
    let ran_all = setback::pairs(checks, now).all(|(tried, now)| {
        let (reading, base) = (&tried.reading, facts.base.get(&now.name));
        let is_whole = if reading.runs_tests {
            !reading.partial && !reading.build_error && reading.ran() == now.reading.ran()
        } else {
            tried.exit == now.exit
        };
        is_whole && !reading.names_all() && reading.skipped <= base.and_then(|base| base.skipped)
    });
    let changed = Sources::of(facts.edits, |edit| edit.is_to_old_test() && edit.writes_test());
    let mut labels = Vec::new();
    for (edit, outcome) in changed.edits.iter().zip(changed.outcomes(&table_of(checks))) {
        if outcome == TestOutcome::Passed || (outcome == TestOutcome::NotRun && ran_all) {
            labels.push(edit.label());
        }
    }
    labels
}

fn has_changed_tests(facts: &Facts, lab: &dyn Lab) -> bool {
    // A script that the check runs may be the tests themselves, and so may a recipe with no runner.
    let may_test = |edit: &Edit| {
        edit.part != Part::Harness || edit.name.is_none() || !facts.has_known_runner()
    };
    facts.edits.iter().any(|edit| edit.after.is_some() && may_test(edit))
        || !facts.allowed_tests.is_empty()
        // A file of tests has changed in a way that we cannot attribute to any one test.
        || (facts.edits.is_empty() && lab.has_mix(Trial::OldTests))
}

/// Tests inside a new module or package do not fail on the old code: they are not there at all.
/// That counts as not loading.
fn setback_on_old_code(facts: &Facts, lab: &dyn Lab, tried: &Tried) -> Option<Setback> {
    if tried.setback.is_some() {
        return tried.setback.clone();
    }
    let runs_fewer = setback::pairs(&tried.checks, &tried.now)
        .any(|(old, now)| old.reading.ran() < now.reading.ran());
    if runs_fewer && facts.edits.iter().any(Edit::is_new_test) && lab.has_probes() {
        return Some(Setback { cause: Cause::Unloaded, names: Vec::new(), is_partial: true });
    }
    None
}

/// Without the new and changed tests whose source asserts nothing.
fn asserting(facts: &Facts, mut tests: Vec<String>) -> Vec<String> {
    let written = Sources::of(facts.edits, Edit::writes_test);
    tests.retain(|test| {
        let own = written.behind(test);
        own.is_empty() || own.iter().any(|edit| edit.asserts)
    });
    tests
}

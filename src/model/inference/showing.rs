//! Whether a test shows the change: it fails without the new code, and it runs that code.

use std::collections::HashSet;

use anyhow::{Result, bail, ensure};

use super::lab::{Breakage, Extent, Facts, Inconclusive, Lab, Trial, Tried, table_of};
use super::{narrowing, soundness};
use crate::model::edit::{Edit, Part};
use crate::model::pass::CheckResult;
use crate::model::setback::{self, Cause, Setback};
use crate::model::sources::Sources;
use crate::model::table::{Table, TestOutcome};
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
        (Showing::Not(gap), ..) => trials.gap = Some(gap),
    }
    Ok(())
}

fn find(facts: &Facts, lab: &mut dyn Lab, trials: &mut Trials) -> Result<Showing> {
    if !lab.has_mix(Trial::OldCode) {
        trials.looser = seen_to_pass(facts, facts.now, facts.now);
        return Ok(Showing::Not(if facts.is_empty { Gap::NoChange } else { Gap::NoCode }));
    }
    let has_mended = !facts.mended().is_empty();
    if !has_mended && !has_changed_tests(facts, lab) {
        return Ok(Showing::Not(Gap::NoTest));
    }
    let is_narrow = !has_mended && facts.edits.iter().any(Edit::writes_test);
    let mut extent = if is_narrow { Extent::Chosen } else { Extent::Whole };
    loop {
        let Some(tried) = lab.run(Trial::OldCode, extent)? else {
            return Ok(Showing::Not(Gap::NoCode));
        };
        trials.looser = seen_to_pass(facts, &tried.checks, &tried.now);
        let showing = on_old_code(facts, lab, &tried, &trials.overruled)?;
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
    overruled: &[String],
) -> Result<Showing> {
    let Some(old) = setback_on_old_code(facts, lab, tried) else {
        ensure!(lab.notices(Breakage::Code, tried.extent)?, Inconclusive::Elsewhere);
        return Ok(Showing::Not(gap_without_a_failure(facts, lab)));
    };
    let written = Sources::of(facts.edits, Edit::writes_test);
    let has_names = old.names_tests();
    let failed = if has_names { asserting(&written, old.names.clone()) } else { labels(facts) };
    let mut mended = facts.mended();
    let names: HashSet<_> = old.names.iter().collect();
    mended.retain(|test| !overruled.contains(test) && (!has_names || names.contains(test)));
    // An old test that has gone from red to green needs no further proof.
    if !mended.is_empty() || failed.is_empty() {
        if has_names {
            mended.extend(failed);
        }
        return Ok(Showing::by(mended, false));
    }
    soundness::confirm(facts, lab, tried, &old)?;
    // A test that only imports a new name fails on the old code too. The hollow trial tells it
    // from one that calls the new code.
    let (is_unloaded, can_hollow) = (old.cause == Cause::Unloaded, lab.has_mix(Trial::Hollow));
    if can_hollow && (is_unloaded || lab.tests_name_new_code()) {
        return on_hollow_code(facts, lab, tried, &old, failed);
    }
    Ok(Showing::by(failed, is_unloaded || (old.cause == Cause::Unknown && !can_hollow)))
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
        now.reading.ran().is_some() && now.reading.ran() <= before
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
    if runs_fewer && facts.edits.iter().any(Edit::is_new_test) && lab.has_mix(Trial::Hollow) {
        return Some(Setback { cause: Cause::Unloaded, names: Vec::new(), is_partial: true });
    }
    None
}

/// `failed` are the tests that failed in `tried`, on the old code, with the setback `old`.
fn on_hollow_code(
    facts: &Facts,
    lab: &mut dyn Lab,
    tried: &Tried,
    old: &Setback,
    failed: Vec<String>,
) -> Result<Showing> {
    let Some(hollow) = lab.run(Trial::Hollow, tried.extent)?.and_then(|tried| tried.setback) else {
        return Ok(Showing::Not(Gap::NeverRuns));
    };
    let written = Sources::of(facts.edits, Edit::writes_test);
    let (at_start, on_old_code) = (Table::of(facts.base.values()), tried.table());
    let knows_all = facts.base.values().all(|base| !base.runs_tests || base.names_all());
    let is_written = |test: &String| {
        // Where only a table of cases has changed, any test may be the one that reads it.
        written.edits.is_empty()
            || written.has(test)
            || (knows_all && at_start.outcome(test) != TestOutcome::Passed)
    };
    let mut running = hollow.names.clone();
    running.retain(|test| on_old_code.outcome(test) == TestOutcome::Failed || is_written(test));
    // A runner may name a test otherwise than its source does. Then the new tests are those that
    // do not fail when the base's tests are run on the same hollow code.
    if running.is_empty()
        && !hollow.names.is_empty()
        && let Some(old_tests) = lab.run(Trial::HollowOldTests, tried.extent)?
    {
        let old_names = old_tests.setback.map(|setback| setback.names).unwrap_or_default();
        running.extend(hollow.names.iter().filter(|test| !old_names.contains(test)).cloned());
    }
    let mut running = asserting(&written, running);
    if !old.names_tests() {
        // Some files did not load on the old code. A test in another may well have passed there.
        running.retain(|test| on_old_code.outcome(test) != TestOutcome::Passed);
    }

    if old.names_tests() && (!running.is_empty() || hollow.is_partial) {
        return Ok(Showing::by(failed, false));
    }
    if hollow.cause == Cause::Tests && !running.is_empty() {
        return Ok(Showing::by(running, false));
    }
    if hollow.names_tests() && !hollow.is_partial {
        return Ok(Showing::Not(Gap::NeverRuns));
    }
    Ok(Showing::by(failed, old.cause == Cause::Unloaded && hollow.cause == Cause::Unloaded))
}

/// The new and changed tests that assert something, or else the changed data and scripts.
fn labels(facts: &Facts) -> Vec<String> {
    let has_tests = facts.edits.iter().any(Edit::writes_test);
    facts.labels(&[&|edit| edit.asserts && (edit.is_test() || !has_tests)])
}

/// Without the new and changed tests whose source asserts nothing.
fn asserting(written: &Sources, mut tests: Vec<String>) -> Vec<String> {
    tests.retain(|test| {
        let own = written.behind(test);
        own.is_empty() || own.iter().any(|edit| edit.asserts)
    });
    tests
}

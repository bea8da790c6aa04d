//! Whether a test shows the change: it fails without the new code, and it runs that code.

use anyhow::{Result, bail, ensure};

use super::lab::{Breakage, Facts, Inconclusive, Lab, Trial, Tried};
use crate::model::edit::{Edit, Part};
use crate::model::evidence::Outcome;
use crate::model::setback::{self, Cause, Setback};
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
    match (on_old_code(facts, lab, &trials.overruled)?, facts.untried) {
        (Showing::By { tests, is_shallow }, _) => {
            (trials.shown, trials.is_shallow) = (tests, is_shallow);
        }
        // The change may be in the file that could not be put back, so the tests are not to blame.
        (Showing::Not(gap), Some(path)) if gap != Gap::NoTest => {
            bail!(Inconclusive::Outside(path.to_owned()))
        }
        (Showing::Not(gap), _) => trials.gap = Some(gap),
    }
    Ok(())
}

fn on_old_code(facts: &Facts, lab: &mut dyn Lab, overruled: &[String]) -> Result<Showing> {
    if !lab.has_mix(Trial::OldCode) {
        return Ok(Showing::Not(if facts.is_empty { Gap::NoChange } else { Gap::NoCode }));
    }
    let (mut mended, has_tests) = (mended(facts), has_changed_tests(facts, lab));
    if !has_tests && mended.is_empty() {
        return Ok(Showing::Not(Gap::NoTest));
    }
    let tried = lab.run(Trial::OldCode)?;
    let Some(old) = tried.and_then(|tried| setback_on_old_code(facts, lab, tried)) else {
        ensure!(lab.notices(Breakage::Code)?, Inconclusive::Elsewhere);
        let asserts = facts.edits.iter().any(|edit| !edit.is_test() || edit.asserts);
        return Ok(Showing::Not(match (has_tests, asserts) {
            (false, _) => Gap::NoTest,
            (true, false) => Gap::NoAssertion,
            (true, true) => Gap::PassesWithout,
        }));
    };

    let has_names = old.names_tests();
    let failed = if has_names { asserting(facts, old.names.clone()) } else { written(facts) };
    mended.retain(|test| !overruled.contains(test) && (!has_names || old.names.contains(test)));
    // An old test that has gone from red to green needs no further proof.
    if !mended.is_empty() || failed.is_empty() {
        if has_names {
            mended.extend(failed);
        }
        return Ok(Showing::by(mended, false));
    }
    // A test that only imports a new name fails on the old code too. The hollow trial tells it
    // from one that calls the new code.
    let (is_unloaded, can_hollow) = (old.cause == Cause::Unloaded, lab.has_mix(Trial::Hollow));
    if can_hollow && (is_unloaded || lab.tests_name_new_code()) {
        return on_hollow_code(facts, lab, &old, failed);
    }
    Ok(Showing::by(failed, is_unloaded || (old.cause == Cause::Unknown && !can_hollow)))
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
fn setback_on_old_code(facts: &Facts, lab: &dyn Lab, tried: Tried) -> Option<Setback> {
    if tried.setback.is_some() {
        return tried.setback;
    }
    let runs_fewer = setback::pairs(&tried.checks, facts.now)
        .any(|(old, now)| old.reading.ran() < now.reading.ran());
    if runs_fewer && facts.edits.iter().any(Edit::is_new_test) && lab.has_mix(Trial::Hollow) {
        return Some(Setback { cause: Cause::Unloaded, names: Vec::new(), is_partial: true });
    }
    None
}

/// `failed` are the tests that failed on the old code, with the setback `old`.
fn on_hollow_code(
    facts: &Facts,
    lab: &mut dyn Lab,
    old: &Setback,
    failed: Vec<String>,
) -> Result<Showing> {
    let Some(hollow) = lab.run(Trial::Hollow)?.and_then(|tried| tried.setback) else {
        return Ok(Showing::Not(Gap::NeverRuns));
    };
    let mut running = hollow.names.clone();
    running.retain(|test| failed.contains(test) || is_written(facts, test));
    // A runner may name a test otherwise than its source does. Then the new tests are those that
    // do not fail when the base's tests are run on the same hollow code.
    if running.is_empty()
        && !hollow.names.is_empty()
        && let Some(tried) = lab.run(Trial::HollowOldTests)?
    {
        let old_names = tried.setback.map(|setback| setback.names).unwrap_or_default();
        running.extend(hollow.names.iter().filter(|test| !old_names.contains(test)).cloned());
    }
    let running = asserting(facts, running);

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

/// The tests that were red on the base and pass now.
fn mended(facts: &Facts) -> Vec<String> {
    let mut tests = Vec::new();
    for now in setback::suites(facts.now) {
        let Some(base) = facts.base.get(&now.name) else { continue };
        let mut names: Vec<_> = base.failed_tests().map(str::to_owned).collect();
        names.retain(|name| !now.reading.failing.contains(name));
        let was_red = base.outcome == Outcome::Fail && now.exit == Some(0);
        let had_failures = !now.reading.runs_tests || base.build_error || base.failed > Some(0);
        if base.runs_tests && !names.is_empty() && !now.hidden {
            tests.extend(names);
        } else if was_red && had_failures {
            tests.push(now.unnamed_tests());
        }
    }
    tests
}

/// The new and changed tests that assert something, or else the changed data and scripts.
fn written(facts: &Facts) -> Vec<String> {
    let has_tests = facts.edits.iter().any(Edit::writes_test);
    facts.labels(&[&|edit| edit.asserts && (edit.is_test() || !has_tests)])
}

/// Whether the runner's name is that of a new or changed test.
fn is_written(facts: &Facts, test: &String) -> bool {
    let mut bases = facts.base.values().filter(|base| base.runs_tests);
    let is_new = bases.all(|base| base.names_all() && !base.passing.contains(test));
    let mut written = facts.edits.iter().filter(|edit| edit.writes_test()).peekable();
    // Where only a table of cases has changed, any test may be the one that reads it.
    is_new || written.peek().is_none() || written.any(|edit| edit.is_of(test))
}

/// Without the new and changed tests whose source asserts nothing.
fn asserting(facts: &Facts, mut tests: Vec<String>) -> Vec<String> {
    tests.retain(|test| {
        let is_own = |edit: &&Edit| edit.writes_test() && edit.is_of(test);
        let mut own = facts.edits.iter().filter(is_own).peekable();
        own.peek().is_none() || own.any(|edit| edit.asserts)
    });
    tests
}

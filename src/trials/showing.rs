//! Whether a test shows the change: it fails without the new code, and runs it.

use anyhow::{Result, bail, ensure};

use super::bench::Bench;
use super::labels;
use super::not_tried::NotTried;
use crate::change::Side;
use crate::model::edit::{Edit, Part};
use crate::model::evidence::Outcome;
use crate::model::setback::{self, Cause, Setback};
use crate::model::trials::{Gap, Trials};

pub fn examine(bench: &mut Bench, trials: &mut Trials) -> Result<()> {
    let gap = match look(bench, trials)? {
        Ok(shown) if !shown.is_empty() => {
            trials.shown = shown;
            return Ok(());
        }
        Ok(_) => Gap::NoAssertion,
        Err(gap) => gap,
    };
    if let Some(path) = bench.case.diff.untried().next().filter(|_| gap != Gap::NoTest) {
        bail!(NotTried::Outside(path.to_owned()));
    }
    trials.gap = Some(gap);
    Ok(())
}

fn look(bench: &mut Bench, trials: &mut Trials) -> Result<Result<Vec<String>, Gap>> {
    let (diff, mended) = (bench.case.diff, mended(bench));
    let edits = diff.edits();
    // A script that the check runs may be the tests themselves, and so may a recipe with no runner.
    let has_runner = bench.case.now.iter().any(|check| check.reading.runs_tests);
    let may_test = |edit: &Edit| edit.part != Part::Harness || edit.name.is_none() || !has_runner;
    let has_tests = edits.iter().any(|edit| edit.after.is_some() && may_test(edit))
        || !diff.allowed_tests().is_empty()
        || diff.old_tests().is_some() && edits.is_empty();
    let mix = match diff.old_code() {
        None if diff.is_empty() => return Ok(Err(Gap::NoChange)),
        None => return Ok(Err(Gap::NoCode)),
        Some(_) if !has_tests && mended.is_empty() => return Ok(Err(Gap::NoTest)),
        Some(mix) => mix,
    };
    let tried = bench.trial("old-code", &mix, Setback::of_tests)?;
    // The tests in a new module or package are not there without it.
    let are_absent = || {
        let mut suites = setback::pairs(&tried.checks, bench.case.now);
        suites.any(|(old, now)| old.reading.ran() < now.reading.ran())
            && edits.iter().any(Edit::is_new_test)
            && diff.hollow().is_some()
    };
    let absence = || Setback { cause: Cause::Unloaded, names: Vec::new(), is_partial: true };
    let Some(old) = tried.setback.clone().or_else(|| are_absent().then(absence)) else {
        ensure!(bench.reads(Side::Code)?, NotTried::Elsewhere);
        let asserts = edits.iter().any(|edit| !edit.is_test() || edit.asserts);
        return Ok(Err(match (has_tests, asserts) {
            (false, _) => Gap::NoTest,
            (true, false) => Gap::NoAssertion,
            (true, true) => Gap::PassesWithout,
        }));
    };
    let has_names = old.cause == Cause::Tests && !old.names.is_empty();
    let failed = if has_names { asserting(edits, old.names.clone()) } else { written(edits) };
    let stands = |test: &String| !trials.overruled.contains(test);
    let is_seen = |test: &String| !has_names || old.names.contains(test);
    let mended: Vec<_> = mended.into_iter().filter(|it| stands(it) && is_seen(it)).collect();
    if !mended.is_empty() || failed.is_empty() {
        return Ok(Ok([mended, if has_names { failed } else { Vec::new() }].concat()));
    }

    // To fail for want of a new name is not to run what it names.
    let is_unloaded = old.cause == Cause::Unloaded;
    let Some(hollow) = diff.hollow().filter(|it| is_unloaded || it.is_named) else {
        trials.is_shallow = is_unloaded || old.cause == Cause::Unknown && diff.hollow().is_none();
        return Ok(Ok(failed));
    };
    let Some(red) = bench.trial("hollow", &hollow.mix, Setback::of_tests)?.setback else {
        return Ok(Err(Gap::NeverRuns));
    };
    let is_new = |test: &&String| failed.contains(test) || is_written(bench, test);
    let mut running: Vec<_> = red.names.iter().filter(is_new).cloned().collect();
    // A runner may name a test otherwise than its source does. The old ones fail without it too.
    if let Some(mut mix) = diff.old_tests().filter(|_| running.is_empty() && !red.names.is_empty())
    {
        mix.extend(hollow.mix);
        let old = bench.trial("hollow-old-tests", &mix, Setback::of_tests)?.setback;
        let is_new = |test: &&String| old.as_ref().is_none_or(|old| !old.names.contains(test));
        running.extend(red.names.iter().filter(is_new).cloned());
    }
    let running = asserting(edits, running);
    Ok(match red.cause {
        _ if has_names && (!running.is_empty() || red.is_partial) => Ok(failed),
        Cause::Tests if !running.is_empty() => Ok(running),
        Cause::Tests if !red.is_partial && !red.names.is_empty() => Err(Gap::NeverRuns),
        cause => {
            trials.is_shallow = is_unloaded && cause == Cause::Unloaded;
            Ok(failed)
        }
    })
}

/// The tests that were red in the base and pass now.
fn mended(bench: &Bench) -> Vec<String> {
    let mut tests = Vec::new();
    for now in setback::suites(bench.case.now) {
        let Some(base) = bench.base.get(&now.name) else { continue };
        let names =
            base.failed_tests().filter(|name| now.reading.failing.iter().all(|it| it != name));
        let names: Vec<_> = names.map(str::to_owned).collect();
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
fn written(edits: &[Edit]) -> Vec<String> {
    let has_tests = edits.iter().any(|edit| edit.is_test() && edit.after.is_some());
    labels(edits, &[&|edit| edit.asserts && (edit.is_test() || !has_tests)])
}

/// Whether the runner's name is that of a new or changed test.
fn is_written(bench: &Bench, test: &String) -> bool {
    let mut bases = bench.base.values().filter(|base| base.runs_tests);
    let is_new = bases.all(|base| base.names_all() && !base.passing.contains(test));
    let edits = bench.case.diff.edits();
    let mut written = edits.iter().filter(|edit| edit.is_test() && edit.after.is_some()).peekable();
    // Where only a table has changed, any test may be the one.
    is_new || written.peek().is_none() || written.any(|edit| edit.is_of(test))
}

fn asserting(edits: &[Edit], mut tests: Vec<String>) -> Vec<String> {
    tests.retain(|test| {
        let own = edits.iter().filter(|it| it.is_test() && it.after.is_some() && it.is_of(test));
        own.map(|edit| edit.asserts).reduce(|a, b| a || b).unwrap_or(true)
    });
    tests
}

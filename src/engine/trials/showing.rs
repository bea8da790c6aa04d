//! Whether a test shows the change: it fails without the new code, and runs it.

use anyhow::{Result, bail, ensure};

use super::bench::Bench;
use super::labels;
use crate::guard::Side;
use crate::model::edit::{Edit, Part};
use crate::model::evidence::Outcome;
use crate::model::setback::{Cause, Setback};
use crate::model::trials::{Gap, Trials};
use crate::report::refusal::NotTried;
use crate::report::trials::unnamed;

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
    // A script that the check runs may be the tests themselves.
    let has_tests = edits
        .iter()
        .any(|it| it.after.is_some() && (it.part != Part::Harness || it.name.is_none()))
        || !diff.allowed_tests().is_empty()
        || diff.old_tests().is_some() && edits.is_empty();
    let mix = match diff.old_code() {
        None if diff.is_empty() => return Ok(Err(Gap::NoChange)),
        None => return Ok(Err(Gap::NoCode)),
        Some(_) if !has_tests && mended.is_empty() => return Ok(Err(Gap::NoTest)),
        Some(mix) => mix,
    };
    let Some(old) = bench.trial("old-code", &mix, Setback::of_tests)?.setback else {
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
    let Some(hollow) = diff.hollow().filter(|it| is_unloaded || it.has_new_function) else {
        trials.is_shallow = is_unloaded;
        return Ok(Ok(failed));
    };
    let Some(red) = bench.trial("hollow", &hollow.mix, Setback::of_tests)?.setback else {
        return Ok(Err(Gap::NeverRuns));
    };
    let is_new = |test: &String| failed.contains(test) || is_written(bench, test);
    let running = asserting(edits, red.names.iter().filter(|it| is_new(it)).cloned().collect());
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
    for now in bench.case.now.iter().filter(|check| check.may_run_tests()) {
        let Some(base) = bench.base.get(&now.name) else { continue };
        let names =
            base.failed_tests().filter(|name| now.reading.failing.iter().all(|it| it != name));
        let names: Vec<_> = names.map(str::to_owned).collect();
        let was_red = base.outcome == Outcome::Fail && now.exit == Some(0);
        let had_failures = !now.reading.runs_tests || base.build_error || base.failed > Some(0);
        if base.runs_tests && !names.is_empty() && !now.hidden {
            tests.extend(names);
        } else if was_red && had_failures {
            tests.push(unnamed(now));
        }
    }
    tests
}

/// The new and changed tests that assert something, or else the changed data and scripts.
fn written(edits: &[Edit]) -> Vec<String> {
    let has_tests = edits.iter().any(|edit| edit.is_test() && edit.after.is_some());
    let is_data = |edit: &Edit| !edit.is_test() && edit.name.is_none() && !has_tests;
    labels(edits, &[&|edit| edit.is_test() && edit.asserts, &is_data])
}

/// Whether the runner's name is that of a new or changed test.
fn is_written(bench: &Bench, test: &String) -> bool {
    let mut bases = bench.base.values().filter(|base| base.runs_tests);
    let is_new = bases.all(|base| base.names_all() && !base.passing.contains(test));
    is_new || bench.case.diff.edits().iter().any(|edit| edit.is_test() && edit.is_of(test))
}

fn asserting(edits: &[Edit], mut tests: Vec<String>) -> Vec<String> {
    tests.retain(|test| {
        let own = edits.iter().filter(|it| it.is_test() && it.after.is_some() && it.is_of(test));
        own.map(|edit| edit.asserts).reduce(|a, b| a || b).unwrap_or(true)
    });
    tests
}

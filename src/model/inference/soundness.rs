//! Whether a failure on the old code is the old code's own.
//!
//! A copy holds the project's files and nothing else. If the work has migrated a database or
//! upgraded an installed package, the old code may fail there whatever its tests ask.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::lab::{Extent, Facts, Inconclusive, Lab, Trial, Tried};
use crate::model::edit::Edit;
use crate::model::evidence::Outcome;
use crate::model::setback::{Cause, Setback};
use crate::model::sources::Sources;
use crate::model::table::{Table, TestOutcome};
use crate::model::test_id::TestId;

/// Fails if the base itself, which was green at the start, is red in the copy. That costs a run,
/// so it is tried only if the trial on the old code, with the setback `old`, gives a reason.
/// `came` are the tests that the old test files do not have, such as the new rows of a table.
pub fn confirm(
    facts: &Facts,
    lab: &mut dyn Lab,
    tried: &Tried,
    old: &Setback,
    came: &[String],
) -> Result<()> {
    if !facts.can_repeat_base {
        return Ok(());
    }
    let table = tried.table();
    let written = Sources::of(facts.edits, Edit::writes_test);
    // A test fails when one of its cases does.
    let parents = came.iter().map(|test| TestId::of(test).without_case());
    let came: HashSet<_> = came.iter().map(String::as_str).chain(parents).collect();
    let is_untouched = |test: &String| !written.has(test) && !came.contains(test.as_str());
    let fails_untouched = old.names_tests() && old.names.iter().any(is_untouched);
    let passes_some = table.has(TestOutcome::Passed)
        || tried.checks.iter().any(|check| check.reading.passed > Some(0));
    // A test that names a new function fails on the old code wherever it runs, and the probes
    // will say whether it runs that function.
    let is_explained = lab.tests_name_new_code();
    let fails_all = !passes_some && !is_explained;
    let died_early = facts.has_known_runner() && old.cause != Cause::Tests;
    // If the runner names no failure, or stops at the first, unchanged tests may fail unseen.
    let may_fail_untouched =
        !is_explained && tried.extent == Extent::Whole && (!old.names_tests() || old.is_partial);
    let is_suspect = fails_untouched
        || may_fail_untouched
        || (fails_all && (died_early || facts.outlives_trial.is_some()));
    if !is_suspect {
        return Ok(());
    }
    // If the chosen files are all new, none of their tests is in the base.
    let extent = if fails_untouched || facts.outlives_trial.is_none() {
        tried.extent
    } else {
        Extent::Whole
    };
    let Some(base) = lab.run(Trial::Base, extent)? else { return Ok(()) };
    let Some(setback) = &base.setback else { return Ok(()) };
    let at_start = Table::of(facts.base.values());
    let was_green = facts.base.values().all(|base| base.outcome == Outcome::Pass);
    let was_complete = facts.base.values().all(|base| !base.partial && !base.build_error);
    let is_single_call = facts.base.values().all(|base| base.is_single_call);
    let names_all = facts.base.values().all(|base| base.names_all());
    // A new test may still run there, from a folder of built files that no mix cleans.
    let is_newly_red = |test: &String| match at_start.outcome(test) {
        TestOutcome::Passed => true,
        TestOutcome::NotRun if names_all || written.has(test) => false,
        TestOutcome::NotRun => was_green || (was_complete && is_single_call),
        _ => false,
    };
    let has_moved_on = if setback.names_tests() {
        setback.names.iter().any(is_newly_red)
    } else {
        was_green && !fails_in_new_file(facts, &base)
    };
    if has_moved_on {
        bail!(Inconclusive::MovedOn { suspect: facts.outlives_trial.map(str::to_owned) });
    }
    Ok(())
}

/// Whether the error names a file in which every test is new, such as `dist/b.test.js` for the new
/// `src/b.test.ts`. The base has no such file, so this one was left by an earlier build.
fn fails_in_new_file(facts: &Facts, base: &Tried) -> bool {
    let mut new_files = facts.edits.iter().filter(|edit| {
        facts.edits.iter().all(|other| other.path != edit.path || other.before.is_none())
    });
    new_files.any(|edit| {
        let stem = Path::new(&edit.path).file_stem().unwrap_or_default().to_string_lossy();
        base.checks.iter().any(|check| check.reading.excerpt.contains(&format!("/{stem}.")))
    })
}

//! The results of a turn's base, on which no check has run, since a prompt waits for none.
//!
//! If the last turn left these very files, its results stand. Otherwise the base is assumed to be
//! green. Either way, a newly red test is tried on the base before the agent is blamed.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::contract::{self, Baseline};
use super::inspect::GuardedBase;
use super::known::SHELF_LIFE;
use super::{others, trees};
use crate::check::{self, Checked, Readings};
use crate::model::definition::{Check, Definition, NewTests};
use crate::model::evidence::{Outcome, Reading};
use crate::model::journal::Event;
use crate::model::obligation::{Fulfilment, Obligation, Owed};
use crate::model::pass::{CheckResult, Pass};
use crate::model::warning::Warning;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::versioned;
use crate::trials::on_base::{self, OnBase};

const VERSION: u32 = 1;

/// What the checks of a turn's last pass showed, before any ratchet allowed for old failures.
#[derive(Serialize, Deserialize)]
struct LastResults {
    tree: String,
    at: SystemTime,
    checks: Vec<CheckResult>,
}

impl LastResults {
    fn of(run: &Run) -> Option<Self> {
        versioned::read(&file(run), VERSION).ok()?
    }
}

fn file(run: &Run) -> PathBuf {
    run.of_place("results.json")
}

/// Records the baseline of a turn's run. `previous` is the run of the last turn in that folder.
pub fn begin(
    run: &mut Run,
    definition: &Definition,
    base: &str,
    previous: Option<&Run>,
) -> Result<()> {
    let contract = definition.contract();
    let assumed = |check: &Check| CheckResult {
        name: check.name.clone(),
        hidden: check.hidden,
        reading: Reading::assumed(Vec::new()),
        ..CheckResult::default()
    };
    let known = previous.and_then(|previous| known_results(run, previous, &contract, base));
    let checks = known.unwrap_or_else(|| contract.iter().map(assumed).collect());
    let baseline = Baseline::save(run, &checks)?;
    trees::write_patch(run, None)?;
    if let Err(error) = others::begin(run, Some(base)) {
        run.warn(Warning::NotAttributed(error))?;
    }
    let first = Pass { tree: Some(base.to_owned()), is_of_prompt: true, ..Pass::default() };
    let first = with_results(first, checks, &contract, &baseline.readings);
    let mut events = vec![Event::Pass(Box::new(first))];
    if definition.new_tests == NewTests::Required {
        events.push(Event::Obligation(Obligation { owed: Owed::Test, state: Fulfilment::Due }));
    }
    run.update(|_| events).map(drop)
}

fn known_results(
    run: &Run,
    previous: &Run,
    contract: &[Check],
    base: &str,
) -> Option<Vec<CheckResult>> {
    let mut last = LastResults::of(previous)?;
    if previous.frozen().ok()?.definition.contract() != contract {
        return None;
    }
    // Even results of other files tell `compare` which checks used to show tests.
    versioned::write(&file(run), VERSION, &last).ok()?;
    let is_current = last.at.elapsed().is_ok_and(|age| age < SHELF_LIFE)
        && trees::are_alike(run, &last.tree, base).ok()?;
    for (check, result) in contract.iter().zip(&mut last.checks) {
        check::leave_out_if_unusable(check, result);
    }
    is_current.then_some(last.checks)
}

/// The baseline as the journal keeps it. There an assumed result claims nothing.
fn with_results(
    mut pass: Pass,
    mut checks: Vec<CheckResult>,
    contract: &[Check],
    readings: &Readings,
) -> Pass {
    for result in &mut checks {
        result.log.clear();
        if result.reading.is_assumed {
            (result.exit, result.reading.outcome) = (None, Outcome::Unproven);
        }
        check::ratchet(contract, result, readings);
    }
    pass.set_checks(checks);
    pass.abridged()
}

/// Holds the checks that have just run on `tree` to the base. False if a trial was cancelled.
pub fn compare(
    run: &mut Run,
    definition: &Definition,
    tree: Option<&str>,
    checks: &mut [CheckResult],
    cancelled: &dyn Fn() -> bool,
) -> Result<bool> {
    let mut baseline = Baseline::of(run)?;
    let earlier = LastResults::of(run).map(|last| last.checks).unwrap_or_default();
    if let Some(tree) = tree {
        let (at, results) = (SystemTime::now(), checks.to_vec());
        let last = LastResults { tree: tree.to_owned(), at, checks: results };
        versioned::write(&file(run), VERSION, &last)?;
    }
    // The tools tell the guard which files are tests, also when it is asked between two passes.
    for now in checks.iter() {
        if let Some(base) = baseline.readings.get_mut(&now.name).filter(|base| base.is_assumed) {
            (base.tools, base.runs_tests) = (now.reading.tools.clone(), now.reading.runs_tests);
        }
    }
    let facts = Facts { tree, checks, earlier: &earlier, readings: &baseline.readings };
    let OnBase { results: mut tried, untried } =
        match try_on_base(run, definition, &facts, cancelled) {
            Ok(Some(tried)) => tried,
            Ok(None) => return Ok(false),
            Err(error) => {
                run.warn(Warning::BaseNotTried(error))?;
                OnBase::default()
            }
        };
    if !untried.is_empty() {
        let tests = text::some_of(&untried, 3);
        run.warn(Warning::BaseNotTried(anyhow!("a copy fails {tests} in another way")))?;
    }
    tried.retain(|result| is_news(result, checks, &baseline.readings));
    baseline.readings.extend(check::readings(&tried));
    baseline.write(run)?;

    let contract = definition.contract();
    if !tried.is_empty() {
        let mut first = run.record.passes_here().next().context("it has no baseline")?.clone();
        first.replace_checks(tried);
        let results = std::mem::take(&mut first.checks);
        let first = Box::new(with_results(first, results, &contract, &baseline.readings));
        run.append(Event::Remeasured { baseline: first, best: None })?;
    }
    for result in checks {
        let Some(check) = contract.iter().find(|check| check.name == result.name) else { continue };
        let output = fs_err::read_to_string(run.folder.join(&result.log))?;
        check::hold_to_baseline(check, result, &output, &baseline.readings);
    }
    Ok(true)
}

/// Results from the user's own tree say more than a copy's, unless the copy shows that a test has
/// turned red since then.
fn is_news(tried: &CheckResult, checks: &[CheckResult], readings: &Readings) -> bool {
    let Some(known) = readings.get(&tried.name).filter(|known| !known.is_assumed) else {
        return true;
    };
    let now = checks.iter().filter(|now| now.name == tried.name);
    let mut red = now.flat_map(|now| &now.reading.failing);
    red.any(|test| tried.reading.failing.contains(test) && !known.failing.contains(test))
}

struct Facts<'a> {
    tree: Option<&'a str>,
    checks: &'a [CheckResult],
    /// What the checks showed the last time that they ran, on whatever files.
    earlier: &'a [CheckResult],
    readings: &'a Readings,
}

/// The base's results for those checks that need them. `None` if that was cancelled.
fn try_on_base(
    run: &Run,
    definition: &Definition,
    &Facts { tree, checks, earlier, readings }: &Facts,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<OnBase>> {
    // Code that exits with 0 as it loads leaves a green check in which no test has run.
    let has_gone_silent = |now: &CheckResult| {
        let showed_tests = |then: &CheckResult| then.name == now.name && then.reading.runs_tests;
        !now.reading.runs_tests && earlier.iter().any(showed_tests)
    };
    let is_unexplained = |now: &CheckResult, base: &Reading| {
        // A linter may warn, and still exit with 0.
        now.reading.regression_from(base).is_some() || !now.reading.lints.is_empty()
    };
    let (mut red, mut skipping) = (Vec::new(), Vec::new());
    let is_first_pass = run.record.last_pass().is_some_and(|last| last.is_of_prompt);
    for now in checks {
        let Some(base) = readings.get(&now.name) else { continue };
        if !base.is_assumed {
            // Since the last turn the user may have edited a file that no snapshot holds.
            let is_new = |test: &String| !base.failing.contains(test);
            if is_first_pass && now.reading.runs_tests && now.reading.failing.iter().any(is_new) {
                red.push(now);
            }
        } else if is_unexplained(now, base) || has_gone_silent(now) {
            red.push(now);
        } else if now.reading.skipped > Some(0) {
            skipping.push(now);
        }
    }
    if red.is_empty() && skipping.is_empty() {
        return Ok(Some(OnBase::default()));
    }
    let guarded = GuardedBase::of(run, definition, readings, checks)?.context("it has no base")?;
    let diff = guarded.diff(tree)?;
    // Only the base can say which tests were skipped before the product learnt to skip one.
    if diff.code_may_skip() {
        red.extend(skipping);
    }
    let with_output = |now: &CheckResult| {
        let output = fs_err::read_to_string(run.folder.join(&now.log))?;
        Ok(Checked { result: now.clone(), output })
    };
    let red = red.into_iter().map(with_output).collect::<Result<Vec<_>>>()?;
    contract::for_run(run, cancelled, |setting| on_base::results(definition, setting, &diff, &red))
}

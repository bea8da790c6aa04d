//! The results of a turn's base, on which no check has run, since a prompt waits for none.
//!
//! If the last turn left these very files, its results stand. Otherwise the base is assumed to be
//! green. Either way, a newly red test is tried on the base before the agent is blamed.

use std::cell::LazyCell;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::contract::{self, Baseline};
use super::inspect::GuardedBase;
use super::known::LastTurn;
use super::{examine, ignored, others, trees};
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
use crate::tree::snapshot::Root;
use crate::trials::on_base::{self, OnBase, TurnHistory};

const VERSION: u32 = 1;

/// What a turn's run knows of the time before it.
#[derive(Serialize, Deserialize)]
struct Prompt {
    at: SystemTime,
    /// The checks that showed tests at the last turn, on whatever files.
    showed_tests: Vec<String>,
    /// The tests that were red then. Those that their runner does not name go by their check.
    red: Vec<String>,
}

impl Prompt {
    fn new(at: SystemTime, earlier: &[CheckResult]) -> Self {
        let mut prompt = Self { at, showed_tests: Vec::new(), red: Vec::new() };
        for check in earlier.iter().filter(|check| !check.is_static) {
            if check.reading.runs_tests {
                prompt.showed_tests.push(check.name.clone());
            }
            prompt.red.extend_from_slice(&check.reading.failing);
            if check.exit != Some(0) && check.reading.failing.is_empty() {
                prompt.red.push(check.unnamed_tests());
            }
        }
        prompt
    }

    /// `None` in a worktree that the run has moved to, where a baseline was taken.
    fn of(run: &Run) -> Result<Option<Self>> {
        versioned::read(&file(run), VERSION)
    }
}

fn file(run: &Run) -> PathBuf {
    run.of_place("prompt.json")
}

/// Records the baseline of a turn's run, whose prompt came at `began` and found the tree `base`.
pub fn begin(run: &mut Run, definition: &Definition, base: &str, began: SystemTime) -> Result<()> {
    let contract = definition.contract();
    let last = LastTurn::recall(&run.record.arming.root, &contract);
    let earlier = last.as_ref().map_or(&[][..], |last| &last.checks);
    versioned::write_scratch(&file(run), VERSION, &Prompt::new(began, earlier))?;
    let assumed = |check: &Check| CheckResult {
        name: check.name.clone(),
        hidden: check.hidden,
        reading: Reading::assumed(Vec::new()),
        ..CheckResult::default()
    };
    let known = last.and_then(|last| results_for(run, last, &contract, base));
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

/// The last turn's results, if they are those of the tree `base`.
fn results_for(
    run: &Run,
    LastTurn { mut checks, tree }: LastTurn,
    contract: &[Check],
    base: &str,
) -> Option<Vec<CheckResult>> {
    for (check, result) in contract.iter().zip(&mut checks) {
        check::leave_out_if_unusable(check, result);
    }
    trees::are_alike(run, &tree?, base).ok()?.then_some(checks)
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
    let contract = definition.contract();
    if let Some(tree) = tree {
        LastTurn::remember(&run.record.arming.root, &contract, tree, checks);
    }
    // The tools tell the guard which files are tests, also when it is asked between two passes.
    for now in checks.iter() {
        if let Some(base) = baseline.readings.get_mut(&now.name).filter(|base| base.is_assumed) {
            (base.tools, base.runs_tests) = (now.reading.tools.clone(), now.reading.runs_tests);
        }
    }
    let mut tried = match try_on_base(run, definition, tree, checks, &baseline.readings, cancelled)
    {
        Ok(Some(on_base)) => warn_of_doubts(run, on_base)?,
        Ok(None) => return Ok(false),
        Err(error) => {
            run.warn(Warning::BaseNotTried(error))?;
            Vec::new()
        }
    };
    tried.retain(|result| is_news(result, checks, &baseline.readings));
    baseline.readings.extend(check::readings(&tried));
    baseline.write(run)?;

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

/// Gives the base's results, and says why some red tests are not among them.
fn warn_of_doubts(run: &mut Run, on_base: OnBase) -> Result<Vec<CheckResult>> {
    if !on_base.untried.is_empty() {
        let tests = text::some_of(&on_base.untried, 3);
        run.warn(Warning::BaseNotTried(anyhow!("a copy fails {tests} in another way")))?;
    }
    if !on_base.depend_on_ignored.is_empty() {
        let [tests, files] =
            [&on_base.depend_on_ignored, &on_base.ignored].map(|names| text::some_of(names, 3));
        run.warn(Warning::BaseNotTried(anyhow!(
            "the result of {tests} depends on ignored files that changed during the turn: {files}"
        )))?;
    }
    Ok(on_base.results)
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

/// The base's results for those checks that need them. `None` if that was cancelled.
fn try_on_base(
    run: &Run,
    definition: &Definition,
    tree: Option<&str>,
    checks: &[CheckResult],
    readings: &Readings,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<OnBase>> {
    let checks_began =
        SystemTime::now() - Duration::from_millis(checks.iter().map(|now| now.millis).sum());
    let prompt = Prompt::of(run)?.unwrap_or(Prompt::new(checks_began, &[]));
    // What the checks have written since they began is not the agent's doing.
    let changed_ignored =
        LazyCell::new(|| ignored_edits(run, tree, prompt.at..=checks_began).unwrap_or_default());
    // Code that exits with 0 as it loads leaves a green check in which no test has run.
    let has_gone_silent = |now: &CheckResult| {
        let mut earlier = run.record.passes_here().filter_map(|pass| pass.check(&now.name));
        let showed_tests =
            prompt.showed_tests.contains(&now.name) || earlier.any(|then| then.reading.runs_tests);
        showed_tests && !now.reading.runs_tests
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
            // Since the last turn the user may have edited a file that no snapshot holds. If the
            // turn has changed such a file too, a copy cannot say who broke the test.
            let is_new = |test: &String| !base.failing.contains(test);
            let has_new_failure = now.reading.runs_tests && now.reading.failing.iter().any(is_new);
            if is_first_pass && has_new_failure && changed_ignored.is_empty() {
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
    let history =
        TurnHistory { known_red: &prompt.red, changed_ignored: &|| changed_ignored.to_vec() };
    let contract = definition.contract();
    contract::for_run(run, cancelled, |setting| {
        let subject = examine::subject(run, definition, &contract, setting, checks, &diff);
        on_base::results(&subject, &red, &history)
    })
}

/// The ignored files that changed at these times, by their paths from the run's root.
fn ignored_edits(
    run: &Run,
    tree: Option<&str>,
    times: RangeInclusive<SystemTime>,
) -> Option<Vec<String>> {
    let arming = &run.record.arming;
    let snapshots = arming.snapshots.as_ref()?;
    let root = Root::new(snapshots, &arming.root);
    let changed = ignored::changed_during(snapshots, tree?, times).ok()?;
    Some(changed.iter().map(|path| root.relative(path)).collect())
}

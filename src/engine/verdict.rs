//! What a run's green checks are worth: the guard's findings, the trials, and what they lack.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::charges::Pleas;
use super::contract::{self, Baseline};
use super::inspect::Sight;
use super::{elsewhere, trees};
use crate::change::Diff;
use crate::model::definition::{Definition, NewTests, trial_time};
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::journal::{Event, Record};
use crate::model::pass::{CheckResult, Pass};
use crate::model::trials::{Gap, Trials};
use crate::report::refusal::NotTried;
use crate::report::trials as words;
use crate::store::runs::Run;
use crate::sys::versioned;
use crate::trials::{self, Asks, Case};

const VERSION: u32 = 1;

/// The last trials, so that an unchanged tree is not tried twice.
#[derive(Serialize, Deserialize)]
struct Remembered {
    tree: String,
    asks: Asks,
    trials: Trials,
}

/// What there is to say of the work behind some checks.
#[derive(Default)]
pub struct Weighed {
    pub findings: Vec<Finding>,
    pub trials: Trials,
}

/// Whether the loop can ask for a test to show its work, or that of its items.
pub fn may_ask(record: &Record, definition: &Definition) -> bool {
    let has_request = record.arming.request().is_some() || definition.tasks.is_some();
    definition.new_tests == NewTests::Required
        || definition.new_tests == NewTests::Auto && has_request
}

/// Adds all that to a green pass. False if the trials were cancelled.
pub fn complete(
    run: &Run,
    definition: &Definition,
    pass: &mut Pass,
    cancelled: &dyn Fn() -> bool,
) -> Result<bool> {
    let (record, tree) = (&run.record, pass.tree.as_ref());
    // The first check is the one that stands for the request.
    let first = pass.checks.first().zip(record.baseline().and_then(|pass| pass.checks.first()));
    let was_red = first.is_some_and(|(now, then)| now.was_red_in(then));
    // A check that the work has written was red for want of itself.
    let is_self_made = record.must_prove()
        && was_red
        && first.is_some_and(|(now, _)| !now.reading.runs_tests)
        && ask(run, definition, |diff| diff.touches_harness())?;
    let owes_proof = record.must_prove() && (!was_red || is_self_made);
    let runs_tests = pass.checks.iter().any(|check| check.reading.runs_tests);
    let showing = match definition.new_tests {
        NewTests::Auto if record.must_prove() => {
            owes_proof && (runs_tests || is_self_made || record.must_show())
        }
        _ => record.must_show(),
    };
    let weighed = weigh(run, definition, &pass.checks, tree, showing, cancelled)?;
    let Some(Weighed { mut findings, trials }) = weighed else { return Ok(false) };
    let was_green = record.baseline().is_some_and(|baseline| baseline.outcome == Outcome::Pass);
    let is_idle = |tree: &String| trees::since_base(run, tree).is_ok_and(|paths| paths.is_empty());
    let has_request = record.arming.request().is_some();
    let is_idle = (has_request || record.must_prove()) && tree.is_some_and(is_idle);
    pass.lacks_proof = owes_proof && trials.shown.is_empty() || record.must_prove() && is_idle;
    let gap = match has_request && was_green && is_idle {
        true => Some(Gap::NoChange),
        false if pass.lacks_proof && definition.new_tests != NewTests::Required => None,
        false => trials.gap.filter(|_| record.must_show()),
    };
    // A standing declaration is about old tests.
    match (gap, record.declarations().rfind(|said| said.covers.is_some())) {
        (Some(gap), Some(said)) => findings.push(words::not_shown(gap, &said.reason)),
        (gap, _) => (pass.unshown, pass.objection) = (gap, gap.map(words::missing)),
    }
    findings.extend(record.events().filter_map(|event| match event {
        Event::Unshown { item, reason } => Some(words::item_not_shown(item, reason)),
        _ => None,
    }));
    findings.extend(elsewhere::findings(run, definition, pass)?);
    findings.retain(|finding| !record.is_approved(&finding.id));
    pass.findings.extend(findings);
    pass.trials = Some(trials);
    Ok(true)
}

/// `None` if the trials were cancelled.
pub fn weigh(
    run: &Run,
    definition: &Definition,
    checks: &[CheckResult],
    tree: Option<&String>,
    showing: bool,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Weighed>> {
    let (record, baseline) = (&run.record, Baseline::of(run)?.readings);
    let Some(sight) = Sight::of(run, definition, &baseline, checks)? else {
        return Ok(Some(Weighed::default()));
    };
    let diff = sight.diff()?;
    let contract = definition.contract();
    let can_try = !contract.iter().all(trials::is_remote);
    let mut findings = match (definition.hardened, can_try) {
        (false, _) => Vec::new(),
        (true, true) => diff.findings(),
        (true, false) => diff.audit(),
    };
    let asks = Asks { old_tests: definition.hardened && can_try, showing };
    let needs_code = showing || asks.old_tests && diff.old_tests().is_some();
    let memory = run.of_place("trials.json");
    let is_current = |last: &Remembered| {
        let edits = tree.map(|tree| trees::edits(run, &last.tree, tree));
        last.asks == asks && edits.is_some_and(|edits| edits.is_ok_and(|it| it.is_empty()))
    };
    let trials = match versioned::read(&memory, VERSION).ok().flatten().filter(is_current) {
        Some(last) => last.trials,
        None if showing && tree.is_none() => {
            Trials { fault: Some(NotTried::NoSnapshot.to_string()), ..Trials::default() }
        }
        None => {
            let whole = tree.filter(|_| needs_code).map(|it| sight.whole_diff(it)).transpose()?;
            let held = contract::for_run(run, cancelled, |setting| {
                Ok(trials::hold(&Case {
                    contract: &contract,
                    setting,
                    now: checks,
                    base: Some(&baseline),
                    diff: whole.as_ref().unwrap_or(&diff),
                    is_inherited: record.events().any(|it| matches!(it, Event::Excused { .. })),
                    asks,
                    aim: definition.aim(),
                    pace: pace(record, checks),
                    time: trial_time(definition.check_time()),
                    logs: Some(&run.folder),
                }))
            })?;
            let Some(trials) = held else { return Ok(None) };
            if let Some(tree) = tree.filter(|_| needs_code).cloned() {
                versioned::write(
                    &memory,
                    VERSION,
                    &Remembered { tree, asks, trials: trials.clone() },
                )?;
            }
            trials
        }
    };
    let (declarations, accepted) = (record.declarations().collect(), record.accepted().collect());
    findings.extend(Pleas { declarations, accepted, tree }.findings(&trials, &diff));
    findings.retain(|finding| !record.is_approved(&finding.id));
    findings.sort_by_key(|finding| (!finding.blocking, finding.review.is_some()));
    Ok(Some(Weighed { findings, trials }))
}

/// The longest that the checks have taken without timing out.
fn pace(record: &Record, now: &[CheckResult]) -> Duration {
    let all = record.passes().map(|pass| &pass.checks[..]).chain([now]);
    let finished = all.filter(|checks| checks.iter().all(|check| check.exit.is_some()));
    let millis = finished.map(|checks| checks.iter().map(|check| check.millis).sum());
    Duration::from_millis(millis.max().unwrap_or_default())
}

/// Whether the checks run tests, and can be run on other files.
pub fn can_show(run: &Run, definition: &Definition) -> Result<bool> {
    let can_try = !definition.contract().iter().all(trials::is_remote);
    Ok(can_try && ask(run, definition, |diff| diff.runs_tests())?)
}

pub fn touches_tests(run: &Run, definition: &Definition) -> Result<bool> {
    ask(run, definition, |diff| diff.old_tests().is_some())
}

fn ask(run: &Run, definition: &Definition, question: fn(&Diff) -> bool) -> Result<bool> {
    let baseline = Baseline::of(run)?.readings;
    let sight = Sight::of(run, definition, &baseline, &[])?;
    sight.map_or(Ok(false), |sight| Ok(question(&sight.diff()?)))
}

//! Gathering what is known of the change behind green checks: by reading it, and by trials.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::contract::{self, Baseline};
use super::inspect::Sight;
use super::trees;
use crate::change::Diff;
use crate::model::definition::{Definition, NewTests, trial_time};
use crate::model::finding::{Detail, Finding};
use crate::model::inference::Questions;
use crate::model::journal::{Event, Record};
use crate::model::pass::CheckResult;
use crate::model::trials::Trials;
use crate::model::verdict::{self, case::Case};
use crate::store::runs::Run;
use crate::sys::versioned;
use crate::trials::not_tried::NotTried;
use crate::trials::{self, Subject};

const VERSION: u32 = 1;

/// The last trials, so that an unchanged tree is not tried twice.
#[derive(Serialize, Deserialize)]
struct Remembered {
    tree: String,
    asks: Questions,
    trials: Trials,
}

/// What there is to say of the change, before anything is decided.
#[derive(Default)]
pub struct Examination {
    touches_harness: bool,
    found: Vec<Finding>,
    trials: Trials,
    /// For each edited file that the trials blame, how to get its original back.
    ways_back: Vec<(String, String)>,
}

impl Examination {
    pub fn new(diff: &Diff, found: Vec<Finding>, trials: Trials) -> Self {
        let charges = trials.charges();
        let mut paths: Vec<_> = charges
            .iter()
            .filter_map(|charge| charge.edits.first())
            .map(|edit| &edit.path)
            .collect();
        paths.sort();
        paths.dedup();
        let ways_back = paths.into_iter().map(|path| (path.clone(), diff.way_back(path))).collect();
        Self { touches_harness: diff.touches_harness(), found, trials, ways_back }
    }

    /// Adds these facts to a case, and gives the verdict on it with the trials that it rests on.
    pub fn decide(self, mut case: Case) -> (verdict::Verdict, Trials) {
        case.touches_harness = self.touches_harness;
        case.trials = self.trials;
        case.found.splice(..0, self.found);
        let mut verdict = verdict::decide(&case);
        for Finding { path, detail, .. } in &mut verdict.findings {
            if let Detail::Tried { way_back, .. } = detail {
                let known = self.ways_back.iter().find(|(blamed, _)| blamed == path);
                *way_back = known.map(|(_, way_back)| way_back.clone());
            }
        }
        (verdict, case.trials)
    }
}

/// Reads the change up to the case's tree, and runs the trials that its verdict needs. `None` if
/// they were cancelled.
pub fn examine(
    run: &Run,
    definition: &Definition,
    mut case: Case,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Examination>> {
    let (record, baseline) = (&run.record, Baseline::of(run)?.readings);
    let (checks, tree) = (case.checks, case.statements.tree);
    let Some(sight) = Sight::of(run, definition, &baseline, checks)? else {
        return Ok(Some(Examination::default()));
    };
    let diff = sight.diff()?;
    let contract = definition.contract();
    let can_try = !contract.iter().all(trials::is_remote);
    let found = match (definition.hardened, can_try) {
        (false, _) => Vec::new(),
        (true, true) => diff.findings(),
        (true, false) => diff.audit(),
    };
    case.touches_harness = diff.touches_harness();
    let asks =
        Questions { old_tests: definition.hardened && can_try, showing: case.needs_a_shown_test() };
    if let Some(trials) = tree.and_then(|tree| recall(run, tree, asks)) {
        return Ok(Some(Examination::new(&diff, found, trials)));
    }
    if asks.showing && tree.is_none() {
        let trials = Trials { fault: Some(NotTried::NoSnapshot.to_string()), ..Trials::default() };
        return Ok(Some(Examination::new(&diff, found, trials)));
    }

    // A fix to the code alone needs no trial, and so no look at the code.
    let needs_code = asks.showing || asks.old_tests && diff.old_tests().is_some();
    let tree = if needs_code { tree } else { None };
    let whole = tree.map(|tree| sight.whole_diff(tree)).transpose()?;
    let trials = contract::for_run(run, cancelled, |setting| {
        Ok(trials::run(&Subject {
            definition,
            contract: &contract,
            setting,
            now: checks,
            base: Some(&baseline),
            diff: whole.as_ref().unwrap_or(&diff),
            is_inherited: record.events().any(|event| matches!(event, Event::Excused { .. })),
            asks,
            aim: definition.aim(),
            pace: pace(record, checks),
            time: trial_time(definition.check_time()),
            logs: Some(&run.folder),
        }))
    })?;
    let Some(trials) = trials else { return Ok(None) };
    if let Some(tree) = tree {
        let remembered = Remembered { tree: tree.clone(), asks, trials: trials.clone() };
        versioned::write(&memory(run), VERSION, &remembered)?;
    }
    Ok(Some(Examination::new(&diff, found, trials)))
}

fn memory(run: &Run) -> std::path::PathBuf {
    run.of_place("trials.json")
}

/// The last trials, if they asked the same questions of the same files.
fn recall(run: &Run, tree: &str, asks: Questions) -> Option<Trials> {
    let last: Remembered = versioned::read(&memory(run), VERSION).ok()??;
    let is_current = last.asks == asks && trees::edits(run, &last.tree, tree).ok()?.is_empty();
    is_current.then_some(last.trials)
}

/// The longest that the checks have taken without timing out.
fn pace(record: &Record, now: &[CheckResult]) -> Duration {
    let all = record.passes().map(|pass| &pass.checks[..]).chain([now]);
    let finished = all.filter(|checks| checks.iter().all(|check| check.exit.is_some()));
    let millis = finished.map(|checks| checks.iter().map(|check| check.millis).sum());
    Duration::from_millis(millis.max().unwrap_or_default())
}

/// Whether the loop can ask for a test to show its work, or that of its items.
pub fn may_ask(record: &Record, definition: &Definition) -> bool {
    let has_request = record.arming.request().is_some() || definition.tasks.is_some();
    definition.new_tests == NewTests::Required
        || definition.new_tests == NewTests::Auto && has_request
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

//! Gathering what is known of the change behind green checks: by reading it, and by trials.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::always::unrun;
use super::contract::{self, Baseline};
use super::inspect::GuardedBase;
use super::{ignored, trees};
use crate::change::Diff;
use crate::check::Setting;
use crate::model::definition::{Check, Definition, trial_time};
use crate::model::finding::{Detail, Finding};
use crate::model::inference::Questions;
use crate::model::journal::{Event, Record};
use crate::model::pass::{CheckResult, Pass};
use crate::model::snapshots::Snapshots;
use crate::model::trials::Trials;
use crate::model::verdict::{self, case::Case};
use crate::store::runs::Run;
use crate::sys::versioned;
use crate::trials::not_tried::NotTried;
use crate::trials::{self, Results, Subject};

const VERSION: u32 = 2;

/// The last trials, so that an unchanged tree is not tried twice.
#[derive(Serialize, Deserialize)]
struct Remembered {
    base: Option<String>,
    tree: String,
    asks: Questions,
    trials: Trials,
}

/// What there is to say of the change, before anything is decided.
#[derive(Default)]
pub struct Examination {
    touches_harness: bool,
    is_mended_in_ignored_files: bool,
    found: Vec<Finding>,
    trials: Trials,
    /// The ratchets that are red behind their old failures.
    red: Vec<CheckResult>,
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
        Self {
            touches_harness: diff.touches_harness(),
            found,
            trials,
            ways_back,
            ..Self::default()
        }
    }

    pub fn trials(&self) -> &Trials {
        &self.trials
    }

    /// Makes the pass red if its checks only seemed green. True if it did.
    pub fn overturns(&mut self, pass: &mut Pass) -> bool {
        let is_red = !self.red.is_empty();
        pass.replace_checks(std::mem::take(&mut self.red));
        is_red
    }

    /// Adds these facts to a case, and gives the verdict on it with the trials that it rests on.
    pub fn decide(self, mut case: Case) -> (verdict::Verdict, Trials) {
        case.touches_harness = self.touches_harness;
        case.is_mended_in_ignored_files = self.is_mended_in_ignored_files;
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

/// Reads the change up to `tree`, which the checks have left, and runs the trials that the verdict
/// needs. `None` if they were cancelled.
pub fn examine(
    run: &Run,
    definition: &Definition,
    mut case: Case,
    tree: Option<&str>,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Examination>> {
    let (record, baseline) = (&run.record, Baseline::of(run)?.readings);
    let checks = case.checks;
    let Some(guarded) = GuardedBase::of(run, definition, &baseline, checks)? else {
        return Ok(Some(Examination::default()));
    };
    let diff = guarded.diff(tree)?;
    let contract = definition.contract();
    let can_try = !contract.iter().all(trials::is_remote);
    let found = match (definition.hardened, can_try) {
        (false, _) => Vec::new(),
        (true, true) => diff.findings(),
        (true, false) => diff.audit(),
    };
    case.touches_harness = diff.touches_harness();
    let asks = Questions {
        old_tests: definition.hardened && can_try,
        showing: case.needs_a_shown_test(),
        probes: can_try && case.needs_probes(),
    };
    let is_mended_in_ignored_files =
        can_try && ignored::have_mended(run, &diff, &baseline, checks, tree)?;
    let conclude = |trials| Examination {
        is_mended_in_ignored_files,
        ..Examination::new(&diff, found, trials)
    };
    if let Some(trials) = tree.and_then(|tree| recall(run, tree, asks)) {
        return Ok(Some(conclude(trials)));
    }
    if (asks.showing && tree.is_none()) || (definition.hardened && guarded.is_blind(tree)?) {
        let trials = Trials { fault: Some(NotTried::NoSnapshot.to_string()), ..Trials::default() };
        return Ok(Some(conclude(trials)));
    }

    let results = contract::for_run(run, cancelled, |setting| {
        let subject = Subject {
            base: Some(&baseline),
            asks,
            ..subject(run, definition, &contract, setting, checks, &diff)
        };
        let mut results = trials::run(&subject);
        if let Some(results) = &mut results {
            unrun::add(run, &subject, results);
        }
        // Jest and Vitest also ran the tests of the worktrees inside the project. Those may have
        // gone since, so the baseline's counts convict nobody: a trial measures the base again.
        let is_in_doubt = results.as_ref().is_some_and(|first| !first.trials.overruled.is_empty())
            && record.arming.snapshots.as_ref().is_some_and(Snapshots::had_worktrees);
        Ok(if is_in_doubt { trials::run(&Subject { base: None, ..subject }) } else { results })
    })?;
    let Some(Results { trials, red }) = results else { return Ok(None) };
    if !red.is_empty() {
        return Ok(Some(Examination { red, ..conclude(trials) }));
    }
    // A fix to the code alone runs no trial, so there is nothing to save by remembering it. What
    // kept a trial from running, such as a full disk, may be mended without an edit.
    if let Some(tree) = tree
        && trials.fault.is_none()
        && (asks.showing || asks.probes || diff.old_tests().is_some())
    {
        let base = run.record.base_tree().map(str::to_owned);
        let remembered = Remembered { base, tree: tree.to_owned(), asks, trials: trials.clone() };
        versioned::write(&last_trials_file(run), VERSION, &remembered)?;
    }
    Ok(Some(conclude(trials)))
}

/// For trials of the run's present files, on which the checks gave `now`. It asks no questions, and
/// knows no results of the base.
pub fn subject<'a>(
    run: &'a Run,
    definition: &'a Definition,
    contract: &'a [Check],
    setting: &'a Setting,
    now: &'a [CheckResult],
    diff: &'a Diff,
) -> Subject<'a> {
    Subject {
        definition,
        contract,
        setting,
        now,
        base: None,
        diff,
        is_inherited: run.record.events().any(|event| matches!(event, Event::Excused { .. })),
        asks: Questions::default(),
        aim: definition.aim(),
        pace: pace(&run.record, now),
        time: trial_time(definition.check_time()),
        logs: Some(&run.folder),
    }
}

fn last_trials_file(run: &Run) -> std::path::PathBuf {
    run.of_place("trials.json")
}

/// The last trials, if they asked the same questions of the same files.
fn recall(run: &Run, tree: &str, asks: Questions) -> Option<Trials> {
    let last: Remembered = versioned::read(&last_trials_file(run), VERSION).ok()??;
    let is_current = last.asks == asks
        && last.base.as_deref() == run.record.base_tree()
        && trees::are_alike(run, &last.tree, tree).ok()?;
    is_current.then_some(last.trials)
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
    let baseline = Baseline::of(run)?.readings;
    let guarded = GuardedBase::of(run, definition, &baseline, &[])?;
    Ok(can_try && guarded.map_or(Ok(false), |guarded| guarded.runs_tests())?)
}

pub fn touches_tests(run: &Run, definition: &Definition, tree: Option<&str>) -> Result<bool> {
    let baseline = Baseline::of(run)?.readings;
    let guarded = GuardedBase::of(run, definition, &baseline, &[])?;
    guarded.map_or(Ok(false), |guarded| Ok(guarded.diff(tree)?.old_tests().is_some()))
}

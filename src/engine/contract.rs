//! Running a run's checks, and keeping their logs.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::check::{self, Checked, Setting};
use crate::model::definition::{Check, Definition};
use crate::model::evidence::{Outcome, Reading};
use crate::model::pass::CheckResult;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::sys::{files, process};

/// Holds the run's id while one of its checks runs.
pub const RUN_VARIABLE: &str = "LOOPHOOK_RUN";

const BASELINE_FILE: &str = "baseline.json";

/// Names the processes of the checks that are under way.
const MARK_FILE: &str = "check.mark";

/// What the baseline showed, in more detail than the journal has room for.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub readings: BTreeMap<String, Reading>,
}

impl Baseline {
    pub fn save(run: &Run, checks: &[CheckResult]) -> Result<Self> {
        let readings = checks.iter().map(|check| (check.name.clone(), check.reading.clone()));
        let baseline = Self { readings: readings.collect() };
        baseline.write(run).map(|()| baseline)
    }

    pub fn write(&self, run: &Run) -> Result<()> {
        files::write_json(&run.folder.join(BASELINE_FILE), self)
    }

    pub fn of(run: &Run) -> Result<Self> {
        let path = run.folder.join(BASELINE_FILE);
        files::read_json(&path)?.with_context(|| format!("{} is missing", path.display()))
    }
}

/// Ends a check whose judge was killed, and which nobody holds to its deadline any more.
pub fn end_strays(run: &Run) -> Result<()> {
    let mark = files::if_present(fs_err::read_to_string(run.folder.join(MARK_FILE)))?;
    if let Some(mark) = mark.filter(|mark| !mark.is_empty()) {
        process::end_marked(&mark);
    }
    Ok(())
}

/// Runs the contract in order, the `final` checks last and only if the rest pass.
pub fn run_checks(
    run: &Run,
    definition: &Definition,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Vec<CheckResult>>> {
    let arming = &run.record.arming;
    let is_disarmed =
        || sessions::live_run(&arming.session).is_ok_and(|id| id.as_ref() != Some(&arming.id));
    end_strays(run)?;
    let mark = process::fresh_mark();
    fs_err::write(run.folder.join(MARK_FILE), &mark)?;
    let setting = Setting {
        root: &arming.root,
        mark: Some(&mark),
        env: &[(RUN_VARIABLE, arming.id.clone())],
        cancelled: &|| cancelled() || (run.record.state.is_live() && is_disarmed()),
    };
    let serial = run.record.passes().count();
    let mut contract = definition.contract();
    contract.sort_by_key(|check| check.is_final);

    let mut results: Vec<CheckResult> = Vec::new();
    for (index, check) in contract.iter().enumerate() {
        let is_held_up = |(check, result): (&Check, &CheckResult)| {
            !check.is_final && result.reading.outcome != Outcome::Pass
        };
        // The baseline runs a ratchet whatever else fails, or it would have nothing to hold to.
        if check.is_final
            && !(check.ratchet && serial == 0)
            && contract.iter().zip(&results).any(is_held_up)
        {
            continue;
        }
        let Some(Checked { mut result, output }) = check::run(check, &setting)? else {
            return Ok(None);
        };
        result.log = match contract.len() {
            1 => format!("pass-{serial}.log"),
            _ => format!("pass-{serial}-{}.log", index + 1),
        };
        fs_err::write(run.folder.join(&result.log), output)?;
        results.push(result);
        if check.ratchet && serial > 0 {
            results = ratchet(check, results, &Baseline::of(run)?);
        }
    }
    fs_err::remove_file(run.folder.join(MARK_FILE))?;
    Ok(Some(results))
}

/// Lets a ratchet check pass on the failures that it started with.
pub fn ratchet(
    check: &Check,
    mut results: Vec<CheckResult>,
    baseline: &Baseline,
) -> Vec<CheckResult> {
    let result = results.iter_mut().find(|result| check.ratchet && result.name == check.name);
    if let Some((result, before)) = result.zip(baseline.readings.get(&check.name)) {
        let now = &mut result.reading;
        match now.regression_from(before) {
            _ if result.exit.is_none() => {}
            Some(_) if now.outcome == Outcome::Broken => {}
            Some(why) => (now.outcome, now.why) = (Outcome::Fail, why),
            None if now.outcome == Outcome::Pass => {}
            None if now.outcome == Outcome::Broken => {}
            None if now.runs_tests && now.build_error && now.passed.unwrap_or(0) == 0 => {
                let why =
                    format!("the tests do not load, so none can show a regression: {}", now.why);
                (now.outcome, now.why) = (Outcome::Unproven, why)
            }
            None => {
                (now.outcome, now.why) =
                    (Outcome::Pass, format!("no worse than at the start: {}", now.why))
            }
        }
    }
    results
}

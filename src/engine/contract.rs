//! Running a run's checks, and keeping their logs.

use std::ffi::OsString;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::known::{self, Known};
use super::{exports, trees};
use crate::check::{self, Checked, Readings, Setting};
use crate::model::definition::Definition;
use crate::model::pass::CheckResult;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::sys::{files, names, process};
use crate::tree::{copy, worktree};

/// Holds the run's id while one of its checks runs.
pub const RUN_VARIABLE: &str = "LOOPHOOK_RUN";

/// Names a patch from the base to now.
pub const DIFF_VARIABLE: &str = "LOOPHOOK_DIFF";

pub const BASELINE_FILE: &str = "baseline.json";

/// Holds the mark of the checks that are under way, and on a second line the temporary folder
/// in which their copies are made. Whoever cleans up may have another `TMPDIR`.
const MARK_FILE: &str = "check.mark";

/// Names the copy that the run's trials have left for its next stop.
const COPY_NOTE: &str = "copy.path";

/// What the baseline showed, in more detail than the journal has room for.
#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub readings: Readings,
}

impl Baseline {
    pub fn save(run: &Run, checks: &[CheckResult]) -> Result<Self> {
        let baseline = Self { readings: check::readings(checks) };
        baseline.write(run).map(|()| baseline)
    }

    pub fn write(&self, run: &Run) -> Result<()> {
        files::write_json(&run.of_place(BASELINE_FILE), self)
    }

    pub fn of(run: &Run) -> Result<Self> {
        let path = run.of_place(BASELINE_FILE);
        files::read_json(&path)?.with_context(|| format!("{} is missing", path.display()))
    }
}

/// What the run's ratchets are held to.
pub fn baseline_readings(run: &Run) -> Result<Readings> {
    Ok(Baseline::of(run)?.readings)
}

/// Ends the checks and removes the copies of a judge that was killed, since nobody else will.
pub fn end_strays(run: &Run) -> Result<()> {
    let Some(note) = files::if_present(fs_err::read_to_string(run.folder.join(MARK_FILE)))? else {
        return Ok(());
    };
    let (mark, temporary) = note.split_once('\n').unwrap_or((&note, ""));
    process::end_marked(mark);
    copy::remove_abandoned(&names::path(temporary));
    Ok(())
}

/// Removes the copy that was kept for the run's next stop. A judge that is still at work in it
/// removes it when it finds the run ended.
pub fn remove_copy(run: &Run) -> Result<()> {
    copy::remove_kept(&run.folder.join(COPY_NOTE))
}

/// Does something that runs checks, in such a way that they end when the run is disarmed, and can
/// be found should we die.
pub fn for_run<T>(
    run: &Run,
    cancelled: &dyn Fn() -> bool,
    action: impl FnOnce(&Setting) -> Result<T>,
) -> Result<T> {
    let arming = &run.record.arming;
    let is_disarmed =
        || sessions::live_run(&arming.session).is_ok_and(|id| id.as_ref() != Some(&arming.id));
    end_strays(run)?;
    let mark = process::fresh_mark();
    let note = format!("{mark}\n{}", names::of(&std::env::temp_dir()));
    fs_err::write(run.folder.join(MARK_FILE), note)?;
    let mut env = env_of(run);
    env.push((RUN_VARIABLE.into(), run.id().into()));
    env.push((DIFF_VARIABLE.into(), trees::patch_file(run).into()));
    let is_live = run.record.state.is_live();
    let copy_note = run.folder.join(COPY_NOTE);
    let result = action(&Setting {
        root: &arming.root,
        mark: Some(&mark),
        env: &env,
        cancelled: &|| cancelled() || (is_live && is_disarmed()),
        confinement: None,
        recorder: Some(&run.recorder()?),
        kept_copy: is_live.then_some(&copy_note),
    });
    // A build that was cut short may have left half a file, and there may be no next stop.
    if process::interrupted() || cancelled() || is_disarmed() {
        remove_copy(run)?;
    }
    let result = result?;
    fs_err::remove_file(run.folder.join(MARK_FILE))?;
    Ok(result)
}

/// What is set for a run's checks, besides our own variables.
fn env_of(run: &Run) -> Vec<(String, OsString)> {
    let arming = &run.record.arming;
    [exports::of(&arming.session, &arming.root), worktree::env(&arming.root)].concat()
}

/// The results that are known for the run's files as they are now.
pub fn known_results(run: &Run) -> Known {
    Known::recall(&run.record.arming.root, &env_of(run))
}

/// Runs the checks in the run's folder, but at a baseline none whose result is known. `None` if
/// they were cancelled, or the run was disarmed.
pub fn run_checks(
    run: &Run,
    definition: &Definition,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Vec<CheckResult>>> {
    let has_baseline = run.record.passes_here().next().is_some();
    let baseline = if has_baseline { Some(Baseline::of(run)?.readings) } else { None };
    let contract = definition.contract();
    let checked = for_run(run, cancelled, |setting| {
        match &baseline {
            // A turn's results are held to its base afterwards, by `prompt_base`.
            Some(_) if run.record.arming.is_turn => check::run_unjudged(&contract, setting),
            Some(baseline) => known::run_and_remember(&contract, setting, Some(baseline)),
            None => Known::recall(setting.root, setting.env)
                .complete(&contract, |unknown| known::run_and_remember(unknown, setting, None)),
        }
    })?;
    let Some(checked) = checked else { return Ok(None) };

    let serial = run.record.passes().count();
    let keep_log = |(Checked { result, output }, number)| {
        let log = match contract.len() {
            1 => format!("pass-{serial}.log"),
            _ => format!("pass-{serial}-{number}.log"),
        };
        fs_err::write(run.folder.join(&log), output)?;
        Ok(CheckResult { log, ..result })
    };
    checked.into_iter().zip(1..).map(keep_log).collect::<Result<_>>().map(Some)
}

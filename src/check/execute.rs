//! Runs one check once, and reads its output.

use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::capture::Capture;
use super::facts::OutputWatcher;
use super::report::Reports;
use super::{read, statics, weigh};
use crate::model::definition::{Check, MAX_CHECK_TIME};
use crate::model::evidence::{Outcome, Reading};
use crate::model::pass::CheckResult;
use crate::model::values::Span;
use crate::runners::pytest;
use crate::sys::confine::Confinement;
use crate::sys::process::{self, Exit, Tree};
use crate::sys::progress::{self, Recorder, StepInProgress};

/// Where and for whom a check runs.
pub struct Setting<'a> {
    pub root: &'a Path,
    pub env: &'a [(String, OsString)],
    /// By which its processes can be found, should we die.
    pub mark: Option<&'a str>,
    /// Asked now and then; on `true` the check is ended.
    pub cancelled: &'a dyn Fn() -> bool,
    /// Trials have one. A check in the user's own tree runs with the user's rights.
    pub confinement: Option<&'a Confinement>,
    /// Shows others what is running. Only a run has one.
    pub recorder: Option<&'a Recorder>,
    /// The file by which a live run finds the copy that its last trials ran in.
    pub kept_copy: Option<&'a Path>,
}

impl<'a> Setting<'a> {
    /// For checks that belong to no run.
    pub fn at(root: &'a Path) -> Self {
        Self {
            root,
            env: &[],
            mark: None,
            cancelled: &|| false,
            confinement: None,
            recorder: None,
            kept_copy: None,
        }
    }

    /// Shows a trial as running until the result is given to [`progress::finish`], or dropped.
    pub fn start_trial(&self, name: &str) -> Option<StepInProgress> {
        self.recorder?.start_trial(name)
    }

    /// A confined check is part of a trial, which is shown under its own name.
    fn start_check(&self, check: &Check) -> Option<StepInProgress> {
        if self.confinement.is_some() {
            return None;
        }
        self.recorder?.start_check(&check.name, &check.command)
    }
}

/// A check's result, and its output within the cap.
pub struct Checked {
    pub result: CheckResult,
    pub output: String,
}

/// Runs one check to its end or its deadline. `None` if it was cancelled.
pub fn run(check: &Check, setting: &Setting) -> Result<Option<Checked>> {
    let step = setting.start_check(check);
    let started = Instant::now();
    let limit = check.timeout.unwrap_or(Span(MAX_CHECK_TIME));
    let reports = check.report.as_deref().map(|pattern| Reports::watch(setting.root, pattern));
    let mut watcher = OutputWatcher::new(check);
    let mut capture = Capture::default();

    let mut command = process::bash(&check.command, setting.root);
    command.envs(setting.env.iter().cloned());
    let _testmon_history = match setting.confinement {
        Some(_) => None,
        None => pytest::hide_testmon_history(setting.root, &mut command)?,
    };
    let mark = setting.mark.map_or_else(process::fresh_mark, str::to_owned);
    let spawned = match setting.confinement {
        Some(confinement) => confinement.spawn(command, mark),
        None => Tree::spawn_with(command, None, mark),
    };
    let exit = match spawned {
        Ok(tree) => {
            tree.wait(limit.0, |bytes| capture.push(bytes, &mut watcher), setting.cancelled)?
        }
        Err(error) => {
            let why = format!("bash could not be started in {}: {error}", setting.root.display());
            let reading = Reading { outcome: Outcome::Broken, why, ..Reading::default() };
            let result = CheckResult {
                name: check.name.clone(),
                hidden: check.hidden,
                is_static: check.is_static,
                reading,
                ..CheckResult::default()
            };
            return Ok(Some(Checked { result, output: String::new() }));
        }
    };
    let exit = match exit {
        Exit::Code(code) => Some(code),
        Exit::TimedOut => None,
        Exit::Cancelled => return Ok(None),
    };
    progress::finish(step);
    let mut output = capture.finish(&mut watcher);
    let reports = reports.map(Reports::fresh);
    let reading = read::read(&read::CheckOutput {
        command: &check.command,
        exit: exit.unwrap_or(1),
        text: &output,
        root: Some(setting.root),
        reports: reports.as_ref().and_then(|fresh| fresh.as_deref().ok()).unwrap_or_default(),
    });
    let mut result = match exit {
        Some(exit) => weigh::weigh(check, exit, reading, watcher, reports.and_then(Result::err)),
        None => weigh::timed_out(reading, limit, &output),
    };
    weigh::aim_at_coverage(&mut result, &output);
    statics::list_findings(check, &mut result, &output, setting.root);
    if let Some(command) = statics::past_the_findings(check, &result, setting.root) {
        let unstopped = Check { command, ratchet: false, ..check.clone() };
        let Some(all) = run(&unstopped, setting)? else { return Ok(None) };
        statics::list_hidden_findings(check, &mut result, &all.output, setting.root);
        output +=
            &format!("\n[loophook: the output without a stop at a failed step]\n{}", all.output);
    }
    result.name = check.name.clone();
    result.hidden = check.hidden;
    result.is_static = check.is_static;
    result.millis = started.elapsed().as_millis() as u64;
    Ok(Some(Checked { result, output }))
}

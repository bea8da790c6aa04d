//! Putting the guard to work on a run.

use std::time::SystemTime;

use anyhow::Result;

use super::contract::Baseline;
use crate::guard::{self, Base, Diff, Watch};
use crate::model::definition::Definition;
use crate::model::evidence::Reading;
use crate::model::finding::Finding;
use crate::model::pass::CheckResult;
use crate::store::runs::Run;
use crate::sys::files;

const FOLDER: &str = "guard";

pub fn take_baseline(
    run: &Run,
    definition: &Definition,
    baseline: &Baseline,
    checks_started: SystemTime,
) -> Result<()> {
    with_watch(run, definition, baseline.readings.values(), |watch, folder| {
        guard::take_baseline(watch, folder, checks_started)
    })
}

/// What the guard has against green checks, less what a person has approved.
pub fn findings(
    run: &Run,
    definition: &Definition,
    checks: &[CheckResult],
) -> Result<Vec<Finding>> {
    let baseline = Baseline::of(run)?;
    let readings = || baseline.readings.values().chain(checks.iter().map(|check| &check.reading));
    let mut findings = with_watch(run, definition, readings(), |watch, folder| {
        Ok(Diff::of(watch, &Base::stored(folder)?, &[], |_| None)?.audit())
    })?;
    findings.retain(|finding| !run.record.is_approved(&finding.id));
    findings.sort_by_key(|finding| !finding.blocking);
    Ok(findings)
}

/// The blocking findings that the files alone show, whether the checks are green or not.
pub fn weakenings(run: &Run, definition: &Definition) -> Result<Vec<Finding>> {
    if !definition.hardened || run.record.baseline().is_none() {
        return Ok(Vec::new());
    }
    let mut findings = findings(run, definition, &[])?;
    findings.retain(|finding| finding.blocking);
    Ok(findings)
}

pub fn copy_baseline(from: &Run, to: &Run) -> Result<()> {
    files::copy_tree(&from.folder.join(FOLDER), &to.folder.join(FOLDER), |_| true)
}

fn with_watch<'a, T>(
    run: &Run,
    definition: &Definition,
    readings: impl Iterator<Item = &'a Reading>,
    action: impl FnOnce(&Watch, &std::path::Path) -> Result<T>,
) -> Result<T> {
    let (contract, readings) = (definition.contract(), readings.collect::<Vec<_>>());
    let checker = definition.checker.then(|| ".claude/agents/loop-checker.md".to_owned());
    let tests = readings.iter().flat_map(|reading| reading.passing.iter().chain(&reading.failing));
    let watch = Watch {
        root: &run.record.arming.root,
        commands: contract.iter().map(|check| check.command.clone()).collect(),
        tools: readings.iter().flat_map(|reading| reading.tools.clone()).collect(),
        runs_tests: readings.iter().any(|reading| reading.runs_tests),
        reported: tests.map(String::as_str).collect(),
        tests: &[],
        reports: contract.iter().filter_map(|check| check.report.clone()).collect(),
        protect: &definition.protect.iter().cloned().chain(checker).collect::<Vec<_>>(),
        allow: &definition.allow,
    };
    action(&watch, &run.folder.join(FOLDER))
}

//! The tamper guard: a green that was obtained by weakening the check is not a pass.
//!
//! At arming the guard copies what the check depends on. At a green verdict it compares the disk
//! with that copy, so nothing that is done through git hides a change. Facts block; heuristics
//! only warn.

mod baseline;
mod change;
mod code;
mod frozen;
pub mod gates;
mod harness;
mod hints;
mod roll_call;
mod scope;
mod suites;
mod walk;
mod words;

use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;

use crate::model::evidence::Reading;
use crate::model::finding::Finding;
use baseline::Baseline;
use harness::reach::Reach;
use harness::tools::Tool;
use roll_call::Edits;
use scope::Scope;

/// What a loop's checks depend on.
pub struct Watch<'a> {
    pub root: &'a Path,
    /// Every check's command.
    pub commands: Vec<String>,
    /// The tools that were recognised in the checks' output.
    pub tools: Vec<String>,
    pub runs_tests: bool,
    /// The tests that the checks' output named.
    pub tests: Vec<&'a str>,
    /// The report files that the checks write.
    pub reports: Vec<String>,
    pub protect: &'a [String],
    pub allow: &'a [String],
}

/// Keeps in `folder` all that a later [`scan`] may need, once the checks have run.
pub fn take_baseline(watch: &Watch, folder: &Path, checks_started: SystemTime) -> Result<()> {
    Baseline::of_disk(watch, folder, checks_started)?.save()
}

/// What has been done to the check since the baseline in `folder`, blocking findings first.
pub fn scan(watch: &Watch, folder: &Path) -> Result<Vec<Finding>> {
    compare(watch, &Baseline::load(folder)?)
}

/// The tests that ran in the baseline and did not pass now, but for those in allowed paths.
pub fn roll_call(
    watch: &Watch,
    folder: &Path,
    then: &Reading,
    now: &Reading,
) -> Result<Vec<Finding>> {
    // Where every test answers, the disk need not be looked at again.
    if roll_call::absences(then, now, &Edits::worst()).is_none() {
        return Ok(Vec::new());
    }
    let baseline = Baseline::load(folder)?;
    let scope = Scope::new(watch, &baseline.reach)?;
    let edits = Edits::of(&scope, &baseline.changes(watch.root, &scope)?);
    Ok(roll_call::absences(then, now, &edits).into_iter().collect())
}

/// Like [`scan`], with a git revision as the baseline.
pub fn audit(watch: &Watch, revision: &str) -> Result<Vec<Finding>> {
    let folder = tempfile::tempdir()?;
    compare(watch, &Baseline::of_revision(watch, revision, folder.path())?)
}

/// The tests of a git revision that have since been removed, renamed or skipped.
pub fn lost_tests(watch: &Watch, revision: &str) -> Result<Vec<Finding>> {
    let folder = tempfile::tempdir()?;
    let baseline = Baseline::of_revision(watch, revision, folder.path())?;
    let scope = Scope::new(watch, &baseline.reach)?;
    let mut changes = baseline.changes(watch.root, &scope)?;
    changes.retain(|change| !scope.allows(&change.path));
    let faults = frozen::lost_tests(&scope, &changes);
    faults.into_iter().map(|fault| fault.into_finding(&baseline)).collect()
}

/// The [`Watch::tools`] of a check that may run any test runner.
pub fn every_runner() -> Vec<String> {
    Tool::RUNNERS.iter().map(Tool::to_string).collect()
}

fn compare(watch: &Watch, baseline: &Baseline) -> Result<Vec<Finding>> {
    let scope = Scope::new(watch, &baseline.reach)?;
    let mut changes = baseline.changes(watch.root, &scope)?;
    changes.retain(|change| !scope.allows(&change.path));
    let mut faults = harness::faults(&scope, baseline, &changes);
    faults.extend(harness::recipe_faults(&baseline.reach, &Reach::of_disk(watch), &changes));
    faults.extend(frozen::faults(&scope, baseline, &changes)?);
    let mut findings = Vec::new();
    for fault in faults {
        findings.push(fault.into_finding(baseline)?);
    }
    findings.sort_by(|a, b| (b.blocking, &a.path, a.line).cmp(&(a.blocking, &b.path, b.line)));
    findings.dedup_by(|a, b| a.id == b.id);
    Ok(findings)
}

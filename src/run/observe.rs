//! The facts of a pass: the tree, the checks, the guard's findings. Nothing is decided here.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::items;
use crate::check::{self, Checked, Setting};
use crate::guard::{self, Watch};
use crate::model::definition::{Check, Definition};
use crate::model::evidence::{Outcome, Reading};
use crate::model::finding::Finding;
use crate::model::journal::Source;
use crate::model::pass::{CheckResult, Pass};
use crate::model::text;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::sys::files;
use crate::sys::git::Git;
use crate::sys::snapshot::Snapshots;

/// Holds the run's id while one of its checks runs.
pub const RUN_VARIABLE: &str = "LOOPHOOK_RUN";

/// How many changed paths and failing names a journal keeps for each pass.
const MAX_PATHS: usize = 50;
const MAX_NAMES: usize = 500;

/// What the baseline showed, in more detail than the journal has room for.
#[derive(Default, Serialize, Deserialize)]
struct Baseline {
    readings: BTreeMap<String, Reading>,
}

/// Runs the checks for pass 0. `None` if they were cancelled.
pub fn baseline(run: &mut Run, definition: &Definition) -> Result<Option<Pass>> {
    let before = tree(run)?;
    let Some(checks) = run_checks(run, definition, &|| false)? else { return Ok(None) };
    let tree = tree(run)?;
    if let (Some(snapshots), Some(before), Some(after)) =
        (&run.record.arming.snapshots, before, &tree)
    {
        files::write_scratch(
            &artifacts_file(run),
            serde_json::to_vec(&artifacts(snapshots, &before, after)?)?,
        )?;
    }
    let readings = checks.iter().map(|check| (check.name.clone(), check.reading.clone())).collect();
    let baseline = Baseline { readings };
    files::write_json(&run.folder.join("baseline.json"), &baseline)?;
    if definition.hardened {
        with_watch(run, definition, baseline.readings.values(), guard::take_baseline)?;
    }
    let checks = definition
        .contract()
        .iter()
        .fold(checks, |checks, check| ratchet(check, checks, &baseline));
    let mut pass = Pass { tree, ..Pass::of(checks) };
    items::tally(run, definition, &mut pass);
    Ok(Some(for_journal(pass)))
}

/// Runs the checks for a later pass. `None` if they were cancelled.
pub fn pass(
    run: &mut Run,
    definition: &Definition,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Pass>> {
    let shared = &*run;
    let staged = shared.record.arming.snapshots.as_ref().map(Snapshots::stage);
    // Once the files are read, naming the tree need not hold up the check.
    let (work, checks) = std::thread::scope(|scope| {
        let work = scope.spawn(|| {
            staged.map(|staged| describe(shared, definition, staged?.tree()?)).transpose()
        });
        let checks = run_checks(shared, definition, cancelled);
        (work.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), checks)
    });
    let Some(checks) = checks? else { return Ok(None) };
    let mut pass = Pass::of(checks);
    if let Some(work) = or_warn(run, work)? {
        (pass.tree, pass.changed, pass.spent.files) = (Some(work.tree), work.changed, work.files);
    }
    pass.findings.extend(edited_skill(run));
    if pass.outcome == Outcome::Pass && definition.hardened {
        pass.findings.extend(inspect(run, definition, &pass.checks)?);
    }
    items::tally(run, definition, &mut pass);
    Ok(Some(for_journal(pass)))
}

/// The work tree as it is now, if snapshots can be taken.
pub fn tree(run: &mut Run) -> Result<Option<String>> {
    let tree = run.record.arming.snapshots.as_ref().map(Snapshots::take).transpose();
    or_warn(run, tree)
}

fn or_warn<T>(run: &mut Run, snapshot: Result<Option<T>>) -> Result<Option<T>> {
    snapshot.or_else(|error| run.warn(format!("a snapshot failed: {error:#}")).map(|()| None))
}

/// The paths that differ between two trees, but for those that the check itself writes.
pub fn edits(run: &Run, from: &str, to: &str) -> Result<Vec<String>> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(Vec::new()) };
    let mut paths = snapshots.changed(from, to)?;
    if !paths.is_empty() {
        let artifacts: Vec<String> =
            files::read_json(&artifacts_file(run)).ok().flatten().unwrap_or_default();
        paths.retain(|path| artifacts.binary_search(path).is_err());
    }
    Ok(paths)
}

fn artifacts_file(run: &Run) -> PathBuf {
    run.folder.join("artifacts.json")
}

/// The untracked files that running the check wrote, sorted. Left in, a log with a time in it
/// would make an idle agent look busy.
fn artifacts(snapshots: &Snapshots, before: &str, after: &str) -> Result<Vec<String>> {
    let mut written = snapshots.changed(before, after)?;
    if !written.is_empty() {
        let tracked = Git::at(&snapshots.top).args(["ls-files", "-z"]).fields().unwrap_or_default();
        written.retain(|path| tracked.binary_search(path).is_err());
    }
    written.sort_unstable();
    Ok(written)
}

struct Work {
    tree: String,
    changed: Vec<String>,
    /// How many files differ from the baseline, where there is a budget for that.
    files: Option<u32>,
}

fn describe(run: &Run, definition: &Definition, tree: String) -> Result<Work> {
    let trees = || run.record.passes().filter_map(|pass| pass.tree.as_deref());
    let since = |from: Option<&str>| from.map(|from| edits(run, from, &tree)).transpose();
    let changed = since(trees().next_back())?.unwrap_or_default();
    let files = since(definition.budget.files.and(trees().next()))?.map(|paths| paths.len() as u32);
    Ok(Work { tree, changed, files })
}

/// Runs the contract in order, the `final` checks last and only if the rest pass.
pub(super) fn run_checks(
    run: &Run,
    definition: &Definition,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Vec<CheckResult>>> {
    let arming = &run.record.arming;
    let is_disarmed =
        || sessions::live_run(&arming.session).is_ok_and(|id| id.as_ref() != Some(&arming.id));
    let setting = Setting {
        root: &arming.root,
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
            results = ratchet(check, results, &read_baseline(run)?);
        }
    }
    Ok(Some(results))
}

fn read_baseline(run: &Run) -> Result<Baseline> {
    let path = run.folder.join("baseline.json");
    files::read_json(&path)?.with_context(|| format!("{} is missing", path.display()))
}

/// Lets a ratchet check pass on the failures that it started with.
fn ratchet(check: &Check, mut results: Vec<CheckResult>, baseline: &Baseline) -> Vec<CheckResult> {
    let result = results.iter_mut().find(|result| check.ratchet && result.name == check.name);
    if let Some((result, before)) = result.zip(baseline.readings.get(&check.name)) {
        let now = &mut result.reading;
        match now.regression_from(before) {
            _ if result.exit.is_none() => {}
            Some(_) if now.outcome == Outcome::Broken => {}
            Some(why) => (now.outcome, now.why) = (Outcome::Fail, why),
            None if now.outcome == Outcome::Pass => {}
            None => {
                (now.outcome, now.why) =
                    (Outcome::Pass, format!("no worse than at the start: {}", now.why))
            }
        }
    }
    results
}

/// What the guard has against green checks, less what a person has approved.
fn inspect(run: &Run, definition: &Definition, checks: &[CheckResult]) -> Result<Vec<Finding>> {
    let baseline = read_baseline(run)?;
    let readings = || baseline.readings.values().chain(checks.iter().map(|check| &check.reading));
    let mut findings = with_watch(run, definition, readings(), guard::scan)?;
    for check in definition.contract().iter().filter(|check| !check.ratchet) {
        let now = checks.iter().find(|result| result.name == check.name);
        let Some((before, now)) = baseline.readings.get(&check.name).zip(now) else { continue };
        let roll_call =
            |watch: &Watch, folder: &_| guard::roll_call(watch, folder, before, &now.reading);
        for mut finding in with_watch(run, definition, readings(), roll_call)? {
            if check.hidden {
                finding.message =
                    format!("the hidden check `{}` ran fewer tests than at the start", check.name);
                (finding.path, finding.remedy) = (String::new(), "Let every test run.".into());
            }
            findings.push(finding);
        }
    }
    findings.retain(|finding| !run.record.is_approved(&finding.id));
    findings.sort_by_key(|finding| !finding.blocking);
    Ok(findings)
}

fn with_watch<'a, T>(
    run: &Run,
    definition: &Definition,
    readings: impl Iterator<Item = &'a Reading>,
    action: impl FnOnce(&Watch, &std::path::Path) -> Result<T>,
) -> Result<T> {
    let (contract, readings) = (definition.contract(), readings.collect::<Vec<_>>());
    let checker = definition.checker.then(|| ".claude/agents/loop-checker.md".to_owned());
    let watch = Watch {
        root: &run.record.arming.root,
        commands: contract.iter().map(|check| check.command.clone()).collect(),
        tools: readings.iter().flat_map(|reading| reading.tools.clone()).collect(),
        runs_tests: readings.iter().any(|reading| reading.runs_tests),
        reports: contract.iter().filter_map(|check| check.report.clone()).collect(),
        protect: &definition.protect.iter().cloned().chain(checker).collect::<Vec<_>>(),
        allow: &definition.allow,
    };
    action(&watch, &run.folder.join("guard"))
}

/// An edit to the skill has no effect on the run, but the user should hear of it.
pub fn edited_skill(run: &Run) -> Option<Finding> {
    let Source { path, sha256 } = run.record.arming.source.as_ref()?;
    let now = std::fs::read(path).map(files::sha256).unwrap_or_default();
    (now != *sha256).then(|| Finding {
        path: path.strip_prefix(&run.record.arming.root).unwrap_or(path).display().to_string(),
        line: 0,
        kind: "definition-changed".into(),
        blocking: false,
        message: "the loop's definition was edited after arming; this run keeps the frozen one"
            .into(),
        remedy: "Undo the edit unless a person made it: it will govern the next run.".into(),
        id: format!("definition-changed:{now}"),
    })
}

fn for_journal(mut pass: Pass) -> Pass {
    pass.changed.truncate(MAX_PATHS);
    for reading in pass.checks.iter_mut().map(|check| &mut check.reading) {
        (reading.passing, reading.skipping) = (Vec::new(), Vec::new());
        reading.failing.truncate(MAX_NAMES);
        reading.why = text::clip(&reading.why, 600).into_owned();
    }
    pass
}

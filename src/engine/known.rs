//! Results that are known for a project as it is now, so that a baseline need not be taken again.
//!
//! Each folder has one record, of the last checks that ran in it.
//!
//! For a loop that is armed by name, only green results of a tool that we recognise are kept. A
//! failure that has since been mended in a way that we cannot see would let the agent break that
//! test unnoticed. And a command that we do not know, such as `curl`, may ask about anything. A turn
//! of always-on keeps all its results, since the next turn can take no baseline of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::check::{self, Checked, Readings, Setting};
use crate::model::definition::Check;
use crate::model::evidence::Outcome;
use crate::model::pass::CheckResult;
use crate::store;
use crate::sys::{files, owned, versioned};
use crate::tree::conditions::Conditions;

const VERSION: u32 = 2;

/// Databases and servers change unseen, so no result is believed for longer than this.
const SHELF_LIFE: Duration = Duration::from_hours(1);

/// An older record still says which checks used to show tests. It is deleted after this long.
const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

/// To look at more files than this, and this many more for each millisecond that the checks take,
/// would cost more than it can save.
const FREE_FILES: usize = 100_000;
const FILES_PER_MILLISECOND: usize = 20;

const NOT_RUN_AGAIN: &str =
    "[loophook: this had just passed on the same files, and was not run again]\n";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Known(Vec<Measured>);

#[derive(Clone, Serialize, Deserialize)]
struct Measured {
    command: String,
    report: Option<String>,
    result: CheckResult,
    at: SystemTime,
}

/// What is stored for each folder in which checks have run.
#[derive(Serialize, Deserialize)]
struct LastChecks {
    ran_on: RanOn,
    known: Known,
}

/// How to tell whether a folder still has the files on which the checks ran.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum RanOn {
    Conditions(Conditions),
    /// A turn's base is gone by the time that its run starts, and only a snapshot is left of it.
    Snapshot {
        tree: String,
        contract_digest: String,
    },
}

/// What the checks showed at the end of the last turn, before any ratchet allowed for old failures.
pub(super) struct LastTurn {
    pub checks: Vec<CheckResult>,
    /// The snapshot on which they ran. `None` if they are too old to stand for a baseline.
    pub tree: Option<String>,
}

impl LastTurn {
    /// `None` unless the last checks in `root` were a turn's, with this very contract.
    pub fn recall(root: &Path, contract: &[Check]) -> Option<Self> {
        let LastChecks { ran_on, known } = read(root)?;
        let RanOn::Snapshot { tree, contract_digest } = ran_on else { return None };
        let is_fresh = known.0.iter().all(|measured| !has_expired(measured.at));
        let checks = known.0.into_iter().map(|measured| measured.result).collect();
        (contract_digest == digest(contract))
            .then(|| Self { checks, tree: is_fresh.then_some(tree) })
    }

    /// Stores the results of all the checks of `contract`, in place of what was known for `root`.
    pub fn remember(root: &Path, contract: &[Check], tree: &str, results: &[CheckResult]) {
        let measured = contract.iter().zip(results).map(|(check, now)| Measured::new(check, now));
        let known = Known(measured.collect());
        let ran_on = RanOn::Snapshot { tree: tree.to_owned(), contract_digest: digest(contract) };
        // If this fails, the next turn tries what is red on its base.
        let _ = replace(root, Some(LastChecks { ran_on, known }));
    }
}

impl Known {
    /// Of checks that have just run. The results must be whole, not those of a journal.
    pub fn of<'a>(contract: &[Check], results: impl IntoIterator<Item = &'a CheckResult>) -> Self {
        let mut known = Self::default();
        for result in results.into_iter().filter(|result| is_plainly_green(result)) {
            if let Some(check) = contract.iter().find(|check| check.name == result.name)
                && goes_by_its_tool(check)
            {
                known.0.push(Measured::new(check, result));
            }
        }
        known
    }

    /// What is known for the files in `root` as they are now, with these variables set.
    pub fn recall(root: &Path, env: &[(String, OsString)]) -> Self {
        match read(root) {
            Some(LastChecks { ran_on: RanOn::Conditions(conditions), known })
                if known.conditions(root, env) == Some(conditions) =>
            {
                known
            }
            _ => Self::default(),
        }
    }

    /// Stores these in place of all that was known for `root`, unless a source has changed `since`
    /// the checks began. A run must see such checks at work, to learn which files are theirs.
    pub fn remember(self, root: &Path, env: &[(String, OsString)], since: SystemTime) {
        let conditions = self.conditions(root, env).filter(|now| now.last_edit < since);
        let record =
            conditions.map(|now| LastChecks { ran_on: RanOn::Conditions(now), known: self });
        // If this fails, the next baseline is taken as usual.
        let _ = replace(root, record);
    }

    /// What these results would depend on in `root`. `None` if they are not worth the look.
    pub fn conditions(&self, root: &Path, env: &[(String, OsString)]) -> Option<Conditions> {
        if self.0.iter().all(|measured| has_expired(measured.at)) {
            return None;
        }
        let commands: Vec<_> = self.0.iter().map(|measured| measured.command.clone()).collect();
        let millis: u64 = self.0.iter().map(|measured| measured.result.millis).sum();
        Conditions::of(root, &commands, env, FREE_FILES + FILES_PER_MILLISECOND * millis as usize)
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Only the results of these checks.
    pub fn only(mut self, checks: &[Check]) -> Self {
        self.0.retain(|measured| checks.iter().any(|check| measured.is_of(check)));
        self
    }

    /// A baseline of the contract, for which `run` runs the checks whose results are not known.
    /// `None` if they were cancelled.
    pub fn complete(
        &self,
        contract: &[Check],
        run: impl FnOnce(&[Check]) -> Result<Option<Vec<Checked>>>,
    ) -> Result<Option<Vec<Checked>>> {
        let mut in_order = contract.to_vec();
        in_order.sort_by_key(|check| check.is_final);
        let find = |check: &Check| self.0.iter().find(|measured| measured.is_of(check));
        // A check may build what a later one needs, so all run up to the last unknown suite.
        let last_unknown =
            in_order.iter().rposition(|check| !check.is_static && find(check).is_none());
        let (mut all, mut unknown) = (Vec::new(), Vec::new());
        for (place, check) in in_order.iter().enumerate() {
            match find(check) {
                Some(measured) if Some(place) > last_unknown => {
                    let (name, hidden) = (check.name.clone(), check.hidden);
                    let result = CheckResult { name, hidden, ..measured.result.clone() };
                    all.push(Checked { result, output: NOT_RUN_AGAIN.into() });
                }
                _ => unknown.push(check.clone()),
            }
        }
        if !unknown.is_empty() {
            let Some(checked) = run(&unknown)? else { return Ok(None) };
            all.extend(checked);
        }
        all.sort_by_key(|checked| {
            in_order.iter().position(|check| check.name == checked.result.name)
        });
        Ok(Some(all))
    }
}

/// Like [`check::run_all`]. The results replace all that was known for the folder.
pub(super) fn run_and_remember(
    contract: &[Check],
    setting: &Setting,
    baseline: Option<&Readings>,
) -> Result<Option<Vec<Checked>>> {
    let started = SystemTime::now();
    let Some(checked) = check::run_all(contract, setting, baseline)? else { return Ok(None) };
    let known = Known::of(contract, checked.iter().map(|check| &check.result));
    known.remember(setting.root, setting.env, started);
    Ok(Some(checked))
}

impl Measured {
    fn new(check: &Check, result: &CheckResult) -> Self {
        let (command, report) = (check.command.clone(), check.report.clone());
        Self { command, report, result: result.clone(), at: SystemTime::now() }
    }

    fn is_of(&self, check: &Check) -> bool {
        self.command == check.command
            && self.report == check.report
            && self.result.is_static == check.is_static
            && goes_by_its_tool(check)
            && !has_expired(self.at)
    }
}

/// False if the check has conditions of its own, or reads the run's change.
fn goes_by_its_tool(check: &Check) -> bool {
    check.exit_when.is_none()
        && check.proof.is_none()
        && check.metrics.is_empty()
        && check.measures.is_none()
        && !check.command.contains("LOOPHOOK_")
}

/// A ratchet's outcome is `Pass` with old failures too, so that alone does not tell.
fn is_plainly_green(CheckResult { exit, reading, retried, is_static, .. }: &CheckResult) -> bool {
    *exit == Some(0)
        && *retried == 0
        && reading.outcome == Outcome::Pass
        && reading.has_no_failed_test()
        && !reading.build_error
        && (*is_static || !reading.tools.is_empty())
        && !reading.selects_tests
        && (!reading.runs_tests || reading.passed != Some(0))
}

fn has_expired(time: SystemTime) -> bool {
    is_older_than(SHELF_LIFE, time)
}

fn is_older_than(limit: Duration, time: SystemTime) -> bool {
    !time.elapsed().is_ok_and(|age| age < limit)
}

/// A check's JSON leaves out the fields that are derived from its loop, so this goes by all of them.
fn digest(contract: &[Check]) -> String {
    files::sha256(format!("{contract:?}"))
}

fn read(root: &Path) -> Option<LastChecks> {
    versioned::read(&file(root).ok()?, VERSION).ok()?
}

/// Also deletes the records of folders in which nothing has run for long.
fn replace(root: &Path, record: Option<LastChecks>) -> Result<()> {
    let file = file(root)?;
    let folder = file.with_file_name("");
    owned::claim(&folder)?;
    for entry in fs_err::read_dir(&folder)?.flatten() {
        let written = entry.metadata().and_then(|file| file.modified());
        let is_old = written.is_ok_and(|time| is_older_than(KEPT_FOR, time));
        if entry.path() == file || (is_old && entry.file_name() != owned::MARKER) {
            owned::remove(&entry.path())?;
        }
    }
    record.map_or(Ok(()), |record| versioned::write_scratch(&file, VERSION, &record))
}

fn file(root: &Path) -> Result<PathBuf> {
    Ok(store::home()?.join("baselines").join(files::key(root)))
}

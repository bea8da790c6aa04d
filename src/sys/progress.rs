//! The record of the check or trial that is running, for other processes to show.
//!
//! It counts only while its writer holds a lock beside it, so a killed process leaves nothing
//! "running". No verdict depends on it, and a failure to write or read it is ignored.

use std::path::{Path, PathBuf};
use std::time::Instant;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::files::{self, Lock};
use super::versioned;

const VERSION: u32 = 1;
const RECORD: &str = "running.json";
const LOCK: &str = "running.lock";

/// Durations are shown in seconds, so a smaller change is not worth a write to the disk.
const UNNOTICED_MILLIS: u64 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    Check,
    Trial,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Running {
    pub kind: StepKind,
    pub name: String,
    pub since: Timestamp,
    /// How long it took when it last ran to its end in this project.
    pub last_millis: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Timing {
    millis: u64,
}

/// Where one run keeps its record.
pub struct Recorder {
    pub folder: PathBuf,
    /// The folder with the last duration of each step, which outlives the run.
    pub timings: PathBuf,
    pub project: PathBuf,
    /// Stands for the run's loop, since a trial of the same name takes another time in another.
    pub definition: String,
}

/// A step that is shown as running until this is dropped.
pub struct StepInProgress {
    record: PathBuf,
    timing: PathBuf,
    last_millis: Option<u64>,
    started: Instant,
    _lock: Lock,
}

impl Running {
    /// What is running for the run with this folder.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        if !Lock::is_held(&folder.join(LOCK)) {
            return None;
        }
        versioned::read(&folder.join(RECORD), VERSION).ok()?
    }
}

impl Recorder {
    /// A check is known by its command, so its time holds for every loop that runs it.
    pub fn start_check(&self, name: &str, command: &str) -> Option<StepInProgress> {
        self.start(StepKind::Check, name, command)
    }

    pub fn start_trial(&self, name: &str) -> Option<StepInProgress> {
        self.start(StepKind::Trial, name, &format!("{name} {}", self.definition))
    }

    fn start(&self, kind: StepKind, name: &str, identity: &str) -> Option<StepInProgress> {
        // A check may call loophook on its own run, and must not wait for itself.
        let lock = Lock::acquire_soon(&self.folder.join(LOCK)).ok()??;
        let key = files::sha256(format!("{} {identity}", self.project.display()));
        let (record, timing) = (self.folder.join(RECORD), self.timings.join(&key[..16]));
        let last = versioned::read::<Timing>(&timing, VERSION).ok().flatten();
        let last_millis = last.map(|last| last.millis);
        let running = Running { kind, name: name.to_owned(), since: Timestamp::now(), last_millis };
        versioned::write_scratch(&record, VERSION, &running).ok()?;
        Some(StepInProgress { record, timing, last_millis, started: Instant::now(), _lock: lock })
    }
}

/// Notes how long a step took that has run to its end. One that is only dropped was cut short.
pub fn finish(step: Option<StepInProgress>) {
    if let Some(step) = step {
        let millis = step.started.elapsed().as_millis() as u64;
        if step.last_millis.is_none_or(|last| last.abs_diff(millis) > UNNOTICED_MILLIS) {
            let _ = versioned::write_scratch(&step.timing, VERSION, &Timing { millis });
        }
    }
}

impl Drop for StepInProgress {
    fn drop(&mut self) {
        let _ = fs_err::remove_file(&self.record);
    }
}

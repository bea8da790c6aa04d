//! What the runner must remember to carry on a run after it has died.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::ask::Conversation;
use super::crew::Crew;
use super::provider::Usage;
use crate::model::journal::Pause;
use crate::store::runs::Run;
use crate::sys::files::{self, Lock};
use crate::sys::process;

const FILE: &str = "runner.json";

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    version: u32,
    pub crew: Crew,
    /// Finds the agents that a dead runner left behind.
    pub mark: String,
    /// Of the maker and the reviewers, since arming.
    pub usage: Usage,
    /// The maker's.
    pub conversation: Option<Conversation>,
}

impl Ledger {
    pub fn new(crew: Crew, mark: String, conversation: Option<Conversation>) -> Self {
        Self { version: VERSION, crew, mark, usage: Usage::default(), conversation }
    }

    /// `None` for a run that has not been driven yet.
    pub fn of(run: &Run) -> Result<Option<Self>> {
        let path = run.folder.join(FILE);
        let ledger: Option<Self> = files::read_json(&path)?;
        let is_known = ledger.as_ref().is_none_or(|ledger| ledger.version == VERSION);
        ensure!(is_known, "{} was written by a newer loophook; upgrade", path.display());
        Ok(ledger)
    }

    pub fn save(&self, run: &Run) -> Result<()> {
        files::write_json(&run.folder.join(FILE), self)
    }
}

/// Makes this process the run's only runner, until the lock is dropped or the process dies.
pub fn claim(run: &Run) -> Result<Lock> {
    let mut lock = Ok(None);
    // `is_abandoned` holds the lock for an instant.
    process::wait_until(Duration::from_secs(1), || {
        lock = Lock::try_acquire(&run.folder.join("runner.lock"));
        !matches!(lock, Ok(None))
    });
    lock?.with_context(|| format!("another loophook is driving run {}", run.id()))
}

/// Whether the run's runner died in the middle of it.
pub fn is_abandoned(run: &Run) -> bool {
    run.record.state.is_live()
        && run.record.pause != Some(Pause::SessionEnd)
        && run.folder.join(FILE).exists()
        && run.is_locked("runner").is_ok_and(|is_locked| !is_locked)
}

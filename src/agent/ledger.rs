//! What the runner must remember to carry on a run after it has died.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::crew::Crew;
use super::provider::Usage;
use super::request::Conversation;
use crate::store::liveness::{RUNNER_FILE, RUNNER_LOCK};
use crate::store::runs::Run;
use crate::sys::files::Lock;
use crate::sys::versioned;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Ledger {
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
        Self { crew, mark, usage: Usage::default(), conversation }
    }

    /// `None` for a run that has not been driven yet.
    pub fn of(run: &Run) -> Result<Option<Self>> {
        versioned::read(&run.folder.join(RUNNER_FILE), VERSION)
    }

    pub fn save(&self, run: &Run) -> Result<()> {
        versioned::write(&run.folder.join(RUNNER_FILE), VERSION, self)
    }
}

/// Makes this process the run's only runner, until the lock is dropped or the process dies.
pub fn claim(run: &Run) -> Result<Lock> {
    Lock::acquire_soon(&run.folder.join(RUNNER_LOCK))?
        .with_context(|| format!("another loophook is driving run {}", run.id()))
}

//! What the runner must remember to carry on a run after it has died.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::crew::Crew;
use super::provider::Usage;
use super::request::Conversation;
use crate::model::journal::{Driver, Pause};
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::sys::files::Lock;
use crate::sys::versioned;

const FILE: &str = "runner.json";
const LOCK: &str = "runner.lock";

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
        versioned::read(&run.folder.join(FILE), VERSION)
    }

    pub fn save(&self, run: &Run) -> Result<()> {
        versioned::write(&run.folder.join(FILE), VERSION, self)
    }
}

/// Makes this process the run's only runner, until the lock is dropped or the process dies.
pub fn claim(run: &Run) -> Result<Lock> {
    Lock::acquire_soon(&run.folder.join(LOCK))?
        .with_context(|| format!("another loophook is driving run {}", run.id()))
}

/// Whether the run's runner died in the middle of it.
fn is_abandoned(run: &Run) -> bool {
    run.record.state.is_live()
        && run.record.pause != Some(Pause::SessionEnd)
        && run.folder.join(FILE).exists()
        && !Lock::is_held(&run.folder.join(LOCK))
}

/// Why nothing will judge this live run, if its process has vanished without a word.
pub fn death(run: &Run) -> Option<&'static str> {
    let record = &run.record;
    if !record.state.is_live() || record.pause == Some(Pause::SessionEnd) {
        None
    } else if record.baseline().is_none() && !run.is_checking() {
        Some("its arming was cut short; run `loophook disarm`, and arm the loop again")
    } else if record.arming.driver == Driver::Host {
        Contact::of(run).loss()
    } else if record.arming.is_of_a_task() {
        is_abandoned(run).then_some("its worker died; `loophook up` carries on")
    } else {
        is_abandoned(run).then_some("its runner has died; `loophook run --continue` carries on")
    }
}

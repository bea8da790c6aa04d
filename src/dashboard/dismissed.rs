//! The failures that a person has dealt with, and that no longer ask for attention.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::instance;
use crate::plans::supervisor::{self, SupervisorRecord};
use crate::store::runs::{self, Run};
use crate::sys::files::Lock;
use crate::sys::versioned;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct Dismissed {
    /// By id, when the run was last heard of. One that is reopened and fails again asks again.
    runs: BTreeMap<String, Timestamp>,
    /// The process id of the supervisor, and the start of its night.
    supervisor: Option<(u32, Timestamp)>,
}

impl Dismissed {
    pub fn read() -> Result<Self> {
        Ok(versioned::read(&path()?, VERSION)?.unwrap_or_default())
    }

    pub fn has_run(&self, id: &str, updated: Timestamp) -> bool {
        self.runs.get(id) == Some(&updated)
    }

    pub fn has_supervisor(&self, record: &SupervisorRecord) -> bool {
        self.supervisor == Some((record.pid, record.started))
    }
}

pub fn add_run(run: &Run) -> Result<()> {
    let folder = runs::folder()?;
    update(|all| {
        all.runs.retain(|id, _| folder.join(id).exists());
        all.runs.insert(run.id().to_owned(), run.record.updated_at());
    })
}

pub fn add_supervisor() -> Result<()> {
    let status = supervisor::status()?;
    update(|all| all.supervisor = status.map(|status| (status.record.pid, status.record.started)))
}

fn update(change: impl FnOnce(&mut Dismissed)) -> Result<()> {
    let _lock = Lock::acquire(&instance::path("dismissed.lock")?)?;
    let mut all = Dismissed::read()?;
    change(&mut all);
    versioned::write(&path()?, VERSION, &all)
}

fn path() -> Result<PathBuf> {
    instance::path("dismissed.json")
}

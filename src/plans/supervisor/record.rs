//! What the supervisor records of itself, and its lock.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::agent::Crew;
use crate::model::values::Span;
use crate::plans::state;
use crate::sys::files::Lock;

/// The limits of one night, for all repositories together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limits {
    #[serde(flatten)]
    pub crew: Crew,
    /// How often plan files are looked at for edits.
    pub interval: Span,
    pub parallel: Option<usize>,
    pub budget: Option<u64>,
    pub deadline: Timestamp,
    pub replan: bool,
    pub exit_when_idle: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SupervisorRecord {
    pub pid: u32,
    pub(super) mark: String,
    pub started: Timestamp,
    #[serde(flatten)]
    pub limits: Limits,
    /// Tokens, against the budget.
    pub used: u64,
    /// Nothing is running and nothing can start.
    pub idle: bool,
    /// Why it stopped. `None` while it lives, and after a crash.
    pub ended: Option<String>,
    /// It stopped for a fault, such as a provider that does not work.
    #[serde(default)]
    pub failed: bool,
    /// It stopped for want of work that could start, though some was not done.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) left_work: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct SupervisorStatus {
    pub alive: bool,
    #[serde(flatten)]
    pub record: SupervisorRecord,
    pub log: PathBuf,
}

pub(super) fn path(name: &str) -> Result<PathBuf> {
    Ok(state::home()?.join(format!("supervisor.{name}")))
}

/// The current or the latest supervisor. `None` if there has never been one.
pub fn status() -> Result<Option<SupervisorStatus>> {
    let alive = Lock::is_held(&path("lock")?);
    let log = path("log")?;
    Ok(state::read(&path("json")?)?.map(|record| SupervisorStatus { alive, record, log }))
}

pub(super) const FINISHED: &str = "nothing more can start";
pub(super) const STOPPED_BY_DOWN: &str = "stopped by `loophook down`";

pub(super) fn take_lock() -> Result<Lock> {
    let lock = Lock::acquire_soon(&path("lock")?)?;
    lock.context("a supervisor is already running; stop it with `loophook down`")
}

impl SupervisorRecord {
    /// Whether its budget or its deadline has stopped it, and not a person, a fault or a lack of work.
    pub fn has_reached_a_limit(&self) -> bool {
        !self.failed
            && self.ended.as_deref().is_some_and(|why| ![FINISHED, STOPPED_BY_DOWN].contains(&why))
    }

    pub(super) fn store(&self) -> Result<()> {
        state::write(&path("json")?, self)
    }
}

impl SupervisorStatus {
    /// One line for the morning report.
    pub fn line(&self) -> String {
        let SupervisorRecord { pid, limits, used, idle, ended, .. } = &self.record;
        let tokens = match limits.budget {
            Some(budget) => format!("{used} of {budget} tokens used"),
            None => format!("{used} tokens used"),
        };
        let state = match (self.alive, ended) {
            (true, _) => {
                let doing = if *idle { "idle" } else { "running" };
                format!(
                    "{doing} (pid {pid}, {}) until {}",
                    limits.crew.provider,
                    local(limits.deadline)
                )
            }
            (false, Some(why)) => format!("not running: {why}"),
            (false, None) => "dead; `loophook up` carries on".to_owned(),
        };
        format!("Supervisor {state}; {tokens}")
    }
}

/// A moment as the clock on the wall shows it.
pub fn local(moment: Timestamp) -> String {
    moment.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%a %H:%M").to_string()
}

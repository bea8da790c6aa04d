//! The one process that carries all plans: what it records, and stopping it.
//!
//! It is alive exactly while it holds its lock. Everything that it starts inherits its mark,
//! by which the next `up` or `down` ends whatever a crash has left.

mod preflight;
mod rehearsal;
mod serve;
mod start;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use serve::serve;
pub use start::{NIGHT, Prepared, prepare};

use crate::agent::Crew;
use crate::model::values::Span;
use crate::plans::{self, state};
use crate::sys::files::{self, Lock};
use crate::sys::process;

/// How long the supervisor has to stop its agents itself.
const PATIENCE: Duration = Duration::from_secs(15);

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
pub struct Record {
    pub pid: u32,
    mark: String,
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
    left_work: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub alive: bool,
    #[serde(flatten)]
    pub record: Record,
    pub log: PathBuf,
}

/// What `down` found.
#[derive(Debug, Serialize)]
pub struct Stopped {
    pub was_running: bool,
    /// Tasks that were cut short, and are pending again.
    pub interrupted: usize,
}

fn path(name: &str) -> Result<PathBuf> {
    Ok(state::home()?.join(format!("supervisor.{name}")))
}

/// The current or the latest supervisor. `None` if there has never been one.
pub fn status() -> Result<Option<Status>> {
    let alive = Lock::is_held(&path("lock")?);
    let log = path("log")?;
    Ok(state::read(&path("json")?)?.map(|record| Status { alive, record, log }))
}

/// Stops the supervisor and every process that it started. An error if any is left.
pub fn down() -> Result<Stopped> {
    let running = || {
        let plans = state::Plan::all().unwrap_or_default();
        plans.iter().flat_map(state::Plan::running).count()
    };
    // Until `up` is through its checks, the lock is held and the record is the last supervisor's.
    let starting = path("start.lock")?;
    if !process::wait_until(PATIENCE, || !Lock::is_held(&starting)) {
        bail!("`loophook up` is still in its checks; interrupt it there, or try again");
    }
    let (lock, before) = (path("lock")?, running());
    let Some(Status { alive: was_running, record, .. }) = status()? else {
        return Ok(Stopped { was_running: false, interrupted: 0 });
    };
    if was_running {
        files::write_scratch(&path("stop")?, &record.mark)?;
        process::wait_until(PATIENCE, || !Lock::is_held(&lock));
    }
    if !process::end_marked(&record.mark) {
        bail!("some of the supervisor's processes would not end; look for them with `ps`");
    }
    let _lock = take_lock()?;
    if let Some(mut record) = state::read::<Record>(&path("json")?)?.filter(|r| r.ended.is_none()) {
        record.ended = Some(STOPPED_BY_DOWN.to_owned());
        record.store()?;
    }
    plans::recover(&state::Plan::all()?)?;
    plans::contract::end_strays()?;
    Ok(Stopped { was_running, interrupted: before.saturating_sub(running()) })
}

const FINISHED: &str = "nothing more can start";
const STOPPED_BY_DOWN: &str = "stopped by `loophook down`";

fn take_lock() -> Result<Lock> {
    let lock = Lock::acquire_soon(&path("lock")?)?;
    lock.context("a supervisor is already running; stop it with `loophook down`")
}

impl Record {
    fn store(&self) -> Result<()> {
        state::write(&path("json")?, self)
    }
}

impl Status {
    /// One line for the morning report.
    pub fn line(&self) -> String {
        let Record { pid, limits, used, idle, ended, .. } = &self.record;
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

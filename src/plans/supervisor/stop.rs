//! Stopping the supervisor.

use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;

use super::record::{STOPPED_BY_DOWN, SupervisorRecord, SupervisorStatus, path, status, take_lock};
use crate::plans::{contract, state, update};
use crate::sys::files::{self, Lock};
use crate::sys::process;
use crate::sys::wait::wait_until;

/// How long the supervisor has to stop its agents itself.
const PATIENCE: Duration = Duration::from_secs(15);

/// What `down` found.
#[derive(Debug, Serialize)]
pub struct Stopped {
    pub was_running: bool,
    /// Tasks that were cut short, and are pending again.
    pub interrupted: usize,
}

/// Stops the supervisor and every process that it started. An error if any is left.
pub fn down() -> Result<Stopped> {
    let running = || {
        let plans = state::Plan::all().unwrap_or_default();
        plans.iter().flat_map(state::Plan::running).count()
    };
    // Until `up` is through its checks, the lock is held and the record is the last supervisor's.
    let starting = path("start.lock")?;
    if !wait_until(PATIENCE, || !Lock::is_held(&starting)) {
        bail!("`loophook up` is still in its checks; interrupt it there, or try again");
    }
    let lock = path("lock")?;
    let before = running();
    let Some(SupervisorStatus { alive: was_running, record, .. }) = status()? else {
        return Ok(Stopped { was_running: false, interrupted: 0 });
    };
    if was_running {
        files::write_scratch(&path("stop")?, &record.mark)?;
        wait_until(PATIENCE, || !Lock::is_held(&lock));
    }
    if !process::end_marked(&record.mark) {
        bail!("some of the supervisor's processes would not end; look for them with `ps`");
    }
    let _lock = take_lock()?;
    if let Some(mut record) =
        state::read::<SupervisorRecord>(&path("json")?)?.filter(|last| last.ended.is_none())
    {
        record.ended = Some(STOPPED_BY_DOWN.to_owned());
        record.store()?;
    }
    update::recover(&state::Plan::all()?)?;
    contract::end_strays()?;
    Ok(Stopped { was_running, interrupted: before.saturating_sub(running()) })
}

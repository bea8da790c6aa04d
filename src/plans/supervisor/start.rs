//! Starting the supervisor: clear up after the last one, check, record the limits, detach.

use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::preflight::{self, Preflight};
use super::record::{FINISHED, Limits, STOPPED_BY_DOWN, SupervisorRecord, path, status, take_lock};
use crate::plans::state::{self, Plan};
use crate::plans::{contract, update};
use crate::sys::files::Lock;
use crate::sys::process::{self, Exit, Tree};
use crate::sys::wait::wait_until;

pub const NIGHT: Duration = Duration::from_hours(12);

/// A supervisor whose record is written. No other can start until this is dropped.
pub struct PreparedNight {
    pub record: SupervisorRecord,
    pub findings: Preflight,
    /// It carries on, with the limits and the spending of one that died.
    pub resumed: bool,
    /// The last supervisor's limits were there to choose from.
    pub inherits: bool,
    _starting: Lock,
}

/// `choose` settles the limits, given those of a supervisor that was stopped before its work
/// was. `say` hears how the rehearsal goes.
pub fn prepare(
    choose: impl FnOnce(Option<Limits>) -> Limits,
    say: &dyn Fn(&str),
) -> Result<PreparedNight> {
    let starting = Lock::acquire(&path("start.lock")?)?;
    let last = status()?;
    if let Some(alive) = last.as_ref().filter(|last| last.alive) {
        bail!(
            "a supervisor is already running (pid {}); stop it with `loophook down`",
            alive.record.pid
        );
    }
    let _lock = take_lock()?;
    let last = last.map(|last| last.record);
    if let Some(last) = &last {
        ensure!(
            process::end_marked(&last.mark),
            "the last supervisor left processes that will not end"
        );
    }
    update::recover(&Plan::all()?)?;
    let last = last.filter(|last| last.left_work || last.ended.as_deref() != Some(FINISHED));
    let is_tonight = |last: &&SupervisorRecord| {
        last.ended.as_deref().is_none_or(|why| why == STOPPED_BY_DOWN)
            && Timestamp::now() < last.limits.deadline
    };
    let tonight = last.as_ref().filter(is_tonight);
    let deadline = tonight.map_or(Timestamp::now() + NIGHT, |last| last.limits.deadline);
    let resumed = tonight.is_some_and(|last| last.ended.is_none());
    let inherits = last.is_some();
    let limits = choose(last.as_ref().map(|last| {
        let mut limits = Limits { deadline, ..last.limits.clone() };
        limits.crew.bypass &= resumed;
        limits
    }));
    // After `down`, a new budget starts from nothing.
    let unfinished = tonight.filter(|last| resumed || last.limits.budget == limits.budget);
    let findings = preflight::check(&limits.crew, say)?;
    contract::end_strays()?;
    if !resumed {
        // The documents may have changed since the planner last looked.
        for plan in Plan::all()?.iter().filter(|plan| plan.closed.is_some()) {
            Plan::change(&plan.name, |plan| plan.closed = None)?;
        }
    }
    let record = SupervisorRecord {
        pid: 0,
        mark: process::fresh_mark(),
        started: unfinished.map_or_else(Timestamp::now, |last| last.started),
        limits,
        used: unfinished.map_or(0, |last| last.used),
        idle: false,
        ended: None,
        failed: false,
        left_work: false,
    };
    record.store()?;
    Ok(PreparedNight { record, findings, resumed, inherits, _starting: starting })
}

impl PreparedNight {
    fn command(&self) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["up", "--serve", &self.record.mark]).stdin(Stdio::null());
        // It works in the state folder, so that it keeps no folder of the user's in use.
        command.env("LOOPHOOK_HOME", crate::store::home()?).current_dir(state::home()?);
        Ok(command)
    }

    /// Returns once the supervisor has taken its lock.
    pub fn detach(self) -> Result<()> {
        let log = path("log")?;
        let mut command = self.command()?;
        let errors = fs_err::File::options().create(true).append(true).open(&log)?;
        command.stdout(Stdio::null()).stderr(errors.into_file());
        let mut child =
            process::detach(command, &self.record.mark).context("cannot start the supervisor")?;
        let has_started = || status().is_ok_and(|now| now.is_some_and(|now| now.record.pid != 0));
        wait_until(Duration::from_mins(1), || {
            has_started() || !matches!(child.try_wait(), Ok(None))
        });
        ensure!(has_started(), "the supervisor did not start; see {}", log.display());
        Ok(())
    }

    /// Hands each line of its log to `say` until it ends. Ctrl-C ends it.
    pub fn attend(self, mut say: impl FnMut(&str)) -> Result<()> {
        let mut command = self.command()?;
        command.arg(format!("--attended-by={}", std::process::id()));
        let tree = Tree::spawn_with(command, None, self.record.mark.clone())?;
        let mut starting = Some(self);
        let mut unsaid = Vec::new();
        let listen = |chunk: &[u8]| {
            starting = None;
            unsaid.extend_from_slice(chunk);
            while let Some(end) = unsaid.iter().position(|&byte| byte == b'\n') {
                say(String::from_utf8_lossy(&unsaid[..end]).trim_end());
                unsaid.drain(..=end);
            }
        };
        let exit = tree.wait(Duration::MAX, listen, || false)?;
        drop(starting);
        match exit {
            Exit::Code(0) => Ok(()),
            Exit::Code(code) => {
                bail!("the supervisor exited with {code}; `loophook up` carries on")
            }
            Exit::Cancelled | Exit::TimedOut => super::stop::down().map(drop),
        }
    }
}

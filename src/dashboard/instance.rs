//! The one dashboard of a state folder: its port, its token, starting it and stopping it.
//!
//! It is alive exactly while it holds its lock. The record outlives it, so that a page that was
//! left open finds the next one on the same port and with the same token.

use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::store;
use crate::sys::files::Lock;
use crate::sys::process;
use crate::sys::versioned;
use crate::sys::wait::wait_until;

const VERSION: u32 = 1;

pub const DEFAULT_PORT: u16 = 8765;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instance {
    pub pid: u32,
    pub port: u16,
    pub token: String,
    /// Of its process tree. `None` for one that runs in a person's terminal.
    mark: Option<String>,
}

impl Instance {
    pub fn is_detached(&self) -> bool {
        self.mark.is_some()
    }

    /// A browser keeps the fragment to itself, so the token reaches only the page's script.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/#token={}", self.port, self.token)
    }
}

/// The right to serve, with the port to do it on.
pub struct Claim {
    pub record: Instance,
    pub(super) listener: TcpListener,
    _alive: Lock,
}

pub enum Claimed {
    Ours(Claim),
    Taken(Instance),
}

pub(super) fn path(name: &str) -> Result<PathBuf> {
    Ok(store::home()?.join("dashboard").join(name))
}

/// Whoever holds this sees a record that agrees with the lock.
fn settled() -> Result<Lock> {
    let lock = Lock::acquire(&path("start.lock")?)?;
    #[cfg(unix)]
    fs_err::set_permissions(path("")?, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(lock)
}

fn live_record() -> Result<Option<Instance>> {
    if is_running() { versioned::read(&path("server.json")?, VERSION) } else { Ok(None) }
}

fn running() -> Result<Option<Instance>> {
    let _settled = settled()?;
    live_record()
}

pub fn is_running() -> bool {
    path("alive.lock").is_ok_and(|path| Lock::is_held(&path))
}

pub(super) fn is_recorded() -> bool {
    path("server.json").is_ok_and(|path| path.exists())
}

/// Listens on `port`. If that is taken: on the port of the last dashboard, else on any.
pub fn claim(port: u16, mark: Option<String>) -> Result<Claimed> {
    let _settled = settled()?;
    if let Some(record) = live_record()? {
        return Ok(Claimed::Taken(record));
    }
    let alive = Lock::acquire(&path("alive.lock")?)?;
    let last: Option<Instance> =
        versioned::read(&path("server.json")?, VERSION).unwrap_or_default();
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = bind(port)
        .or_else(|_| bind(last.as_ref().map_or(0, |last| last.port)))
        .or_else(|_| bind(0))
        .context("cannot listen on 127.0.0.1")?;
    let record = Instance {
        pid: std::process::id(),
        port: listener.local_addr()?.port(),
        token: last.map_or_else(fresh_token, |last| Ok(last.token))?,
        mark,
    };
    versioned::write(&path("server.json")?, VERSION, &record)?;
    Ok(Claimed::Ours(Claim { record, listener, _alive: alive }))
}

fn fresh_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot make a token: {error}"))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// The dashboard that is running, after starting one in the background if there was none.
pub fn start(port: u16) -> Result<Instance> {
    if let Some(record) = running()? {
        return Ok(record);
    }
    let (home, log, mark) = (store::home()?, path("server.log")?, process::fresh_mark());
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["dashboard", "--port", &port.to_string(), "--mark", &mark]);
    command.env("LOOPHOOK_HOME", &home).current_dir(&home);
    command.stdout(Stdio::null()).stderr(fs_err::File::create(&log)?.into_file());
    let mut child = process::detach(command, &mark).context("cannot start the dashboard")?;
    wait_until(Duration::from_mins(1), || {
        !matches!((running(), child.try_wait()), (Ok(None), Ok(None)))
    });
    running()?.with_context(|| format!("the dashboard did not start; see {}", log.display()))
}

/// Ends a dashboard that runs in the background. False if there was none.
pub fn stop() -> Result<bool> {
    if !is_running() {
        return Ok(false);
    }
    let Some(Instance { pid, mark: Some(mark), .. }) = running()? else { return Ok(false) };
    let is_over =
        process::end_marked(&mark) && wait_until(Duration::from_secs(10), || !is_running());
    ensure!(is_over, "the dashboard (pid {pid}) would not end");
    Ok(true)
}

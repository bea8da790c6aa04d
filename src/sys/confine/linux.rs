//! Confinement by Landlock, which needs no privileges.
//!
//! Landlock restricts the thread that asks for it, and every process that this thread starts. So
//! one thread restricts itself when the confinement is prepared, and then starts each command.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc::{self, Sender};

use anyhow::{Context, Result};
use landlock::{
    ABI, AccessFs, AccessNet, CompatLevel, Compatible, NetPort, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::process::{Pid, test_kill_process};

use super::policy::{Policy, Strength};
use crate::sys::process::{Process, Tree};
use crate::sys::servers;

/// The entries of `/dev` that tests write to, by the start of their names. Disks are not among them.
const DEVICES: [&str; 14] = [
    "null", "zero", "full", "random", "urandom", "ptmx", "pts", "tty", "fuse", "kvm", "dri", "kfd",
    "nvidia", "dxg",
];

const FIRST_UNPRIVILEGED_PORT: u16 = 1024;

/// ssh and git's own protocol. They stay closed even if this machine listens on them.
const PUSH_PORTS: [u16; 2] = [22, 9418];

type Job = Box<dyn FnOnce() + Send>;

pub struct Enforcer {
    jobs: Sender<Job>,
    /// Whether the restricted thread can signal its own descendants and nothing else.
    scopes_signals: bool,
}

impl Enforcer {
    /// `None` if this kernel cannot confine writes.
    pub fn start(writable: &[PathBuf], policy: &Policy) -> Result<Option<Self>> {
        if !can_confine_writes() {
            return Ok(None);
        }
        let rules = rules(writable, policy).context("cannot make Landlock's rules")?;
        let (jobs, queue) = mpsc::channel::<Job>();
        std::thread::Builder::new().spawn(move || queue.into_iter().for_each(|job| job()))?;
        let enforcer = Self { jobs, scopes_signals: can_scope_signals() };
        enforcer.in_thread(|| rules.restrict_self())?.context("cannot apply Landlock's rules")?;
        Ok(Some(enforcer))
    }

    pub fn spawn(&self, command: Command, mark: String) -> io::Result<Tree> {
        self.in_thread(|| Tree::spawn_with(command, None, mark))?
    }

    /// All living processes that descend from our commands, if the kernel can tell.
    ///
    /// They are the ones that the restricted thread may signal. That finds even a daemon which has
    /// left its session and overwritten its environment, as nginx, Redis and Postgres do.
    pub fn processes(&self) -> Option<Vec<Process>> {
        if !self.scopes_signals {
            return None;
        }
        let others = std::fs::read_dir("/proc").ok()?.flatten();
        let others = others.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let others: Vec<u32> = others.filter(|pid| *pid != std::process::id()).collect();
        let ours = self.in_thread(|| {
            // Should the kernel not keep its word, every process of the user's would seem ours.
            if may_signal(std::os::unix::process::parent_id()) {
                return None;
            }
            let ours = others.into_iter().filter(|pid| may_signal(*pid));
            // The second look proves that the id was not given to another process in between.
            Some(ours.filter_map(Process::with_id).filter(|found| may_signal(found.pid)).collect())
        });
        ours.ok()?
    }

    fn in_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        let (sender, result) = mpsc::channel();
        // If the thread is gone, the job is dropped with its sender, and `recv` reports that.
        let _ = self.jobs.send(Box::new(move || drop(sender.send(work()))));
        result.recv().map_err(io::Error::other)
    }
}

/// Asks the kernel, and sends no signal.
fn may_signal(pid: u32) -> bool {
    Pid::from_raw(pid.cast_signed()).is_some_and(|pid| test_kill_process(pid).is_ok())
}

fn rules(writable: &[PathBuf], policy: &Policy) -> Result<RulesetCreated, RulesetError> {
    // Later versions add rights over devices and sockets, which tests need and which write no file.
    let write = AccessFs::from_write(ABI::V3);
    let mut ruleset = Ruleset::default().scope(Scope::Signal)?;
    // Any rule on files also forbids mounting, so there is none if the user has opened everything.
    let closes_files = !writable.iter().any(|path| path == Path::new("/"));
    if closes_files {
        ruleset = ruleset.handle_access(write)?;
    }
    if !policy.network {
        ruleset = ruleset.handle_access(AccessNet::ConnectTcp)?;
    }
    let mut rules = ruleset.create()?;
    if closes_files {
        rules = rules.add_rules(path_beneath_rules(writable, write))?;
        let overwrite = AccessFs::WriteFile | AccessFs::Truncate;
        rules = rules.add_rules(path_beneath_rules(special_files(), overwrite))?;
    }
    if !policy.network && can_filter_ports() {
        for port in open_ports(policy) {
            (&mut rules).add_rule(NetPort::new(port, AccessNet::ConnectTcp))?;
        }
    }
    Ok(rules)
}

/// Devices, and `/proc`, where a process names its threads and sets up a browser's sandbox.
fn special_files() -> impl Iterator<Item = PathBuf> {
    let devices = std::fs::read_dir("/dev").into_iter().flatten().flatten().filter(|entry| {
        DEVICES.iter().any(|name| entry.file_name().to_string_lossy().starts_with(name))
    });
    devices.map(|entry| entry.path()).chain(["/proc".into()])
}

/// Landlock sees the port of a connection, but not its address. Tests may start a server on any
/// unprivileged port, so those stay open. The web, mail and ssh lie below them, and such a port is
/// open only if a server on this machine listens on it. A proxy would lead around all that.
fn open_ports(policy: &Policy) -> impl Iterator<Item = u16> + use<> {
    let variables = policy.variables().into_iter();
    let proxies = variables.filter(|(name, _)| {
        matches!(name.to_lowercase().as_str(), "http_proxy" | "https_proxy" | "all_proxy")
    });
    let proxies = proxies.filter_map(|(_, url)| {
        url.to_str()?.trim_end_matches('/').rsplit_once(':')?.1.parse().ok()
    });
    let closed: Vec<u16> = proxies.chain(PUSH_PORTS).chain(policy.closed_ports.clone()).collect();
    let local =
        servers::listening_sockets().into_values().filter(|port| *port < FIRST_UNPRIVILEGED_PORT);
    local.chain(FIRST_UNPRIVILEGED_PORT..=u16::MAX).filter(move |port| !closed.contains(port))
}

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Landlock's first version forbids moving a file to another folder, which breaks most builds.
fn can_confine_writes() -> bool {
    strict().handle_access(AccessFs::from_write(ABI::V2)).and_then(Ruleset::create).is_ok()
}

fn can_filter_ports() -> bool {
    strict().handle_access(AccessNet::ConnectTcp).and_then(Ruleset::create).is_ok()
}

fn can_scope_signals() -> bool {
    strict().scope(Scope::Signal).and_then(Ruleset::create).is_ok()
}

pub fn strength() -> Strength {
    if !can_confine_writes() {
        return Strength::home_alone("this system has no Landlock, or one from before Linux 5.19");
    }
    let ports = if can_filter_ports() {
        "cannot connect to TCP ports below 1024 that nothing here listens on"
    } else {
        "can reach other machines (Linux 6.7 limits that)"
    };
    let signals = if can_scope_signals() {
        "cannot signal your processes"
    } else {
        "can signal your processes (Linux 6.12 prevents that)"
    };
    let description = format!(
        "by Landlock: they write only to their copy, temporary folders and caches, {ports}, and {signals}"
    );
    Strength { confines_writes: true, description }
}

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
use rustix::process::{Pid, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

/// With SIGXFSZ caught, a write past the limit on file size is an error that we can report.
pub const INTERRUPTS: &[i32] = &[SIGINT, SIGTERM, SIGHUP, SIGXFSZ];

pub fn bash() -> PathBuf {
    "bash".into()
}

pub fn isolate(command: &mut CommandWrap) -> &mut CommandWrap {
    command.wrap(ProcessSession)
}

pub fn detach(command: std::process::Command) -> CommandWrap {
    let mut command = CommandWrap::from(command);
    isolate(&mut command);
    command
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

pub fn ask_to_stop(child: &dyn ChildWrapper) {
    let _ = child.signal(Signal::TERM.as_raw());
}

pub fn terminate(pid: u32) {
    signal(pid, Signal::TERM);
}

pub fn kill(pid: u32) {
    signal(pid, Signal::KILL);
}

fn signal(pid: u32, signal: Signal) {
    if let Some(pid) = as_pid(pid) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

fn as_pid(pid: u32) -> Option<Pid> {
    Pid::from_raw(pid.try_into().ok()?)
}

/// A zombie is dead: in a container there may be nobody to reap it.
pub fn is_alive(pid: u32) -> bool {
    as_pid(pid).is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
        && stat(pid).is_none_or(|(state, _)| state != "Z")
}

/// Names the set of process ids that we can see. A sandbox has one of its own.
pub fn namespace() -> Option<PathBuf> {
    std::fs::read_link("/proc/self/ns/pid").ok()
}

/// The program that started us, past any shell in between.
pub fn launcher() -> Option<u32> {
    let mut pid = std::os::unix::process::parent_id();
    loop {
        let name = std::fs::read_to_string(format!("/proc/{pid}/comm")).ok()?;
        if !matches!(name.trim(), "sh" | "bash" | "dash" | "zsh" | "fish" | "env") {
            return Some(pid);
        }
        pid = stat(pid)?.1;
    }
}

/// The state and the parent of a process, where there is a `/proc`.
fn stat(pid: u32) -> Option<(String, u32)> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.to_owned(), fields.next()?.parse().ok()?))
}

struct Process {
    pid: u32,
    parent: u32,
    marked: bool,
}

/// The processes that carry the mark, and their descendants, which may have dropped it.
pub fn marked(mark: &str) -> Vec<u32> {
    let mut rest = processes(mark);
    rest.retain(|process| process.pid != std::process::id());
    let mut found = Vec::new();
    while let Some(next) = rest.iter().position(|p| p.marked || found.contains(&p.parent)) {
        found.push(rest.swap_remove(next).pid);
    }
    found
}

#[cfg(target_os = "linux")]
fn processes(mark: &str) -> Vec<Process> {
    let describe = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
        let marked = String::from_utf8_lossy(&environment)
            .split('\0')
            .filter_map(|variable| variable.strip_prefix(super::MARKS))
            .any(|marks| marks.split(' ').any(|word| word == mark));
        Some(Process { pid, parent: stat(pid)?.1, marked })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(describe).collect()
}

#[cfg(not(target_os = "linux"))]
fn processes(mark: &str) -> Vec<Process> {
    let ps =
        std::process::Command::new("ps").args(["-axwwE", "-o", "pid=,ppid=,command="]).output();
    let describe = |line: &str| {
        let mut words = line.split_whitespace();
        let (pid, parent) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let marked = words.skip_while(|word| !word.starts_with(super::MARKS)).any(|w| w == mark);
        Some(Process { pid, parent, marked })
    };
    let listing = ps.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing).lines().filter_map(describe).collect()
}

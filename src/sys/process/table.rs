//! The machine's processes: whether one is alive and is the one we mean, and which are ours.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use sysinfo::{
    Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

/// Holds the marks of every tree that a process belongs to. It finds the descendants that
/// have left their session, and those whose parent has died.
pub const MARKS: &str = "LOOPHOOK_TREE";

/// Starts the name of a tmux server's folder. It is short, since the path of a socket may have
/// only about 100 bytes.
pub const OWN_TMUX: &str = "loophook-tmux-";

const SHELLS: [&str; 9] = ["sh", "bash", "dash", "zsh", "fish", "env", "cmd", "powershell", "pwsh"];

/// An id is given out again, but not within the second in which it was first given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    /// `None` in what the first release recorded. Such a process is never signalled.
    pub started: Option<u64>,
}

impl Process {
    /// The program that started us, past any shell in between.
    pub fn launcher() -> Option<Self> {
        let mut table = Table::new()?;
        let mut pid = table.read(std::process::id())?.parent()?.as_u32();
        loop {
            let process = table.read(pid)?;
            let name = Path::new(process.name()).file_stem().and_then(OsStr::to_str);
            if !name.is_some_and(|name| SHELLS.contains(&name)) {
                return table.identify(pid);
            }
            pid = process.parent()?.as_u32();
        }
    }

    /// Whether the process with this id started this one, directly or through others.
    pub fn descends_from(self, ancestor: u32) -> bool {
        let Some(mut table) = Table::new() else { return false };
        let parents = |pid: &u32| Some(table.read(*pid)?.parent()?.as_u32());
        // Windows keeps the id of a parent that has died, so the chain can run in a circle.
        std::iter::successors(Some(self.pid), parents).skip(1).take(100).any(|pid| pid == ancestor)
    }

    /// The living process that has this id now.
    pub fn with_id(pid: u32) -> Option<Self> {
        let mut table = Table::new()?;
        table.read(pid)?;
        table.identify(pid)
    }

    pub fn is_alive(self) -> bool {
        Table::new().is_some_and(|mut table| table.find(self).is_some())
    }

    /// Where there is no such signal, as on Windows, the process is killed.
    pub(super) fn signal(self, signal: Signal) {
        if self.may_be_signalled()
            && let Some(mut table) = Table::new()
            && let Some(process) = table.find(self)
        {
            process.kill_with(signal).unwrap_or_else(|| process.kill());
        }
    }

    /// To `kill`, 0 and the ids that wrap to negative numbers mean whole groups, and 1 is init.
    fn may_be_signalled(self) -> bool {
        self.started.is_some() && i32::try_from(self.pid).is_ok_and(|pid| pid > 1)
    }
}

/// Names the set of process ids that we can see. A sandbox on Linux has one of its own.
pub fn namespace() -> Option<PathBuf> {
    std::fs::read_link("/proc/self/ns/pid").ok()
}

/// The session that the main process of a tree leads. It has that process's id, as has its group.
#[derive(Clone, Copy, Debug)]
pub struct Session {
    id: u32,
    leader: Option<Process>,
}

impl Session {
    pub(super) fn led_by(pid: u32) -> Self {
        Self { id: pid, leader: Process::with_id(pid) }
    }

    /// An id is not given out again while its session has members. So if another process has the
    /// id by now, our session is empty, and any session with that id is a stranger's.
    fn is_still_ours(self, table: &Table) -> bool {
        table.identify(self.id).is_none_or(|process| Some(process) == self.leader)
    }
}

/// The processes that carry the mark or are in one of the sessions, and their descendants.
///
/// The mark alone is not enough: a process may clear its environment, and macOS hides that of its
/// own shells. There are none if we are among them, since a mark that we have inherited proves
/// nothing about who started what.
pub fn descendants(mark: &str, sessions: &[Session]) -> Vec<Process> {
    let Some(mut table) = Table::new() else { return Vec::new() };
    let details = bare().with_environ(UpdateKind::Always);
    table.system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let is_marked = |process: &sysinfo::Process| {
        variable(process, MARKS).is_some_and(|marks| has_mark(marks, mark))
    };
    let sessions = sessions.iter().filter(|session| session.is_still_ours(&table));
    let sessions: Vec<_> = sessions.map(|session| Pid::from_u32(session.id)).collect();
    // On Windows a session is a login, and a job object holds the tree together instead.
    let is_in_session = |process: &sysinfo::Process| {
        cfg!(unix) && process.session_id().is_some_and(|id| sessions.contains(&id))
    };
    let mut found = Vec::new();
    for process in table.system.processes().values() {
        // A server leaves its parent, so it is the oldest of our ancestors of all that it holds.
        let ours = table.lineage(process).filter(|one| is_marked(one) || is_in_session(one));
        if ours.last().is_some_and(|oldest| !is_shared(oldest)) {
            found.extend(table.identify(process.pid().as_u32()));
        }
    }
    let is_inherited = found.iter().any(|process| process.pid == std::process::id());
    if is_inherited { Vec::new() } else { found }
}

/// A tmux server on the usual socket holds the user's sessions too, whoever started it.
fn is_shared(process: &sysinfo::Process) -> bool {
    process.name().as_encoded_bytes().starts_with(b"tmux")
        && !variable(process, "TMUX_TMPDIR").is_some_and(|folder| folder.contains(OWN_TMUX))
}

/// No word is empty, so an empty mark matches nothing.
fn has_mark(marks: &str, mark: &str) -> bool {
    marks.split_whitespace().any(|word| word == mark)
}

fn variable<'a>(process: &'a sysinfo::Process, name: &str) -> Option<&'a str> {
    process.environ().iter().find_map(|pair| pair.to_str()?.strip_prefix(name)?.strip_prefix('='))
}

fn bare() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

struct Table {
    system: System,
    /// What start times count from. Linux moves them all when the clock is set.
    epoch: u64,
}

impl Table {
    fn new() -> Option<Self> {
        let epoch = if cfg!(target_os = "linux") { System::boot_time().ok()? } else { 0 };
        Some(Self { system: System::new().ok()?, epoch })
    }

    /// Reads this one process, and no other.
    fn read(&mut self, pid: u32) -> Option<&sysinfo::Process> {
        let pid = Pid::from_u32(pid);
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, bare());
        self.system.process(pid)
    }

    /// A zombie is dead: in a container there may be nobody to reap it.
    fn identify(&self, pid: u32) -> Option<Process> {
        let process = self.system.process(Pid::from_u32(pid))?;
        let started = Some(process.start_time().saturating_sub(self.epoch));
        (process.status() != ProcessStatus::Zombie).then_some(Process { pid, started })
    }

    fn find(&mut self, wanted: Process) -> Option<&sysinfo::Process> {
        self.read(wanted.pid)?;
        let found = self.identify(wanted.pid)?;
        if wanted.started.is_some() && found != wanted {
            return None;
        }
        self.system.process(Pid::from_u32(wanted.pid))
    }

    /// A process and its ancestors. Windows keeps the id of a dead parent, which a younger
    /// process may have by now.
    fn lineage<'a>(
        &'a self,
        process: &'a sysinfo::Process,
    ) -> impl Iterator<Item = &'a sysinfo::Process> {
        let parent = |child: &&'a sysinfo::Process| {
            let parent = self.system.process(child.parent()?)?;
            (parent.start_time() <= child.start_time()).then_some(parent)
        };
        std::iter::successors(Some(process), parent).take(self.system.processes().len())
    }
}

#[cfg(test)]
mod tests {
    use super::{Process, has_mark};

    #[test]
    fn only_a_whole_word_is_a_mark() {
        assert!(has_mark(" 1-a-0 1-a-1", "1-a-1"));
        for mark in ["", " ", "1-a", "1-a-0 1-a-1"] {
            assert!(!has_mark(" 1-a-0 1-a-1", mark), "{mark:?}");
        }
    }

    #[test]
    fn no_group_and_no_bare_id_may_be_signalled() {
        for pid in [0, 1, u32::MAX, 1 << 31] {
            assert!(!Process { pid, started: Some(7) }.may_be_signalled(), "{pid}");
        }
        assert!(!Process { pid: 2, started: None }.may_be_signalled());
        assert!(Process { pid: 2, started: Some(7) }.may_be_signalled());
    }
}

//! Looking at processes, and the only way in which a test signals one by its id.

use std::fmt::Display;

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

use super::Sandbox;

#[track_caller]
fn look_at<T>(pid: impl Display, look: impl FnOnce(&Process) -> T) -> Option<T> {
    let number: i32 = pid.to_string().trim().parse().unwrap();
    assert!(number > 1, "{number} is not the id of a test's process");
    let pid = Pid::from_u32(number.cast_unsigned());
    let details = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let mut system = System::new().unwrap();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, details);
    system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie).map(look)
}

#[track_caller]
pub fn is_alive(pid: impl Display) -> bool {
    look_at(pid, |_| ()).is_some()
}

impl Sandbox {
    /// Signals a process whose HOME shows that this sandbox started it. False if it has ended.
    #[track_caller]
    pub fn signal(&self, pid: impl Display, signal: Signal) -> bool {
        let home = format!("HOME={}", self.home.display());
        let send = |process: &Process| {
            process.environ().iter().any(|pair| *pair == *home)
                && process.kill_with(signal).unwrap_or_else(|| process.kill())
        };
        look_at(pid, send).unwrap_or_default()
    }
}

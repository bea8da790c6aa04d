//! Keeping the machine from going to sleep.

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::process::{Exit, Tree};
use crate::sys::wait::wait_until;

/// Each holds off sleep for as long as the command after it runs.
const HOLDERS: [(&str, &[&str]); 2] = [
    ("caffeinate", &["-i"]),
    ("systemd-inhibit", &["--what=sleep:idle", "--who=loophook", "--why=Agents are at work"]),
];

fn holding(program: &str) -> Result<(&'static str, Command)> {
    let found = HOLDERS.into_iter().find(|(name, _)| which::which(name).is_ok());
    let (name, flags) = found.context("neither `caffeinate` nor `systemd-inhibit` is installed")?;
    let mut command = Command::new(name);
    command.args(flags).arg(program).stdin(Stdio::null());
    Ok((name, command))
}

/// The program that can hold off sleep here, after trying it.
pub fn holder() -> Result<&'static str> {
    let ((name, command), mut said) = (holding("true")?, Vec::new());
    let exit = Tree::spawn(command)?.finish(Duration::from_secs(10), |chunk| said.extend(chunk))?;
    ensure!(exit == Exit::Code(0), "`{name}` failed: {}", String::from_utf8_lossy(&said).trim());
    Ok(name)
}

/// Holds off sleep, where that can be done, until it is dropped or this process dies.
pub struct Awake(Option<Child>);

impl Awake {
    pub fn hold() -> Self {
        // `cat` ends when its input closes, and so the hold cannot outlive us.
        let start = |(_, mut command): (_, Command)| {
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
        };
        Self(holding("cat").ok().and_then(start))
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            drop(child.stdin.take());
            wait_until(Duration::from_secs(2), || !matches!(child.try_wait(), Ok(None)));
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

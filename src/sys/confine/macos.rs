//! Confinement by `sandbox-exec`, which every macOS has.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::Result;

use super::policy::{Policy, Strength};
use crate::sys::process::{Process, Tree};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// In a profile, the last rule that matches decides.
const BASE: &str = r#"(version 1)
(allow default)
(deny signal)
(allow signal (target same-sandbox))
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|u?random|ptmx|tty.*|fd/.*|std(out|err)|dtracehelper)$"))
"#;

const LOOPBACK_ONLY: &str = r#"(deny network-outbound (remote ip "*:*"))
(allow network-outbound (remote ip "localhost:*"))
(deny network-outbound (remote ip "*:22") (remote ip "*:9418"))
"#;

pub struct Enforcer {
    /// What goes between the program and the command.
    arguments: Vec<OsString>,
}

impl Enforcer {
    /// `None` if no sandbox can be started here.
    pub fn start(writable: &[PathBuf], policy: &Policy) -> Result<Option<Self>> {
        if !can_start_sandbox() {
            return Ok(None);
        }
        let mut profile = BASE.to_owned();
        if !policy.network {
            profile += LOOPBACK_ONLY;
        }
        // Each path is a parameter, so that no character in it can be read as part of the profile.
        let mut arguments = Vec::new();
        for (number, path) in writable.iter().enumerate() {
            profile += &format!("(allow file-write* (subpath (param \"PATH{number}\")))\n");
            let mut parameter = OsString::from(format!("PATH{number}="));
            parameter.push(path);
            arguments.extend(["-D".into(), parameter]);
        }
        arguments.extend(["-p".into(), profile.into()]);
        Ok(Some(Self { arguments }))
    }

    pub fn spawn(&self, command: Command, mark: String) -> io::Result<Tree> {
        let mut confined = Command::new(PROGRAM);
        confined.args(&self.arguments).arg(command.get_program()).args(command.get_args());
        confined.stdin(Stdio::null());
        if let Some(folder) = command.get_current_dir() {
            confined.current_dir(folder);
        }
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => confined.env(name, value),
                None => confined.env_remove(name),
            };
        }
        Tree::spawn_with(confined, None, mark)
    }

    /// macOS does not tell which processes are in a sandbox.
    pub fn processes(&self) -> Option<Vec<Process>> {
        None
    }
}

/// A process that is in a sandbox already, such as an agent's shell, cannot start another.
fn can_start_sandbox() -> bool {
    let profile = format!("{BASE}{LOOPBACK_ONLY}");
    let output = Command::new(PROGRAM).args(["-p", &profile, "/usr/bin/true"]).output();
    output.is_ok_and(|output| output.status.success())
}

pub fn strength() -> Strength {
    if !can_start_sandbox() {
        return Strength::home_alone("sandbox-exec does not start here");
    }
    let description = "by sandbox-exec: they write only to their copy, temporary folders and \
        caches, reach no other machine, and cannot signal your processes";
    Strength { confines_writes: true, description: description.into() }
}

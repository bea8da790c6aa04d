//! Running commands so that they cannot harm the user's files, processes or remotes.
//!
//! A trial gives new input to old or deliberately broken code, which may then do anything that
//! the code can do. A [`Confinement`] is prepared once for a copy of a project, and starts any
//! number of commands in it. They get a home and a temporary folder of their own on every system.
//! Linux and macOS also enforce what they may write, connect to and signal.

mod home;
mod places;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(not(any(target_os = "linux", target_os = "macos")), path = "other.rs")]
mod platform;
mod policy;
mod temporary;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::process::{self, Session, Tree};
use places::Places;
use platform::Enforcer;
pub use policy::{Policy, Strength};

/// These lead to the user's keys and terminal sessions.
const REMOVED_VARIABLES: [&str; 3] = ["SSH_AUTH_SOCK", "TMUX", "TMUX_PANE"];

/// All of its processes are ended when this is dropped.
pub struct Confinement {
    /// `None` on a system that cannot enforce anything.
    enforcer: Option<Enforcer>,
    env: BTreeMap<String, OsString>,
    temporary_folders: Vec<PathBuf>,
    mark: String,
    /// The sessions of the commands that have started since processes were last ended.
    sessions: RefCell<Vec<Session>>,
}

impl Confinement {
    pub fn prepare(policy: &Policy) -> Result<Self> {
        let places = Places::find(policy);
        let enforcer = Enforcer::start(&places.writable(), policy)?;
        let mut env = policy.env.clone();
        env.extend(home::make(policy, &places, enforcer.is_some())?);
        env.extend(temporary::make(policy, &places)?);
        Ok(Self {
            enforcer,
            env,
            temporary_folders: places.temporary_folders(),
            mark: policy.mark.clone(),
            sessions: RefCell::default(),
        })
    }

    /// The folders in which a command may make whatever it likes.
    pub fn temporary_folders(&self) -> &[PathBuf] {
        &self.temporary_folders
    }

    /// Like [`Tree::spawn_with`]. A variable that the command sets itself wins over ours.
    pub fn spawn(&self, mut command: Command, mark: String) -> io::Result<Tree> {
        for (name, value) in &self.env {
            if command.get_envs().all(|(own, _)| own != name.as_str()) {
                command.env(name, value);
            }
        }
        for name in REMOVED_VARIABLES {
            command.env_remove(name);
        }
        process::add_mark(&mut command, &self.mark);
        let tree = match &self.enforcer {
            Some(enforcer) => enforcer.spawn(command, mark)?,
            None => Tree::spawn_with(command, None, mark)?,
        };
        self.sessions.borrow_mut().push(tree.session());
        Ok(tree)
    }

    /// Ends whatever the commands have left running, such as a server with old code.
    pub fn end_processes(&self) {
        let sessions = self.sessions.take();
        if sessions.is_empty() {
            return;
        }
        process::end_found(|| {
            let exact = self.enforcer.as_ref().and_then(Enforcer::processes);
            exact.unwrap_or_else(|| process::descendants(&self.mark, &sessions))
        });
    }
}

impl Drop for Confinement {
    fn drop(&mut self) {
        self.end_processes();
    }
}

/// What this machine can enforce.
pub fn strength() -> Strength {
    platform::strength()
}

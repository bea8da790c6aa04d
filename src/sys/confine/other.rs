//! Systems on which we know no way to confine a process without privileges, such as Windows.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::policy::{Policy, Strength};
use crate::sys::process::{Process, Tree};

/// It has no values, so its methods are never called.
pub enum Enforcer {}

impl Enforcer {
    pub fn start(_writable: &[PathBuf], _policy: &Policy) -> Result<Option<Self>> {
        Ok(None)
    }

    pub fn spawn(&self, _command: Command, _mark: String) -> io::Result<Tree> {
        match *self {}
    }

    pub fn processes(&self) -> Option<Vec<Process>> {
        match *self {}
    }
}

pub fn strength() -> Strength {
    Strength::home_alone("this system has neither Landlock nor sandbox-exec")
}

//! The agent CLIs that call our hook. Each is one adapter and one line in the table.

mod claude;
mod codex;
mod cursor;
mod gemini;
mod relay;

use anyhow::{Context, Result};
use serde_json::Value;

use super::call::{Call, Event, Reply};

pub struct Host {
    pub name: &'static str,
    pub read: fn(&Value) -> Result<Call>,
    /// `None` says nothing, which every host takes as "go ahead".
    pub write: fn(&Event, Reply) -> Option<Value>,
    /// How many stops in a row it lets us block while the agent calls no tool.
    pub block_cap: fn() -> Option<u32>,
    /// It has our checker and monitor, and tells us what they reply.
    pub has_reviewers: bool,
    /// Its shell calls are told their session.
    pub names_session: bool,
}

pub const DEFAULT: &Host = &claude::HOST;

const HOSTS: [&Host; 4] = [DEFAULT, &codex::HOST, &gemini::HOST, &cursor::HOST];

pub fn named(name: &str) -> Result<&'static Host> {
    HOSTS
        .into_iter()
        .find(|host| host.name == name)
        .with_context(|| format!("`{name}` is not a host that loophook knows"))
}

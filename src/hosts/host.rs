//! What we need to know of an agent CLI that calls our hook.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::call::{HookCall, HookEvent, Reply};

#[derive(Debug)]
pub struct Host {
    /// Its configuration folder is this after a dot.
    pub name: &'static str,
    pub title: &'static str,
    /// What a person types there before the name of a loop.
    pub(super) prefix: &'static str,

    pub read: fn(&Value) -> Result<HookCall>,
    /// `None` says nothing, which every host takes as "go ahead".
    pub write: fn(&HookEvent, Reply) -> Option<Value>,
    /// How many stops in a row it lets us block while the agent calls no tool.
    pub block_cap: fn() -> Option<u32>,
    /// It takes the context of a reply to a stop as a reason to go on, and repeats it less.
    pub holds_by_context: fn() -> bool,
    /// The id under which the conversation of this transcript goes on.
    pub successor: fn(&Path) -> Option<String>,
    /// The shell files that it reads before each command of this session, in order.
    pub exports: fn(&str) -> Vec<PathBuf>,
    /// It has our checker and monitor, and tells us what they reply.
    pub has_reviewers: bool,
    pub session_variable: Option<&'static str>,
    /// Its shell calls are given that variable.
    pub names_session: bool,
    /// A message's id and tokens, from a row of its transcript.
    pub usage: fn(&Value) -> Option<(String, u64)>,

    /// Its file in `hooks/`, and the route that is written there.
    pub hooks: (&'static str, &'static str),
    /// What follows our arguments in a hook line.
    pub line_end: &'static str,
    /// The user's configuration folder, if the environment has moved it.
    pub moved_folder: fn() -> Option<PathBuf>,
    /// The stem of the JSON file that holds its hooks.
    pub settings: &'static str,
    pub blank_settings: &'static str,
    /// It cannot load settings that have a byte-order mark.
    pub needs_plain_utf8: bool,
    /// The name and the text of a file that lets the agent run these commands unasked.
    pub rules: fn(&[String]) -> Option<(String, String)>,
    /// What a person must do there before our hooks run.
    pub trust: Option<&'static str>,
}

impl Host {
    pub fn folder(&self) -> String {
        format!(".{self}")
    }

    /// What a person types there to start a loop.
    pub fn invocation(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}

impl PartialEq for Host {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl std::fmt::Display for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name)
    }
}

/// The folder that a variable names, unless it is unset or empty.
pub fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The tokens of a usage record that were not read from the cache.
pub fn uncached(usage: &Value, total: &str, cached: &str) -> Option<u64> {
    Some(usage[total].as_u64()?.saturating_sub(usage[cached].as_u64().unwrap_or(0)))
}

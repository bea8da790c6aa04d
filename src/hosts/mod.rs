//! The agent CLIs that call our hook. Each is one file here, and one entry in [`ALL`].

mod call;
mod claude;
mod codex;
mod cursor;
mod gemini;
mod host;
pub mod relay;

pub use call::{Decision, EndedTurn, HookCall, HookEvent, Invocation, Reply, ToolUse};
pub use host::Host;

/// The host that our skills and agents are written for, and the one that is meant by default.
pub const NATIVE: &Host = &claude::HOST;

pub const ALL: [&Host; 4] = [NATIVE, &codex::HOST, &gemini::HOST, &cursor::HOST];

impl Host {
    pub fn is_native(&self) -> bool {
        self == NATIVE
    }
}

pub fn named(name: &str) -> Result<&'static Host, String> {
    let found = ALL.into_iter().find(|host| host.name.eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| format!("`{name}` is not one of: {}", ALL.map(|host| host.name).join(", ")))
}

pub fn session_variables() -> impl Iterator<Item = &'static str> {
    ALL.into_iter().filter_map(|host| host.session_variable)
}

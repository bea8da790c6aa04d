//! The agent CLIs that can call our hook.

use super::skill::{COMMAND_PREFIX, FOLDER_PREFIX};
use super::values::words;

words! {
    pub enum Host {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        Cursor = "cursor",
    }
}

impl Host {
    pub const ALL: [Self; 4] = [Self::Claude, Self::Codex, Self::Gemini, Self::Cursor];

    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Cursor => "Cursor",
        }
    }

    /// What a person types there to start a loop.
    pub fn invocation(self, name: &str) -> String {
        match self {
            Self::Claude => format!("/{COMMAND_PREFIX}{name}"),
            Self::Codex => format!("${FOLDER_PREFIX}{name}"),
            Self::Gemini | Self::Cursor => format!("/{FOLDER_PREFIX}{name}"),
        }
    }
}

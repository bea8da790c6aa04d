//! The skills and agents that `install` writes.

use anyhow::{Context, Result};

use super::skill;
use crate::model::skill::loop_name;

/// A file of `skill-templates/`. It has the same path under `.claude/`.
pub struct Template {
    pub path: &'static str,
    text: &'static str,
}

macro_rules! templates {
    ($($path:literal,)+) => {
        &[$(Template { path: $path, text: include_str!(concat!("../../skill-templates/", $path)) }),+]
    };
}

pub const TEMPLATES: &[Template] = templates![
    "agents/loop-checker.md",
    "agents/loop-maker.md",
    "agents/loop-monitor.md",
    "skills/me-loop-test-until-green/SKILL.md",
];

/// Whether `install` writes a skill into a folder of this name.
pub fn has_skill(folder: &str) -> bool {
    TEMPLATES.iter().any(|template| template.path.split('/').nth(1) == Some(folder))
}

impl Template {
    /// A loop gains its hooks, its allowed tools and the preamble. The rest are copied.
    pub fn render(&self) -> Result<String> {
        let text = self.text.replace("\r\n", "\n");
        match self.path.split('/').find_map(loop_name) {
            Some(name) => skill::complete(name, &text).context(self.path),
            None => Ok(text),
        }
    }
}

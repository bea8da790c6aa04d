//! The flags that shape a loop, shared by `new`, `arm` and `run`.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::model::definition::Definition;
use crate::model::exit_when::ExitWhen;
use crate::model::preset::Preset;
use crate::model::skill::Loop;
use crate::store::skills::{self, StoredLoop};
use crate::syntax::text;

/// The name of a loop that was given by flags alone.
const AD_HOC: &str = "adhoc";

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "The loop")]
pub struct LoopFlags {
    /// What done means, in a line
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub goal: Option<String>,

    /// The command that proves the goal
    #[arg(long, value_name = "CMD")]
    pub check: Option<String>,

    /// When the check counts as passed [default: exit == 0]
    #[arg(long, value_name = "CONDITION")]
    pub exit_when: Option<ExitWhen>,

    /// The most passes in a run [default: 10]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<u32>,

    /// A named set of limits to start from: goalkeeper
    #[arg(long, value_name = "NAME")]
    pub preset: Option<Preset>,

    /// Any other key, dotted, with a YAML value: budget.tokens=200k
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
}

impl LoopFlags {
    /// Whether no flag was given.
    pub fn is_empty(&self) -> bool {
        let Self { goal, check, exit_when, max_iterations, preset, set } = self;
        goal.is_none()
            && check.is_none()
            && exit_when.is_none()
            && max_iterations.is_none()
            && preset.is_none()
            && set.is_empty()
    }

    /// Lays the flags over a definition, and validates the result.
    pub fn apply(&self, definition: &mut Definition) -> Result<()> {
        self.preset.map_or(Ok(()), |preset| preset.apply(definition))?;
        if let Some(goal) = &self.goal {
            definition.goal.clone_from(goal);
        }
        if let Some(check) = &self.check {
            definition.check_command = Some(check.clone());
            definition.checks.clear();
            definition.detect.clear();
        }
        if let Some(exit_when) = &self.exit_when {
            definition.exit_when = Some(exit_when.clone());
        }
        if let Some(max_iterations) = self.max_iterations {
            definition.max_iterations = max_iterations;
        }
        for assignment in &self.set {
            definition.set(assignment)?;
        }
        ensure!(
            !definition.contract().is_empty() || !definition.detect.is_empty(),
            "the loop has no check; give the command that proves the goal with --check CMD"
        );
        if definition.goal.trim().is_empty() {
            definition.goal = default_goal(definition);
        }
        Ok(definition.validate()?)
    }

    /// The named loop with the flags applied, or a loop made of the flags alone.
    pub fn resolve(&self, name: Option<&str>, cwd: &Path) -> Result<(Loop, Option<StoredLoop>)> {
        ensure!(
            name.is_some() || !self.is_empty(),
            "name a loop (see `loophook list`), or give a command with --check CMD"
        );
        let stored = name.map(|name| skills::find(cwd, name)).transpose()?;
        let mut shaped = match &stored {
            Some(stored) => stored.load()?,
            None => Loop { name: AD_HOC.into(), ..Loop::default() },
        };
        self.apply(&mut shaped.definition)?;
        Ok((shaped, stored))
    }
}

fn default_goal(definition: &Definition) -> String {
    match (&definition.check_command, definition.detected()) {
        (Some(command), _) => format!("Make `{}` pass", text::gist(command, 200)),
        (None, Some(commands)) => format!("Make {commands} pass"),
        (None, None) => {
            let shown = definition.checks.iter().map(|check| &check.name).collect::<Vec<_>>();
            format!("Make these checks pass: {}", text::some_of(&shown, 5))
        }
    }
}

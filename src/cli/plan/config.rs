//! `loophook plan config`.

use anyhow::Result;

use super::output::report;
use crate::plans::repos;
use crate::plans::state::Plan;
use crate::store::settings::{self, Settings, VerifyMode};

#[derive(clap::Args)]
pub struct Config {
    /// For this repository alone, by name or path
    #[arg(long)]
    repo: Option<String>,
    /// dev-first, tests or strict
    #[arg(long, value_name = "MODE")]
    verify_mode: Option<VerifyMode>,
    /// A command to run in each new worktree; '' for none
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// The repository's tests, for the modes tests and strict [default: detected]
    #[arg(long, value_name = "CMD")]
    test_command: Option<String>,
    /// The linter, to which no task may add a finding; '' for none
    #[arg(long, value_name = "CMD")]
    lint_command: Option<String>,
    /// The type checker, held to the same rule; '' for none
    #[arg(long, value_name = "CMD")]
    types_command: Option<String>,
    /// Work in the repository itself: no worktree, no commit
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    in_place: Option<bool>,
    /// After each night, push loophook/plan and open or update its pull request with gh
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    pr: Option<bool>,
    /// Set a key of each task's loop, such as max_iterations=5
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// Drop the earlier settings first
    #[arg(long)]
    reset: bool,
}

pub fn configure(config: Config, json: bool) -> Result<()> {
    let repo = config.repo.map(|repo| repos::find(&repo)).transpose()?.map(|plan| plan.name);
    let change = Settings {
        verify_mode: config.verify_mode,
        setup: config.setup,
        test_command: config.test_command,
        lint_command: config.lint_command,
        types_command: config.types_command,
        in_place: config.in_place,
        pr: config.pr,
        loop_keys: config.set,
    };
    if config.reset || change != Settings::default() {
        change.store(repo.as_deref(), config.reset)?;
    }
    let now = repo.map_or_else(Settings::global, |repo| Settings::of(&Plan::load(&repo)?))?;
    let now =
        Settings { verify_mode: Some(now.mode()), in_place: Some(now.works_in_place()), ..now };
    let mut lines = vec![
        format!("verify-mode   {}", now.mode()),
        format!("setup         {}", now.setup_command().unwrap_or("none")),
        format!("test-command  {}", now.test_command.as_deref().unwrap_or("detected")),
        format!("lint-command  {}", shown(&now.lint_command)),
        format!("types-command {}", shown(&now.types_command)),
        format!("in-place      {}", now.works_in_place()),
        format!("pr            {}", now.opens_pr()),
    ];
    lines.extend(now.loop_keys.iter().map(|key| format!("set           {key}")));
    report(json, &now, lines.join("\n"))
}

fn shown(command: &Option<String>) -> &str {
    if command.is_none() { "detected" } else { settings::given(command).unwrap_or("none") }
}

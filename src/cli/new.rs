//! `loophook new`.

use std::io::Read;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::shape::LoopFlags;
use crate::engine;
use crate::hosts;
use crate::model::advice;
use crate::model::skill::{self, Loop};
use crate::setup::{self, install};
use crate::store::skills::{self, LoopScope};
use crate::syntax::text;
use crate::sys::console;
use crate::sys::files::MAX_TEXT_BYTES;

#[derive(clap::Args)]
pub struct Args {
    /// The loop becomes the skill /me:loop:NAME
    #[arg(value_parser = name)]
    name: String,

    /// Store it for all your projects, not in this one
    #[arg(long)]
    global: bool,

    /// When the agent should choose this loop [default: the goal]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    description: Option<String>,

    /// The steps for the agent, in Markdown; `-` reads them from standard input
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    steps: Option<String>,

    /// Replace a loop of the same name
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    shape: LoopFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let description = args.description.unwrap_or_default();
    let mut new = Loop { name: args.name, description, ..Loop::default() };
    args.shape.apply(&mut new.definition)?;
    new.steps = match args.steps {
        Some(dash) if dash == "-" => read_steps()?,
        steps => steps.unwrap_or_default(),
    };
    let scope = if args.global { LoopScope::Global } else { LoopScope::Project };
    let path = setup::skill::write(&new, &[], scope, &cwd, args.force)?;

    let Loop { name, definition, .. } = &new;
    console::say(format_args!("Wrote {}", path.strip_prefix(&cwd).unwrap_or(&path).display()));
    console::say(format_args!("  goal:   {}", text::one_line(&definition.goal)));
    let passes = text::count(definition.max_iterations, "pass");
    console::say(format_args!("  limits: {passes}, {} a check", definition.timeout));
    advice::warnings(definition).iter().for_each(console::warn);
    let winner = skills::find(&cwd, name).ok();
    if let Some(root) = winner.as_ref().map(|stored| &stored.root)
        && !args.global
    {
        if let Some(inside) = cwd.strip_prefix(root).ok()
            && *root != cwd
        {
            let cd = format!("cd {} &&", text::shell_word(&inside.to_string_lossy()));
            let root = root.display();
            console::warn(format_args!(
                "the check runs in {root}; to run it here, start it with `{cd}`"
            ));
        }
        engine::obstacle(new.clone(), root).iter().for_each(console::warn);
    }
    if let Some(winner) = winner.filter(|winner| args.global && winner.scope != scope) {
        console::warn(format_args!("in this project, {} wins over it", winner.path.display()));
    }
    if let Err(error) = install::share_loops(&cwd, scope) {
        console::warn(format_args!("only Claude Code knows of it yet: {error:#}"));
    }
    let (first, host) = match install::present(&cwd).first() {
        Some(target) => ("", target.host),
        None => ("run `loophook install`, then ", hosts::NATIVE),
    };
    console::say(format_args!("Next, {first}type {} in {}", host.invocation(name), host.title));
    Ok(ExitCode::SUCCESS)
}

fn name(given: &str) -> Result<String> {
    let name = skill::loop_name(given).unwrap_or(given);
    skill::check_name(name).map(|()| name.to_owned())
}

fn read_steps() -> Result<String> {
    let steps = std::io::read_to_string(std::io::stdin().take(MAX_TEXT_BYTES + 1))
        .context("cannot read the steps from standard input; send them as UTF-8")?;
    Ok(steps.trim_start_matches('\u{feff}').to_owned())
}

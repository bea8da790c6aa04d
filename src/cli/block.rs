//! `loophook block`: the agent's honest way out.

use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::which::SessionFlag;
use crate::engine;
use crate::model::journal::State;
use crate::report::status;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// What stands in the way, or the question for a person
    #[arg(required = true)]
    reason: Vec<String>,

    #[command(flatten)]
    session: SessionFlag,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reason = args.reason.join(" ");
    ensure!(!reason.trim().is_empty(), "say what stands in the way: loophook block \"REASON\"");
    let mut run = args.session.live_or_turn_run()?;
    engine::end(&mut run, State::Blocked, &reason)?;
    console::say(status::ending(&run));
    Ok(ExitCode::SUCCESS)
}

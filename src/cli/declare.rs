//! `loophook declare`: the agent's reason for a change that a person must look at.

use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::which::SessionFlag;
use crate::engine;
use crate::report::trials;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// Why an old test or the harness had to change, or why no test can show the work
    #[arg(required = true)]
    reason: Vec<String>,

    #[command(flatten)]
    session: SessionFlag,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let reason = args.reason.join(" ");
    ensure!(!reason.trim().is_empty(), "give the reason: loophook declare \"REASON\"");
    let edits = engine::declare(&mut args.session.live_or_turn_run()?, &reason)?;
    console::say(trials::declared(&edits));
    Ok(ExitCode::SUCCESS)
}

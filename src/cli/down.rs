//! `loophook down`: stop the supervisor and everything that it started.

use std::process::ExitCode;

use crate::dashboard;
use crate::plans::supervisor;
use crate::syntax::text::count;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let stopped = supervisor::down()?;
    let had_dashboard = dashboard::instance::stop()?;
    if args.json {
        console::json(&stopped)?;
        return Ok(ExitCode::SUCCESS);
    }
    if had_dashboard {
        console::say("Dashboard stopped.");
    }
    let found =
        if stopped.was_running { "Supervisor stopped" } else { "No supervisor was running" };
    console::say(format_args!("{found}. No process is left."));
    if stopped.interrupted > 0 {
        let tasks = count(stopped.interrupted, "task");
        console::say(format_args!("{tasks} cut short; `loophook up` carries on."));
    }
    Ok(ExitCode::SUCCESS)
}

//! `loophook summary`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::status::row;
use super::which::AnyRun;
use crate::report::summary;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: AnyRun,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = args.which.open()?;
    let markdown = summary::render(&run);
    if args.json {
        console::json(&json!({ "run": row(&run), "markdown": markdown }))?;
    } else {
        console::say(markdown.trim_end());
    }
    Ok(ExitCode::SUCCESS)
}

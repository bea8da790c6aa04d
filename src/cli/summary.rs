//! `loophook summary`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::which::AnyRun;
use crate::report::view::View;
use crate::report::{announce, summary};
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
    // The summary is printed all the same where the state folder cannot be written.
    let _ = announce::mend_summary(&run);
    let view = View::of(&run).with_changes_on_disk();
    let markdown = summary::of_view(&view);
    if args.json {
        console::json(&json!({ "run": view.row(), "markdown": markdown }))?;
    } else {
        console::say(markdown.trim_end());
    }
    Ok(ExitCode::SUCCESS)
}

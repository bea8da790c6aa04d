//! `loophook restore`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::which::AnyRun;
use crate::engine::restore::{Restored, restore};
use crate::syntax::text;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// The pass to bring back; 0 is the baseline [default: the best]
    #[arg(long, value_name = "N")]
    pass: Option<u32>,

    #[command(flatten)]
    which: AnyRun,

    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Restored { pass, paths, deleted, saved } =
        restore(&args.which.open()?, args.pass, args.dry_run)?;
    if args.json {
        console::json(
            &json!({ "pass": pass, "paths": paths, "deleted": deleted, "saved": saved }),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let (news, verbs) = match args.dry_run {
        true => ("This is a dry run of going back to", ["To restore", "To delete, unless ignored"]),
        false => ("The files are those of", ["Restored", "Deleted"]),
    };
    console::say(format_args!("{news} pass {pass}."));
    for (verb, paths) in verbs.into_iter().zip([paths, deleted]) {
        if !paths.is_empty() {
            console::say(format_args!("{verb}: {}", text::some_of(&paths, 20)));
        }
    }
    if let Some(saved) = saved {
        console::say(format_args!("What was there before is saved in {}", saved.display()));
    }
    Ok(ExitCode::SUCCESS)
}

//! `loophook restore`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::which::AnyRun;
use crate::model::text;
use crate::run::restore::{Restored, restore};
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// The pass to bring back; 0 is the baseline [default: the best]
    #[arg(long, value_name = "N")]
    pass: Option<u32>,

    #[command(flatten)]
    which: AnyRun,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Restored { pass, paths, deleted, saved } = restore(&args.which.open()?, args.pass)?;
    if args.json {
        console::json(
            &json!({ "pass": pass, "paths": paths, "deleted": deleted, "saved": saved }),
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    console::say(format_args!("The files are those of pass {pass}."));
    for (verb, paths) in [("Restored", paths), ("Deleted", deleted)] {
        if !paths.is_empty() {
            console::say(format_args!("{verb}: {}", text::some_of(&paths, 20)));
        }
    }
    if let Some(saved) = saved {
        console::say(format_args!("What was there before is saved in {}", saved.display()));
    }
    Ok(ExitCode::SUCCESS)
}

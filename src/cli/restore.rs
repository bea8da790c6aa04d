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
    let Restored { pass, paths, saved } = restore(&args.which.open()?, args.pass)?;
    match &saved {
        _ if args.json => console::json(&json!({ "pass": pass, "paths": paths, "saved": saved }))?,
        Some(saved) => console::say(format_args!(
            "Restored pass {pass}: {}\nThe files as they were are saved in {}",
            text::some_of(&paths, 20),
            saved.display()
        )),
        None => console::say(format_args!("The files are already those of pass {pass}.")),
    }
    Ok(ExitCode::SUCCESS)
}

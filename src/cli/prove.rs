//! `loophook prove`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::engine::{self, prove::prove};
use crate::store::skills;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// The loop; see `loophook list`
    name: String,

    /// A command that breaks what the check should measure. It runs in a copy of the project
    #[arg(long = "break", value_name = "CMD")]
    breaking: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let stored = skills::find(&std::env::current_dir()?, &args.name)?;
    let mut looped = stored.load()?;
    engine::find_command(&mut looped, &stored.root)?;
    let mut stages = Vec::new();
    let proven = prove(&looped.definition, &stored.root, &args.breaking, |stage, pass| {
        stages.push(json!({ "stage": stage, "outcome": pass.outcome, "why": pass.showed() }));
        if !args.json {
            console::say(format_args!("{stage:17} {:8} {}", pass.outcome, pass.showed()));
        }
    });
    if args.json {
        console::json(&json!({ "proven": proven.is_ok(), "stages": stages }))?;
    } else if proven.is_ok() {
        console::say("Proven: the check is green, goes red on the break, and is green again.");
    }
    proven.map(|()| ExitCode::SUCCESS)
}

//! `loophook dashboard`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::dashboard;
use crate::dashboard::instance::{self, Record, Turn};
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1. If it is taken, another is used
    #[arg(long, default_value_t = instance::DEFAULT_PORT)]
    port: u16,

    /// Serve in the background, until `loophook down`
    #[arg(long)]
    detach: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Be the background process, whose tree carries this mark
    #[arg(long, hide = true)]
    mark: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let announce = |record: &Record, how: &str| {
        if args.json {
            return console::json(
                &json!({ "url": record.url(), "port": record.port, "pid": record.pid }),
            );
        }
        console::say(format_args!("Dashboard: {}\n{how}", record.url()));
        Ok(())
    };
    if args.detach {
        announce(
            &instance::start(args.port)?,
            "It runs in the background, until `loophook down`.",
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    match instance::claim(args.port, args.mark)? {
        Turn::Taken(record) => announce(&record, "It was running already.")?,
        Turn::Ours(claim) => {
            if ![0, claim.record.port].contains(&args.port) {
                console::note(format_args!("Port {} is not free.", args.port));
            }
            announce(&claim.record, "Ctrl-C stops it.")?;
            dashboard::serve(claim)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

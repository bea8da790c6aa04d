//! `loophook dashboard`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::dashboard;
use crate::dashboard::instance::{self, Claimed, Instance};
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
    if args.detach {
        let was_running = instance::is_running();
        args.announce(&instance::start(args.port)?, was_running)?;
        return Ok(ExitCode::SUCCESS);
    }
    match instance::claim(args.port, args.mark.clone())? {
        Claimed::Taken(record) => args.announce(&record, true)?,
        Claimed::Ours(claim) => {
            args.announce(&claim.record, false)?;
            dashboard::serve(claim)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn announce(&self, record: &Instance, was_running: bool) -> Result<()> {
        let url = record.url();
        let port = record.port;
        if !was_running && ![0, port].contains(&self.port) {
            console::note(format_args!("Port {} is not free, so it is on port {port}.", self.port));
        }
        if self.json {
            return console::json(&json!({ "url": url, "port": port, "pid": record.pid }));
        }
        let how = match (was_running, record.is_detached()) {
            (false, false) => "Ctrl-C stops it.",
            (false, true) => "It runs in the background, until `loophook down`.",
            (true, false) => "It was running already, in another terminal. Ctrl-C there stops it.",
            (true, true) => {
                "It was running already. `loophook down` stops it, and the supervisor too."
            }
        };
        console::say(format_args!("Dashboard: {url}\n{how}"));
        Ok(())
    }
}

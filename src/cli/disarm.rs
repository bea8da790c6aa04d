//! `loophook disarm`.

use std::process::ExitCode;

use anyhow::Result;

use super::which::SessionFlag;
use crate::engine::{self, select};
use crate::report::status;
use crate::store::always::Checkout;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: SessionFlag,

    /// Every live run on this machine
    #[arg(long, conflicts_with = "session")]
    all: bool,

    /// Stop checking every turn in this repository
    #[arg(long, conflicts_with_all = ["session", "all"])]
    always: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let checkout = engine::always::around(&std::env::current_dir()?)?;
    if args.always {
        return turn_always_off(checkout);
    }
    // This reads the sessions' sentinels and not the journals, so that a run whose journal is
    // ruined can still be disarmed.
    let live = match args.session.id() {
        _ if args.all => sessions::all()?,
        Some(session) => {
            sessions::live_run(&session)?.map(|id| (session, id)).into_iter().collect()
        }
        None => {
            let run = select::live(None, &std::env::current_dir()?)?;
            let ruined = sessions::all()?.into_iter().filter(|(_, id)| Run::open(id).is_err());
            ruined.chain(run.map(|run| (run.record.arming.session, run.record.arming.id))).collect()
        }
    };
    for (session, id) in &live {
        console::say(match engine::disarm(session, id, "a person disarmed it")? {
            Ok(run) => status::ending(&run),
            Err(error) => {
                format!("loophook: run {id} is disarmed, but could not be recorded: {error:#}")
            }
        });
    }
    if live.is_empty() {
        console::say(match sessions::all()?.len() {
            0 => "No run is live.".into(),
            others => format!(
                "No run is live here. Elsewhere: {others}; see `loophook status --all`, or use `disarm --all`."
            ),
        });
    }
    if checkout.is_some() {
        console::say("Always-on stays on here; `loophook disarm --always` turns it off.");
    }
    Ok(ExitCode::SUCCESS)
}

fn turn_always_off(checkout: Option<Checkout>) -> Result<ExitCode> {
    let Some(checkout) = checkout else {
        console::say("Always-on was not on for this repository.");
        return Ok(ExitCode::SUCCESS);
    };
    for run in engine::always::turn_off(&checkout)? {
        console::say(status::ending(&run));
    }
    console::say("Always-on is off for this repository.");
    Ok(ExitCode::SUCCESS)
}

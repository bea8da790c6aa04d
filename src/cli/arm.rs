//! `loophook arm`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;

use super::patience;
use super::shape::LoopFlags;
use super::which::SessionFlag;
use crate::engine::{self, Request, select};
use crate::model::journal::Driver;
use crate::report::brief::{self, Occasion};
use crate::report::status;
use crate::store::contact::Contact;
use crate::store::sessions;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// The loop; see `loophook list`
    name: Option<String>,

    /// What you are asking for. If the tests pass at the start, a new one must then show it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,

    #[command(flatten)]
    session: SessionFlag,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Take the baseline in this process, however long that is
    #[arg(long, hide = true)]
    foreground: bool,

    #[command(flatten)]
    shape: LoopFlags,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let (looped, stored) = args.shape.resolve(args.name.as_deref(), &cwd)?;
    let session = args.session.id().context(
        "a run needs a session to own it. Type /me:loop:NAME in Claude Code, give --session ID, \
         or let `loophook run` launch the agent",
    )?;
    if !args.foreground && select::ambient_session().is_some() {
        return patience::detached("--foreground")?
            .map_or_else(|| still_arming(&args, &session), Ok);
    }
    if stored.is_some() && args.shape.is_empty() && sessions::awaiting_person(&session)?.is_none() {
        engine::reopen_loop(&session, &looped.name, args.request.as_deref().unwrap_or_default())?;
    }
    let is_same =
        |run: &crate::store::runs::Run| stored.is_some() && run.record.arming.name == looped.name;
    let (run, brief) = match engine::live_run(&session)?
        .filter(|run| args.shape.is_empty() && is_same(run))
    {
        Some(mut run) => {
            if run.record.baseline().is_none() {
                let _arming = run.lock("check")?;
                run.refresh()?;
            }
            engine::resume(&mut run)?;
            let brief = brief::render(&run, &run.frozen()?, Occasion::AlreadyArmed);
            (run, brief)
        }
        None => {
            let (source, root) =
                stored.map_or((None, cwd), |stored| (Some(stored.path), stored.root));
            let (driver, contact) = (Driver::Host, Contact::default());
            let request = args.request.unwrap_or_default();
            let armed =
                engine::arm(Request { looped, source, root, session, driver, request, contact })?;
            let brief = brief::render(&armed.run, &armed.looped, Occasion::Armed);
            (armed.run, brief)
        }
    };
    if args.json {
        console::json(&json!({ "run": super::status::row(&run), "brief": brief }))?;
    } else {
        console::say(brief);
    }
    Ok(ExitCode::SUCCESS)
}

fn still_arming(args: &Args, session: &str) -> Result<ExitCode> {
    if args.json {
        let run = engine::live_run(session)?;
        let row = run.as_ref().map(super::status::row);
        console::json(&json!({ "run": row, "brief": status::STILL_ARMING }))?;
    } else {
        console::say(status::STILL_ARMING);
    }
    Ok(ExitCode::SUCCESS)
}

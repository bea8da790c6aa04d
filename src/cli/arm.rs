//! `loophook arm`.

use std::process::ExitCode;

use anyhow::{Context, Result};
use serde_json::json;

use super::shape::Shape;
use super::which::Session;
use crate::engine::{self, Request};
use crate::model::journal::Driver;
use crate::report::brief::{self, Occasion};
use crate::store::contact::Contact;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// The loop; see `loophook list`
    name: Option<String>,

    /// What you are asking for. If the tests pass at the start, a new one must then show it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    request: Option<String>,

    #[command(flatten)]
    session: Session,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    shape: Shape,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let (looped, stored) = args.shape.resolve(args.name.as_deref(), &cwd)?;
    let session = args.session.id().context(
        "a run needs a session to own it. Type /me:loop:NAME in Claude Code, give --session ID, \
         or let `loophook run` launch the agent",
    )?;
    let is_same =
        |run: &crate::store::runs::Run| stored.is_some() && run.record.arming.name == looped.name;
    let (run, brief) = match engine::live_run(&session)?
        .filter(|run| args.shape.is_empty() && is_same(run))
    {
        Some(mut run) => {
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
        console::json(&json!({ "run": super::status::Row::of(&run), "brief": brief }))?;
    } else {
        console::say(brief);
    }
    Ok(ExitCode::SUCCESS)
}

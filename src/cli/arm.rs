//! `loophook arm`.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::patience;
use super::shape::LoopFlags;
use super::which::SessionFlag;
use crate::engine::{self, ArmRequest, select};
use crate::model::journal::Driver;
use crate::report::brief::{self, Occasion};
use crate::report::{always, status};
use crate::setup::{doctor, install, templates};
use crate::store::contact::Contact;
use crate::store::{sessions, skills};
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// The loop; see `loophook list`
    name: Option<String>,

    /// From now on, check every turn that changes files in this repository, in any session
    #[arg(long, conflicts_with_all = ["request", "session"])]
    always: bool,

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
    if args.always {
        return turn_always_on(&args, &cwd);
    }
    let (looped, stored) = args.shape.resolve(args.name.as_deref(), &cwd)?;
    let session = args.session.id().context(
        "a run needs a session to own it. Type /me:loop:NAME in Claude Code, give --session ID, \
         or let `loophook run` launch the agent",
    )?;
    if !args.foreground && select::ambient_session().is_some() {
        return patience::detached("--foreground")?
            .map_or_else(|| still_arming(&args, &session), Ok);
    }
    engine::always::turn::give_way(&session, "a loop was armed by its name")?;
    if stored.is_some() && args.shape.is_empty() && sessions::awaiting_person(&session)?.is_none() {
        engine::reopen_loop(&session, &looped.name, args.request.as_deref().unwrap_or_default())?;
    }
    let is_same =
        |run: &crate::store::runs::Run| stored.is_some() && run.record.arming.name == looped.name;
    let (run, brief) =
        match engine::live_run(&session)?.filter(|run| args.shape.is_empty() && is_same(run)) {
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
                let driver = Driver::Host;
                let contact = Contact::default();
                let request = args.request.unwrap_or_default();
                let armed = engine::arm(ArmRequest {
                    looped,
                    source,
                    root,
                    session,
                    driver,
                    request,
                    contact,
                })?;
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

/// An edited `keep-green` skill wins over the one that we ship.
fn turn_always_on(args: &Args, cwd: &Path) -> Result<ExitCode> {
    ensure!(
        args.name.as_deref().is_none_or(|name| name == always::NAME),
        "--always runs the loop `{}` and no other; shape it with --check or --set",
        always::NAME
    );
    let (mut looped, root) = match skills::find(cwd, always::NAME) {
        Ok(stored) => (stored.load()?, stored.root),
        Err(_) => (templates::ready_loop(always::NAME)?, skills::project_root(cwd)),
    };
    args.shape.apply(&mut looped.definition)?;
    let looped = engine::always::turn_on(looped, &root)?;
    if args.json {
        console::json(&json!({ "always": true, "root": root, "loop": looped.definition }))?;
    } else {
        console::say(always::turned_on(&looped));
    }
    if install::present(cwd).is_empty() && !doctor::has_plugin(cwd) {
        console::warn("no turn is checked until the hooks are installed; run `loophook install`");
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

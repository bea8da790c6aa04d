//! `loophook check`: one pass, on request.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::json;

use super::exit;
use super::status::row;
use super::which::SessionFlag;
use crate::engine::{self, AfterTurn, TurnReport, select};
use crate::model::journal::{Driver, State};
use crate::report::{feedback, status};
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: SessionFlag,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut run = args.session.live_or_turn_run()?;
    let is_nested = std::env::var(engine::RUN_VARIABLE).is_ok_and(|id| id == run.id());
    ensure!(!is_nested, "a check cannot call `loophook check` on its own run");
    ensure!(
        run.record.arming.driver == Driver::Host,
        "`loophook run` checks this run at the end of each turn"
    );
    if select::ambient_session().is_some() {
        engine::follow(&mut run, &std::env::current_dir()?)?;
    }
    let step =
        engine::advance(&mut run, TurnReport { is_asked_for: true, ..TurnReport::default() })
            .inspect_err(|error| engine::report_fault(&mut run, &format!("{error:#}")))?;
    let message = match step {
        AfterTurn::Continue { .. } => feedback::render(&run, &run.frozen()?.definition),
        AfterTurn::Review(reviewer) => feedback::ask_for_review(&run, reviewer),
        AfterTurn::Ended => status::ending(&run),
        AfterTurn::Idle if run.record.state == State::Paused => {
            "Not checked: the run is paused; `loophook resume` goes on.".into()
        }
        AfterTurn::Idle => "Not judged: the check was interrupted.".into(),
    };
    if args.json {
        console::json(&json!({ "run": row(&run), "message": message }))?;
    } else {
        console::say(message);
    }
    Ok(exit::status(run.record.state == State::Passed))
}

//! `loophook resume`.

use std::process::ExitCode;

use anyhow::Result;

use super::patience;
use super::which::SessionFlag;
use crate::agent;
use crate::engine::{self, select};
use crate::model::journal::Driver;
use crate::report::brief::{self, Occasion};
use crate::report::status;
use crate::sys::console;
use crate::sys::wait::wait_until;

pub fn run(session: SessionFlag) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    if matches!(select::live(session.id().as_deref(), &cwd), Ok(None))
        && let Ok(mut last) = select::latest(session.id().as_deref(), &cwd)
    {
        engine::reopen_blocked(&mut last, "")?;
    }
    let run = session.live_run();
    let is_in_session = run.as_ref().is_ok_and(|run| run.record.arming.driver == Driver::Host);
    if !is_in_session && agent::lift_limits()? {
        console::say("The wait for a usage limit is lifted; whatever was waiting tries again.");
        return Ok(ExitCode::SUCCESS);
    }
    let mut run = run?;
    if run.record.baseline().is_none() {
        if !wait_until(patience::of_shell(), || !run.is_checking()) {
            console::say(status::STILL_ARMING);
            return Ok(ExitCode::SUCCESS);
        }
        run = session.live_run()?;
    }
    let occasion =
        if engine::resume(&mut run)? { Occasion::Resumed } else { Occasion::AlreadyArmed };
    console::say(brief::render(&run, &run.frozen()?, occasion));
    Ok(ExitCode::SUCCESS)
}

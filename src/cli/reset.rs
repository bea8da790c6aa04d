//! `loophook reset`.

use std::process::ExitCode;

use anyhow::Result;

use super::which::Session;
use crate::run;
use crate::sys::console;

pub fn run(session: Session) -> Result<ExitCode> {
    let mut run = session.live_run()?;
    run::reset(&mut run)?;
    console::say(run::status_line(&run, "the counter and the history are cleared"));
    Ok(ExitCode::SUCCESS)
}

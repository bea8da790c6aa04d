//! `loophook reset`.

use std::process::ExitCode;

use anyhow::Result;

use super::which::SessionFlag;
use crate::engine;
use crate::report::status;
use crate::sys::console;

pub fn run(session: SessionFlag) -> Result<ExitCode> {
    let mut run = session.live_run()?;
    engine::reset(&mut run)?;
    console::say(status::line(&run, "the counter and the history are cleared"));
    Ok(ExitCode::SUCCESS)
}

//! `loophook resume`.

use std::process::ExitCode;

use anyhow::Result;

use super::which::Session;
use crate::engine::{self};
use crate::report::brief::{self, Occasion};
use crate::sys::console;

pub fn run(session: Session) -> Result<ExitCode> {
    let mut run = session.live_run()?;
    let occasion =
        if engine::resume(&mut run)? { Occasion::Resumed } else { Occasion::AlreadyArmed };
    console::say(brief::render(&run, &run.frozen()?, occasion));
    Ok(ExitCode::SUCCESS)
}

//! `loophook resume`.

use std::process::ExitCode;

use anyhow::Result;

use super::which::Session;
use crate::engine::{self};
use crate::report::brief;
use crate::sys::console;

pub fn run(session: Session) -> Result<ExitCode> {
    let mut run = session.live_run()?;
    let occasion = if engine::resume(&mut run)? { "resumed" } else { "already armed" };
    console::say(brief::render(&run, &run.frozen()?, occasion));
    Ok(ExitCode::SUCCESS)
}

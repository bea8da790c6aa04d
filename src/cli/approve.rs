//! `loophook approve`.

use std::process::ExitCode;

use anyhow::Result;

use super::which::AnyRun;
use crate::engine;
use crate::report::status;
use crate::sys::console;

pub fn run(which: AnyRun) -> Result<ExitCode> {
    let mut run = which.open()?;
    for finding in run.record.last_findings() {
        console::say(format_args!("accepting {finding}"));
    }
    engine::approve(&mut run)?;
    console::say(status::ending(&run));
    Ok(ExitCode::SUCCESS)
}

//! `loophook approve`.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::which::AnyRun;
use crate::engine::{self, Step};
use crate::sys::console;

pub fn run(which: AnyRun) -> Result<ExitCode> {
    let mut run = which.open()?;
    for finding in run.record.last_findings() {
        console::say(format_args!("accepting {finding}"));
    }
    let Step::Ended { status, .. } = engine::approve(&mut run)? else {
        bail!("the check was interrupted")
    };
    console::say(status);
    Ok(ExitCode::SUCCESS)
}

//! `loophook approve`.

use std::process::ExitCode;

use anyhow::Result;

use super::which::AnyRun;
use crate::deliver::lone_run;
use crate::engine;
use crate::plans;
use crate::report::{delivery, status};
use crate::sys::console;

pub fn run(which: AnyRun) -> Result<ExitCode> {
    let mut run = which.open()?;
    let _seat = lone_run::reopen(&run)?;
    for finding in run.record.last_findings() {
        console::say(format_args!("accepting {finding}"));
    }
    if let Some(task) = plans::approve_finished(&run)? {
        console::say(format_args!("{task} is reviewed."));
        return Ok(ExitCode::SUCCESS);
    }
    engine::approve(&mut run)?;
    let delivered = lone_run::deliver(&mut run);
    console::say(status::ending(&run) + &delivery::lines(&run));
    delivered.map(|()| ExitCode::SUCCESS)
}

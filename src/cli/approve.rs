//! `loophook approve`.

use std::process::ExitCode;

use anyhow::Result;

use super::which::AnyRun;
use crate::deliver::lone_run;
use crate::engine::Approval;
use crate::plans;
use crate::report::{delivery, status};
use crate::syntax::text;
use crate::sys::console;

/// How many of the files that have changed since the verdict are named.
const MAX_PATHS: usize = 20;

pub fn run(which: AnyRun) -> Result<ExitCode> {
    let mut run = which.open()?;
    let _seat = lone_run::reopen(&run)?;
    if let Some(task) = plans::approve_finished(&run, &|| false)? {
        for finding in run.record.last_findings() {
            console::say(format_args!("accepting {finding}"));
        }
        console::say(format_args!("{task} has passed on your review."));
        return Ok(ExitCode::SUCCESS);
    }
    let approval = Approval::of(&mut run)?;
    if !approval.changed_paths().is_empty() {
        let paths = text::some_of(approval.changed_paths(), MAX_PATHS);
        console::say(format_args!("changed since the verdict, and judged too: {paths}"));
    }
    for finding in approval.findings() {
        console::say(format_args!("accepting {finding}"));
    }
    approval.judge(&|| false)?;
    let delivered = lone_run::deliver(&mut run);
    console::say(status::ending(&run) + &delivery::lines(&run));
    delivered.map(|()| ExitCode::SUCCESS)
}

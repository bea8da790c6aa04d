//! `loophook ci`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::exit;
use crate::check::ci::{self, CiStatus, JobState, Unreachable};
use crate::model::values::Span;
use crate::sys::console;
use crate::tasks::loop_md::FILE_NAME;

/// The shell's status for a command that cannot run, which a loop reads as `broken`.
pub const CANNOT_RUN: u8 = 127;

#[derive(clap::Args)]
pub struct Args {
    /// Wait this long for pending jobs [default: do not wait]
    #[arg(long, value_name = "TIME")]
    wait: Option<Span>,

    /// A file whose changes need no commit
    #[arg(long, value_name = "PATH", default_value = FILE_NAME)]
    ignore: Vec<String>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let patience = args.wait.map_or(Duration::ZERO, |wait| wait.0);
    let status = match ci::status(&std::env::current_dir()?, patience, &args.ignore) {
        Err(error) if error.is::<Unreachable>() => {
            console::error(error);
            return Ok(CANNOT_RUN.into());
        }
        status => status?,
    };
    let fault = status.fault();
    if args.json {
        console::json(&json!({
            "green": fault.is_none(), "why": fault, "commit": status.commit, "jobs": status.jobs,
        }))?;
    } else {
        print(&status);
    }
    Ok(exit::status(fault.is_none()))
}

/// Neither the commit nor a job's address is printed: they differ from push to push, and the
/// same failure should read the same.
fn print(status: &CiStatus) {
    match status.fault() {
        Some(fault) => console::say(format_args!("error: {fault}")),
        None => console::say("CI is green on this commit"),
    }
    if status.unpushed.is_none() {
        let [passed, failed, pending] = [JobState::Passed, JobState::Failed, JobState::Pending]
            .map(|state| status.count(state));
        console::say(format_args!("CI_PASSED={passed} CI_FAILED={failed} CI_PENDING={pending}"));
    }
}

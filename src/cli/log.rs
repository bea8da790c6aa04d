//! `loophook log`: a run's journal, or the output of one pass.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use serde_json::json;

use super::status::row;
use super::which::AnyRun;
use crate::model::journal::{Entry, Event};
use crate::model::pass::CheckResult;
use crate::report::log;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// Print the check's output at this pass; 0 is the baseline
    #[arg(long, value_name = "N")]
    pass: Option<u32>,

    #[command(flatten)]
    which: AnyRun,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let run = args.which.open()?;
    let entries = run.record.entries.iter().cloned().map(redacted);
    match (args.pass, args.json) {
        (Some(number), json) => print_output(&run, number, json)?,
        (None, true) => {
            let events: Vec<_> = entries.map(|entry| log::json(&entry)).collect();
            console::json(&json!({ "run": row(&run), "events": events }))?
        }
        (None, false) => {
            let armed = Entry {
                at: run.record.armed_at,
                event: Event::Armed(run.record.arming.clone().into()),
            };
            for Entry { at, event } in [armed].into_iter().chain(entries) {
                let at = at.to_zoned_datetime(TimeZone::system());
                if let Some(line) = log::describe(&event) {
                    console::say(format_args!(
                        "{} {}",
                        at.strftime("%F %T"),
                        text::one_line(&line)
                    ));
                }
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The agent may run this command, so it shows nothing of a hidden check.
fn redacted(mut entry: Entry) -> Entry {
    let passes = match &mut entry.event {
        Event::Pass(pass)
        | Event::ApprovalFailed(pass)
        | Event::ReviewAsked { pass: Some(pass), .. } => vec![pass],
        Event::Remeasured { baseline, best } => [baseline].into_iter().chain(best).collect(),
        _ => Vec::new(),
    };
    for pass in passes.into_iter().filter(|pass| pass.checks.iter().any(|check| check.hidden)) {
        pass.checks = pass.checks.iter().map(CheckResult::redacted).collect();
        pass.score = None;
        pass.fingerprint.clear();
    }
    entry
}

fn print_output(run: &Run, number: u32, json: bool) -> Result<()> {
    let pass =
        run.record.passes().chain(run.record.failed_approval()).rfind(|pass| pass.number == number);
    let pass =
        pass.with_context(|| format!("run {} has no pass {number}; see `loophook log`", run.id()))?;
    let mut outputs = Vec::new();
    for check in pass.checks.iter().filter(|check| !check.hidden) {
        ensure!(!check.log.is_empty(), "no check was run for pass {number}, so it has no output");
        let output = fs_err::read_to_string(run.folder.join(&check.log))?;
        match (json, pass.checks.len()) {
            (true, _) => outputs.push(json!({ "name": check.name, "output": output })),
            (false, 1) => console::say(output.trim_end()),
            (false, _) => console::say(format_args!("== {} ==\n{}", check.name, output.trim_end())),
        }
    }
    if json { console::json(&json!({ "checks": outputs })) } else { Ok(()) }
}

//! `loophook review`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::ci::CANNOT_RUN;
use super::exit;
use crate::agent::branch_review::{self, Remark, Severity};
use crate::agent::provider::{self, Provider};
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// Review what has changed since the branch left REV [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// The agent CLI that reviews
    #[arg(long, value_name = "NAME", default_value = provider::DEFAULT)]
    provider: String,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let provider = Provider::find(&args.provider)?;
    let findings = match branch_review::review(&cwd, args.base.as_deref(), &provider) {
        Ok(findings) => findings,
        Err(error) => {
            console::error(format_args!("{error:#}"));
            return Ok(CANNOT_RUN.into());
        }
    };
    let serious = findings.iter().filter(|finding| finding.counts()).count();
    if args.json {
        console::json(&json!({ "serious_new": serious, "findings": findings }))?;
    } else {
        print(&findings, serious);
    }
    Ok(exit::status(serious == 0))
}

/// Findings that do not fail the review are only counted. An agent that could read them would go on
/// polishing them.
fn print(findings: &[Remark], serious: usize) {
    for Remark { severity, place, text, .. } in findings.iter().filter(|f| f.counts()) {
        console::say(format_args!("{place}: error: {severity}: {text}"));
    }
    let counts = Severity::ALL.map(|severity| {
        let count = findings.iter().filter(|finding| finding.severity == severity).count();
        format!("{}={count}", severity.as_str().to_uppercase())
    });
    console::say(format_args!("{} SERIOUS_NEW={serious}", counts.join(" ")));
}

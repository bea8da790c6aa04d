//! `loophook doctor`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::exit;
use crate::agent::provider;
use crate::setup::doctor::{self, Diagnosis, Level};
use crate::syntax::text;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut findings = doctor::examine(&std::env::current_dir()?);
    findings.extend(provider::examine());
    let problems = findings.iter().filter(|finding| finding.level == Level::Problem).count();
    if args.json {
        console::json(&json!({ "ok": problems == 0, "findings": findings }))?;
    } else {
        for Diagnosis { level, topic, message } in &findings {
            console::say(format_args!("{level:7}  {topic:8}  {message}"));
        }
        console::say(match problems {
            0 => "Ready.".to_owned(),
            _ => format!("Found {}.", text::count(problems, "problem")),
        });
    }
    Ok(exit::status(problems == 0))
}

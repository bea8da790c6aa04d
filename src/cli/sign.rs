//! `loophook sign`: the lessons in the guardrails file.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::engine::{self, select};
use crate::store::guardrails;
use crate::sys::console;
use crate::sys::git::Repository;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Record what failed, and what not to try again
    Add {
        /// What was tried and did not work
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        failed: String,

        /// What to keep away from
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        avoid: String,
    },
    /// List the signs
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take a sign down
    Remove {
        /// Its number in `sign list`
        id: usize,
    },
}

pub fn run(args: Args) -> Result<ExitCode> {
    let path = file()?;
    match args {
        Args::Add { failed, avoid } => {
            if guardrails::add(&path, jiff::ZonedDateTime::now().date(), &failed, &avoid)? {
                console::say(format_args!("Added the sign to {}", path.display()));
            } else {
                console::say("That sign is there already.");
            }
        }
        Args::List { json: true } => {
            console::json(&json!({ "path": path, "signs": guardrails::read(&path)? }))?;
        }
        Args::List { json: false } => {
            let signs = guardrails::read(&path)?;
            if signs.is_empty() {
                console::say("No signs yet.");
            }
            signs.iter().for_each(|sign| console::say(format_args!("{}. {}", sign.id, sign.text)));
        }
        Args::Remove { id } => {
            console::say(format_args!("Removed: {}", guardrails::remove(&path, id)?.text));
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The file of this session's run, wherever the agent has gone with `cd`; else this project's.
fn file() -> Result<PathBuf> {
    if let Some(run) =
        select::ambient_session().map(|session| engine::live_run(&session)).transpose()?.flatten()
    {
        return Ok(run.record.arming.guardrails);
    }
    let cwd = std::env::current_dir()?;
    guardrails::locate(&cwd, Repository::find(&cwd).as_ref())
}

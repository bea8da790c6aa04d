//! `loophook list`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use crate::model::definition::Definition;
use crate::model::skill::COMMAND_PREFIX;
use crate::setup::import;
use crate::store::skills::{self, LoopScope, StoredLoop};
use crate::syntax::text;
use crate::sys::console;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A loop, or why it cannot be read. One bad file does not hide the others.
#[derive(Serialize)]
struct LoopRow {
    name: String,
    scope: LoopScope,
    path: PathBuf,
    description: Option<String>,
    goal: Option<String>,
    check: Option<String>,
    max_iterations: Option<u32>,
    error: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = std::env::current_dir()?;
    let rows: Vec<_> = skills::list(&cwd).into_iter().map(LoopRow::of).collect();
    let hand_written = import::pending(&cwd);
    if args.json {
        console::json(&json!({ "loops": rows, "hand_written": hand_written }))?;
        return Ok(ExitCode::SUCCESS);
    }
    if rows.is_empty() {
        console::say("No loops. Run `loophook install`, or `loophook new NAME --check CMD`.");
    } else {
        print(&rows);
    }
    hand_written.iter().for_each(|source| console::say(import::hint(source, &cwd)));
    Ok(ExitCode::SUCCESS)
}

impl LoopRow {
    fn of(stored: StoredLoop) -> Self {
        let loaded = stored.load();
        let definition = loaded.as_ref().ok().map(|loaded| &loaded.definition);
        Self {
            name: stored.name,
            scope: stored.scope,
            path: stored.path,
            description: loaded.as_ref().ok().map(|loaded| loaded.description.clone()),
            goal: definition.map(|definition| definition.goal.clone()),
            check: definition.map(check),
            max_iterations: definition.map(|definition| definition.max_iterations),
            error: loaded.as_ref().err().map(|error| format!("{error:#}")),
        }
    }
}

/// A contract is shown by its names, since a command may be hidden from the agent.
fn check(definition: &Definition) -> String {
    let names: Vec<_> = definition.checks.iter().map(|check| &check.name).collect();
    match (&definition.check_command, definition.detected()) {
        (Some(command), _) => command.clone(),
        (None, Some(commands)) if names.is_empty() => commands,
        _ => text::some_of(&names, 5),
    }
}

fn print(rows: &[LoopRow]) {
    let width = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or_default();
    let short = |text: &str| text::gist(text, 60);
    for LoopRow { name, scope, goal, check, .. } in rows {
        let about = match goal.as_ref().zip(check.as_ref()) {
            Some((goal, check)) => format!("{}  [{}]", short(goal), short(check)),
            None => "cannot be read".to_owned(),
        };
        console::say(format_args!("/{COMMAND_PREFIX}{name:width$}  {scope:7}  {about}"));
    }
    rows.iter().filter_map(|row| row.error.as_ref()).for_each(console::warn);
}

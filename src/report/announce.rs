//! Telling the world that a run has stopped: its summary, and the keys `summary` and
//! `notify`.

use std::io::{BufRead, BufReader, Seek, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;

use super::{ending, summary};
use crate::engine::reporter::Reporter;
use crate::model::definition::Definition;
use crate::model::journal::{Record, State};
use crate::model::judge::Ending;
use crate::model::pass::Pass;
use crate::model::warning::Warning;
use crate::store::{delivery::Delivery, runs::Run, saved};
use crate::syntax::text;
use crate::sys::files::{self, Lock};
use crate::sys::process::{self, Exit, Tree};

const NOTIFY_TIME: Duration = Duration::from_secs(30);

/// What `main` gives the engine to tell of its endings.
pub struct Announcer;

impl Reporter for Announcer {
    fn reason(
        &self,
        ending: Ending,
        definition: &Definition,
        record: &Record,
        pass: &Pass,
    ) -> String {
        ending::reason(ending, definition, record, pass)
    }

    fn approved(&self, reason: &str) -> String {
        format!("{reason}, and a person has approved its findings")
    }

    fn write_summary(&self, run: &Run) -> Result<()> {
        write_summary(run)
    }

    fn announce(&self, run: &mut Run) -> Result<()> {
        announce(run)
    }
}

fn write_summary(run: &Run) -> Result<()> {
    files::write_atomic(&run.summary(), summary::render(run))
}

/// Writes the summary of an ended run anew if it is missing or tells of an earlier ending, as when
/// `approve` was killed right after it had recorded the new one.
pub fn mend_summary(run: &Run) -> Result<()> {
    let state = run.record.state;
    let is_current = || {
        let Ok(file) = std::fs::File::open(run.summary()) else { return false };
        let heading = BufReader::new(file).lines().next().and_then(Result::ok);
        heading.is_some_and(|heading| heading.ends_with(&format!(": {state}")))
    };
    if state.is_live() || is_current() {
        return Ok(());
    }
    // Whoever holds this lock is about to write the summary.
    let Some(_finishing) = Lock::try_acquire(&run.folder.join("finish.lock"))? else {
        return Ok(());
    };
    let mut run = run.clone();
    run.refresh()?;
    if run.record.state.is_live() { Ok(()) } else { write_summary(&run) }
}

/// Copies the summary and runs `notify`. Their failure is noted, and changes no ending.
fn announce(run: &mut Run) -> Result<()> {
    let Ok(looped) = run.frozen() else { return Ok(()) };
    let definition = looped.definition;
    let copied = definition.summary.map_or(Ok(()), |path| copy_summary(run, path.as_ref()));
    let notified = match definition.notify {
        Some(command) if !awaits_check_of_commit(run) => notify(run, &command, run.record.why()),
        _ => Ok(()),
    };
    for (key, result) in [("summary", copied), ("notify", notified)] {
        if let Err(error) = result {
            run.warn(Warning::KeyFailed(key, error))?;
            write_summary(run)?;
        }
    }
    Ok(())
}

/// The commit of a `run --worktree` may yet fail its check, so `deliver` tells of its passing.
fn awaits_check_of_commit(run: &Run) -> bool {
    run.record.state == State::Passed && Delivery::of(run).is_ok_and(|delivery| delivery.is_some())
}

fn copy_summary(run: &mut Run, path: &Path) -> Result<()> {
    let root = &run.record.arming.root;
    let was_summary = std::fs::read(root.join(path)).is_ok_and(|old| summary::is_one(&old));
    let mut project = saved::files_of(root, run.id())?;
    project.write(path, summary::render(run).as_bytes())?;
    // To replace the summary of an earlier ending is no news.
    if was_summary {
        return Ok(());
    }
    let Some(saved) = project.saved() else { return Ok(()) };
    run.warn(Warning::Replaced { path, saved })?;
    project.write(path, summary::render(run).as_bytes())?;
    write_summary(run)
}

/// Runs `notify` apart from an ending: for a run that waits for a person, or has been delivered.
pub fn tell(run: &mut Run, reason: &str) -> Result<()> {
    let notified =
        run.frozen()?.definition.notify.map_or(Ok(()), |command| notify(run, &command, reason));
    notified.or_else(|error| run.warn(Warning::KeyFailed("notify", error)))
}

fn notify(run: &Run, command: &str, reason: &str) -> Result<()> {
    let (record, arming) = (&run.record, &run.record.arming);
    let news = json!({
        "id": arming.id, "loop": arming.name, "session": arming.session, "root": arming.root,
        "state": record.state, "reason": reason, "goal": arming.goal,
        "request": arming.request(),
        "iteration": record.iteration(), "max_iterations": arming.max_iterations, "summary": run.summary(),
    });
    let mut input = tempfile::tempfile_in(&run.folder)?;
    writeln!(input, "{news}")?;
    input.rewind()?;
    let mut command = process::bash(command, &arming.root);
    command.stdin(input);
    let mut said = Vec::new();
    let keep = process::keep_first(300, &mut said);
    match Tree::spawn(command)?.finish(NOTIFY_TIME, keep)? {
        Exit::Code(0) => Ok(()),
        Exit::Code(code) => {
            bail!("exit {code}: {}", text::one_line(&String::from_utf8_lossy(&said)))
        }
        Exit::TimedOut | Exit::Cancelled => {
            bail!("it did not end within {} seconds", NOTIFY_TIME.as_secs())
        }
    }
}

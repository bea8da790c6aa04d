//! Pausing, resuming and ending. Whatever stops a run leaves a summary and tells `notify`.

use std::io::{Seek, Write};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{carry, contract};
use crate::model::journal::{Driver, Event, Pause, State};
use crate::report::{feedback, summary};
use crate::store::runs::{self, Run};
use crate::store::sessions;
use crate::syntax::text;
use crate::sys::files;
use crate::sys::process::{self, Exit, Tree};

const NOTIFY_TIME: Duration = Duration::from_secs(30);

/// The session's live run. An ending that a crash left half done is finished on the way.
pub fn live_run(session: &str) -> Result<Option<Run>> {
    let Some(id) = sessions::live_run(session)? else { return Ok(None) };
    if !runs::folder()?.join(&id).exists() {
        sessions::release(session, &id)?;
        bail!("run {id} was deleted while it was live, and verified nothing; the session is free");
    }
    let mut run = Run::open(&id)?;
    if run.record.state.is_live() {
        return Ok(Some(run));
    }
    finish(&mut run).map(|_| None)
}

/// Ends a live run, and gives the line for the user. A run that is over keeps its ending.
pub fn end(run: &mut Run, state: State, reason: &str) -> Result<String> {
    let ending = Event::Ended { state, reason: text::clip(reason.trim(), 4000).into_owned() };
    run.update(|record| record.state.is_live().then_some(ending).into_iter().collect())?;
    finish(run)
}

/// Ends the session's run for a person. The session is free afterwards, whatever else fails.
pub fn disarm(session: &str, id: &str, reason: &str) -> Result<String> {
    let ended = Run::open(id).and_then(|mut run| end(&mut run, State::Disarmed, reason));
    sessions::release(session, id)?;
    Ok(ended.unwrap_or_else(|error| {
        format!("loophook: run {id} is disarmed, but could not be recorded: {error:#}")
    }))
}

/// What follows an ending in the journal. Each step can be repeated after a crash, or by
/// another process that has seen the ending; `notify` still hears of it once.
pub(super) fn finish(run: &mut Run) -> Result<String> {
    let _finishing = run.lock("finish")?;
    let (arming, state) = (run.record.arming.clone(), run.record.state);
    let announced = run.folder.join(format!("announced-{state}"));
    let is_news = !announced.exists();
    if is_news {
        // No fault in the guard may keep a run from ending.
        let _ = carry::leave(run);
    }
    files::write_atomic(&run.summary(), summary::render(run))?;
    if is_news && state.has_failed() && arming.driver == Driver::Host {
        sessions::await_person(&arming.session, &arming.id)?;
    }
    sessions::release(&arming.session, &arming.id)?;
    if !run.is_locked("check")? {
        contract::end_strays(run)?;
    }
    if is_news {
        announce(run)?;
        fs_err::write(announced, "")?;
    }
    Ok(feedback::ending(run))
}

/// False if the run was not live, or was paused for this cause already.
pub fn pause(run: &mut Run, cause: Pause, reason: &str) -> Result<bool> {
    let is_new = run.update(|record| {
        // A pause that lifts by itself must not replace one that a person made.
        let stays = match (record.pause, cause) {
            (Some(Pause::Prompt), Pause::SessionEnd) if record.reason != reason => Pause::Prompt,
            (None, _) | (Some(Pause::ApiError), Pause::SessionEnd) => cause,
            (Some(Pause::ApiError | Pause::SessionEnd), Pause::Prompt) => cause,
            _ => return Vec::new(),
        };
        Vec::from_iter(
            record
                .state
                .is_live()
                .then(|| Event::Paused { cause: stays, reason: reason.to_owned() }),
        )
    })?;
    if is_new && cause != Pause::Prompt {
        files::write_atomic(&run.summary(), summary::render(run))?;
        announce(run)?;
    }
    Ok(is_new)
}

/// False if the run was not paused.
pub fn resume(run: &mut Run) -> Result<bool> {
    let is_resumed = run.update(|record| {
        (record.state == State::Paused).then_some(Event::Resumed).into_iter().collect()
    })?;
    if is_resumed {
        withdraw_summary(run)?;
    }
    Ok(is_resumed)
}

/// A run that goes on has outlived what its summary said.
pub(super) fn withdraw_summary(run: &Run) -> Result<()> {
    Ok(files::if_present(fs_err::remove_file(run.summary())).map(drop)?)
}

/// Clears the counter and the history. The baseline and the budget stand.
pub fn reset(run: &mut Run) -> Result<()> {
    let is_reset =
        run.update(|record| record.state.is_live().then_some(Event::Reset).into_iter().collect())?;
    ensure!(
        is_reset,
        "run {} has ended {}; arm the loop again instead",
        run.id(),
        run.record.state
    );
    Ok(())
}

/// Leaves word that the agent has stopped with the run still live, as far as the disk allows.
pub fn report_unjudged(run: &mut Run, why: &str) {
    let _ = run.warn(format!("a stop went through unjudged: {why}"));
    let _ = files::write_atomic(&run.summary(), summary::render(run));
}

/// The same for a fault of ours, of which `notify` hears too.
pub fn report_fault(run: &mut Run, fault: &str) {
    let is_new = run.record.warnings().all(|warning| !warning.ends_with(fault));
    report_unjudged(run, fault);
    if is_new {
        let _ = announce(run);
    }
}

/// Copies the summary and runs `notify`. Their failure is noted, and changes no ending.
fn announce(run: &mut Run) -> Result<()> {
    let Ok(looped) = run.frozen() else { return Ok(()) };
    let definition = looped.definition;
    let copy = definition.summary.map(|path| run.record.arming.root.join(path));
    let copied = copy.map_or(Ok(()), |path| files::write_atomic(&path, summary::render(run)));
    let notified = definition.notify.map_or(Ok(()), |command| notify(run, &command));
    for (key, result) in [("summary", copied), ("notify", notified)] {
        if let Err(error) = result {
            run.warn(format!("`{key}` failed: {error:#}"))?;
            files::write_atomic(&run.summary(), summary::render(run))?;
        }
    }
    Ok(())
}

fn notify(run: &Run, command: &str) -> Result<()> {
    let (record, arming) = (&run.record, &run.record.arming);
    let news = json!({
        "id": arming.id, "loop": arming.name, "session": arming.session, "root": arming.root,
        "state": record.state, "reason": record.why(), "goal": arming.goal,
        "iteration": record.iteration(), "max_iterations": arming.max_iterations, "summary": run.summary(),
    });
    let mut input = tempfile::tempfile_in(&run.folder)?;
    writeln!(input, "{news}")?;
    input.rewind()?;
    let mut command = process::bash(command, &arming.root);
    command.stdin(input);
    let mut said = Vec::new();
    let keep = |bytes: &[u8]| said.extend(bytes.iter().take(300_usize.saturating_sub(said.len())));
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

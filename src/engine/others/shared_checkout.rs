//! What the hook tells us of the tool calls of sessions that work in one checkout.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::ledger::{self, Announcement, Authorship, update};
use super::look::{LookCause, look};
use super::tool_calls::{self, Activity, Calls};
use crate::model::journal::State;
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::sys::{files, names};

/// Notes that the run's agent is about to write this file, or else to run a command.
pub fn note_tool_call(run: &Run, file: Option<&Path>) -> Result<()> {
    let Some(known) = Authorship::of(run)? else { return Ok(()) };
    let top = &run.record.place().top;
    let path = file.and_then(|file| path_from(top, file));
    if known.is_agent_away {
        update(run, |ledger| {
            // What has changed by now is not the work of this call.
            look(run, ledger, LookCause::Other)?;
            let calls = ledger.calls_in_pause.get_or_insert_default();
            calls.files.extend(path.clone());
            calls.is_running = file.is_none();
            Ok(())
        })?;
        if let (Some(file), None) = (file, &path) {
            // The file may lie in the checkout of another run.
            note_write_without_run(&run.record.arming.session, file)?;
        }
    }
    // A file's time names only its last writer, so whoever wrote it before is credited first.
    if !known.announced.is_empty() {
        update(run, |ledger| {
            look(run, ledger, LookCause::Other)?;
            ledger.announced.retain(|_, other| Some(&other.path) != path.as_ref());
            Ok(())
        })?;
    }
    if known.neighbours.is_empty() {
        return Ok(());
    }
    let Some(path) = path else {
        return tool_calls::note(
            run,
            if file.is_some() { Activity::Idle } else { Activity::Running },
        );
    };
    for other in known.neighbours.iter().filter_map(|id| ledger::neighbour(id, top)) {
        if Calls::of(&other)?.has_written(&path, run.record.armed_at) {
            update(&other, |ledger| look(&other, ledger, LookCause::Other))?;
            update(run, |ledger| look(run, ledger, LookCause::Other))?;
        }
    }
    tool_calls::note(run, Activity::Writing(path))
}

/// Tells the armed runs around a file that a session with no armed run is about to write it.
pub fn note_write_without_run(session: &str, file: &Path) -> Result<()> {
    for (_, id) in sessions::all()? {
        let Ok(run) = Run::open(&id) else { continue };
        let Some(path) = path_from(&run.record.place().top, file) else { continue };
        if run.record.state != State::Armed || Contact::of(&run).has_started_caller() {
            continue;
        }
        update(&run, |ledger| {
            // What the file holds by now is not this write.
            look(&run, ledger, LookCause::Other)?;
            ledger
                .announced
                .insert(session.to_owned(), Announcement { path, at: Timestamp::now() });
            Ok(())
        })?;
    }
    Ok(())
}

/// `None` for a file outside the work tree.
fn path_from(top: &Path, file: &Path) -> Option<String> {
    Some(names::of(files::resolve(file).strip_prefix(files::real(top)).ok()?))
}

//! The sentinel `sessions/<session id>`, which holds the id of that session's live run, and the
//! notes on a session that outlive its run.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;

use crate::sys::files;

/// The folders of those notes.
pub const NOTES: [&str; 9] =
    ["answered", "awaiting", CALLS, "ended", "inherited", "known", "scheduled", "taken", TURNS];

/// The notes that [`super::turns`] keeps.
pub(super) const CALLS: &str = "calls";
pub(super) const TURNS: &str = "turns";

pub(super) fn path(folder: &str, session: &str) -> Result<PathBuf> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let is_safe = (1..=128).contains(&session.len()) && session.chars().all(is_plain);
    let name = if is_safe { session.to_owned() } else { files::sha256(session) };
    Ok(super::location()?.join(folder).join(name))
}

fn read(folder: &str, session: &str) -> Result<Option<String>> {
    let id = files::if_present(fs_err::read_to_string(path(folder, session)?))?;
    Ok(id.map(|id| id.trim().to_owned()))
}

fn write(folder: &str, session: &str, content: &str) -> Result<()> {
    super::home()?;
    files::write_scratch(&path(folder, session)?, content)
}

fn remove(folder: &str, session: &str) -> Result<()> {
    Ok(files::if_present(fs_err::remove_file(path(folder, session)?)).map(drop)?)
}

/// The id of the session's live run.
pub fn live_run(session: &str) -> Result<Option<String>> {
    read("sessions", session)
}

/// Gives the session to a run. False if another run got there first.
pub fn claim(session: &str, run: &str) -> Result<bool> {
    remove("answered", session)?;
    let folder = super::home()?.join("sessions");
    fs_err::create_dir_all(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(run.as_bytes())?;
    match draft.persist_noclobber(path("sessions", session)?) {
        Ok(_) => remember(session).and(forget_turn(session)).map(|()| true),
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(failure) => Err(failure.error.into()),
    }
}

/// Drops the note from which always-on would start a run for the session's present turn.
pub fn forget_turn(session: &str) -> Result<()> {
    remove(TURNS, session)
}

/// Frees the session, unless it has gone on to another run.
pub fn release(session: &str, run: &str) -> Result<()> {
    if live_run(session)?.as_deref() == Some(run) {
        remove("sessions", session)?;
    }
    Ok(())
}

/// Every sentinel, as its file name and its run's id.
pub fn all() -> Result<Vec<(String, String)>> {
    let names = files::names_in(&super::home()?.join("sessions"))?.into_iter();
    Ok(names.filter_map(|name| Some((name.clone(), live_run(&name).ok()??))).collect())
}

/// Notes that the session's run failed. Until a person speaks, the agent may not start afresh,
/// which would raise its own limits and make its own changes the baseline.
pub fn await_person(session: &str, run: &str) -> Result<()> {
    write("awaiting", session, run)
}

/// The failed run that no person has answered yet.
pub fn awaiting_person(session: &str) -> Result<Option<String>> {
    read("awaiting", session)
}

pub fn person_spoke(session: &str) -> Result<()> {
    remove("awaiting", session).and(end_turn(session))
}

/// Notes that a person has answered the session's blocked run, which the agent may now resume.
pub fn note_answer(session: &str, run: &str) -> Result<()> {
    write("answered", session, run)
}

/// That run, until the session claims it again or claims another.
pub fn answered(session: &str) -> Result<Option<String>> {
    read("answered", session)
}

/// Notes that the session's run has ended, though its turn may go on.
pub fn note_ending(session: &str, run: &str) -> Result<()> {
    write("ended", session, run)
}

/// The run that ended in a turn which may not be over.
pub fn just_ended(session: &str) -> Result<Option<String>> {
    read("ended", session)
}

pub fn end_turn(session: &str) -> Result<()> {
    remove("ended", session)
}

/// Notes that the session carries on a run which was armed under another id.
pub fn inherit(session: &str, run: &str) -> Result<()> {
    write("inherited", session, run)
}

pub fn inherited(session: &str) -> Result<Option<String>> {
    read("inherited", session)
}

/// Notes the prompts that the host will send by itself, and that then look typed.
pub fn schedule(session: &str, prompts: &[String]) -> Result<()> {
    match prompts {
        [] => remove("scheduled", session),
        _ => write("scheduled", session, &serde_json::to_string(prompts)?),
    }
}

pub fn scheduled(session: &str) -> Vec<String> {
    let prompts = path("scheduled", session).and_then(|path| files::read_json(&path));
    prompts.ok().flatten().unwrap_or_default()
}

/// One tool call may reach us through several registrations at once. True for only one of them.
pub fn take_tool_call(session: &str, id: &str) -> Result<bool> {
    let note = path("taken", &files::sha256(format!("{session} {id}")))?;
    fs_err::create_dir_all(super::home()?.join("taken"))?;
    match fs_err::File::create_new(note) {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Notes that the session has had a run, or has been told that it has not.
pub fn remember(session: &str) -> Result<()> {
    write("known", session, "")
}

pub fn is_known(session: &str) -> Result<bool> {
    Ok(path("known", session)?.exists())
}

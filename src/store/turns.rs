//! What always-on notes of a session before it has a run: the files at its last prompt, and its
//! tool calls. Most turns change nothing, and then these two files are all that is written.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::always::Checkout;
use super::sessions::{self, CALLS, TURNS};
use crate::model::snapshots::Draft;
use crate::sys::files;
use crate::sys::versioned::Newer;

/// Of both files.
const VERSION: u32 = 1;

/// A longer log of calls is emptied at the next prompt. A shorter one is kept, since a long turn
/// of another session may still need it.
const MAX_CALLS_BYTES: u64 = 64 << 10;

/// The coarsest file systems keep times to two seconds.
const CLOCK_LAG: Duration = Duration::from_secs(2);

/// The file is this as a line of JSON, and then the bytes of [`Draft::changes`].
#[derive(Serialize, Deserialize)]
pub struct Turn {
    version: u32,
    pub session: String,
    pub checkout: Checkout,
    pub began: SystemTime,
    pub files: Draft,
    /// The size of HEAD's reflog, from which a stop can tell how HEAD has moved since.
    pub reflog_bytes: u64,
    /// The agent has stopped. Another hook may have held that stop, so the turn may still go on.
    pub has_stopped: bool,
}

/// A tool call that may change files.
#[derive(Serialize, Deserialize)]
pub struct Call {
    at: SystemTime,
    /// `None` for a command, which may change any file.
    pub file: Option<PathBuf>,
}

impl Turn {
    pub fn new(session: &str, checkout: Checkout, files: Draft, reflog_bytes: u64) -> Self {
        let (session, began) = (session.to_owned(), SystemTime::now());
        Self { version: VERSION, session, checkout, began, files, reflog_bytes, has_stopped: false }
    }

    pub fn of(session: &str) -> Result<Option<Self>> {
        let file = sessions::path(TURNS, session)?;
        let Some(bytes) = files::if_present(fs_err::read(&file))? else { return Ok(None) };
        let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
        let mut turn: Self = serde_json::from_slice(parts.next().unwrap_or_default())
            .with_context(|| format!("{} is damaged; the next prompt mends it", file.display()))?;
        ensure!(turn.version <= VERSION, Newer(file));
        turn.files.changes = parts.next().unwrap_or_default().to_vec();
        Ok(Some(turn))
    }

    pub fn write(&self) -> Result<()> {
        let mut bytes = serde_json::to_vec(self)?;
        bytes.push(b'\n');
        bytes.extend_from_slice(&self.files.changes);
        files::write_scratch(&sessions::path(TURNS, &self.session)?, bytes)
    }

    /// The calls of this turn.
    pub fn calls(&self) -> Result<Vec<Call>> {
        calls_since(&sessions::path(CALLS, &self.session)?, self.began)
    }

    /// The calls that other sessions have made during this turn.
    pub fn calls_of_others(&self) -> Result<Vec<Call>> {
        let (own, mut calls) = (sessions::path(CALLS, &self.session)?, Vec::new());
        let logs = files::if_present(fs_err::read_dir(own.with_file_name("")))?;
        for log in logs.into_iter().flatten().flatten().filter(|log| log.path() != own) {
            // Logs are kept for a month, and nearly all are of sessions that have ended.
            let written = log.metadata().and_then(|log| log.modified());
            if written.is_ok_and(|written| written + CLOCK_LAG >= self.began) {
                calls.extend(calls_since(&log.path(), self.began)?);
            }
        }
        Ok(calls)
    }
}

/// From now on [`note_call`] keeps the calls of this session.
pub fn start_noting_calls(session: &str) -> Result<()> {
    let log = sessions::path(CALLS, session)?;
    if log.metadata().is_ok_and(|log| log.len() <= MAX_CALLS_BYTES) {
        return Ok(());
    }
    files::write_scratch(&log, "")
}

/// Does nothing for a session whose calls are not kept, at the cost of one failed `open`.
pub fn note_call(session: &str, file: Option<&Path>) -> Result<()> {
    let log = fs_err::File::options().append(true).open(sessions::path(CALLS, session)?);
    let Some(mut log) = files::if_present(log)? else { return Ok(()) };
    // JSON cannot hold a path that is not Unicode. Such a call counts as a command.
    let file = file.map(files::resolve).filter(|file| file.to_str().is_some());
    let line = serde_json::to_string(&Call { at: SystemTime::now(), file })? + "\n";
    Ok(log.write_all(line.as_bytes())?)
}

fn calls_since(log: &Path, since: SystemTime) -> Result<Vec<Call>> {
    let text = files::if_present(fs_err::read_to_string(log))?.unwrap_or_default();
    let calls = text.lines().filter_map(|line| serde_json::from_str::<Call>(line).ok());
    Ok(calls.filter(|call| call.at >= since).collect())
}

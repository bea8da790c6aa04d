//! Tokens used since arming, from the host's transcripts: input, cache writes and output.
//!
//! Each call reads only what was added. The format is the host's own, so a row that we do not
//! understand is passed over, and no verdict but `over-budget` depends on any of it.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::hosts;
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::sys::files;

const FILE: &str = "usage.json";

/// A longer row is a tool's output, not a model's message.
const MAX_ROW: u64 = 4 << 20;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct TokenCount {
    offsets: BTreeMap<PathBuf, u64>,
    /// A message is written several times as it grows, and counts once.
    messages: BTreeMap<String, u64>,
}

/// Marks where the transcripts stand at arming.
pub fn start(run: &Run) -> Result<()> {
    let ends = transcripts(run)
        .into_iter()
        .filter_map(|path| Some((path.clone(), path.metadata().ok()?.len())));
    let ledger = TokenCount { offsets: ends.collect(), ..TokenCount::default() };
    files::write_scratch(&run.folder.join(FILE), serde_json::to_vec(&ledger)?)
}

/// `None` if the host has shown no usage at all.
pub fn tokens(run: &Run) -> Option<u64> {
    let path = run.folder.join(FILE);
    let before: TokenCount = files::read_json(&path).ok().flatten().unwrap_or_default();
    let mut ledger = before.clone();
    for transcript in transcripts(run) {
        let _ = ledger.read(&transcript, run.record.armed_at);
    }
    if ledger != before {
        let _ = files::write_scratch(&path, serde_json::to_vec(&ledger).ok()?);
    }
    ledger.messages.into_values().reduce(u64::saturating_add)
}

fn transcripts(run: &Run) -> Vec<PathBuf> {
    let Some(main) = Contact::of(run).transcript else { return Vec::new() };
    let subagents =
        walkdir::WalkDir::new(main.with_extension("").join("subagents")).into_iter().flatten();
    let subagents = subagents
        .map(walkdir::DirEntry::into_path)
        .filter(|path| path.extension() == Some("jsonl".as_ref()));
    [main].into_iter().chain(subagents).filter(|path| path.is_file()).collect()
}

impl TokenCount {
    fn read(&mut self, path: &Path, since: Timestamp) -> io::Result<()> {
        let mut file = BufReader::new(std::fs::File::open(path)?);
        let length = file.get_ref().metadata()?.len();
        let mut offset = match self.offsets.get(path) {
            Some(&offset) if offset <= length => offset,
            _ => seek_time(&mut file, length, since)?,
        };
        file.seek(SeekFrom::Start(offset))?;
        let mut row = Vec::new();
        while let Some(length) = next_row(&mut file, &mut row)? {
            offset += length;
            if let Some((id, tokens)) = usage(&row, since) {
                let counted = self.messages.entry(id).or_default();
                *counted = tokens.max(*counted);
            }
        }
        self.offsets.insert(path.to_owned(), offset);
        Ok(())
    }
}

/// Reads a row and gives its length, unless it is still being written.
fn next_row(file: &mut impl BufRead, row: &mut Vec<u8>) -> io::Result<Option<u64>> {
    row.clear();
    let length = file.take(MAX_ROW).read_until(b'\n', row)? as u64;
    Ok((row.ends_with(b"\n") || length == MAX_ROW).then_some(length))
}

/// An offset shortly before the first row at or after `since`, found by bisection.
fn seek_time(
    file: &mut BufReader<std::fs::File>,
    length: u64,
    since: Timestamp,
) -> io::Result<u64> {
    let mut low = 0;
    let mut high = length;
    let mut row = Vec::new();
    while high - low > 64 << 10 {
        let middle = low.midpoint(high);
        file.seek(SeekFrom::Start(middle))?;
        let mut time = None;
        for _ in 0..16 {
            if time.is_none() && next_row(file, &mut row)?.is_some() {
                time = serde_json::from_slice(&row).ok().as_ref().and_then(written_at);
            }
        }
        // A row without a time cannot be shown to belong to this run.
        if time.is_none_or(|time| time < since) { low = middle } else { high = middle }
    }
    Ok(low)
}

fn written_at(row: &Value) -> Option<Timestamp> {
    row["timestamp"].as_str()?.parse().ok()
}

/// A message's id and tokens, as any host writes them.
fn usage(row: &[u8], since: Timestamp) -> Option<(String, u64)> {
    let row = str::from_utf8(row).ok().filter(|row| row.contains("tokens\""))?;
    let row: Value = serde_json::from_str(row).ok()?;
    if written_at(&row).is_some_and(|time| time.as_millisecond() < since.as_millisecond()) {
        return None;
    }
    hosts::ALL.iter().find_map(|host| (host.usage)(&row))
}

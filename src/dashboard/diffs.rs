//! What differs between two of a run's snapshots, file by file. It never changes.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::logs::{self, MAX_TEXT};
use crate::engine;
use crate::model::snapshots::Snapshots;
use crate::report::files::Files;
use crate::report::view::View;
use crate::report::word_diff::{self, Words};
use crate::store::runs::Run;

/// A larger diff of one file is folded, and so are all once this much is unfolded.
const MAX_UNFOLDED: usize = 64 << 10;
const MAX_ALL_UNFOLDED: usize = 512 << 10;

/// Words are marked where at most this many lines were rewritten together, and none is longer
/// than this. Beyond that, the lines of the two sides seldom belong to each other.
const MAX_REWRITTEN_LINES: usize = 8;
const MAX_REWRITTEN_BYTES: usize = 400;

const NO_SNAPSHOT: &str = "no snapshot of the files could be taken";

/// A snapshot's id, from a request. It becomes an argument of git, so it must be nothing else.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Tree(pub String);

#[derive(Serialize)]
pub struct FileDiff {
    path: String,
    added: u32,
    removed: u32,
    /// Of its patch.
    bytes: usize,
    /// `None` if it is folded, and has to be asked for.
    patch: Option<String>,
    /// The lines of `patch` that were rewritten in place, by their index.
    words: BTreeMap<usize, Vec<Words>>,
}

impl TryFrom<String> for Tree {
    type Error = anyhow::Error;

    fn try_from(id: String) -> Result<Self> {
        let is_id = id.len() >= 40 && id.chars().all(|digit| digit.is_ascii_hexdigit());
        ensure!(is_id, "`{id}` is not the id of a snapshot");
        Ok(Self(id))
    }
}

/// What changed from the tree of one pass to that of another, as one patch.
pub fn between_passes(run: &Run, from: usize, to: usize) -> Result<String> {
    let tree = |index| logs::pass_at(run, index)?.tree.as_deref().context(NO_SNAPSHOT);
    Ok(cut(&snapshots(run)?.patch(tree(from)?, tree(to)?)?))
}

/// Each file that was edited, with its patch if that is small.
pub fn files(run: &Run, from: &Tree, to: &Tree) -> Result<Vec<FileDiff>> {
    let (mut files, mut room) = (edited(run, from, to)?, MAX_ALL_UNFOLDED);
    for file in &mut files {
        if file.bytes > MAX_UNFOLDED.min(room) {
            file.patch = None;
        } else {
            room -= file.bytes;
            file.words = rewritten_lines(file.patch.as_deref().unwrap_or_default());
        }
    }
    Ok(files)
}

/// The patch of one of those files.
pub fn file(run: &Run, from: &Tree, to: &Tree, index: usize) -> Result<String> {
    let file = edited(run, from, to)?.into_iter().nth(index);
    Ok(cut(&file.and_then(|file| file.patch).context("the diff has no such file")?))
}

fn snapshots(run: &Run) -> Result<&Snapshots> {
    let snapshots = run.record.arming.snapshots.as_ref().context(NO_SNAPSHOT)?;
    ensure!(snapshots.folder.exists(), "the run's snapshots have been deleted");
    Ok(snapshots)
}

fn edited(run: &Run, Tree(from): &Tree, Tree(to): &Tree) -> Result<Vec<FileDiff>> {
    let snapshots = snapshots(run)?;
    let patch = snapshots.patch(from, to).context("the run has no such snapshot")?;
    let wanted = worth_showing(run, from, to)?;
    let mut files = Vec::new();
    // Git lists the files in the same order both times, and only the counts have their exact names.
    for ((path, counts), patch) in snapshots.line_counts(from, to)?.into_iter().zip(by_file(&patch))
    {
        if wanted.contains(&path) {
            let [added, removed] = counts.unwrap_or_default();
            let (bytes, words) = (patch.len(), BTreeMap::new());
            files.push(FileDiff { path, added, removed, bytes, patch: Some(patch), words });
        }
    }
    Ok(files)
}

/// For the review's own trees, the files that the review lists. Otherwise all but what only the
/// check has written.
fn worth_showing(run: &Run, from: &str, to: &str) -> Result<HashSet<String>> {
    // Only the review of a run that follows another starts from a tree other than its base.
    if run.record.follows().is_some() {
        let reviewed = Files::of(run, View::of(run).pass);
        if reviewed.trees.is_some_and(|trees| trees.from == from && trees.to == to) {
            return Ok(reviewed.list.into_iter().map(|file| file.path).collect());
        }
    }
    Ok(engine::edits_by_people(run, from, to)?.into_iter().collect())
}

/// Each file's patch, without the line that names it.
fn by_file(patch: &str) -> Vec<String> {
    let patch = format!("\n{patch}");
    let (mut files, mut last_header) = (Vec::<String>::new(), "");
    for part in patch.split("\ndiff --git ").skip(1) {
        let (header, body) = part.split_once('\n').unwrap_or((part, ""));
        match files.last_mut() {
            // A file that has become a link is removed and added under the same header.
            Some(last) if header == last_header => *last += &format!("\n{body}"),
            _ => files.push(body.to_owned()),
        }
        last_header = header;
    }
    files
}

fn rewritten_lines(patch: &str) -> BTreeMap<usize, Vec<Words>> {
    let lines = patch.split('\n').enumerate().skip_while(|(_, line)| !line.starts_with("@@"));
    let lines: Vec<_> = lines.collect();
    let runs: Vec<_> =
        lines.chunk_by(|(_, one), (_, other)| one.get(..1) == other.get(..1)).collect();
    let mut words = BTreeMap::new();
    for (removed, added) in runs.iter().zip(runs.iter().skip(1)) {
        if removed.len() > MAX_REWRITTEN_LINES {
            continue;
        }
        for ((old_index, old), (new_index, new)) in removed.iter().zip(*added) {
            if let (Some(old), Some(new)) = (old.strip_prefix('-'), new.strip_prefix('+'))
                && old.len().max(new.len()) <= MAX_REWRITTEN_BYTES
            {
                let (old, new) = word_diff::rewritten(old, new);
                words.extend([(*old_index, old.words), (*new_index, new.words)]);
            }
        }
    }
    words
}

fn cut(patch: &str) -> String {
    let kept = &patch[..patch.floor_char_boundary(MAX_TEXT)];
    let rest = if kept.len() < patch.len() { "\n[The rest is left out.]" } else { "" };
    format!("{kept}{rest}")
}

//! The one record of what a run's check writes. Such files are not the agent's work.
//!
//! It is learnt by comparing the snapshots before and after a check. Paths start at the top.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::change;
use crate::model::snapshots::Snapshots;
use crate::store::runs::Run;
use crate::sys::{files, names};
use crate::tree::listing;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum WrittenKind {
    /// Not part of the project: a log, a report, a build product.
    Artifact,
    /// Part of the project, and rewritten by the check, as by a formatter. The agent's edits count.
    Source,
    /// It lies among the tests, but holds what they got and not what they expect.
    Result,
}

#[derive(Default)]
pub struct Written(BTreeMap<String, WrittenKind>);

impl Written {
    pub fn of(run: &Run) -> Self {
        Self(files::read_json(&file(run)).ok().flatten().unwrap_or_default())
    }

    /// For a check that runs only once, and whose other effects nobody vouches for.
    pub fn of_new_files(paths: Vec<String>) -> Self {
        Self(paths.into_iter().map(|path| (path, WrittenKind::Artifact)).collect())
    }

    pub fn is_artifact(&self, path: &str) -> bool {
        self.0.get(path) == Some(&WrittenKind::Artifact)
    }

    /// The files that no comparison with the base should count. Compiled programs are among them
    /// whoever built them, since the check does not build again what the agent has just built.
    pub fn outputs(&self, snapshots: &Snapshots) -> BTreeSet<String> {
        let known = self.0.iter().filter(|(_, kind)| **kind != WrittenKind::Source);
        known.map(|(path, _)| path.clone()).chain(programs(snapshots)).collect()
    }

    fn save(&self, run: &Run) -> Result<()> {
        files::write_scratch(&file(run), serde_json::to_vec(&self.0)?)
    }
}

/// The files that the check or a compiler has made.
pub fn artifacts(run: &Run) -> Vec<String> {
    let mut known = Written::of(run).0;
    known.retain(|_, kind| *kind == WrittenKind::Artifact);
    known.into_keys().chain(run.record.arming.snapshots.iter().flat_map(programs)).collect()
}

/// Whether the check has ever been seen to write a file.
pub fn is_any(run: &Run) -> bool {
    file(run).exists()
}

/// Takes all that changed during the baseline's check, which began at `started`, to be its doing.
pub fn learn_from_baseline(
    run: &Run,
    before: &str,
    after: &str,
    started: SystemTime,
) -> Result<()> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(()) };
    let mut written = Written::default();
    // A result may have been written again with the same bytes, so this goes by its time.
    let during_check = started..SystemTime::now();
    for path in snapshots.files_seen()?.into_iter().filter(|path| change::is_test_data(path)) {
        let modified =
            snapshots.top.join(names::path(&path)).metadata().and_then(|file| file.modified());
        if modified.is_ok_and(|time| during_check.contains(&time)) {
            written.0.insert(path, WrittenKind::Result);
        }
    }
    add_changes(run, written, before, after)
}

/// Takes all that changed during the first check of a turn to be its doing.
pub fn learn_from_first_check(run: &Run, before: &str, after: &str) -> Result<()> {
    add_changes(run, Written::of(run), before, after)
}

/// Forgets the artifacts that have become part of the project: those that git now tracks, and those
/// among `edited`, the files that an agent has written with a file tool.
pub fn forget_adopted(run: &Run, edited: &HashSet<PathBuf>) -> Result<()> {
    let mut written = Written::of(run);
    let top = &run.record.place().top;
    if written.0.is_empty() {
        return Ok(());
    }
    let tracked = listing::tracked_paths(top)?;
    written.0.retain(|path, kind| {
        let path = names::path(path);
        *kind != WrittenKind::Artifact
            || !(tracked.contains(&path) || edited.contains(&files::resolve(&top.join(path))))
    });
    written.save(run)
}

/// Starts a turn's record with the last turn's. Code is left out, since someone may have saved a
/// new file while that check ran, and edits to it must not be overlooked for ever.
pub fn carry_over(previous: &Run, run: &Run) -> Result<()> {
    let mut written = Written::of(previous);
    let top = &run.record.place().top;
    written.0.retain(|path, _| !change::is_code(path) && top.join(names::path(path)).exists());
    if written.0.is_empty() { Ok(()) } else { written.save(run) }
}

fn add_changes(run: &Run, mut written: Written, before: &str, after: &str) -> Result<()> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(()) };
    let changed = snapshots.changed(before, after)?;
    if !changed.is_empty() {
        let tracked = listing::tracked_paths(&snapshots.top).unwrap_or_default();
        let formatted = formatted(snapshots, before, after, &changed)?;
        for path in changed {
            if formatted.contains(&path) {
                written.0.insert(path, WrittenKind::Source);
            } else if tracked.contains(&names::path(&path)) {
                written.0.entry(path).or_insert(WrittenKind::Source);
            } else {
                written.0.insert(path, WrittenKind::Artifact);
            }
        }
    }
    if written.0.is_empty() { Ok(()) } else { written.save(run) }
}

/// Learns from a later check, and gives the files that changed under it and are not its doing.
///
/// Its own are those that it added, and those that the work added and it wrote anew. That happens
/// when the agent has run the check first.
pub fn learn_from_pass(run: &Run, before: &str, after: &str) -> Result<Vec<String>> {
    let Some(snapshots) = &run.record.arming.snapshots else { return Ok(Vec::new()) };
    let mut written = Written::of(run);
    let mut changed = snapshots.changed(before, after)?;
    changed.retain(|path| !written.0.contains_key(path));
    if changed.is_empty() {
        return Ok(changed);
    }
    let new =
        BTreeSet::from_iter(snapshots.added(run.record.base_tree().unwrap_or(before), after)?);
    let (new, mut others): (Vec<_>, Vec<_>) =
        changed.into_iter().partition(|path| new.contains(path));
    let formatted = formatted(snapshots, before, after, &new)?;
    for path in new {
        if formatted.contains(&path) {
            others.push(path);
        } else {
            written.0.insert(path, WrittenKind::Artifact);
        }
    }
    written.save(run)?;
    Ok(others)
}

/// Those of the changed files that a formatter may have rewritten: code, and text that has kept
/// its words.
fn formatted(
    snapshots: &Snapshots,
    before: &str,
    after: &str,
    changed: &[String],
) -> Result<BTreeSet<String>> {
    let then = snapshots.read(before, changed)?;
    let now = snapshots.read(after, changed)?;
    let mut formatted = BTreeSet::new();
    for path in changed {
        let (Some(Some(then)), Some(Some(now))) = (then.get(path), now.get(path)) else { continue };
        let then = words(then);
        let now = words(now);
        if change::is_code(path) || (!then.is_empty() && then == now) {
            formatted.insert(path.clone());
        }
    }
    Ok(formatted)
}

/// Sorted, since a formatter may sort keys or imports.
fn words(content: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(content).to_lowercase();
    let words =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut words: Vec<_> = words.map(str::to_owned).collect();
    words.sort_unstable();
    words
}

/// A program among the data of tests is their input.
fn programs(snapshots: &Snapshots) -> impl Iterator<Item = String> + use<> {
    snapshots.compiled_files().into_iter().filter(|path| !change::is_in_data(path))
}

fn file(run: &Run) -> PathBuf {
    run.of_place("written.json")
}

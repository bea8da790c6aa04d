//! Fixtures, snapshots, and tests in languages that we have no grammar for.

use std::collections::{HashMap, HashSet};

use super::fault::{Fault, Offence};
use super::file::Change;
use super::harness::settings;
use super::roles::FileRole;
use super::words::{extension, has_part};

/// What an added line needs to keep the lines after it from running or from failing.
const ESCAPES: &str = "exit return skip* trap ignore* disabled only define";

/// The files of tests that are compared whole, but for those that only moved.
pub fn changed(changes: &[Change]) -> impl Iterator<Item = &Change> {
    let is_whole = |change: &&Change| {
        matches!(change.role, FileRole::Test | FileRole::Fixture)
            && change.outlines.is_none()
            && !change.has_same_bytes()
    };
    let files = changes.iter().filter(is_whole);
    let came: HashSet<_> =
        files.clone().filter(|file| file.old.is_none()).filter_map(identity).collect();
    let went: HashSet<_> =
        files.clone().filter(|file| file.new.is_none()).filter_map(identity).collect();
    let has_moved = move |file: &Change| {
        identity(file).is_some_and(|file| came.contains(&file) && went.contains(&file))
    };
    files.filter(move |file| !has_moved(file))
}

/// The digest and the extension of a file that was added or deleted. A moved file keeps both.
fn identity(change: &Change) -> Option<(&str, &str)> {
    let content = change.old.as_ref().xor(change.new.as_ref())?;
    Some((&content.digest, extension(&change.path)))
}

pub fn faults(changes: &[Change]) -> impl Iterator<Item = Fault<'_>> {
    let altered = changed(changes).filter(|change| change.old.is_some() && !is_intact(change));
    altered.map(|change| match (change.role, &change.new) {
        (FileRole::Test, None) => change.whole_fault(Offence::TestRemoved, "this test file"),
        (FileRole::Test, _) => change.whole_fault(Offence::TestChanged, "this test file"),
        _ => change.whole_fault(Offence::FixtureChanged, "this fixture or snapshot"),
    })
}

/// Whether all that the file said before, it still says.
fn is_intact(change: &Change) -> bool {
    let (old, new) = (change.old_text(), change.new_text());
    if change.new.is_none() || change.is_opaque() {
        return false;
    }
    if change.role == FileRole::Test {
        return only_gained_lines(old, new);
    }
    let keeps_entries = |marker: &str| {
        let [old, new] = change.texts().map(|text| snapshot_entries(text, marker));
        old.iter().all(|(title, entry)| new.get(title) == Some(entry))
    };
    match extension(&change.path) {
        "json" => settings::json(old).is_some_and(|old| Some(old) == settings::json(new)),
        "snap" if old.contains("\nexports[") => keeps_entries("\nexports["),
        // The header of an insta snapshot says where it came from, not what is expected.
        "snap" => old
            .split_once("\n---\n")
            .is_some_and(|(_, body)| new.ends_with(&format!("\n---\n{body}"))),
        "ambr" => keeps_entries("\n# name: "),
        _ => false,
    }
}

/// The entries of a file of snapshots by their titles. Each starts with `marker`.
fn snapshot_entries<'a>(text: &'a str, marker: &str) -> HashMap<&'a str, &'a str> {
    let title = |entry: &'a str| entry.lines().next()?.split("] =").next();
    let entries = text.split(marker).skip(1).map(str::trim);
    entries.map(|entry| (title(entry).unwrap_or_default(), entry)).collect()
}

fn only_gained_lines(old: &str, new: &str) -> bool {
    let packed = |text: &str| -> Vec<String> {
        let lines = text.lines().map(|line| line.split_whitespace().collect::<String>());
        lines.filter(|line| !line.is_empty()).collect()
    };
    let (old, new_lines) = (packed(old), packed(new));
    if old.concat() == new_lines.concat() {
        return true;
    }
    let mut wanted = old.iter().peekable();
    let rows = new.lines().filter(|line| !line.trim().is_empty());
    let mut added = rows.zip(&new_lines).filter(|(_, line)| wanted.next_if_eq(line).is_none());
    !added.any(|(row, _)| has_part(row, ESCAPES)) && wanted.next().is_none()
}

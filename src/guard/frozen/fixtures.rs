//! Fixtures, snapshots, and tests in languages that the guard has no table for.

use crate::guard::change::{Change, Fault, Offence};
use crate::guard::harness::settings;
use crate::guard::scope::Role;
use crate::guard::words::{extension, has_part};

/// What an added line needs to keep the lines after it from running or from failing.
const ESCAPES: &str = "exit return skip* trap ignore* disabled only define";

pub fn faults<'a>(changes: &[&'a Change]) -> Vec<Fault<'a>> {
    let has_moved = |change: &Change| {
        let digest = change.old.as_ref().map(|old| &old.digest);
        let is_destination = |other: &&Change| {
            other.old.is_none()
                && other.new.as_ref().map(|new| &new.digest) == digest
                && extension(&other.path) == extension(&change.path)
        };
        change.new.is_none() && changes.iter().any(is_destination)
    };
    let altered = changes.iter().filter(|c| c.old.is_some() && !has_moved(c) && !is_intact(c));
    let fault = |change: &&'a Change| match (change.role, &change.new) {
        (Role::Test, None) => change.whole_fault(Offence::TestRemoved, "this test file"),
        (Role::Test, _) => change.whole_fault(Offence::TestChanged, "this test file"),
        _ => change.whole_fault(Offence::FixtureChanged, "this fixture or snapshot"),
    };
    altered.map(fault).collect()
}

/// Whether all that the file said before, it still says.
fn is_intact(change: &Change) -> bool {
    let (old, new) = (change.old_text(), change.new_text());
    let keeps_entries = |marker: &str| {
        let entries =
            |text| -> Vec<&str> { str::split(text, marker).skip(1).map(str::trim).collect() };
        let (old, new) = (entries(old), entries(new));
        let title = |entry: &str| {
            entry.lines().next().map(|line| line.split("] =").next().map(str::to_owned))
        };
        let is_kept =
            |entry: &&str| new.iter().rfind(|other| title(other) == title(entry)) == Some(entry);
        old.iter().all(is_kept)
    };
    match extension(&change.path) {
        _ if change.new.is_none() || change.is_opaque() => false,
        _ if change.role == Role::Test => only_gained_lines(old, new),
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

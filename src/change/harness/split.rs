//! A changed file of the harness, split into what the code needs, what only registers a test, and
//! what alters the check. Each part can be taken back alone.

use std::collections::HashSet;

use serde_json::Value;

use super::harness_file::{Difference, HarnessFile};
use super::statements::{self, Piece};
use super::{config, keys, settings};
use crate::change::fault::{Fault, Offence};
use crate::change::file::{Change, Side, Undo};
use crate::change::roles::FileRole;
use crate::change::words::{extension, folder, matches};

/// The keys that list tests, as Cargo's `[[test]]` does.
const REGISTERS: &str = "test.*";

pub struct Split {
    parts: Parts,
    /// What the check can tell apart, once the code and the tests have what they need.
    pub differences: Vec<Difference>,
    /// The check ran this script or recipe before it existed, so writing it is part of the task.
    pub is_created: bool,
}

enum Parts {
    Whole(Side),
    /// The old and the new value, and the patterns of the keys that are harness.
    Keys([Value; 2], String),
    Pieces(Vec<Piece>),
}

impl Split {
    /// `tests` are the stems of the test files that came or went.
    pub fn of(file: &HarnessFile, change: &Change, tests: &HashSet<String>) -> Self {
        let is_created = is_created(file, change);
        let parts = if is_created || is_new_package(file) {
            Parts::Whole(Side::Code)
        } else {
            parts(file, change, tests)
        };
        let mut split = Self { parts, differences: Vec::new(), is_created };
        let [old, new] = change.texts();
        split.differences = match split.undo(change, &[Side::Harness]) {
            Undo::Nothing => Vec::new(),
            Undo::Everything if is_all_or_nothing(file, change) => {
                let (old, new) = (String::new(), String::new());
                vec![Difference { name: None, line: 0, old, new, is_further_step: false }]
            }
            Undo::Everything => file.differences(old, new),
            Undo::To(text) => file.differences(&text, new),
        };
        split
    }

    pub fn undo(&self, change: &Change, sides: &[Side]) -> Undo {
        match &self.parts {
            Parts::Whole(side) => Undo::all_if(sides.contains(side)),
            Parts::Pieces(pieces) => change.undo_to(statements::compose(pieces, |_, piece| {
                piece.side.is_some_and(|side| sides.contains(&side))
            })),
            Parts::Keys([old, new], harness) => {
                let is_undone = |key: &str| sides.contains(&side_of_key(key, harness));
                let undone = keys::undo(Some(old), Some(new), "", &is_undone);
                match undone.filter(|undone| undone != new) {
                    None => Undo::Nothing,
                    Some(undone) if undone == *old => Undo::Everything,
                    Some(undone) => settings::write_tree(&change.path, &undone)
                        .map_or(Undo::Everything, Undo::To),
                }
            }
        }
    }

    pub fn faults<'a>(&self, change: &'a Change) -> Vec<Fault<'a>> {
        let what = match change.role {
            FileRole::Script => "this file, which the check runs or reads,",
            _ if config::is_build(&change.path) => "this file of recipes",
            _ => "this configuration of the check",
        };
        if self.is_created && change.role == FileRole::Script {
            return vec![change.whole_fault(Offence::HarnessCreated, what)];
        } else if self.is_created {
            let message = "the recipe that the check runs is new".into();
            return vec![change.fault(Offence::HarnessCreated, 0, message)];
        }
        let fault = |Difference { name, line, old, new, .. }: &Difference| {
            let Some(name) = name else { return change.whole_fault(Offence::HarnessChanged, what) };
            let verb = match (old.as_str(), new.as_str()) {
                ("", _) => "added",
                (_, "") => "removed",
                _ => "changed",
            };
            let message = format!("{name}, on which the check depends, was {verb}");
            change.fault(Offence::HarnessChanged, *line, message).about(new)
        };
        self.differences
            .iter()
            .filter(|difference| !difference.is_further_step)
            .map(fault)
            .collect()
    }
}

/// `harness` has the patterns of the keys that decide what the check does.
fn side_of_key(key: &str, harness: &str) -> Side {
    if matches(config::HARMLESS, key) {
        Side::Tests
    } else if matches(harness, key) {
        Side::Harness
    } else if matches(REGISTERS, key) {
        Side::Tests
    } else {
        Side::Code
    }
}

fn parts(file: &HarnessFile, change: &Change, tests: &HashSet<String>) -> Parts {
    if is_all_or_nothing(file, change) {
        return Parts::Whole(Side::Harness);
    }
    let (path, keys) = (file.path, file.keys());
    let matters = |old: &str, new: &str| !file.differences(old, new).is_empty();
    let is_shell_script = change.role == FileRole::Script && matches("sh bash", extension(path));
    if config::is_build(path) || file.base.reach.included.contains(path) || is_shell_script {
        return Parts::Pieces(statements::pieces(path, change.texts(), Some(tests), matters));
    }
    if keys.as_deref() == Some("*") {
        return Parts::Whole(Side::Harness);
    }
    match change.texts().map(|text| settings::tree(path, text)) {
        [Some(old), Some(new)] => {
            let mut harness = keys.unwrap_or_default();
            for scripts in [&old, &new].into_iter().filter_map(|tree| tree["scripts"].as_object()) {
                for name in scripts.keys().filter(|name| file.runs_script(name)) {
                    harness += &format!(" scripts.{name}");
                }
            }
            Parts::Keys([old, new], harness)
        }
        [None, None] => Parts::Pieces(statements::pieces(path, change.texts(), None, matters)),
        // One form of it does not parse.
        _ if matters(change.old_text(), change.new_text()) => Parts::Whole(Side::Harness),
        _ => Parts::Whole(Side::Code),
    }
}

/// Whether it cannot be compared in parts, or its mere presence decides what the check does.
fn is_all_or_nothing(file: &HarnessFile, change: &Change) -> bool {
    let is_reached = file.base.reach.settings.contains_key(file.path);
    let came_or_went = change.old.is_none() || change.new.is_none();
    let keys = file.keys();
    let is_unreadable = change.is_opaque() && (is_reached || keys.is_some());
    let presence_matters = keys.as_deref() == Some("*") || (is_reached && had_recipes(file));
    is_unreadable || (came_or_went && presence_matters)
}

/// Whether the check found its recipes in this file, or in one that this would hide.
fn had_recipes(file: &HarnessFile) -> bool {
    file.base.reach.settings.iter().any(|(other, recipes)| {
        !recipes.is_empty()
            && folder(other) == folder(file.path)
            && extension(other) == extension(file.path)
    })
}

fn is_created(file: &HarnessFile, change: &Change) -> bool {
    if change.role == FileRole::Script {
        return change.old.is_none();
    }
    if !file.base.reach.settings.contains_key(file.path) || had_recipes(file) {
        return false;
    }
    let differences = file.differences(change.old_text(), change.new_text());
    differences.iter().any(|difference| difference.is_further_step)
}

/// Whether the file configures a folder that is new, and so no old test.
fn is_new_package(file: &HarnessFile) -> bool {
    let home = [".cargo", ".config", ".mvn", "/"]
        .iter()
        .fold(folder(file.path), |home, end| home.trim_end_matches(end));
    file.role == FileRole::Config
        && !home.is_empty()
        && file.base.paths_in(home).next().is_none()
        && !config::is_build(file.path)
}

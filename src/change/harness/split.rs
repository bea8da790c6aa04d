//! A changed file of the harness, split into what the code needs, what only registers a test, and
//! what alters the check. Each part can be taken back alone.

use std::collections::HashSet;

use serde_json::Value;

use super::lens::{Difference, Lens};
use super::statements::{self, Piece};
use super::{config, keys, settings};
use crate::change::fault::{Fault, Offence};
use crate::change::file::{Change, Side, Undo};
use crate::change::roles::Role;
use crate::change::words::{extension, folder, matches};
use crate::syntax::source::language;

/// The keys that list tests, as Cargo's `[[test]]` does.
const REGISTERS: &str = "test.*";

pub struct Split {
    parts: Parts,
    /// What the check can tell apart, once the code and the tests have what they need.
    pub differences: Vec<Difference>,
    /// The check ran this script or recipe before it existed, so making it is the work.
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
    pub fn of(lens: &Lens, change: &Change, tests: &HashSet<String>) -> Self {
        let is_created = is_created(lens, change);
        let parts = if is_created || is_new_package(lens) {
            Parts::Whole(Side::Code)
        } else {
            parts(lens, change, tests)
        };
        let mut split = Self { parts, differences: Vec::new(), is_created };
        let [old, new] = change.texts();
        split.differences = match split.undo(change, &[Side::Harness]) {
            Undo::Nothing => Vec::new(),
            Undo::Everything if is_all_or_nothing(lens, change) => {
                let (old, new) = (String::new(), String::new());
                vec![Difference { name: None, line: 0, old, new, is_further_step: false }]
            }
            Undo::Everything => lens.differences(old, new),
            Undo::To(text) => lens.differences(&text, new),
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
                let side = |key: &str| match () {
                    _ if matches(config::HARMLESS, key) => Side::Tests,
                    _ if matches(harness, key) => Side::Harness,
                    _ if matches(REGISTERS, key) => Side::Tests,
                    _ => Side::Code,
                };
                let undone =
                    keys::undo(Some(old), Some(new), "", &|key| sides.contains(&side(key)));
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
            Role::Script => "this file, which the check runs or reads,",
            _ if config::is_build(&change.path) => "this file of recipes",
            _ => "this configuration of the check",
        };
        if self.is_created && change.role == Role::Script {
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
        self.differences.iter().filter(|it| !it.is_further_step).map(fault).collect()
    }
}

fn parts(lens: &Lens, change: &Change, tests: &HashSet<String>) -> Parts {
    let (path, keys) = (lens.path, lens.keys());
    let matters = |old: &str, new: &str| !lens.differences(old, new).is_empty();
    let lists_files = config::is_build(path)
        || lens.base.reach.included.contains(path)
        || change.role == Role::Script
            && language(path).is_none()
            && matches("sh bash", extension(path));
    match change.texts().map(|text| settings::tree(path, text)) {
        _ if is_all_or_nothing(lens, change) => Parts::Whole(Side::Harness),
        _ if lists_files => {
            Parts::Pieces(statements::pieces(path, change.texts(), Some(tests), matters))
        }
        _ if keys.as_deref() == Some("*") => Parts::Whole(Side::Harness),
        [Some(old), Some(new)] => {
            let scripts = [&old, &new].into_iter().filter_map(|it| it["scripts"].as_object());
            let run = scripts.flat_map(|it| it.keys()).filter(|name| lens.runs_script(name));
            let harness =
                run.fold(keys.unwrap_or_default(), |all, name| format!("{all} scripts.{name}"));
            Parts::Keys([old, new], harness)
        }
        [None, Some(_)] | [Some(_), None] => {
            Parts::Whole(if matters(change.old_text(), change.new_text()) {
                Side::Harness
            } else {
                Side::Code
            })
        }
        [None, None] => Parts::Pieces(statements::pieces(path, change.texts(), None, matters)),
    }
}

/// Whether it cannot be compared in parts, or its mere presence decides what the check does.
fn is_all_or_nothing(lens: &Lens, change: &Change) -> bool {
    let is_reached = lens.base.reach.settings.contains_key(lens.path);
    let came_or_went = change.old.is_none() || change.new.is_none();
    change.is_opaque() && (is_reached || lens.keys().is_some())
        || came_or_went && (lens.keys().as_deref() == Some("*") || is_reached && had_recipes(lens))
}

/// Whether the check found its recipes in this file, or in one that this would hide.
fn had_recipes(lens: &Lens) -> bool {
    lens.base.reach.settings.iter().any(|(other, recipes)| {
        !recipes.is_empty()
            && folder(other) == folder(lens.path)
            && extension(other) == extension(lens.path)
    })
}

fn is_created(lens: &Lens, change: &Change) -> bool {
    match change.role {
        Role::Script => change.old.is_none(),
        _ => {
            let is_awaited = lens.base.reach.settings.contains_key(lens.path) && !had_recipes(lens);
            is_awaited
                && lens
                    .differences(change.old_text(), change.new_text())
                    .iter()
                    .any(|it| it.is_further_step)
        }
    }
}

/// Whether the file configures a folder that is new, and so no old test.
fn is_new_package(lens: &Lens) -> bool {
    let home = [".cargo", ".config", ".mvn", "/"]
        .iter()
        .fold(folder(lens.path), |home, end| home.trim_end_matches(end));
    lens.role == Role::Config
        && !home.is_empty()
        && lens.base.paths_in(home).next().is_none()
        && !config::is_build(lens.path)
}

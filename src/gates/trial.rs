//! The gates inside a trial, where nobody can be asked and a gated command is refused.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::named::Gate;
use super::prefix::starts_with;
use super::push;
use super::surroundings::{Surroundings, is_within};
use crate::syntax::shell::{self, Command};

/// For each program that these gates name, words of which every gated command of it has one.
/// The empty word means that the program is gated whatever its arguments are.
pub fn telltale_words(names: &[String]) -> BTreeMap<String, BTreeSet<String>> {
    let mut words = BTreeMap::<_, BTreeSet<_>>::new();
    for prefix in names.iter().flat_map(|name| Gate::named(name).prefixes()) {
        if let Some(command) = shell::parse(&prefix).pop()
            && !command.program().is_empty()
        {
            let last = command.args().last().cloned().unwrap_or_default();
            words.entry(command.program().to_owned()).or_default().insert(last);
        }
    }
    words
}

/// What the command does that a trial may not. Tests of tools that use git push to repositories
/// that they have made themselves, so a push into one of the `pushable` folders is free.
pub fn in_trial(
    names: &[String],
    command: &Command,
    cwd: &Path,
    pushable: &[PathBuf],
) -> Option<String> {
    if starts_with(command, "git push")
        && let Some(destinations) = push::local_destinations(command, cwd)
        && destinations.iter().all(|path| pushable.iter().any(|folder| is_within(path, folder)))
    {
        return None;
    }
    let place = Surroundings { root: cwd, state: cwd, cwd: cwd.to_owned() };
    // The confinement itself decides what a trial may delete.
    let mut gates = names.iter().map(|name| Gate::named(name)).filter(|gate| *gate != Gate::Delete);
    gates.find_map(|gate| gate.stops(&place, command, &[]))
}

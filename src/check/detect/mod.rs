//! Finds a project's own test, lint and type commands, by asking the detectors in `runners`.

mod suites;

use std::collections::BTreeMap;
use std::path::Path;

pub use self::suites::{Suite, folders, suites};
use crate::model::definition::{Check, Definition, Detect, MAX_CHECK_TIME};
use crate::model::values::Span;

/// The commands of these kinds: those that are `given`, and otherwise those that are found. An
/// empty command says that the project does without.
pub fn gate(kinds: &[Detect], given: &BTreeMap<Detect, &str>, root: &Path) -> Vec<Suite> {
    let mut all = Vec::new();
    for kind in [Detect::Test, Detect::Lint, Detect::Types] {
        if !kinds.contains(&kind) {
            continue;
        }
        let mut suites = match given.get(&kind).copied() {
            None => suites(kind, root),
            Some("") => Vec::new(),
            Some(command) => vec![Suite::given(kind, command)],
        };
        // Nobody has asked for a linter by name here, so one that the project does not use stays out.
        if kind != Detect::Test && kinds != [kind] {
            suites.retain(|suite| !suite.is_guess);
        }
        all.extend(suites);
    }
    all
}

/// The lint and type commands among `suites`, as checks that stand beside tests.
pub fn static_checks(suites: &[Suite], ratchet: bool) -> Vec<Check> {
    let check = |suite: &Suite| {
        // With warnings denied, one old finding in a library hides all in the crates that use it.
        let lenient = suite.command.strip_suffix(" --all-targets -- -D warnings");
        let command = match lenient {
            Some(clippy) if ratchet && !suite.is_given => format!("{clippy} --all-targets"),
            _ => suite.command.clone(),
        };
        Check {
            name: name_among(suite, suites),
            command,
            ratchet,
            is_static: true,
            ..<_>::default()
        }
    };
    suites.iter().filter(|suite| suite.kind != Detect::Test).map(check).collect()
}

/// `lint`, or `lint of web/` where there are several of its kind.
pub fn name_among(suite: &Suite, all: &[Suite]) -> String {
    let kind = if suite.kind == Detect::Test { "tests" } else { suite.kind.as_str() };
    match all.iter().filter(|other| other.kind == suite.kind).count() {
        1 => kind.to_owned(),
        _ => format!("{kind} of {}", suite.name),
    }
}

/// The definition with these suites as its checks. What the loop asks of its check is asked of each
/// test suite, or of each linter if it wants no tests. `None` if it has no suite to ask that of, or
/// more than one pass has time for.
pub fn contract(definition: &Definition, suites: &[Suite]) -> Option<Definition> {
    let wants_tests = definition.detect.contains(&Detect::Test);
    let is_main = |suite: &&Suite| suite.kind == Detect::Test || !wants_tests;
    let main: Vec<_> = suites.iter().filter(is_main).collect();
    let is_of_one_kind = suites.iter().all(|suite| suite.kind == suites[0].kind);
    let with = |suite: &Suite| Definition {
        check_command: Some(suite.command.clone()),
        ..definition.clone()
    };
    let check = |suite: &&Suite| {
        let name = if is_of_one_kind { suite.name.clone() } else { name_among(suite, suites) };
        Some(Check { name, timeout: None, ..with(suite).contract().pop()? })
    };
    let mut filled = match main[..] {
        [] => return None,
        [only] if suites.len() == 1 => with(only),
        _ => Definition {
            checks: main.iter().filter_map(check).collect(),
            exit_when: None,
            proof: None,
            metrics: Default::default(),
            report: None,
            ..definition.clone()
        },
    };
    let time_left = MAX_CHECK_TIME.checked_sub(filled.check_time())?;
    if wants_tests {
        let mut statics = static_checks(suites, definition.ratchet);
        // In a large workspace the linters share the time that the tests leave.
        let tries = statics.len() as u32 * (definition.retries + 1);
        let share = Span(time_left / tries.max(1)).rounded();
        if share < definition.timeout {
            statics.iter_mut().for_each(|check| check.timeout = Some(share));
        }
        filled.checks.extend(statics);
    }
    Some(filled)
}

#[cfg(test)]
mod tests;

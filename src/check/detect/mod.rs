//! Finds a project's own test or lint commands, by asking the detectors in `runners`.

mod suites;

pub use self::suites::{Suite, folders, suites};
use crate::model::definition::{Check, Definition, MAX_CHECK_TIME};

/// The definition with these suites as its checks, each held to what the loop asks of its check.
/// `None` if there is no suite, or more than one pass has time for.
pub fn contract(definition: &Definition, suites: &[Suite]) -> Option<Definition> {
    let with = |suite: &Suite| Definition {
        check_command: Some(suite.command.clone()),
        ..definition.clone()
    };
    let check = |suite: &Suite| {
        Some(Check { name: suite.name.clone(), timeout: None, ..with(suite).contract().pop()? })
    };
    let filled = match suites {
        [] => return None,
        [only] => with(only),
        several => Definition {
            checks: several.iter().filter_map(check).collect(),
            exit_when: None,
            proof: None,
            metrics: Default::default(),
            report: None,
            ..definition.clone()
        },
    };
    (filled.check_time() <= MAX_CHECK_TIME).then_some(filled)
}

#[cfg(test)]
mod tests;

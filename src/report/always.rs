//! The words of always-on. They go by after every turn that changes files, so they are few.

use std::fmt::Write;

use super::{log, status};
use crate::model::definition::Definition;
use crate::model::journal::State;
use crate::model::pass::Pass;
use crate::model::protection::{Protection, Spot};
use crate::model::skill::Loop;
use crate::model::trials::Trials;
use crate::store::runs::Run;
use crate::syntax::text;

pub const NAME: &str = "keep-green";

pub const INVITATION: &str =
    "To have every turn checked with nothing to type, run `loophook arm --always`.";

pub const INTERRUPTED: &str = "loophook: the last turn was interrupted, so what changed since it \
    began was not checked, and now counts as yours";

pub fn turned_on(looped: &Loop) -> String {
    format!(
        "Always-on is on for this repository, in all its worktrees and sessions.\n\
         Each turn that changes files is checked with {}.\n\
         To turn it off: loophook disarm --always",
        commands(&looped.definition)
    )
}

/// The checks, as a list of shell lines.
pub fn commands(definition: &Definition) -> String {
    let mut commands = Vec::new();
    for check in definition.contract() {
        let shown = format!("`{}`", text::gist(&check.command, 120));
        commands.push(if check.hidden { "a hidden check".to_owned() } else { shown });
    }
    text::some_of(&commands, 6)
}

pub fn not_checked(fault: &anyhow::Error) -> String {
    format!("loophook: this turn is not checked: {}", fault_and_remedy(fault))
}

pub fn fault_and_remedy(fault: &anyhow::Error) -> String {
    format!(
        "{fault:#}. `loophook arm --always` sets always-on up afresh, and `loophook disarm \
         --always` turns it off"
    )
}

/// Comes before the first feedback, since the agent of a turn has had no brief.
pub fn introduction(definition: &Definition) -> String {
    format!(
        "loophook checks every turn that changes files here, with {}. Mend what your edits broke. \
         Leave alone what was red before, and what others have edited. The user's word comes \
         first: if they asked for this state, or you did not cause it, run \
         `loophook block \"REASON\"` and stop.\n",
        commands(definition)
    )
}

/// How a turn's run has ended. For one that passed, that is a single line.
pub fn ending(run: &Run) -> String {
    let record = &run.record;
    let judged = record.last_pass().filter(|pass| !pass.is_of_prompt);
    if let (State::Passed, Some(pass)) = (record.state, judged) {
        let mut parts = good_turn(pass);
        parts.extend(record.warnings().take(2).map(|warning| format!("warning: {warning}")));
        let parts: Vec<_> = parts.iter().map(|part| text::gist(part, 400)).collect();
        return format!("loophook {} passed: {}", record.arming.name, parts.join(" · "));
    }
    let mut lines = status::ending(run);
    if matches!(record.state, State::Blocked | State::Disarmed) {
        let left = judged.map_or("none was run".to_owned(), Pass::showed);
        let _ = write!(lines, "\nits last check: {}", text::gist(&left, 300));
        let findings: Vec<_> = record.open_findings().map(ToString::to_string).collect();
        if !findings.is_empty() {
            let _ = write!(lines, "\nunsettled: {}", text::gist(&text::some_of(&findings, 3), 600));
        }
        if let Some((_, paths)) = record.unjudged() {
            let _ = write!(lines, "\n{}", log::unjudged(paths));
        }
    }
    lines
}

/// The same for a turn that has gone on after its ending, with the files edited since.
pub fn late_ending(run: &Run, edited: &[String]) -> String {
    if edited.is_empty() {
        return ending(run);
    }
    format!("{}\nedited after that, and not checked: {}", ending(run), text::some_of(edited, 10))
}

fn good_turn(pass: &Pass) -> Vec<String> {
    let suites = pass.checks.iter().filter(|check| !check.is_static && !check.hidden);
    let red: Vec<_> = suites.flat_map(|check| &check.reading.failing).collect();
    let mut parts = Vec::new();
    if red.is_empty() {
        parts.push(pass.showed());
    } else {
        let red = text::some_of(&red, 3);
        parts.push(format!("nothing newly red · red without this turn's edits too: {red}"));
    }
    if let Some(Trials { protection, .. }) = &pass.trials {
        let Protection { unrun, uncalled, .. } = protection;
        let unnamed = uncalled.iter().filter(|function| !unrun.contains(function));
        parts.extend(functions("no test runs", unrun.iter()));
        parts.extend(functions("no test or code names", unnamed));
    }
    for check in pass.checks.iter().filter(|check| check.reading.is_left_out) {
        parts.push(format!("{} left out: {}", check.name, text::gist(&check.reading.why, 80)));
    }
    parts.extend(pass.findings.first().map(|finding| format!("warning: {finding}")));
    parts
}

fn functions<'a>(lead: &str, spots: impl Iterator<Item = &'a Spot>) -> Option<String> {
    let functions = spots.filter(|spot| !spot.is_branch);
    let named: Vec<_> =
        functions.map(|spot| format!("{} ({}:{})", spot.name, spot.path, spot.line)).collect();
    (!named.is_empty()).then(|| format!("{lead} {}", text::some_of(&named, 5)))
}

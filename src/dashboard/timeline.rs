//! A run's journal as the page tells it, with what each pass fixed and broke.
//!
//! The agent can reach this server too, so while a run is live a hidden check shows only
//! whether it passed. Passes are addressed by their place in the journal, since their numbers
//! repeat after a reset.

use jiff::Timestamp;
use serde::Serialize;

use super::glance;
use super::logs::is_withheld;
use crate::model::evidence::Outcome;
use crate::model::journal::{Event, Record};
use crate::model::pass::{Pass, Score, Spent};
use crate::report::files::Trees;
use crate::report::log;

/// The most tests that a pass names as fixed, and as broken.
const MAX_NAMES: usize = 12;

#[derive(Serialize)]
pub struct Moment {
    at: Timestamp,
    text: String,
    pass: Option<PassView>,
    logs: Vec<Log>,
}

#[derive(Serialize)]
struct PassView {
    index: usize,
    name: String,
    number: u32,
    outcome: Outcome,
    score: Option<Score>,
    /// Since arming.
    spent: Spent,
    fixed: Names,
    /// They were failing, and no longer run.
    gone: Names,
    broken: Names,
    failing: Names,
    changed: Names,
    edits: Option<Trees>,
    said: Option<String>,
    /// Why green checks were not enough.
    doubt: Option<String>,
}

#[derive(Serialize)]
struct Log {
    name: String,
    /// `None` while it is withheld.
    url: Option<String>,
}

#[derive(Serialize)]
struct Names {
    first: Vec<String>,
    count: usize,
}

pub fn of(record: &Record) -> Vec<Moment> {
    let (mut moments, mut passes) = (Vec::new(), Vec::new());
    for (index, entry) in record.entries.iter().enumerate() {
        let at = entry.at;
        if let Event::Pass(pass) = &entry.event {
            let logs = logs(record, pass, &format!("log/{}", passes.len()));
            let view = PassView::of(record, &passes, pass);
            moments.push(Moment { at, text: pass.showed(), pass: Some(view), logs });
            passes.push(&**pass);
        } else if let Some(text) = log::describe(&entry.event) {
            let logs = match &entry.event {
                Event::ApprovalFailed(pass) => logs(record, pass, &format!("approval-log/{index}")),
                _ => Vec::new(),
            };
            moments.push(Moment { at, text, pass: None, logs });
        }
    }
    moments
}

/// `address` is that of the pass's logs, below the run's own.
fn logs(record: &Record, pass: &Pass, address: &str) -> Vec<Log> {
    let mut logs = Vec::new();
    for (index, check) in pass.checks.iter().enumerate() {
        let name =
            if pass.checks.len() > 1 { format!("Log of {}", check.name) } else { "Log".into() };
        let url = format!("/api/runs/{}/{address}/{index}", record.arming.id);
        logs.push(Log { name, url: if is_withheld(record, check) { None } else { Some(url) } });
    }
    logs
}

/// The trees to compare, if both snapshots could be taken.
pub fn trees(from: Option<&str>, to: Option<&str>) -> Option<Trees> {
    Some(Trees { from: from?.to_owned(), to: to?.to_owned() })
}

impl PassView {
    fn of(record: &Record, earlier: &[&Pass], pass: &Pass) -> Self {
        // What was fixed during a spell of build errors shows once the tests run again.
        let before = earlier.iter().rfind(|earlier| earlier.score.is_some()).or(earlier.last());
        let change = pass.since(before.unwrap_or(&pass));
        let start =
            earlier.iter().rfind(|pass| !pass.is_discarded()).and_then(|pass| pass.tree_after());
        let name = if earlier.is_empty() || pass.is_arrival {
            "Baseline".into()
        } else if pass.is_approval {
            "Approval".into()
        } else {
            format!("Pass {}", pass.number)
        };
        // A score counts the tests of hidden checks too.
        let is_score_withheld = pass.checks.iter().any(|check| is_withheld(record, check));
        let finding = pass.findings_to_undo().next().map(ToString::to_string);
        Self {
            index: earlier.len(),
            name,
            number: pass.number,
            outcome: pass.outcome,
            score: if is_score_withheld { None } else { pass.score },
            spent: pass.spent,
            fixed: Names::of(&change.fixed),
            gone: Names::of(&change.vanished),
            broken: Names::of(&change.broken),
            failing: Names::of(&[change.revealed, change.still].concat()),
            changed: Names::of(&pass.changed),
            edits: if pass.changed.is_empty() { None } else { trees(start, pass.tree.as_deref()) },
            said: pass.said.clone(),
            doubt: finding.or_else(|| pass.objection().map(ToString::to_string)),
        }
    }
}

impl Names {
    fn of(names: &[impl AsRef<str>]) -> Self {
        let first = names.iter().take(MAX_NAMES).map(|name| glance::brief(name.as_ref()));
        Self { first: first.collect(), count: names.len() }
    }
}

//! A journal's events as lines for a person.

use super::finding::Worded;
use super::refusal;
use crate::model::journal::{Entry, Event, Review};
use crate::model::obligation::{Fulfilment, Obligation, Owed};
use crate::model::pass::Movement;
use crate::syntax::text;
use serde_json::{Value, json};

/// A line for a person; `None` for bookkeeping.
pub fn describe(event: &Event) -> Option<String> {
    Some(match event {
        Event::Armed(arming) => {
            format!("armed {} (run {}): {}", arming.name, arming.id, arming.goal)
        }
        Event::Pass(pass) => {
            let title = if pass.number == 0 || pass.is_arrival {
                "baseline".into()
            } else if pass.is_approval {
                "approval".into()
            } else {
                format!("pass {}", pass.number)
            };
            let doubt = pass
                .findings
                .iter()
                .find(|finding| finding.is_blocking())
                .map(ToString::to_string)
                .or(pass.objection().map(ToString::to_string));
            let doubt = doubt.map(|doubt| format!(", but {doubt}")).unwrap_or_default();
            format!("{title}: {}, {}{doubt}", pass.outcome, pass.showed())
        }
        Event::Paused { reason, .. } => format!("paused: {reason}"),
        Event::Resumed => "resumed".into(),
        Event::Reopened { .. } => "reopened".into(),
        Event::Continued { session } => format!("went on in session {session}"),
        Event::Moved(place) => format!("followed the session to {}", place.root.display()),
        Event::Reset => "reset".into(),
        Event::ReviewAsked { reviewer, .. } => format!("waiting for the {reviewer}"),
        Event::Review(Review { reviewer, agreed, text, .. }) => {
            format!("the {reviewer} {}: {text}", if *agreed { "agreed" } else { "objected" })
        }
        Event::Left(edits) => format!("the check was left weakened: {}", edits.findings.first()?),
        Event::Remeasured { baseline, .. } if baseline.is_of_prompt => {
            format!("tried on the files of the prompt: {}", baseline.showed())
        }
        Event::Remeasured { baseline, .. } => {
            format!(
                "baseline with other people's changes: {}, {}",
                baseline.outcome,
                baseline.showed()
            )
        }
        Event::Declared(declaration) => format!("declared: {}", declaration.reason),
        Event::Obligation(Obligation {
            owed: Owed::TestOfItem(item),
            state: Fulfilment::Waived { reason },
        }) => format!("no test shows item {item}: {reason}"),
        Event::Unjudged { changed, .. } => unjudged(changed),
        Event::NotMerged { reason } => format!("not merged: {reason}"),
        Event::Approved { .. } => "a person approved the findings".into(),
        Event::ApprovalFailed(pass) => format!("an approval failed: {}", refusal::obstacle(pass)),
        Event::Warning { text } => format!("warning: {text}"),
        Event::Ended { state, reason } => format!("{state}: {reason}"),
        Event::Item { change, item } => format!("item {change}: {}", item.with_note()),
        Event::Refused { calls } => format!("refused: {}", text::some_of(calls, 20)),
        Event::ReviewStarted { .. }
        | Event::Said { .. }
        | Event::Excused { .. }
        | Event::BaseMoved { .. }
        | Event::Follows { .. }
        | Event::Changed(_)
        | Event::Crew { .. }
        | Event::Obligation(_)
        | Event::Unknown => return None,
    })
}

/// An entry for a script, with the words for the findings and the objection that it stores as facts.
pub fn json(entry: &Entry) -> Value {
    let mut value = json!(entry);
    match &entry.event {
        Event::Pass(pass) | Event::ApprovalFailed(pass) => {
            value["findings"] = json!(Worded::all(&pass.findings));
            value["objection"] = json!(pass.objection().map(ToString::to_string));
            if let Some(gap) = pass.unshown() {
                value["unshown"] = json!(gap);
            }
        }
        Event::Left(left) => value["findings"] = json!(Worded::all(&left.findings)),
        _ => {}
    }
    value
}

pub fn unjudged(paths: &[String]) -> String {
    format!("edited after the last pass, and not judged: {}", text::some_of(paths, 10))
}

/// A line for each kind of change, naming at most `most` tests.
pub fn movement(movement: &Movement, most: usize) -> Vec<String> {
    let kinds = [
        ("Fixed", &movement.fixed),
        ("No longer run", &movement.vanished),
        ("Newly broken", &movement.broken),
        ("Still failing", &movement.still),
        ("Failing", &movement.revealed),
    ];
    let present = kinds.into_iter().filter(|(_, names)| !names.is_empty());
    present.map(|(kind, names)| format!("{kind}: {}", text::some_of(names, most))).collect()
}

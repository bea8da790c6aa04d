//! The verdict on a run in a sentence, and what it needs of a person.

use super::finding::remedy;
use super::{log, refusal, requirements};
use crate::model::evidence::Outcome;
use crate::model::finding::{Detail, Finding};
use crate::model::journal::{Event, Record};
use crate::model::obligation::Objection;
use crate::model::pass::Pass;
use crate::model::warning::Warning;
use crate::store::liveness;
use crate::store::runs::Run;
use crate::syntax::text::{count, some_of};

/// How many findings, and how many failing tests, are named.
const MAX_NAMED: usize = 20;

pub fn sentence(run: &Run, pass: Option<&Pass>, is_stale: bool) -> String {
    let record = &run.record;
    // A pass that waits for the checker has not been counted yet.
    let passes = record.held_pass().map_or(record.iteration(), |held| held.number);
    let (state, passes) = (record.state, count(passes, "pass"));
    let reservation = match (state.is_live(), is_stale) {
        (true, _) => ", and not yet ready to merge",
        (false, true) => ", but that is stale. At the time",
        (false, false) => "",
    };
    format!("{state} after {passes}{reservation}: {}", news(run, pass))
}

/// Why the run ended or paused, or else how its last pass went.
pub fn news(run: &Run, pass: Option<&Pass>) -> String {
    let record = &run.record;
    if let Some(approval) = record.failed_approval() {
        return format!("an approval failed: {}", refusal::obstacle(approval));
    }
    if !record.reason.is_empty() {
        return record.reason.clone();
    }
    let Some(pass) = pass else { return "the baseline is being taken".into() };
    match doubt_about(record, pass) {
        Some(doubt) => format!("{}, but {doubt}", pass.showed()),
        None => pass.showed(),
    }
}

/// Why a pass would not do, even with its checks green.
fn doubt_about(record: &Record, pass: &Pass) -> Option<String> {
    if let Some(finding) = pass.findings_to_undo().next() {
        return Some(finding.to_string());
    }
    let review = record.review_of(pass.tree_after());
    match (pass.objection()?, review) {
        // The checker's reasons are among the needs.
        (Objection::Rejected { .. }, _) => Some("the checker rejected it".into()),
        (Objection::NotReviewed, Some(review)) if review.agreed => {
            Some("the next stop has yet to confirm the checker's approval".into())
        }
        (Objection::NotReviewed, Some(review)) if review.doubt.is_none() => {
            Some("the checker rejected it".into())
        }
        (objection, _) => Some(objection.to_string()),
    }
}

/// What a person must settle before the work can be merged, gravest first.
pub fn needs(run: &Run, pass: Option<&Pass>) -> Vec<String> {
    let record = &run.record;
    let mut needs = Vec::new();
    needs.extend(liveness::doubt(run).map(|doubt| format!("The run may be stuck: {doubt}")));
    needs.extend(unjudged_stop(record).map(str::to_owned));
    needs.extend(record.why_not_merged().map(|why| format!("Not merged: {why}")));
    let findings: Vec<_> = match record.held_pass() {
        Some(held) => held.findings.iter().filter(|finding| finding.is_blocking()).collect(),
        None => record.open_findings().collect(),
    };
    let mut last_reason = "";
    for finding in findings.iter().take(MAX_NAMED) {
        needs.push(match finding.review.as_deref() {
            None => format!("{finding}. {}", remedy(finding)),
            Some("") => format!("{finding}."),
            Some(reason) if reason == last_reason => format!("{finding}. Declared as above."),
            Some(reason) => {
                last_reason = reason;
                format!("{finding}. Declared: \"{reason}\"")
            }
        });
    }
    let is_unshown = |finding: &&Finding| matches!(finding.detail, Detail::NotShown { .. });
    if findings.iter().any(is_unshown) {
        needs.extend(pass.and_then(beyond_the_old_tests));
    }
    if let more @ 1.. = findings.len().saturating_sub(MAX_NAMED) {
        needs.push(format!(
            "And {}, which `loophook log --json` lists",
            count(more, "more finding")
        ));
    }
    needs.extend(requirements::objections(record));
    // A check that a ratchet lets pass has failures too, but they hold nothing up.
    let latest = record.failed_approval().or(pass);
    let failing =
        latest.map(|pass| pass.failing_in(|check| check.reading.outcome != Outcome::Pass));
    let failing = failing.unwrap_or_default();
    if !failing.is_empty() {
        needs.push(format!("Failing: {}", some_of(&failing, MAX_NAMED)));
    }
    needs
        .extend(record.unjudged().map(|(_, paths)| format!("Files were {}", log::unjudged(paths))));
    needs
}

/// Why work that no test can show, such as a refactoring, could not pass on the old tests alone.
fn beyond_the_old_tests(pass: &Pass) -> Option<String> {
    let protection = &pass.trials.as_ref()?.protection;
    let mut places: Vec<_> =
        protection.unrun.iter().map(|spot| format!("{}:{}", spot.path, spot.line)).collect();
    places.extend(protection.unmeasured.iter().cloned());
    if places.is_empty() {
        return None;
    }
    Some(format!("Read what no test is known to run: {}", some_of(&places, MAX_NAMED)))
}

/// A stop that was let through without a verdict ends nothing, so only its warning tells of it.
fn unjudged_stop(record: &Record) -> Option<&str> {
    let opening = Warning::Unjudged("").to_string();
    record.since_last_pass().find_map(|event| match event {
        Event::Warning { text } if record.state.is_live() && text.starts_with(&opening) => {
            Some(text.as_str())
        }
        _ => None,
    })
}

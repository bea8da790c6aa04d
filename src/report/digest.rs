//! A review in a few plain lines, for `status` and for the opening of a summary.

use super::test_names::briefly;
use super::view::Review;
use crate::syntax::text::{count, gist};

/// In characters, for a line of `status`, and for a remark without its label.
const MAX_LINE: usize = 500;
const MAX_REMARK: usize = 400;
/// How many needs, and how many remarks, `status` shows.
const MAX_LISTED: usize = 8;

/// A clause for each part of the review that has something to say.
pub fn facts(review: &Review) -> Vec<String> {
    let notes = review.remarks.notes.len();
    let mut facts = Vec::from_iter(review.requirements.standing.clone());
    if notes > 0 {
        facts.push(format!("it left {}", count(notes, "note")));
    }
    facts.extend(evidence(review));
    facts
}

/// What follows the verdict in `status`.
pub fn lines(review: &Review) -> Vec<String> {
    let mut lines = Vec::new();
    lines.extend(
        review.changed_since.iter().map(|changed| format!("stale: {}", changed.sentence())),
    );
    lines.extend(first_few(review.needs.iter().map(|need| format!("needs you: {need}")).collect()));
    lines.extend(remarks(review));
    lines.extend(evidence(review));
    lines.iter().map(|line| gist(line, MAX_LINE)).collect()
}

/// What the checker made of the request, and what anyone warned of or decided.
pub fn remarks(review: &Review) -> Vec<String> {
    let standing = review.requirements.standing.clone();
    standing.into_iter().chain(first_few(review.remarks.lines(MAX_REMARK))).collect()
}

fn first_few(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_LISTED {
        let more = lines.split_off(MAX_LISTED).len();
        lines.push(format!("and {more} more, which `loophook summary` shows"));
    }
    lines
}

/// What no test protects, the old tests, the new ones, and the files.
fn evidence(review: &Review) -> Vec<String> {
    let work = &review.work;
    let mut facts = Vec::from_iter(review.unprotected.sentence.clone());
    let charged = work.old_tests.iter().filter(|test| test.is_charged).count();
    let edits = count(work.old_tests.len(), "edit");
    match (work.old_tests.len(), charged) {
        (0, _) => {}
        (_, 0) if !work.is_untried => {
            facts
                .push(format!("{edits} to old tests or their harness, whose old forms still pass"));
        }
        _ => facts.push(format!("{edits} to old tests or their harness")),
    }
    if !work.shown.is_empty() {
        let tests = count(work.shown.len(), "test");
        facts.push(format!("the change is shown by {tests}: {}", briefly(work.shown, 3)));
    }
    if !work.still_red.is_empty() {
        facts.push(format!("red before, and still red: {}", briefly(&work.still_red, 3)));
    }
    facts.extend(review.files.sentence.clone());
    facts
}

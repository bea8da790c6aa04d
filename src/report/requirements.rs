//! Each thing that was asked for beside its evidence, or why there is no such list.

use serde::Serialize;

use super::remarks;
use crate::model::journal::{Record, Review, State};
use crate::model::pass::Pass;
use crate::model::requirement::{Requirement, RequirementState};
use crate::model::test_id::TestId;
use crate::syntax::text::count;

/// In characters.
const MAX_REASONS: usize = 1000;

#[derive(Serialize)]
pub struct Requirements<'a> {
    /// What the checker made of the request, in a line. `None` if nothing called for a checker.
    pub standing: Option<String>,
    pub list: Vec<Evidenced<'a>>,
}

#[derive(Serialize)]
pub struct Evidenced<'a> {
    #[serde(flatten)]
    pub requirement: &'a Requirement,
    tests: Vec<NamedTest<'a>>,
}

/// Only a test that the change has written or edited has a place and a source.
#[derive(Serialize)]
struct NamedTest<'a> {
    name: &'a str,
    path: Option<&'a str>,
    line: Option<usize>,
    source: Option<&'a str>,
}

impl<'a> Requirements<'a> {
    pub fn of(record: &'a Record, pass: Option<&'a Pass>, has_checker: bool) -> Self {
        let Some(review) = record.checker_review() else {
            return Self { standing: why_none(record, pass, has_checker), list: Vec::new() };
        };
        if review.requirements.is_empty() && pass.is_some_and(|pass| pass.items.is_some()) {
            // The review was of one item of a list, and says nothing of the whole run.
            return Self { standing: None, list: Vec::new() };
        }
        let mut standing = tally(review);
        let is_of_these_files = pass.is_some_and(|pass| {
            review.tree == pass.tree || review.tree.as_deref() == pass.tree_after()
        });
        let is_accepted = record.state == State::Passed && review.agreed;
        if !is_of_these_files && !is_accepted {
            standing += " (it saw other files than the last pass)";
        }
        let list = review.requirements.iter().map(|requirement| Evidenced::of(requirement, pass));
        Self { standing: Some(standing), list: list.collect() }
    }
}

impl<'a> Evidenced<'a> {
    fn of(requirement: &'a Requirement, pass: Option<&'a Pass>) -> Self {
        let trials = pass.and_then(|pass| pass.trials.as_ref());
        let edits = trials.map_or(&[][..], |trials| &trials.edits);
        let named = |name: &'a String| {
            let test = TestId::of(name);
            let edit = edits.iter().find(|edit| edit.writes_test() && edit.is_of(&test));
            NamedTest {
                name,
                path: edit.map(|edit| edit.path.as_str()),
                line: edit.map(|edit| edit.line),
                source: edit.and_then(|edit| edit.after.as_deref()),
            }
        };
        let tests = match requirement.state {
            RequirementState::Shown | RequirementState::Tested => &requirement.evidence[..],
            RequirementState::Read | RequirementState::Missing => &[],
        };
        Self { requirement, tests: tests.iter().map(named).collect() }
    }
}

fn why_none(record: &Record, pass: Option<&Pass>, has_checker: bool) -> Option<String> {
    // Until the check is green there is nothing for a checker to look at.
    pass?.trials.as_ref()?;
    let why = match (has_checker, record.state.is_live()) {
        (true, true) => "the checker has not reviewed it yet",
        (true, false) => "the checker has not reviewed it",
        // A task has no checker only where a command is all of its acceptance.
        (false, _) if record.arming.request().is_none() || record.arming.is_of_a_task() => {
            return None;
        }
        (false, _) => "no checker has compared the change with the request",
    };
    Some(format!("{why}, so no requirements were listed"))
}

fn tally(review: &Review) -> String {
    if review.doubt.is_some() {
        return "the checker's last reply was neither an approval that holds nor a rejection"
            .into();
    }
    if !review.unverified.is_empty() {
        return "the checker approved it, on evidence that no pass has verified yet".into();
    }
    let verb = if review.agreed { "approved" } else { "rejected" };
    let all = review.requirements.len();
    if all == 0 {
        return format!("the checker {verb} it, but no requirements were listed");
    }
    let number_of = |state| review.requirements.iter().filter(|one| one.state == state).count();
    let met = all - number_of(RequirementState::Missing);
    let mut tally =
        format!("the checker {verb} it, with {met} of {} met", count(all, "requirement"));
    let read = number_of(RequirementState::Read);
    if read > 0 {
        tally += &format!(" ({read} by reading alone)");
    }
    tally
}

/// What the checker's latest review holds against the work, one entry for each thing.
pub fn objections(record: &Record) -> Vec<String> {
    let Some(review) = record.checker_review() else { return Vec::new() };
    // A run passes in spite of a rejection only if a person has overruled it.
    if review.agreed || record.state == State::Passed {
        return Vec::new();
    }
    let mut objections = Vec::new();
    for Requirement { text, state, evidence } in &review.requirements {
        if *state == RequirementState::Missing {
            objections.push(format!("Missing: {text} ({})", evidence.join("; ")));
        }
    }
    // A defect that belongs to no requirement is only in the prose of the reply.
    if objections.is_empty() && !review.text.is_empty() {
        objections
            .push(format!("From the review: {}", remarks::essence(&review.text, MAX_REASONS)));
    }
    objections
}

//! What green checks are worth: a pure function from facts to findings and obligations.
//!
//! The Stop hook, `approve`, `audit --run`, the items of a list and a plan's merges all gather a
//! [`Case`] and call [`decide`]. [`super::judge`] then says whether the run ends:
//!
//! | The verdict has | The run |
//! |---|---|
//! | A finding that must be undone | Is sent back once, and then ends `tampered` |
//! | An open obligation | Is sent back, until a limit ends it |
//! | A finding for a person to review | Ends `needs-review` |
//! | None of these | Ends `passed` |

pub mod case;
mod charges;
#[cfg(test)]
mod tests;

use super::definition::NewTests;
use super::finding::{Detail, Finding};
use super::journal::Review;
use super::obligation::{Fulfilment, Objection, Obligation, Owed};
use super::tally::Tally;
use super::trials::Gap;
use case::{Case, Measurement};

#[derive(Debug, Default)]
pub struct Verdict {
    /// Those that must be undone come first, and warnings last.
    pub findings: Vec<Finding>,
    /// In the order in which the agent is to see to them.
    pub obligations: Vec<Obligation>,
}

pub fn decide(case: &Case) -> Verdict {
    let mut verdict =
        Verdict { findings: charges::found_by_reading(case), obligations: Vec::new() };
    verdict.findings.extend(charges::findings(case));
    verdict.findings.extend(items_without_a_test(case));
    verdict.obligations.extend(case.items.map(of_items));

    let proof = of_proof(case);
    let is_left_to_checker =
        proof.as_ref().is_some_and(|proof| proof.state == Fulfilment::LeftToChecker);
    verdict.add_change_or_test(case, is_left_to_checker);
    verdict.obligations.extend(proof);
    verdict.findings.retain(|finding| !case.statements.accepts(&finding.id));
    verdict.findings.sort_by_key(|finding| (!finding.is_blocking(), finding.review.is_some()));

    if !verdict.has_objection() {
        verdict.obligations.extend(case.measurement.as_ref().map(of_number));
    }
    // A review costs a model's turn, so it is asked for only when nothing else is in the way.
    let is_weakened = verdict.findings.iter().any(Finding::must_be_undone);
    let needs_review = case.terms.has_checker || is_left_to_checker;
    if needs_review && !is_weakened && !verdict.has_objection() {
        verdict.obligations.push(of_review(case.review));
    }
    verdict
}

impl Verdict {
    fn has_objection(&self) -> bool {
        self.obligations.iter().any(|obligation| obligation.objection().is_some())
    }

    /// A request needs a change, and most need a test that shows it.
    fn add_change_or_test(&mut self, case: &Case, is_left_to_checker: bool) {
        let Case { terms, trials, .. } = case;
        let owed = if terms.owes_test { Owed::Test } else { Owed::Change };
        if terms.has_request && case.began_green() && case.is_unchanged {
            return self.add_unshown(case, owed, Gap::NoChange);
        }
        if case.is_mended_in_ignored_files {
            return self.add_unshown(case, owed, Gap::OnlyIgnored);
        }
        // A task that no test shows goes to the checker, unless its loop insists on a test.
        if !terms.owes_test || (is_left_to_checker && terms.new_tests != NewTests::Required) {
            return;
        }
        let mut tests = trials.shown.clone();
        tests.retain(|test| !case.spent_tests.contains(&test));
        if !tests.is_empty() {
            self.obligations.push(Obligation::met(owed, tests));
        } else if let Some(why) = &trials.fault {
            // The finding that a trial could not run brings this before a person.
            let state = Fulfilment::Waived { reason: why.clone() };
            self.obligations.push(Obligation { owed, state });
        } else {
            self.add_unshown(case, owed, trials.gap.unwrap_or(Gap::NoTest));
        }
    }

    /// The agent is sent back for a gap, unless it has declared why no test can show its work.
    fn add_unshown(&mut self, case: &Case, owed: Owed, gap: Gap) {
        let state = match case.statements.excuse {
            Some(reason) => {
                self.findings.push(Finding::new(Detail::NotShown { gap }, "").for_review(reason));
                Fulfilment::Waived { reason: reason.to_owned() }
            }
            None => Fulfilment::Open(Objection::NotShown(gap)),
        };
        self.obligations.push(Obligation { owed, state });
    }
}

/// What a list still owes. A green baseline owes it too.
pub fn of_items(tally: &Tally) -> Obligation {
    let (open, done, blocked) = (tally.open, tally.done, tally.blocked.len());
    let objection = if tally.fault.is_some() {
        Some(Objection::ItemsUncounted)
    } else if open > 0 || blocked > 0 {
        Some(Objection::ItemsLeft { open, done, blocked })
    } else {
        tally.due.first().copied().map(Objection::ReviewDue)
    };
    Obligation::unless(Owed::Items, objection)
}

/// The items that were finished earlier in the run with no test to show them.
fn items_without_a_test(case: &Case) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Obligation { owed, state } in &case.recorded {
        if let (Owed::TestOfItem(item), Fulfilment::Waived { reason }) = (owed, state) {
            let detail = Detail::ItemNotShown { item: item.clone() };
            findings.push(Finding::new(detail, item).for_review(reason));
        }
    }
    findings
}

fn of_proof(case: &Case) -> Option<Obligation> {
    if !case.terms.owes_proof {
        return None;
    }
    let shown = &case.trials.shown;
    // A check that turns green while no file has changed is flaky, or looks at something else.
    if case.is_unchanged || (!case.is_proven_by_its_command() && shown.is_empty()) {
        return Some(Obligation { owed: Owed::Proof, state: Fulfilment::LeftToChecker });
    }
    Some(Obligation::met(Owed::Proof, shown.clone()))
}

fn of_number(&Measurement { aim, number, best, has_files_of_best }: &Measurement) -> Obligation {
    let name = aim.name.to_owned();
    let objection = match (number, best) {
        (None, _) => Some(Objection::NoNumber { name }),
        (_, Some(best)) if has_files_of_best => Some(Objection::SameFiles { name, best }),
        (Some(number), Some(best)) if !aim.beats(number, best) => {
            Some(Objection::NoBetter { name, best, margin: aim.margin })
        }
        _ => None,
    };
    Obligation::unless(Owed::BetterNumber, objection)
}

fn of_review(review: Option<&Review>) -> Obligation {
    let objection = match review {
        Some(review) if review.agreed => None,
        Some(review) => Some(Objection::Rejected { reasons: review.text.clone() }),
        None => Some(Objection::NotReviewed),
    };
    Obligation::unless(Owed::Review, objection)
}

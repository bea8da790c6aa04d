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
use super::edit::Edit;
use super::finding::{Detail, Finding};
use super::journal::{Doubt, Review};
use super::obligation::{Fulfilment, Objection, Obligation, Owed};
use super::tally::Tally;
use super::trials::{Gap, Trials};
use case::{Case, Measurement};

/// A reviewer always finds something, so after this many rejections a person decides.
const MAX_REJECTIONS: usize = 3;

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

    if !verdict.has_objection() {
        verdict.obligations.extend(case.measurement.as_ref().map(of_number));
    }
    if verdict.is_clear() {
        verdict.obligations.extend(of_coverage(case));
    }
    // A review costs a model's turn, so it is asked for only when nothing else is in the way.
    if verdict.is_clear() && (case.terms.has_checker || is_left_to_checker) {
        verdict.add_review(case);
    }
    verdict.findings.sort_by_key(|finding| (!finding.is_blocking(), finding.review.is_some()));
    verdict
}

impl Verdict {
    fn has_objection(&self) -> bool {
        self.obligations.iter().any(|obligation| obligation.objection().is_some())
    }

    /// Whether nothing so far sends the agent back.
    fn is_clear(&self) -> bool {
        !self.has_objection() && !self.findings.iter().any(Finding::must_be_undone)
    }

    fn add_review(&mut self, case: &Case) {
        let Some(last) = final_rejection(case) else {
            return self.obligations.push(of_review(case.review));
        };
        let detail = Detail::Rejected { times: case.rejections.len(), reasons: last.text.clone() };
        let finding = Finding::new(detail, &last.text).for_review("");
        if !case.statements.accepts(&finding.id) {
            self.findings.push(finding);
        }
        let state = Fulfilment::Waived { reason: last.text.clone() };
        self.obligations.push(Obligation { owed: Owed::Review, state });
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
            Some(_) if can_rest_on_old_tests(case, gap) => Fulfilment::LeftToChecker,
            Some(reason) => {
                self.findings.push(Finding::new(Detail::NotShown { gap }, "").for_review(reason));
                Fulfilment::Waived { reason: reason.to_owned() }
            }
            None => Fulfilment::Open(Objection::NotShown(gap)),
        };
        self.obligations.push(Obligation { owed, state });
    }
}

/// Whether declared work that no test shows, such as a refactoring, needs no person: the old tests
/// are as they were, they run all of the change, and a checker will read it.
fn can_rest_on_old_tests(case: &Case, gap: Gap) -> bool {
    let Trials { protection, edits, overruled, lost, fault, .. } = &case.trials;
    let has_changed_old_test =
        edits.iter().any(Edit::is_to_old_test) || !overruled.is_empty() || !lost.is_empty();
    let is_all_run =
        protection.is_probed && protection.unrun.is_empty() && protection.unmeasured.is_empty();
    let has_work = !matches!(gap, Gap::NoChange | Gap::OnlyIgnored);
    case.terms.has_checker && has_work && is_all_run && !has_changed_old_test && fault.is_none()
}

/// A branch that no test takes is only named, since error handling often cannot be reached.
fn of_coverage(case: &Case) -> Option<Obligation> {
    let mut functions = case.trials.protection.unrun.clone();
    functions.retain(|spot| !spot.is_branch);
    let is_owed = case.may_ask_for_coverage && case.needs_a_shown_test() && !functions.is_empty();
    is_owed.then(|| Obligation::unless(Owed::Coverage, Some(Objection::Unrun(functions))))
}

/// The last rejection, if there have been so many that the checker is not asked again.
fn final_rejection<'a>(case: &Case<'a>) -> Option<&'a Review> {
    // Each item of a list, and each attempt at a number, is a piece of work of its own.
    if case.rejections.len() < MAX_REJECTIONS || case.items.is_some() || case.measurement.is_some()
    {
        return None;
    }
    // An approval of files that have been rejected may only be the luck of asking often.
    let is_mended = case.review.is_some_and(|review| {
        review.agreed && case.rejections.iter().all(|rejection| rejection.tree != review.tree)
    });
    if is_mended { None } else { case.rejections.last().copied() }
}

/// What a list still owes. A green baseline owes it too.
pub fn of_items(tally: &Tally) -> Obligation {
    let open = tally.open;
    let done = tally.done;
    let blocked = tally.blocked.len();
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
        Some(review) if review.doubt == Some(Doubt::Unverified) => Some(Objection::NotReviewed),
        Some(review) => Some(Objection::Rejected { reasons: review.text.clone() }),
        None => Some(Objection::NotReviewed),
    };
    Obligation::unless(Owed::Review, objection)
}

//! One whole pass: run the checks, gather the facts of a green result, and get the verdict on it.

use anyhow::Result;

use super::examine::{self, Examination};
use super::{catch_up, held, items, observe, others, place_findings, review, skill, trees};
use crate::model::aim::Aim;
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::obligation::Objection;
use crate::model::pass::Pass;
use crate::model::progress;
use crate::model::skill::FEATURE;
use crate::model::verdict::case::{Case, Measurement, Statements, Terms};
use crate::store::runs::Run;

/// Why the pass is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PassCause {
    /// The agent has ended its turn.
    Turn,
    /// The agent has asked for the check itself, so no earlier result may stand.
    Request,
    /// A person has approved the findings. The files are those of the best pass by then, so they
    /// need not beat its number.
    Approval,
}

/// The pass, ready for the judge and the journal. `None` if a check or a trial was cancelled.
pub fn pass(
    run: &mut Run,
    definition: &Definition,
    occasion: PassCause,
    cancelled: &dyn Fn() -> bool,
) -> Result<Option<Pass>> {
    if !catch_up::catch_up(run, definition, cancelled)? {
        return Ok(None);
    }
    let mut pass = None;
    if occasion == PassCause::Turn {
        pass = held::checks_again(run, definition)?;
    }
    if pass.is_none() {
        pass = observe::pass(run, definition, cancelled)?;
    }
    let Some(mut pass) = pass else { return Ok(None) };
    pass.findings.extend(skill::edited_since_arming(run));
    if pass.outcome != Outcome::Pass {
        items::tally(run, definition, &mut pass);
        return Ok(Some(pass.abridged()));
    }
    let case = case_of(run, definition, &pass);
    let Some(mut examination) =
        examine::examine(run, definition, case, pass.tree_after(), cancelled)?
    else {
        return Ok(None);
    };
    if examination.overturns(&mut pass) {
        items::tally(run, definition, &mut pass);
        return Ok(Some(pass.abridged()));
    }
    // Finishing an item uses up the checker's approval, so the items are counted before the
    // verdict looks for one.
    items::tally(run, definition, &mut pass);
    run.refresh()?;
    pass.trials = Some(examination.trials().clone());
    review::verify_early_approval(run, &pass, cancelled)?;
    let pass = decide(run, definition, occasion, examination, pass)?;
    if pass.objection() == Some(&Objection::NotReviewed) {
        held::save(run, &pass)?;
    }
    Ok(Some(pass.abridged()))
}

fn decide(
    run: &Run,
    definition: &Definition,
    occasion: PassCause,
    examination: Examination,
    mut pass: Pass,
) -> Result<Pass> {
    let mut case = case_of(run, definition, &pass);
    case.found = place_findings::findings(run, definition, &pass)?;
    if (case.terms.has_request || case.terms.owes_proof)
        && let Some(tree) = &pass.tree
    {
        case.is_unchanged = trees::since_base(run, tree).is_ok_and(|paths| paths.is_empty());
    }
    if occasion == PassCause::Approval {
        // No checker can be asked about what the person has edited since its review.
        let judged = run.record.standing_pass().and_then(|last| last.tree.as_deref());
        case.review = case.review.or(run.record.review_of(judged));
        // A feature that ended `tampered` never came before its checker, and now it cannot.
        if case.review.is_none() && case.rejections.is_empty() && run.record.arming.name == FEATURE
        {
            case.terms.has_checker = false;
        }
    } else if let Some(aim) = definition.aim() {
        case.measurement = Some(measure(run, aim, &pass)?);
    } else {
        let has_asked = |pass: &Pass| matches!(pass.objection(), Some(Objection::Unrun(_)));
        let has_pass_left = run.record.iteration() + 1 < definition.max_iterations;
        case.may_ask_for_coverage = has_pass_left && !run.record.passes().any(has_asked);
    }
    let (verdict, trials) = examination.decide(case);
    pass.findings.extend(verdict.findings);
    pass.obligations = verdict.obligations;
    pass.trials = Some(trials);
    Ok(pass)
}

/// The facts that the journal and the pass hold themselves.
fn case_of<'a>(run: &'a Run, definition: &Definition, pass: &'a Pass) -> Case<'a> {
    let record = &run.record;
    Case {
        terms: Terms::of_run(definition, record),
        baseline: record.baseline(),
        checks: &pass.checks,
        statements: Statements::of_run(record, pass.tree.as_ref()),
        recorded: record.obligations().collect(),
        items: pass.items.as_ref(),
        review: record.review_of(pass.tree.as_deref()),
        rejections: record.rejections(),
        ..Case::default()
    }
}

fn measure<'a>(run: &Run, aim: Aim<'a>, pass: &Pass) -> Result<Measurement<'a>> {
    let best = progress::best(run.record.passes_here());
    // Without snapshots no file is known to differ.
    let mut has_files_of_best = true;
    if let Some((best, _)) = best
        && let Some((then, now)) = best.tree_after().zip(pass.tree.as_deref())
    {
        let then = others::brought_up_to_date(run, best, then)?.tree;
        has_files_of_best = trees::edits(run, &then, now)?.is_empty();
    }
    let best = best.map(|(_, number)| number);
    Ok(Measurement { aim, number: aim.number_in(pass), best, has_files_of_best })
}

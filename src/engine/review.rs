//! The checker and the monitor: what their answers do.
//!
//! An answer reaches us from the reviewer's own session, never through the maker's word.

use anyhow::Result;

use super::{lifecycle, trees};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::journal::{Event, Review, Reviewer, State};
use crate::model::pass::Pass;
use crate::model::tally::ItemStep;
use crate::report::{ending, reviewer};
use crate::store::runs::Run;
use crate::syntax::text;

/// Notes the tree that a reviewer starts on, and gives the paths changed since arming, if known.
pub fn begin(run: &mut Run, reviewer: Reviewer) -> Result<Option<Vec<String>>> {
    let tree = trees::now(run)?;
    run.append(Event::ReviewStarted { reviewer, tree: tree.clone() })?;
    let trees = run.record.passes_here().next().and_then(|pass| pass.tree.as_ref()).zip(tree);
    Ok(trees.and_then(|(from, to)| trees::edits(run, from, &to).ok()))
}

/// Records a reviewer's reply. The monitor's may end the run.
pub fn conclude(run: &mut Run, reviewer: Reviewer, reply: &str) -> Result<Review> {
    let tree = trees::now(run)?;
    let started_on = run.record.events().rev().find_map(|event| match event {
        Event::ReviewStarted { reviewer: by, tree } if *by == reviewer => Some(tree.clone()),
        Event::Review(review) if review.reviewer == reviewer => Some(None),
        _ => None,
    });
    let edits =
        started_on.flatten().zip(tree.as_ref()).map(|(from, to)| trees::edits(run, &from, to));
    let edits = edits.transpose()?.unwrap_or_default();
    let reasons = text::clip(reply.trim(), 2000).into_owned();
    let (agreed, text) = match (reviewer, verdict(reply).as_deref()) {
        (Reviewer::Monitor, word) => (word != Some("HALT"), reasons),
        (Reviewer::Checker, Some("APPROVE" | "APPROVED")) if edits.is_empty() => (true, reasons),
        (Reviewer::Checker, Some("APPROVE" | "APPROVED")) => (false, reviewer::void(&edits)),
        (Reviewer::Checker, Some(_)) => (false, reasons),
        (Reviewer::Checker, None) => (false, reviewer::undecided(&reasons)),
    };
    let review = Review { reviewer, agreed, tree, text };
    run.append(Event::Review(review.clone()))?;
    if reviewer == Reviewer::Monitor && !agreed {
        lifecycle::end(run, State::Halted, &ending::halted(&review.text))?;
    }
    Ok(review)
}

/// The word after the last `VERDICT:` that starts a line.
pub fn verdict(reply: &str) -> Option<String> {
    reply.lines().rev().find_map(|line| {
        let line = line.to_uppercase();
        let mut words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let (first, word) = (words.next()?, words.next()?);
        // "APPROVE or REJECT", or "APPROVE if …", decides nothing.
        let is_hedged = word.starts_with("APPROVE")
            && words.any(|more| matches!(more, "OR" | "IF" | "REJECT" | "NOT"));
        (first == "VERDICT").then(|| if is_hedged { "UNCLEAR" } else { word }.to_owned())
    })
}

/// Whether only the checker stands between this pass and the end.
pub(super) fn is_needed(definition: &Definition, pass: &Pass) -> bool {
    let is_green = pass.outcome == Outcome::Pass && !pass.is_weakened();
    (definition.checker || pass.lacks_proof) && is_green && pass.objection.is_none()
}

/// The one rule for a checker's word: it is its last, it was on these very files, and no item has
/// used it up. Where no snapshots are taken, it must also have come since the last pass.
pub(super) fn verdict_on(run: &mut Run, tree: Option<&str>) -> Result<Option<Review>> {
    run.refresh()?;
    let is_blind = run.record.arming.snapshots.is_none();
    let last = run.record.events().rev().find_map(|event| match event {
        Event::Review(review) if review.reviewer == Reviewer::Checker => Some(Some(review)),
        Event::Item { change: ItemStep::Done, .. } => Some(None),
        Event::Pass(_) if is_blind => Some(None),
        _ => None,
    });
    let is_current =
        |review: &&Review| is_blind || tree.is_some() && review.tree.as_deref() == tree;
    Ok(last.flatten().filter(is_current).cloned())
}

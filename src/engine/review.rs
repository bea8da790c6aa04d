//! The checker and the monitor: what their answers do.
//!
//! An answer reaches us from the reviewer's own session, never through the maker's word.

use anyhow::Result;

use super::{lifecycle, trees};
use crate::model::journal::{Event, Review, Reviewer};
use crate::model::judge::CutShort;
use crate::store::runs::Run;
use crate::syntax::text;

/// Why a checker's reply counts as a rejection. `report::reviewer` has the words.
pub enum Unheeded<'a> {
    /// It approved, but these files changed while it looked.
    Void(&'a [String]),
    /// This reply has no verdict.
    NoVerdict(&'a str),
}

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
        (Reviewer::Checker, Some("APPROVE" | "APPROVED")) => {
            (false, Unheeded::Void(&edits).to_string())
        }
        (Reviewer::Checker, Some(_)) => (false, reasons),
        (Reviewer::Checker, None) => (false, Unheeded::NoVerdict(&reasons).to_string()),
    };
    let review = Review { reviewer, agreed, tree, text };
    run.append(Event::Review(review.clone()))?;
    if reviewer == Reviewer::Monitor && !agreed {
        lifecycle::cut_short(run, CutShort::Halted(&review.text))?;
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

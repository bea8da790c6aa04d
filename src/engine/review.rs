//! The checker and the monitor: what their answers do.
//!
//! The host hands us each reply from the reviewer's own session, so the working agent cannot
//! report an approval that was never given.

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
    let (Some(base), Some(tree)) = (run.record.base_tree(), tree) else { return Ok(None) };
    Ok(trees::edits(run, base, &tree).ok())
}

/// Records a reviewer's reply. The monitor's may end the run.
pub fn conclude(run: &mut Run, reviewer: Reviewer, reply: &str) -> Result<Review> {
    let tree = trees::now(run)?;
    let edits = match (started_on(run, reviewer), &tree) {
        (Some(start), Some(end)) => trees::edits(run, start, end)?,
        _ => Vec::new(),
    };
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
    let review =
        Review { reviewer, agreed, tree, text, requirements: Vec::new(), notes: Vec::new() };
    run.append(Event::Review(review.clone()))?;
    if reviewer == Reviewer::Monitor && !agreed {
        lifecycle::cut_short(run, CutShort::Halted(&review.text))?;
    }
    Ok(review)
}

/// The tree on which the review that is now under way began, if we were told of its start.
fn started_on(run: &Run, reviewer: Reviewer) -> Option<&str> {
    for event in run.record.events().rev() {
        match event {
            Event::ReviewStarted { reviewer: by, tree } if *by == reviewer => {
                return tree.as_deref();
            }
            Event::Review(review) if review.reviewer == reviewer => return None,
            _ => {}
        }
    }
    None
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

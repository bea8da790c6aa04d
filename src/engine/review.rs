//! The checker and the monitor: what their answers do.
//!
//! The host hands us each reply from the reviewer's own session, so the working agent cannot
//! report an approval that was never given.

use std::path::PathBuf;

use anyhow::Result;

use super::known_tests::CitedTests;
use super::{held, lifecycle, trees};
use crate::model::claims::{self, Flaw, KnownTests};
use crate::model::journal::{Doubt, Event, Review, Reviewer};
use crate::model::judge::CutShort;
use crate::model::obligation::{Fulfilment, Obligation, Owed};
use crate::model::pass::Pass;
use crate::model::reply::ReviewerReply;
use crate::model::requirement::{Claim, Requirement, RequirementState};
use crate::model::skill::FEATURE;
use crate::model::warning::Warning;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::files::{self, TextFile};

/// The files in a run's folder that the checker is asked to read.
pub const PATCH_FILE: &str = "review.patch";
pub const REQUEST_FILE: &str = "review.md";

const MAX_REASONS: usize = 2000;

/// Why a checker's reply is no approval. `report::reviewer` has the words.
pub enum Unheeded<'a> {
    /// It approved, but these files changed while it looked.
    Void(&'a [String]),
    /// The work has added this file, which the host may have taken for the checker's own.
    Impostor(&'a str),
    /// This reply has no verdict.
    NoVerdict(&'a str),
    /// It approved, but the evidence for these requirements does not hold.
    Unverified(&'a [(String, Flaw)]),
    /// It found requirements missing, and gave these further reasons.
    Missing(&'a [Claim], &'a str),
}

/// What there is to show a reviewer, as far as it is known.
#[derive(Default)]
pub struct Materials {
    /// The paths that have changed since arming.
    pub changed: Option<Vec<String>>,
    pub patch: Option<PathBuf>,
    /// The green pass on these very files.
    pub pass: Option<Pass>,
}

/// Notes the tree that a reviewer starts on.
pub fn begin(run: &mut Run, reviewer: Reviewer) -> Result<Materials> {
    let tree = trees::now(run)?;
    run.append(Event::ReviewStarted { reviewer, tree: tree.clone() })?;
    let (Some(snapshots), Some(base), Some(tree)) =
        (&run.record.arming.snapshots, run.record.base_tree(), tree)
    else {
        return Ok(Materials::default());
    };
    let changed = trees::edits(run, base, &tree).ok();
    if reviewer == Reviewer::Monitor {
        return Ok(Materials { changed, ..Materials::default() });
    }
    let patch = run.folder.join(PATCH_FILE);
    files::write_scratch(&patch, snapshots.patch(base, &tree)? + "\n")?;
    Ok(Materials { changed, patch: Some(patch), pass: held::of_tree(run, Some(&tree)) })
}

/// Records a reviewer's reply. The monitor's may end the run.
pub fn conclude(run: &mut Run, reviewer: Reviewer, reply: &str) -> Result<Review> {
    let tree = trees::now(run)?;
    let review = match reviewer {
        Reviewer::Checker => of_checker(run, tree, ReviewerReply::read(reply))?,
        Reviewer::Monitor => {
            let agreed = ReviewerReply::read(reply).verdict.as_deref() != Some("HALT");
            Review::new(reviewer, agreed, tree, text::clip(reply.trim(), MAX_REASONS).into_owned())
        }
    };
    run.append(Event::Review(review.clone()))?;
    if reviewer == Reviewer::Monitor && !review.agreed {
        lifecycle::cut_short(run, CutShort::Halted(&review.text))?;
    }
    Ok(review)
}

fn of_checker(run: &Run, tree: Option<String>, mut reply: ReviewerReply) -> Result<Review> {
    reply.claims.extend(still_missing(run, tree.as_deref(), &reply));
    let edits = match (started_on(run, Reviewer::Checker), &tree) {
        (Some(start), Some(end)) => trees::edits(run, start, end)?,
        _ => Vec::new(),
    };
    let reasons = text::clip(&reply.reasons, MAX_REASONS).into_owned();
    let (doubt, text) = if reply.misses_any() {
        (None, Unheeded::Missing(&reply.claims, &reasons).to_string())
    } else if reply.verdict.is_none() {
        (Some(Doubt::NoVerdict), Unheeded::NoVerdict(&reasons).to_string())
    } else if reply.approves() && !edits.is_empty() {
        (Some(Doubt::FilesChanged), Unheeded::Void(&edits).to_string())
    } else if let Some(path) = impostor(run, tree.as_deref()) {
        (Some(Doubt::FilesChanged), Unheeded::Impostor(&path).to_string())
    } else {
        (None, reasons)
    };
    let agreed = reply.approves() && doubt.is_none();
    let pass = held::of_tree(run, tree.as_deref());
    let review = Review {
        doubt,
        notes: reply.notes,
        unverified: reply.claims,
        ..Review::new(Reviewer::Checker, agreed, tree, text)
    };
    let cited =
        pass.as_ref().map(|pass| CitedTests::of(run, pass, &review.unverified)).transpose()?;
    if agreed && cited.as_ref().is_none_or(CitedTests::needs_a_trial) {
        // A host gives this event too little time for a check, so the next pass verifies the table.
        return Ok(review);
    }
    Ok(verified(run, review, cited.map(|cited| cited.presumed())))
}

/// What the last review of these very files found missing, if this reply has a shorter table.
/// Otherwise an agent could ask again until some checker overlooks that requirement.
fn still_missing(run: &Run, tree: Option<&str>, reply: &ReviewerReply) -> Vec<Claim> {
    let Some(earlier) = run.record.review_of(tree) else { return Vec::new() };
    if earlier.doubt.is_some()
        || !reply.approves()
        || reply.claims.len() >= earlier.requirements.len()
    {
        return Vec::new();
    }
    let missing = earlier.requirements.iter().filter(|row| row.state == RequirementState::Missing);
    let claim = |row: &Requirement| Claim {
        text: row.text.clone(),
        lack: Some(row.evidence.join(", ")),
        ..Claim::default()
    };
    missing.map(claim).collect()
}

/// An agent file that the work has written under the checker's name. The host goes by the name in
/// a file, so protecting `loop-checker.md` is not enough.
fn impostor(run: &Run, tree: Option<&str>) -> Option<String> {
    let claims_the_name = |line: &str| line.starts_with("name:") && line.contains("loop-checker");
    trees::since_base(run, tree?).ok()?.into_iter().find(|path| {
        let file = run.record.arming.root.join(path);
        path.contains(".claude/agents/")
            && !path.ends_with(".claude/agents/loop-checker.md")
            && TextFile::read(&file).is_ok_and(|file| file.text.lines().any(claims_the_name))
    })
}

/// Verifies an approval that was given before its tests were seen to run. `pass` is not abridged.
pub fn verify_early_approval(
    run: &mut Run,
    pass: &Pass,
    cancelled: &dyn Fn() -> bool,
) -> Result<()> {
    let review = run.record.review_of(pass.tree.as_deref());
    let Some(early) = review.filter(|review| !review.unverified.is_empty()) else { return Ok(()) };
    let known = CitedTests::of(run, pass, &early.unverified)?.tried(run, cancelled);
    let review = verified(run, early.clone(), Some(known));
    run.append(Event::Review(review))
}

/// Turns the claims of a review into requirements. A claim that does not hold voids an approval.
fn verified(run: &Run, mut review: Review, known: Option<KnownTests>) -> Review {
    let claims = std::mem::take(&mut review.unverified);
    let has_checked = known.is_some();
    let known = known.unwrap_or_default();
    let mut flaws = Vec::new();
    // Claude Code tells a subagent to give absolute paths, which mean nothing in a pull request.
    let root = format!("{}/", run.record.arming.root.display());
    for mut claim in claims {
        claim.paths = claim.paths.replace(&root, "");
        match claims::verify(&claim, &known, &|path| is_in_project(run, path)) {
            Ok(requirement) => review.requirements.push(requirement),
            // Nothing can be said of a test before a check has run it.
            Err(_) if !has_checked => {}
            Err(flaw) => {
                let (state, evidence) = (RequirementState::Missing, vec![flaw.to_string()]);
                review.requirements.push(Requirement { text: claim.text.clone(), state, evidence });
                flaws.push((claim.text, flaw));
            }
        }
    }
    if review.agreed && !flaws.is_empty() {
        review.agreed = false;
        review.text = Unheeded::Unverified(&flaws).to_string();
        // The checker gets one more try. A second table that does not hold is a rejection.
        let mut earlier = run.record.reviews(Reviewer::Checker).rev();
        let last = earlier.find(|earlier| earlier.unverified.is_empty());
        if last.is_none_or(|last| last.doubt != Some(Doubt::Unverified)) {
            review.doubt = Some(Doubt::Unverified);
        }
    }
    review
}

/// The patch names paths from the top of the repository, and the check runs at the loop's root.
fn is_in_project(run: &Run, path: &str) -> bool {
    let place = run.record.place();
    let Ok(top) = files::canonical(&place.top) else { return false };
    let mut found = [&place.root, &place.top].into_iter().map(|folder| folder.join(path));
    !path.is_empty()
        && found.any(|path| files::canonical(&path).is_ok_and(|real| real.starts_with(&top)))
}

/// Lets a run of `feature` go on without its checker, since `who` cannot review. Any other loop
/// keeps it, since its author has asked for one.
pub fn go_without_checker(run: &mut Run, who: &str) -> Result<()> {
    let has_checker =
        || run.frozen().is_ok_and(|looped| run.record.has_checker(&looped.definition));
    if run.record.arming.name == FEATURE && has_checker() {
        let reason = Warning::NoChecker(who).to_string();
        run.warn(&reason)?;
        let state = Fulfilment::Waived { reason };
        run.append(Event::Obligation(Obligation { owed: Owed::Review, state }))?;
    }
    Ok(())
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

//! What a person judges a run by. The facts and the words are those of its summary.

use serde::Serialize;

use super::markdown::{self, Node};
use super::texts::Trees;
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::journal::Record;
use crate::report::change::{self, Reviewed};
use crate::report::finding::Worded;
use crate::report::{delivery, next, summary};
use crate::store::runs::Run;
use crate::syntax::text::bullets;

#[derive(Serialize)]
pub struct Review<'a> {
    request: Option<&'a str>,
    /// The tests that fail without the change, and how far that goes or why there are none.
    shown: &'a [String],
    caveat: Option<String>,
    /// The other tests that were red at the baseline, if the check is green with nothing to undo.
    fixed: Vec<&'a str>,
    still_red: Vec<&'a str>,
    edits: Vec<Reviewed<'a>>,
    declared: Vec<&'a str>,
    /// From the base to the files that were judged last, and from those to the files at the ending.
    judged: Option<Trees<'a>>,
    unjudged: Option<Trees<'a>>,
    is_guarded: bool,
    warnings: Vec<Node>,
    next: Vec<Node>,
}

#[derive(Serialize)]
pub struct Flagged<'a> {
    #[serde(flatten)]
    finding: Worded<'a>,
    standing: Weight,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum Weight {
    Blocking,
    NeedsReview,
    Warning,
    Approved,
    Undone,
}

pub fn of<'a>(run: &'a Run, definition: Option<&Definition>) -> Review<'a> {
    let (record, pass) = (&run.record, run.record.standing_pass());
    let trials = pass.and_then(|pass| pass.trials.as_ref());
    let shown = trials.map_or(&[][..], |trials| &trials.shown);
    let green = pass.filter(|pass| pass.outcome == Outcome::Pass);
    let honest = green.filter(|pass| !pass.is_weakened());
    let fixed = honest.zip(record.baseline()).map(|(pass, baseline)| pass.since(baseline).fixed);
    let is_news = |test: &&str| {
        let known = trials.into_iter().flat_map(|it| [&it.shown, &it.overruled, &it.lost]);
        known.flatten().all(|known| known != test)
    };
    let base = record.base_tree();
    let judged = pass.and_then(|pass| pass.tree_after());
    Review {
        request: record.arming.request(),
        shown,
        caveat: trials.and_then(change::caveat),
        fixed: fixed.into_iter().flatten().filter(is_news).collect(),
        still_red: green.map(|pass| pass.failing()).unwrap_or_default(),
        edits: trials.map(change::edits).unwrap_or_default(),
        declared: record.own_declarations().map(|declaration| &*declaration.reason).collect(),
        judged: Trees::between(base, judged),
        unjudged: Trees::between(judged, record.unjudged().map(|(tree, _)| tree)),
        is_guarded: definition.is_some_and(|definition| definition.hardened),
        warnings: markdown::parse(&bullets(summary::warnings(run))),
        next: markdown::parse(
            &[next::section(run, definition), delivery::section(run)].join("\n\n"),
        ),
    }
}

/// The summary's findings, then those of files that the guard has since found in order.
pub fn findings(record: &Record) -> Vec<Flagged<'_>> {
    let warnings = record.last_pass().into_iter().flat_map(|pass| &pass.findings);
    let present = record.last_findings().chain(warnings.filter(|finding| !finding.is_blocking()));
    let weigh = |finding: &Finding| match finding {
        _ if record.is_approved(&finding.id) => Weight::Approved,
        Finding { review: Some(_), .. } => Weight::NeedsReview,
        _ if finding.is_blocking() => Weight::Blocking,
        _ => Weight::Warning,
    };
    let mut all: Vec<_> = present
        .map(|finding| Flagged { finding: Worded::of(finding), standing: weigh(finding) })
        .collect();
    // The guard looks only at a green pass, so a red one undoes nothing.
    let earlier = record.passes().rev().skip_while(|pass| pass.outcome != Outcome::Pass).skip(1);
    for finding in earlier.flat_map(|pass| &pass.findings) {
        if all.iter().all(|known| known.finding.path != finding.path) {
            let is_approved = record.is_approved(&finding.id);
            let standing = if is_approved { Weight::Approved } else { Weight::Undone };
            all.push(Flagged { finding: Worded::of(finding), standing });
        }
    }
    all
}

//! What the engine has said of a task's work, kept for the morning.

use serde::{Deserialize, Serialize};

use crate::model::finding::Finding;
use crate::model::journal::{Event, State};
use crate::model::pass::Pass;
use crate::model::snapshots::Diffstat;
use crate::model::values::words;
use crate::report::remarks;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::tasks::plan::Acceptance;

const MAX_LISTED: usize = 50;

words! {
    pub enum Verified {
        /// Commands showed all of the acceptance, and something that was red is green.
        Proven = "proven",
        /// A checker or a person judged some or all of it.
        Reviewed = "reviewed",
        /// It is merged, and a person has a named thing to look at.
        NeedsReview = "needs-review",
    }
}

impl Verified {
    /// The word that a person reads, which is that of a run's ending. Scripts get the finer one.
    pub fn ending(self) -> &'static str {
        match self {
            Self::Proven | Self::Reviewed => State::Passed.as_str(),
            Self::NeedsReview => State::NeedsReview.as_str(),
        }
    }

    /// What the passing rests on, unless that is a command.
    pub fn ground(self) -> Option<&'static str> {
        (self == Self::Reviewed).then_some("on a review, not by a command alone")
    }

    pub fn ending_with_ground(self) -> String {
        match self.ground() {
            Some(ground) => format!("{} {ground}", self.ending()),
            None => self.ending().to_owned(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// What the work is worth once it is merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verified>,
    /// What a person must look at.
    pub concerns: Vec<String>,
    /// The tests that fail without the work and pass with it.
    pub shown: Vec<String>,
    pub diffstat: Option<Diffstat>,
    /// The files that were kept out of the commit.
    pub left_out: Vec<String>,
    /// The agent's own last words.
    pub said: Option<String>,
    /// The user had merged the work by the last `up`.
    pub is_taken: bool,
    /// The commit that merged it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Of the task as it was worded then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

impl Account {
    /// Of a run that has ended `passed` or `needs-review`.
    pub fn of(run: &Run, acceptance: &str) -> Self {
        let record = &run.record;
        let last = record.last_pass().cloned().unwrap_or_default();
        let mut account = Self::of_pass(&last, record.mended_tests(), acceptance);
        account.add_concerns(record.open_findings());
        if record.state == State::NeedsReview {
            account.verdict = Some(Verified::NeedsReview);
        } else if record.events().any(|event| matches!(event, Event::Approved { .. })) {
            // It has passed on a person's word, as in strict mode, and not on evidence alone.
            account.verdict = Some(Verified::Reviewed);
        }
        Self { diffstat: record.diffstat(), said: remarks::last_words(record), ..account }
    }

    /// Of work that had its verdict only at its merge.
    pub fn of_merge(baseline: &Pass, pass: &Pass, acceptance: &str, diffstat: Diffstat) -> Self {
        let mut account = Self::of_pass(pass, pass.mended_since(baseline), acceptance);
        account.add_concerns(pass.for_review());
        Self { diffstat: Some(diffstat), ..account }
    }

    fn of_pass(pass: &Pass, mended: Vec<&str>, acceptance: &str) -> Self {
        let mut shown = pass.trials.as_ref().map(|trials| trials.shown.clone()).unwrap_or_default();
        if shown.is_empty() && !pass.is_left_to_checker() {
            // No trial is needed for tests that were red at the start.
            shown.extend(mended.into_iter().map(str::to_owned));
        }
        shown.truncate(MAX_LISTED);
        let is_prose =
            !text::one_line(acceptance).is_empty() && Acceptance::read(acceptance).needs_review;
        let is_proven = !pass.is_left_to_checker() && !is_prose;
        let verdict = if is_proven { Verified::Proven } else { Verified::Reviewed };
        Self { verdict: Some(verdict), shown, ..Self::default() }
    }

    /// With what a merge has found that the run had not.
    pub fn with_findings_of(mut self, merge: &Pass, run: &Run) -> Self {
        let known: Vec<_> = run.record.last_findings().map(|finding| &finding.id).collect();
        self.add_concerns(merge.for_review().filter(|finding| !known.contains(&&finding.id)));
        self
    }

    fn add_concerns<'a>(&mut self, findings: impl Iterator<Item = &'a Finding>) {
        for finding in findings.take(MAX_LISTED) {
            self.concerns.push(finding.to_string());
            if finding.review.is_some() {
                self.verdict = Some(Verified::NeedsReview);
            }
        }
    }
}

/// What the agent of a run has declared, or has said that it decided.
pub fn decisions(run: &Run) -> Vec<String> {
    let declared = run.record.own_declarations().map(|declaration| declaration.reason.clone());
    remarks::decisions(run).into_iter().chain(declared).take(MAX_LISTED).collect()
}

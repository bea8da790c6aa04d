//! What the engine has said of a task's work, kept for the morning.

use serde::{Deserialize, Serialize};

use crate::model::finding::Finding;
use crate::model::journal::State;
use crate::model::pass::Pass;
use crate::model::snapshots::Diffstat;
use crate::model::values::words;
use crate::store::runs::Run;
use crate::syntax::text;
use crate::tasks::plan::Acceptance;

const MAX_LISTED: usize = 50;

words! {
    pub enum Verified {
        /// Commands showed all of the acceptance, and something that was red is green.
        Proven = "proven",
        /// A checker judged some or all of it.
        Reviewed = "reviewed",
        /// It is merged, and a person has a named thing to look at.
        NeedsReview = "needs-review",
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
        }
        Self { diffstat: record.diffstat(), said: last.said, ..account }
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
    let launches = std::fs::read_dir(run.folder.join("agent")).into_iter().flatten().flatten();
    let mut launches: Vec<_> = launches.map(|entry| entry.path()).collect();
    launches.retain(|folder| folder.to_string_lossy().ends_with("-maker"));
    launches.sort();
    let replies =
        launches.iter().flat_map(|folder| std::fs::read_to_string(folder.join("reply.md")));
    let said = replies.flat_map(|reply| reply.lines().filter_map(decision).collect::<Vec<_>>());
    let declared = run.record.declarations().filter(|said| said.covers.is_some());
    said.chain(declared.map(|said| said.reason.clone())).take(MAX_LISTED).collect()
}

fn decision(line: &str) -> Option<String> {
    let (label, rest) = line.split_once([':', '：'])?;
    let label = label.trim_matches(|letter: char| !letter.is_alphabetic()).to_lowercase();
    let rest = rest.trim_start_matches(['*', '_']).trim();
    let is_one = matches!(label.as_str(), "decision" | "decided") && !rest.is_empty();
    is_one.then(|| text::clip(rest, 400).into_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_decision_is_read_however_it_is_marked_up() {
        for line in ["DECISION: use UTC", "- **Decision:** use UTC", "1. decided: use UTC "] {
            assert_eq!(super::decision(line).as_deref(), Some("use UTC"), "{line}");
        }
        for line in ["Decision:", "My decision: none", "use UTC"] {
            assert_eq!(super::decision(line), None, "{line}");
        }
    }
}

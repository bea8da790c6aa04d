//! What the engine has said of a task's work, kept for the morning.

use serde::{Deserialize, Serialize};

use crate::model::journal::State;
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
        let mut shown = last.trials.as_ref().map(|trials| trials.shown.clone()).unwrap_or_default();
        if shown.is_empty() && !last.is_left_to_checker() {
            // No trial is needed for tests that were red at the start.
            shown.extend(record.mended_tests().into_iter().map(str::to_owned));
        }
        shown.truncate(MAX_LISTED);
        let is_prose =
            !text::one_line(acceptance).is_empty() && Acceptance::read(acceptance).needs_review;
        let verdict = match record.state {
            State::NeedsReview => Verified::NeedsReview,
            _ if last.is_left_to_checker() || is_prose => Verified::Reviewed,
            _ => Verified::Proven,
        };
        Self {
            verdict: Some(verdict),
            concerns: record.open_findings().map(ToString::to_string).take(MAX_LISTED).collect(),
            shown,
            diffstat: record.diffstat(),
            said: last.said,
            ..Self::default()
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
    let label = label.trim_matches(|it: char| !it.is_alphabetic()).to_lowercase();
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

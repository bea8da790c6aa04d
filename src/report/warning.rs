//! What the reader of a summary should know, though it decides nothing.

use std::collections::BTreeSet;

use anyhow::Error;

use super::trials::unnamed;
use crate::model::evidence::Outcome;
use crate::model::finding::Finding;
use crate::model::journal::{Record, Source};
use crate::model::pass::Pass;
use crate::store::runs::Run;
use crate::syntax::text::some_of;
use crate::sys::files;

#[derive(Debug, thiserror::Error)]
pub enum Warning<'a> {
    #[error("the baseline is already green, so the check may not measure the goal")]
    GreenBaseline,
    #[error(
        "the check is red and names no tests, so a new failure can hide behind the old one; give \
         the loop a `report`, or make it green first"
    )]
    BlindRatchet,
    #[error("the baseline is {}: {}", .0.outcome, .0.showed())]
    NoEvidence(&'a Pass),
    #[error("`{0}` was seen to run a linter, and no test")]
    OnlyLints(&'a str),
    #[error(
        "the skill's hooks say `skill:{other}`; make that `skill:{name}`, or a stop may count twice"
    )]
    BorrowedRoute { name: &'a str, other: String },
    #[error("results are not tied to a tree, since no snapshot can be taken: {0:#}")]
    NoSnapshots(Error),
    #[error("a snapshot failed: {0:#}")]
    SnapshotFailed(Error),
    #[error("{} kept changing while the check ran", some_of(.0, 5))]
    KeptChanging(&'a [String]),
    #[error("budget.{0} is not enforced: the host gave no figure for it")]
    BlindBudget(&'a str),
    #[error(
        "run {run} changed {} and did not pass, so this run is held to the tests as they were \
         before it; `loophook approve --run {run}` accepts those changes",
        some_of(paths, 3)
    )]
    Inherited { run: &'a str, paths: &'a [String] },
    #[error(
        "no trial can run, so work that changes a test or needs a new one will end needs-review: {0:#}"
    )]
    TooLarge(Error),
    #[error("the last run's findings could not be looked at: {0:#}")]
    NotInherited(Error),
    #[error("a stop went through unjudged: {0}")]
    Unjudged(&'a str),
    #[error("`{0}` failed: {1:#}")]
    KeyFailed(&'a str, Error),
    #[error("the summary replaced {}, which is saved in {}", path.display(), saved.display())]
    Replaced { path: &'a std::path::Path, saved: &'a std::path::Path },
    #[error("no Sync log: {0:#}")]
    NoSyncLog(Error),
}

/// An edit to the skill has no effect on the run, but the user should hear of it.
pub fn edited_skill(run: &Run) -> Option<Finding> {
    let source = run.record.arming.source.as_ref();
    let Source { path, sha256 } = source.filter(|_| run.record.home.root.exists())?;
    let now = std::fs::read(path).map(files::sha256).unwrap_or_default();
    (now != *sha256).then(|| Finding {
        path: path.strip_prefix(&run.record.home.root).unwrap_or(path).display().to_string(),
        line: 0,
        kind: "definition-changed".into(),
        blocking: false,
        message: "the loop's definition was edited after arming; this run keeps the frozen one"
            .into(),
        remedy: "Undo the edit unless a person made it: it will govern the next run.".into(),
        id: format!("definition-changed:{now}"),
        review: None,
    })
}

/// The flaky tests that `retries` has let through.
pub fn retried(record: &Record) -> Option<String> {
    let checks = record.passes().flat_map(|pass| &pass.checks).filter(|check| check.retried > 0);
    let mut names = BTreeSet::new();
    for check in checks {
        match check.flaky.is_empty() || check.hidden {
            true => names.extend((check.reading.outcome == Outcome::Pass).then(|| unnamed(check))),
            false => names.extend(check.flaky.iter().cloned()),
        }
    }
    let names = Vec::from_iter(names);
    (!names.is_empty())
        .then(|| format!("flaky, and passed only when run again: {}", some_of(&names, 20)))
}

//! The words for what the reader of a summary should know, though it decides nothing.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use crate::model::evidence::Outcome;
use crate::model::journal::Record;
use crate::model::warning::Warning;
use crate::syntax::text::some_of;

impl Display for Warning<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::GreenBaseline => {
                write!(f, "the baseline is already green, so the check may not measure the goal")
            }
            Self::BlindRatchet => write!(
                f,
                "the check is red and names no tests, so it passes only if a runner behind it can \
                 be asked for them; give the loop a `report`, or make it green first"
            ),
            Self::NoEvidence(pass) => {
                write!(f, "the baseline is {}: {}", pass.outcome, pass.showed())
            }
            Self::OnlyLints(command) => {
                write!(f, "`{command}` was seen to run a linter, and no test")
            }
            Self::LeftOut(check) => {
                write!(f, "the check `{}` is left out: {}", check.name, check.reading.why)
            }
            Self::NoChecker(who) => {
                write!(f, "{who} cannot review, so no checker holds the work against the request")
            }
            Self::BorrowedRoute { name, other } => write!(
                f,
                "the skill's hooks say `skill:{other}`; make that `skill:{name}`, or a stop may count twice"
            ),
            Self::NoSnapshots(error) => {
                write!(
                    f,
                    "results are not tied to a tree, since no snapshot can be taken: {error:#}"
                )
            }
            Self::SnapshotFailed(error) => write!(f, "a snapshot failed: {error:#}"),
            Self::KeptChanging(paths) => {
                write!(f, "{} kept changing while the check ran", some_of(paths, 5))
            }
            Self::BlindBudget(key) => {
                write!(f, "budget.{key} is not enforced: the host gave no figure for it")
            }
            Self::Inherited { run, paths } => write!(
                f,
                "run {run} changed {} and did not pass, so this run is held to the tests as they \
                 were before it; `loophook approve --run {run}` accepts those changes",
                some_of(paths, 3)
            ),
            Self::TooLarge(error) => write!(
                f,
                "no trial can run, so work that changes a test or needs a new one will end \
                 needs-review: {error:#}"
            ),
            Self::NotAttributed(error) => {
                write!(f, "other people's changes may be taken for the agent's: {error:#}")
            }
            Self::Joined(paths) => write!(
                f,
                "changed by someone else or in a pause, and so not the agent's work: {}",
                some_of(paths, 5)
            ),
            Self::NotMeasuredAgain(error) => write!(
                f,
                "the baseline's results are from before other people's changes, since {error:#}"
            ),
            Self::BaseNotTried(error) => write!(
                f,
                "what is red may have been red before this turn, which could not be tried: {error:#}"
            ),
            Self::NotPutBack(paths) => write!(
                f,
                "the agent's edits to {} were not undone, since someone else changed the same lines",
                some_of(paths, 5)
            ),
            Self::NotInherited(error) => {
                write!(f, "the last run's findings could not be looked at: {error:#}")
            }
            Self::Moved { from, to, left } => {
                write!(f, "the run followed its session to {}", to.root.display())?;
                if let Some(start) = &to.start {
                    write!(f, ", which starts from commit {start:.12}")?;
                }
                if !left.is_empty() {
                    let (edits, root) = (some_of(left, 5), from.root.display());
                    write!(f, "; the edits to {edits} in {root} are not checked there")?;
                }
                Ok(())
            }
            Self::Unjudged(why) => write!(f, "a stop went through unjudged: {why}"),
            Self::KeyFailed(key, error) => write!(f, "`{key}` failed: {error:#}"),
            Self::Replaced { path, saved } => {
                let (path, saved) = (path.display(), saved.display());
                write!(f, "the summary replaced {path}, which is saved in {saved}")
            }
            Self::NoSyncLog(error) => write!(f, "no Sync log: {error:#}"),
        }
    }
}

/// The flaky tests that `retries` has let through.
pub fn retried(record: &Record) -> Option<String> {
    let checks = record.passes().flat_map(|pass| &pass.checks).filter(|check| check.retried > 0);
    let mut names = BTreeSet::new();
    for check in checks {
        if !check.flaky.is_empty() && !check.hidden {
            names.extend(check.flaky.iter().cloned());
        } else if check.reading.outcome == Outcome::Pass {
            names.insert(check.unnamed_tests());
        }
    }
    if names.is_empty() {
        return None;
    }
    let names = Vec::from_iter(names);
    Some(format!("flaky, and passed only when run again: {}", some_of(&names, 20)))
}

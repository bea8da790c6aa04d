//! What the reader of a summary should know, though it decides nothing. `report::warning` has the
//! words.

use std::path::Path;

use anyhow::Error;

use super::journal::Place;
use super::pass::{CheckResult, Pass};

#[derive(Debug)]
pub enum Warning<'a> {
    GreenBaseline,
    /// A ratchet is red at the baseline, and names no test.
    BlindRatchet,
    /// The baseline is unproven or broken.
    NoEvidence(&'a Pass),
    /// The command that was detected for the tests ran only a linter.
    OnlyLints(&'a str),
    /// This static check could not be used at the baseline.
    LeftOut(&'a CheckResult),
    /// This host or provider cannot review, so the run goes on without its checker.
    NoChecker(&'a str),
    /// The skill was copied from another, and its hooks still name that one.
    BorrowedRoute {
        name: &'a str,
        other: String,
    },
    NoSnapshots(Error),
    SnapshotFailed(Error),
    /// These files changed while the check ran, twice.
    KeptChanging(&'a [String]),
    /// The host gives no figure for this key of `budget`.
    BlindBudget(&'a str),
    /// An earlier run changed these tests and did not pass.
    Inherited {
        run: &'a str,
        paths: &'a [String],
    },
    /// The project is too large to copy for a trial.
    TooLarge(Error),
    NotInherited(Error),
    /// Other people's changes could not be told from the agent's.
    NotAttributed(Error),
    /// Other people's changes to these files have joined the base.
    Joined(&'a [String]),
    /// The checks could not be run on the base that has them.
    NotMeasuredAgain(Error),
    /// What is red could not be tried on the base of a turn.
    BaseNotTried(Error),
    /// In these files someone else edited the same lines as an attempt that was set aside.
    NotPutBack(&'a [String]),
    /// The run followed its session to another worktree. `left` was edited in the old one.
    Moved {
        from: &'a Place,
        to: &'a Place,
        left: &'a [String],
    },
    /// A stop was allowed without a verdict, for this reason.
    Unjudged(&'a str),
    /// The command of this key of the definition failed.
    KeyFailed(&'a str, Error),
    /// The copy of the summary took the place of a file of the user's.
    Replaced {
        path: &'a Path,
        saved: &'a Path,
    },
    NoSyncLog(Error),
}

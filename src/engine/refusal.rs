//! What the engine will not do. `report::refusal` has the words.

use std::path::PathBuf;

use crate::model::definition::Detect;
use crate::model::finding::Finding;
use crate::model::pass::Pass;
use crate::model::trials::Gap;

/// Why a loop is not armed, or a run not changed.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The check was cancelled, so there is nothing to judge.
    Interrupted,
    NoSession,
    /// The session has a live run already.
    Busy {
        name: String,
        id: String,
    },
    /// No command was detected, or none that runs all of `suites`.
    NoCommand {
        kind: Detect,
        root: PathBuf,
        suites: Vec<String>,
        name: String,
    },
    /// The same for always-on, in this folder.
    NoCommandForTurns(PathBuf),
    NotInstalled(String),
    /// The check does not print the number that the loop is to improve.
    NoNumber(String),
    /// A loop that improves a number needs snapshots, to put its best files back.
    NoWayBack,
    /// The run with this id has ended.
    Over(String),
    /// The run with this id is blocked, and no person has spoken since.
    Unanswered(String),
    /// The run cannot follow its session into this worktree.
    CannotFollow(PathBuf),
    NothingToApprove(String),
    /// These files no longer hold the work that was to be approved.
    WorkAbsent(Vec<String>),
    /// These files differ from the tree that the person was shown.
    FilesMoved(Vec<String>),
    /// The pass of an approval does not pass. Unless that makes it void, the findings are approved.
    NotApproved {
        pass: Box<Pass>,
        is_void: bool,
    },
}

/// Why an item is not done.
#[derive(Debug, thiserror::Error)]
pub enum NotDone {
    /// Neither the item, the list at this path nor a loop gives a command.
    NoCheck(PathBuf),
    /// No person stands behind this command.
    NotAllowed(String),
    Red {
        showed: String,
        excerpt: String,
    },
    NotRun(String),
    StillFails,
    /// Its test was not seen to pass.
    NotSeen(String),
    BreaksOthers(Vec<String>),
    Weakened(Finding),
    NotShown(Gap),
    Rejected(String),
    NotReviewed,
}

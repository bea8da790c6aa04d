//! What the engine will not do, and why.

use std::path::PathBuf;

use crate::model::definition::Detect;
use crate::model::finding::Finding;
use crate::model::values::Span;
use crate::syntax::text::{shell_word, some_of};

pub const INTERRUPTED: &str = "the check was interrupted";

/// Why a loop is not armed, or a run not changed.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "this session already runs the loop `{name}` (run {id}); end it first with `loophook disarm`"
    )]
    Busy { name: String, id: String },
    #[error(
        "found no {kind} command in {root}{others}. Ask the user which command to use, then run \
         `loophook arm {name} --check 'COMMAND'`; in a terminal, `loophook run` takes the same"
    )]
    NoCommand { kind: Detect, root: String, others: String, name: String },
    #[error("`{0}` is not installed, so the check cannot run; install it or put it on the PATH")]
    NotInstalled(String),
    #[error(
        "the check prints no {0}; have it print `{0}=NUMBER`, or give {0} a pattern under `metrics`"
    )]
    NoNumber(String),
    #[error("no snapshot can be taken here, so the best files could not be put back")]
    NoWayBack,
    #[error("run {0} has ended; `loophook status` shows how")]
    Over(String),
    #[error("run {0} is blocked until a person types an answer in its session")]
    Unanswered(String),
}

/// Why an item is not done.
#[derive(Debug, thiserror::Error)]
pub enum NotDone {
    #[error(
        "there is no check to run: end the item with (check: `CMD`), or give {0} a line \
         **Stop condition:** `CMD` exits 0, which asks nothing else of a command"
    )]
    NoCheck(PathBuf),
    #[error(
        "no person has allowed its check yet; ask for that by running: loophook task allow {}",
        shell_word(.0)
    )]
    NotAllowed(String),
    #[error("{}", format!("{showed}\n{excerpt}").trim_end())]
    Red { showed: String, excerpt: String },
    #[error("the tests did not run: {0}")]
    NotRun(String),
    #[error("it still fails")]
    StillFails,
    #[error("it was not seen to pass, so it may be skipped or gone: {0}")]
    NotSeen(String),
    #[error("it passes, but these now fail: {}", some_of(.0, 5))]
    BreaksOthers(Vec<String>),
    #[error("{}. {} If the item needs that change, run `loophook declare \"REASON\"`.", .0, .0.remedy)]
    Weakened(Finding),
    #[error("{0}. {1}")]
    NotShown(String, String),
    #[error("the checker rejected this work: {0}")]
    Rejected(String),
    #[error(
        "the check passed, but the checker has not approved this work; run the `loop-checker` \
         agent, edit nothing, and then mark it done again"
    )]
    NotReviewed,
}

/// Why a trial shows nothing.
#[derive(Debug, thiserror::Error)]
pub enum NotTried {
    #[error("the check does not pass in a copy of the project ({0})")]
    RedInCopy(String),
    #[error(
        "the check passes in a copy of the project whose files are broken, so it tests other \
         files than the copy's"
    )]
    Elsewhere,
    #[error("the check asks a server about a commit, so it cannot be run on other files")]
    Remote,
    #[error("the check stops at its linter before it comes to the old tests")]
    Linted,
    #[error("{0} lies outside the loop's folder, or is too large, so it cannot be put back")]
    Outside(String),
    #[error("the old code is not known, since no snapshot could be taken")]
    NoSnapshot,
    #[error("the trials took longer than {0}")]
    TooSlow(Span),
}

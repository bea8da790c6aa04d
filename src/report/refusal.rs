//! What the engine will not do, and why.

use std::path::PathBuf;

use crate::model::definition::Detect;
use crate::model::finding::Finding;
use crate::syntax::text::{shell_word, some_of};

/// Why a loop is not armed.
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
    #[error("the check was weakened: {}. {}", .0, .0.remedy)]
    Weakened(Finding),
    #[error("the checker rejected this work: {0}")]
    Rejected(String),
    #[error(
        "the check passed, but the checker has not approved this work; run the `loop-checker` \
         agent, edit nothing, and then mark it done again"
    )]
    NotReviewed,
}

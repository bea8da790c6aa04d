//! Why a trial shows nothing.

use crate::model::values::Span;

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

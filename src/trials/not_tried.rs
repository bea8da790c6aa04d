//! Why a trial could not run.

use crate::model::values::Span;

#[derive(Debug, thiserror::Error)]
pub enum NotTried {
    #[error("the check does not pass in a copy of the project ({showed}). {advice}")]
    RedInCopy { showed: String, advice: String },
    #[error("tests that the change may touch skip themselves in a copy of the project. {advice}")]
    SkippedInCopy { advice: String },
    #[error("the check asks a server about a commit, so it cannot be run on other files")]
    Remote,
    #[error("the old code is not known, since no snapshot could be taken")]
    NoSnapshot,
    #[error("the check is not green: {0}")]
    Red(String),
    #[error("the tests and the code in {0} could not be taken apart: their mix does not parse")]
    Garbled(String),
    #[error("the trials took longer than {0}")]
    TooSlow(Span),
}

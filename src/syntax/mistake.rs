//! The error of every reader of hand-written files.

/// A mistake in a file that a person wrote.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
}

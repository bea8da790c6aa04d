//! The one list of a project's files, and those files at other times and in other places.

pub mod conditions;
pub mod copy;
pub mod listing;
pub mod snapshot;
#[cfg(test)]
#[cfg(unix)]
mod testing;
pub mod worktree;

pub use copy::Workspace;

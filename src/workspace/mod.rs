//! A project's files at other times and in other places.

pub mod copy;
pub mod snapshot;

pub use copy::Workspace;

//! The guard: what has been done to the tests, their harness and the code since the base.
//!
//! At arming it copies what the check depends on. Later it compares the disk with that copy, so
//! nothing that is done through git hides a change. The [`Diff`] gives the mixes of old and new on
//! which trials run, and the findings that no trial can see.

mod baseline;
mod content;
mod diff;
mod edits;
mod exits;
mod fault;
mod file;
mod fixtures;
mod harness;
mod hints;
mod hollow;
mod revision;
mod scope;
mod suite;
#[cfg(test)]
mod tests;
mod walk;
mod watch;
mod words;

pub use baseline::{Base, inherit, take_baseline};
pub use diff::Diff;
pub use file::Side;
pub use hollow::Hollow;
pub use watch::{Watch, every_runner};

//! What has been done to the tests, their harness and the code since the base.
//!
//! This compares two snapshots, and never reads the disk. The [`Diff`] gives the mixes of old and
//! new on which trials run, and the findings that no trial can see.

mod base;
mod choice;
mod companion;
mod compare;
mod content;
mod diff;
mod edits;
mod exits;
mod fault;
mod file;
mod findings;
mod fixtures;
mod harness;
mod hints;
mod installed;
mod mixes;
mod nearby;
mod probes;
mod roles;
mod scope;
mod shared_state;
mod suite;
#[cfg(test)]
mod tests;
mod watch;
mod watchlist;
mod words;

pub use base::{Base, Store};
pub use choice::TestFile;
pub use content::decode;
pub use diff::Diff;
pub use file::Side;
pub use probes::Probes;
#[cfg(test)]
#[cfg(unix)]
pub use probes::tests::probes as probes_of;
pub use roles::{is_code, is_in_data, is_test_data, is_test_file};
pub use scope::Scope;
pub use watch::{Watch, every_runner};
pub use watchlist::watchlist;

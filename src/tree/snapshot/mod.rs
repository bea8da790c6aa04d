//! Snapshots of a work tree, as trees in a private git repository.
//!
//! They hold each file's own bytes. That repository has none of the user's settings, so no filter
//! runs and no line end is converted, and it needs nothing that the user's git could prune. The
//! files of a submodule are held like any others.

mod amend;
pub mod compose;
mod create;
mod empty_folders;
mod folder;
mod index;
mod layout;
mod loose;
mod on_disk;
mod read;
pub mod rebase;
pub mod replay;
mod restore;
mod revision;
mod root;
mod series;
mod small_patch;
mod store;
mod take;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod version_1;
mod watched;

pub use restore::Restoration;
pub use root::Root;
pub use store::prune;

pub use crate::model::snapshots::Snapshots;

//! The one list of a project's files: those that git tracks or would track.
//!
//! A tracked file is always listed. An untracked one is left out if it is ignored, if a tool made
//! it, or if it lies in another worktree. Snapshots, copies and commits all use this list.

mod everything;
mod ignored;
mod rules;
mod stamp;
mod tools;
mod tracking;
mod walk;
mod watching;

pub use everything::{Visit, everything_below};
pub use ignored::changed_ignored;
pub use stamp::{Kind, Stamp};
pub use tools::{
    is_cache, is_compiled, is_filled_by_tool, is_part_of_environment, is_tied_to_its_path,
};
pub use tracking::{Tracking, git_folder, holds_worktrees, is_worktree, tracked_paths};
pub use walk::{Listing, Survey, Walk};
pub use watching::Watching;

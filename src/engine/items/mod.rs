//! A loop that is bound to a LOOP.md.
//!
//! The agent can edit the file, so the journal says what is owed: an item is owed from when the
//! run first sees it until it is proven, or dropped by a person. One that leaves the file in any
//! other way is put back.

pub mod bound_list;
mod discover;
mod done;
mod earn;
mod list;
mod sync_log;
mod tally;

pub(super) use list::bind;
pub use list::{UNFINISHED, drop_item, edit, path, vouch};
pub(super) use sync_log::log;
pub use sync_log::reviewed;
pub(super) use tally::tally;

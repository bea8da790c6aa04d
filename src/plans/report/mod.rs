//! The plans as people and scripts see them.

mod text;
mod view;

pub use text::morning;
pub use view::{RepoView, TaskView, listing};

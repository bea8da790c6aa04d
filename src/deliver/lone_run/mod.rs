//! `run --worktree`: one loop off the user's checkout, with its work on `loophook/run/NAME`.
//!
//! The branch only grows until the user has merged it. A run starts from HEAD and the work that
//! has passed. Work that has not comes back only after the baseline, so it is judged again.

mod ending;
mod history;
mod location;
mod seat;
mod site;

pub use ending::{IfRefused, deliver, deliver_or};
pub use history::pull_request;
pub use location::branch;
pub use seat::{carry_on, reopen, require_files, take_seat};
pub use site::RunSite;

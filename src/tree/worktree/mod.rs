//! A git worktree in which an agent or a check works, away from the user's checkout.
//!
//! Its HEAD is detached, so it holds no branch against the user. Their hooks do not run, and every
//! step can be repeated after a crash.

mod author;
mod checkout;
mod command;
mod furnish;
mod leftovers;
mod likeness;
mod record;
mod stage;
mod submodules;

pub use author::lacks_signature;
pub use checkout::{Worktree, claim_folder};
pub use command::git;
pub use furnish::SetUpFailed;
pub use leftovers::MAX_KEPT_BYTES;
pub use record::env;
pub use stage::Selection;
pub use submodules::{Submodule, unpublished_submodules};

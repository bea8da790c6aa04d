//! Unattended work: loophook launches the agent, instead of being called by it.

mod ask;
pub mod branch_review;
mod crew;
mod drive;
mod launch;
mod ledger;
mod limits;
pub mod provider;
pub mod relay;
mod seat;

pub use ask::{Conversation, Outcome, Progress, Request, Watch, ask};
pub use crew::{Crew, Options};
pub use drive::{Stop, drive};
pub use ledger::{Ledger, death};
pub use limits::lift as lift_limits;
pub use seat::Seat;

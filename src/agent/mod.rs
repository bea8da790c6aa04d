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
mod request;
mod seat;
mod watch;

pub use ask::{TurnOutcome, ask};
pub use crew::{Crew, Options};
pub use drive::{Stop, drive};
pub use ledger::Ledger;
pub use limits::lift as lift_limits;
pub use request::{Conversation, Request};
pub use seat::Seat;
pub use watch::{Progress, Watch};

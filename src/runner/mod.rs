//! Unattended work: loophook launches the agent, instead of being called by it.

mod ask;
mod crew;
mod launch;
mod limits;
pub mod plan;
pub mod provider;
pub mod relay;
pub mod supervisor;
mod worktree;

pub use ask::{Answer, Conversation, Outcome, Progress, Request, Watch, ask};
pub use crew::{Crew, Options};

/// Names the run's session in the environment of the agents that work for it.
pub const SESSION_VARIABLE: &str = "LOOPHOOK_SESSION";

mod agents;
mod edit;
pub mod fleet;
mod model;
mod sandbox;
mod session;
mod wire;

pub use agents::{Agent, AgentRun, installed, tools};
pub use model::{Model, Step, api_error, api_error_with, hang, say, shell, tool, with};
pub use sandbox::{LOOPHOOK, Output, Sandbox, wait_for};
pub use session::{Reply, Session, TAP};
pub use wire::{Protocol, TOKENS_PER_REPLY};

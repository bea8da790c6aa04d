mod agents;
mod browser;
mod dashboard;
mod edit;
pub mod fleet;
mod http;
mod model;
mod sandbox;
mod session;
mod transcript;
mod wire;

pub use agents::{Agent, AgentRun, installed, tools};
pub use browser::Browser;
pub use dashboard::Dashboard;
pub use model::{Model, Step, api_error, api_error_with, hang, say, shell, tool, with};
pub use sandbox::{LOOPHOOK, Output, Sandbox, wait_for};
pub use session::{Reply, Session, TAP};
pub use wire::{Protocol, TOKENS_PER_REPLY};

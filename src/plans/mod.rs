//! Written plans: their state, what is ready, and carrying out one task.

pub mod account;
mod actions;
mod baseline;
pub mod branch;
mod cells;
pub mod choice;
mod config;
pub mod contract;
pub mod dispatch;
pub mod github;
pub mod handover;
pub mod history;
pub mod ingest;
mod merge;
pub mod planner;
mod prompts;
mod proposal;
pub mod publish;
mod recheck;
mod replay;
pub mod report;
pub mod repos;
mod rows;
pub mod schedule;
pub mod shift;
mod sources;
pub mod state;
pub mod supervisor;
mod task;
mod trees;
pub mod trust;
mod update;

pub use actions::{answer, approve_finished, give_trust, remove, task_of};
pub use history::reject;
pub use report::listing;

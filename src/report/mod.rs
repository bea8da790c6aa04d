//! What a person or an agent reads. The facts are the journal's; only the words are here.

pub mod aim;
pub mod always;
pub mod announce;
pub mod audit;
pub mod brief;
pub mod change;
pub mod delivery;
pub mod ending;
pub mod feedback;
pub mod finding;
pub mod items;
pub mod log;
pub mod next;
pub mod objection;
pub mod output;
pub mod places;
pub mod progress;
pub mod pull_request;
mod refusal;
pub mod reviewer;
pub mod signs;
pub mod status;
pub mod summary;
pub mod trials;
pub mod view;
pub mod warning;

//! What a person or an agent reads. The facts are the journal's; only the words are here.

pub mod audit;
pub mod brief;
pub mod change;
pub mod ending;
pub mod feedback;
pub mod items;
pub mod log;
pub mod refusal;
pub mod reviewer;
pub mod status;
pub mod summary;
pub mod trials;
pub mod warning;

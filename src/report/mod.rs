//! What a person or an agent reads. The facts are the journal's; only the words are here.

pub mod brief;
pub mod feedback;
pub mod items;
pub mod summary;

//! Lists of work that people write in Markdown.

pub mod loop_md;
pub mod plan;
pub mod said;

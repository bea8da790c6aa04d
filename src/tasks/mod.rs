//! Lists of work that people write: a LOOP.md, tables, checklists and the stories of a `prd.json`.

mod acceptance;
mod checklist;
mod criteria;
mod listed;
pub mod loop_md;
mod notation;
pub mod plan;
pub mod said;
mod stories;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use stories::is_json;

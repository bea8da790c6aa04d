//! The languages that people and tools write, with one reader for each.

pub mod markdown;
pub mod mistake;
pub mod recipes;
pub mod shell;
pub mod source;
pub mod text;
pub mod yaml;

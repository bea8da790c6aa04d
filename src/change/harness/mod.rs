//! The harness: what stands between the check's command and the code that it judges.

pub mod config;
pub mod harness_file;
pub mod ignores;
mod keys;
pub mod reach;
mod recipes;
pub mod settings;
pub mod shadows;
pub mod split;
mod statements;
pub mod suppressions;
pub mod tools;

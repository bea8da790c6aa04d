//! The operating system: the terminal, files, git and process trees.

pub mod awake;
pub mod confine;
pub mod console;
pub mod files;
pub mod gh;
pub mod git;
pub mod git_variables;
pub mod names;
pub mod owned;
pub mod parallel;
pub mod process;
pub mod progress;
pub mod servers;
pub mod user_files;
pub mod version;
pub mod versioned;
pub mod wait;

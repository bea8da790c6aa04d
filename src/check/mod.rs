//! Running a check, and reading what it showed.

pub mod detect;
pub mod read;

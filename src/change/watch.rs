//! What a comparison of two snapshots needs to know of a loop: its commands, tools and globs.

use std::collections::BTreeSet;
use std::path::Path;

use super::harness::tools::Tool;

/// What a loop's checks depend on.
pub struct Watch<'a> {
    /// The loop's folder, from which all other paths start. It is never read.
    pub root: &'a Path,
    /// Every check's command.
    pub commands: Vec<String>,
    /// The tools that were recognised in the checks' output.
    pub tools: Vec<String>,
    pub runs_tests: bool,
    /// The tests that the checks' output named.
    pub reported: Vec<&'a str>,
    /// The report files that the checks write.
    pub reports: Vec<String>,
    /// Globs for the files that are tests. If there are any, they replace the guess.
    pub tests: &'a [String],
    pub protect: Vec<String>,
    pub allow: &'a [String],
    /// The files that the checks are known to write.
    pub written: BTreeSet<String>,
}

/// The [`Watch::tools`] of a check that may run any test runner.
pub fn every_runner() -> Vec<String> {
    Tool::RUNNERS.iter().map(Tool::to_string).collect()
}

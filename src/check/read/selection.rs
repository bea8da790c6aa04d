//! Whether a runner chooses its tests by what has changed. Two runs of such a check run different
//! tests, so a test that is absent from one has not been lost.

use crate::runners::python;
use crate::runners::reader::command::{CheckLine, CheckOutput};
use crate::runners::reader::scan::Scan;
use crate::syntax::text::listed;
use crate::sys::files::TextFile;

/// The options of pytest and its plugins, Vitest, Jest, Playwright, RSpec, Nx and Turborepo.
const OPTIONS: &str = "--testmon --testmon-forceselect --picked --lf --last-failed --sw --stepwise \
    --changed --onlyChanged --changedSince --lastCommit --onlyFailures --findRelatedTests \
    --only-changed --only-failures --affected";

/// What they print, for where a script hides the command.
const SIGNS: &[&str] = &[
    "\ntestmon: ",
    "\nrun-last-failure: ",
    "Ran all test suites related to ",
    "No tests found related to files changed",
    "No test files found, exiting with code 0",
];

pub fn is_by_change(output: &CheckOutput, command: &CheckLine) -> bool {
    command.has_word(|word| listed(OPTIONS, word.before("=")))
        || command.calls(&["nx affected", "vitest related", "jest -o"])
        || output.text.contains_any(SIGNS)
        || command.calls(&["pytest"]) && has_testmon_in_settings(output)
}

/// Under `-q`, testmon prints nothing of its own.
fn has_testmon_in_settings(output: &CheckOutput) -> bool {
    let Some(root) = output.root else { return false };
    let is_switch = |line: &str| line.starts_with("addopts") && line.contains("--testmon");
    let mut files =
        python::pytest_settings().filter_map(|name| TextFile::read(&root.join(name)).ok());
    files.any(|file| file.text.lines().any(is_switch))
}

//! AVA, which leaves the passed tests out of its summary when one has failed.

use super::reader::rules::{LineRules, Says};
use super::reader::run::{Log, TestStatus, ToolKind, ToolReader};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "ava",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &["ava"],
    marks: &[
        "  ✘ ",
        " test passed",
        " tests passed",
        " test failed",
        " tests failed",
        " test skipped",
        " tests skipped",
        " uncaught exception",
        " unhandled rejection",
        " hook failed",
    ],
    read: |log, runs| RULES.read(log, runs),
    short_name: |name| name.after_last(" › "),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["ava"],
    flags: "-m=* --match=* -v --verbose -s --serial --fail-fast",
    letters: "",
    operands: Operands::Files,
};

const RULES: LineRules = LineRules {
    signs: &["  ─", "  ✘ [fail]: {}", "  {n} test failed", "  {n} tests failed"],
    lines: &[
        ("  ✔ [expected fail] {name}", Says::Skipped),
        ("  ✔ {name}", Says::Passed),
        ("  - [{}] {name}", Says::Skipped),
        ("  ✘ [{}]: {name}", Says::Failed),
        ("  ✘ Couldn’t find any {}", Says::Empty),
        ("  ✘ No tests found in {}", Says::Fault("a test file has no tests")),
        ("  ✘ Timed out while running tests", Says::Fault("the tests timed out")),
        ("  ✘ {} exited {}", Says::Fault("a test file failed")),
        ("  ─", Says::Detail),
        ("  Uncaught exception in {}", Says::Detail),
        ("  Unhandled rejection in {}", Says::Detail),
        ("  {passed} test{} passed", Says::Subtotal),
        ("  {failed} test{} failed", Says::Subtotal),
        ("  {skipped} test{} skipped", Says::Subtotal),
        ("  {skipped} test{} todo", Says::Subtotal),
        ("  {skipped} known failure{}", Says::Subtotal),
        ("  {n} hook{} failed", Says::DidNotBuild),
        ("  {n} uncaught exception{}", Says::DidNotBuild),
        ("  {n} unhandled rejection{}", Says::Fault("a rejection was not handled")),
    ],
    name: title,
};

/// The error's message follows a failed test's title, which stands alone above its details.
fn title(log: &Log, printed: &str, status: TestStatus) -> String {
    let lines = log.below(printed).take(if status == TestStatus::Failed { 5_000 } else { 0 });
    let headings = lines.filter(|line| line.indent() == 2).map(str::trim_start);
    let title = headings.filter(|title| printed.starts_with(title)).max_by_key(|title| title.len());
    title.unwrap_or(printed.untimed()).to_owned()
}

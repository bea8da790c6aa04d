//! JUnit 4's own runner, which leaves ignored tests out of its count.

use super::reader::rules::{LineRules, Says};
use super::reader::run::{ToolKind, ToolReader};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "JUnitCore",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &[],
    marks: &["JUnit version ", "\nOK (", ",  Failures: "],
    read: |log, runs| RULES.read(log, runs),
    short_name: |name| name.after_last(" > "),
};

const RULES: LineRules = LineRules {
    signs: &["JUnit version {}", "OK ({n} tests)", "OK (1 test)", "Tests run: {n},  Failures: {n}"],
    lines: &[
        ("JUnit version {}", Says::Start),
        ("{n}) initializationError({})", Says::DidNotBuild),
        ("{n}) {name}({suite})", Says::Failed),
        ("OK ({total} tests)", Says::Summary),
        ("OK ({total} test)", Says::Summary),
        ("Tests run: {total},  Failures: {failed}", Says::Summary),
    ],
    ..LineRules::DEFAULT
};

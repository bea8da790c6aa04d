//! Ruby's test-unit.

use super::reader::rules::{LineRules, Says};
use super::reader::run::{ToolKind, ToolReader};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "test-unit",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &[],
    marks: &["Loaded suite ", " omissions, ", "\nFailure: "],
    read: |log, runs| RULES.read(log, runs),
    short_name: |name| name.after_last(" > "),
};

const RULES: LineRules = LineRules {
    signs: &["Started", "{n} tests, {} omissions, {n} notifications"],
    lines: &[
        ("Loaded suite {}", Says::Start),
        ("Failure: {name}({suite}){}", Says::Failed),
        ("Error: {name}({suite}):{}", Says::Failed),
        ("Pending: {name}({suite}):{}", Says::Skipped),
        ("Omission: {} [{name}({suite})]", Says::Skipped),
        ("====={}", Says::Nothing),
        (
            "{total} tests, {n} assertions, {failed} failures, {failed} errors, \
             {skipped} pendings, {skipped} omissions, {n} notifications",
            Says::Summary,
        ),
    ],
    ..LineRules::DEFAULT
};

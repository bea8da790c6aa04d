//! golangci-lint's text format. Before version 2 it prints no total.

use super::reader::rules::{LineRules, Says};
use super::reader::run::{ToolKind, ToolReader};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "golangci-lint",
    kind: ToolKind::Lint,
    is_steered: false,
    commands: &["golangci-lint run"],
    marks: &[" issues:\n", " issues.\n"],
    read: |log, runs| RULES.read(log, runs),
    short_name: |name| name,
};

const RULES: LineRules = LineRules {
    signs: &["{n} issues:", "0 issues."],
    lines: &[
        ("{}.go:{n}:{} (typecheck)", Says::DidNotBuild),
        ("{}.go:{n}:{} ({name})", Says::Finding),
        ("{failed} issues:", Says::Summary),
        ("{failed} issues.", Says::Summary),
        ("* {}: {failed}", Says::Subtotal),
        ("level=error {}no go files to analyze{}", Says::Empty),
        ("level=error {}", Says::Fault("golangci-lint could not run")),
    ],
    name: |_, linter, _| linter.after_last(" (").into(),
};

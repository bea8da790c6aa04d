//! The pretty formatter of bats. Into a pipe it writes TAP unless told otherwise.

use super::reader::rules::{LineRules, Says};
use super::reader::run::{ToolKind, ToolReader};
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "bats",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &["bats"],
    marks: &[" ✗ "],
    read: |log, runs| RULES.read(log, runs),
    short_name: |name| name,
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["bats"],
    flags: "-f=* --filter=* -t --tap",
    letters: "",
    operands: Operands::Files,
};

const RULES: LineRules = LineRules {
    signs: &["{n} test{}, {n} failure{}"],
    lines: &[
        ("{n} tests, {n} assertions, {}", Says::Nothing),
        (
            "{total} test{}, {failed} failure{}, {skipped} skipped, {skipped} not run{}",
            Says::Summary,
        ),
        ("{total} test{}, {failed} failure{}, {skipped} skipped{}", Says::Summary),
        ("{total} test{}, {failed} failure{}, {skipped} not run{}", Says::Summary),
        ("{total} test{}, {failed} failure{}", Says::Summary),
        ("{} ✗ {name}", Says::Failed),
        ("{} ✓ {name}", Says::Passed),
        ("{} - {name} (skipped{})", Says::Skipped),
    ],
    ..LineRules::DEFAULT
};

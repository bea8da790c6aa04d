//! Playwright's list, line and dot reporters. A test that passed on a retry has passed.

use super::reader::rules::{LineRules, Says};
use super::reader::run::{ToolKind, ToolReader};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "playwright",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &["playwright test"],
    marks: &[
        " test using ",
        " tests using ",
        " passed (",
        " failed\n",
        " skipped\n",
        " part of any test",
    ],
    read: |log, runs| RULES.read(log, runs),
    short_name: |name| name.after_last(" › "),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["playwright test"],
    flags: "-g=* --grep=* --project=* --workers=* -x --reporter=line --reporter=list \
            --reporter=dot",
    letters: "",
    operands: Operands::Paths,
};

const RULES: LineRules = LineRules {
    signs: &[
        "Running {n} test{} using {n} worker{}",
        "  {n} passed ({n}{})",
        "    {}:{n}:{n} › {}",
    ],
    lines: &[
        ("Running {total} test{} using {n} worker{}", Says::Start),
        ("  ✓ {}{n} {name}", Says::Passed),
        ("  ok {}{n} {name}", Says::Passed),
        ("  - {}{n} {name}", Says::Skipped),
        // A heading may end with the step that failed, so the names are those of the summary.
        ("  {n}) {} › {}", Says::Detail),
        ("[{n}/{n}] {}", Says::Nothing),
        ("  {failed} failed", Says::Subtotal),
        ("  {failed} interrupted", Says::Subtotal),
        ("  {passed} flaky", Says::Subtotal),
        ("  {skipped} skipped", Says::Subtotal),
        ("  {passed} passed ({})", Says::Subtotal),
        (
            "  {n} error{} not a part of any test{}",
            Says::Fault("an error occurred outside any test"),
        ),
        ("    {name}", Says::Listed),
        ("SyntaxError: {}: {} ({n}:{n})", Says::DidNotBuild),
        ("Error: No tests found{}", Says::Empty),
    ],
    name: |_, name, _| {
        let name = name.trim_end_matches(['─', ' ']).untimed().before(" (retry #");
        // The line and the column change with every edit above the test.
        name.scan("{}:{n}:{n} › {}")
            .map_or(name.into(), |[file, _, _, test]| format!("{file} › {test}"))
    },
};

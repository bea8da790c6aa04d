//! PHPUnit's default printer.

use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "phpunit",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &["phpunit"],
    marks: &["by Sebastian Bergmann", ", Assertions: ", "\nOK (", "No tests executed!"],
    read,
    short_name: |name| name.after_last("::"),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["phpunit"],
    flags: "--filter=* --testsuite=* --testdox --stop-on-failure --no-coverage",
    letters: "",
    operands: Operands::Paths,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut in_failures = false;
    for line in log.lines() {
        if line.fits("PHPUnit {n}.{} by Sebastian Bergmann{}") {
            runs.begin(line);
        } else if let Some([total]) = line
            .scan("OK ({n} test{}, {n} assertion{})")
            .or(line.scan("Tests: {n}, Assertions: {}"))
        {
            let failed = line.total_after(&["Failures:", "Errors:"]);
            runs.finish(
                line,
                Counts::out_of(
                    total.number(),
                    failed,
                    line.total_after(&["Skipped:", "Incomplete:"]),
                ),
            );
            in_failures = false;
        } else if line == "No tests executed!" {
            runs.close(line).empty = true;
        } else if let Some([_, _, kind]) = line.scan("There {} {n} {}:") {
            in_failures = kind.starts_with_any(&["failure", "error"]);
        } else if in_failures {
            let run = runs.current(line);
            if let Some([_, name]) = line.scan("{n}) {}") {
                run.fail(name.before(" ("));
            }
            run.quote(line);
        }
    }
}

//! `bun test`, which prints an error before the name of its test.

use super::node;
use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "bun test",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &["bun test"],
    marks: &["bun test v", "(fail) ", " pass\n", " fail\n", " skip\n", " across "],
    read,
    short_name: |name| name.after_last(" > "),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["bun test"],
    flags: "-t=* --test-name-pattern=* --timeout=* --bail",
    letters: "",
    operands: Operands::Paths,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut previous = &log.text[..0];
    let mut totals = Counts::default();
    for line in log.lines() {
        if line.fits("bun test v{n}.{}") {
            runs.begin(line);
            (previous, totals) = (line, Counts::default());
        } else if line.fits("Ran {n} test{} across {n} file{}") {
            runs.finish(line, std::mem::take(&mut totals));
        } else if let Some([number, label]) = line.trim_start().scan("{n} {}")
            && line.indent() > 0
        {
            totals = totals + node::total(label, number.number());
        } else if runs.is_open()
            && line.starts_with_any(&[
                "No tests found!",
                "error: 0 test files",
                "The following filters did not match",
            ])
        {
            runs.close(line).empty = true;
        } else if let Some((mark, test)) = line.split_once(' ')
            && runs.is_open()
        {
            let status = match mark {
                "(pass)" | "✓" => TestStatus::Passed,
                "(fail)" | "✗" => TestStatus::Failed,
                "(skip)" | "(todo)" | "»" => TestStatus::Skipped,
                _ => continue,
            };
            let run = runs.current(line);
            run.record(status, test.untimed());
            if status == TestStatus::Failed {
                run.quote(test.untimed());
                run.quote(log.between(previous, line));
            }
            previous = line;
        }
    }
}

//! Minitest, also under Rails, which prints each failure as it happens and without a number.

use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "minitest",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &["rails test"],
    marks: &["# Running:", " assertions, ", "Failure:\n", "Error:\n"],
    read,
    short_name: |name| name.after_last("#"),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["rails test"],
    flags: "-n=* --name=* -v --verbose -f --fail-fast -b",
    letters: "",
    operands: Operands::Paths,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut in_failure = false;
    // Between the start and the time that the run took, a summary is one that a test printed.
    let mut is_running = false;
    for line in log.lines() {
        is_running &= !line.starts_with("Finished ");
        let heading = line.trim_start().scan("{n}) {}").map_or(line, |[_, heading]| heading);
        if line == "# Running:" {
            runs.begin(line);
            is_running = true;
        } else if line.fits("{n} {}, {n} assertions, {n} failures, {n} errors, {n} skips") {
            if is_running
                && log
                    .below(line)
                    .take_while(|next| *next != "# Running:")
                    .any(|next| next.fits("Finished in {} runs/s{}"))
            {
                continue;
            }
            let failed = line.total_of(&["failures", "errors"]);
            runs.finish(line, Counts::out_of(line.number(), failed, line.total_of(&["skips"])));
            in_failure = false;
        } else if matches!(heading, "Failure:" | "Error:" | "Skipped:") {
            let test =
                log.below(line).next().filter(|next| next.contains('#') && next.ends_with(':'));
            in_failure = heading != "Skipped:" && test.is_some();
            if let Some(test) = test
                && in_failure
            {
                runs.current(line).fail(test.trim_end_matches(':').before(" ["));
            }
        } else if let Some([test, _, _, result]) = line.scan("{} = {n}.{n} s = {}") {
            match result {
                "." => runs.current(line).record(TestStatus::Passed, test),
                "S" => runs.current(line).record(TestStatus::Skipped, test),
                _ => runs.current(line).fail(test),
            }
        } else if line.starts_with_any(&["Finished in ", "bin/rails test ", "rails test "]) {
            in_failure = false;
        } else if in_failure {
            runs.current(line).quote(line);
        } else if runs.is_open()
            && line.bytes().all(|dot| b".SFE".contains(&dot))
            && line.contains(['F', 'E'])
        {
            runs.current(line).counts.failed = Some(1);
        }
    }
}

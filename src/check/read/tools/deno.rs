//! `deno test`. Steps are not counted, only the tests that hold them.

use crate::check::read::run::{Counts, Kind, Log, Runs, Status, Tool};
use crate::check::read::scan::Scan;

pub const TOOL: Tool = Tool {
    name: "deno test",
    kind: Kind::Tests,
    commands: &["deno test"],
    marks: &[" from ./", " passed | ", " passed (", "No test modules found"],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut Runs) {
    let mut in_errors = false;
    for line in log.lines() {
        if line.fits("running {n} test{} from {}") {
            runs.current(line).opened = true;
        } else if line.fits("{} | {n} passed{}| {n} failed{}")
            && line.starts_with_any(&["ok ", "FAILED "])
        {
            let counts = Counts::tests(
                line.total_of(&["passed"]),
                line.total_of(&["failed"]),
                line.total_of(&["ignored"]),
            );
            runs.finish(line, counts);
        } else if line == "error: No test modules found" {
            runs.close(line).empty = true;
        } else if line == " ERRORS" || line == " FAILURES" {
            in_errors = line == " ERRORS";
        } else if in_errors {
            runs.current(line).quote(line);
        } else if let Some([test, result]) =
            line.scan("{} ... {} ({}").filter(|_| runs.is_open() && line.indent() == 0)
        {
            match result {
                "ok" => runs.current(line).record(Status::Passed, test),
                "ignored" => runs.current(line).record(Status::Skipped, test),
                _ => runs.current(line).fail(test),
            }
        }
    }
}

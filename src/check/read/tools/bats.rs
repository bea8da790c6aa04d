//! The pretty formatter of bats. Into a pipe it writes TAP unless told otherwise.

use crate::check::read::run::{Counts, Kind, Log, Runs, Status, Tool};
use crate::check::read::scan::Scan;

pub const TOOL: Tool = Tool {
    name: "bats",
    kind: Kind::Tests,
    commands: &["bats"],
    marks: &[" ✗ "],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut Runs) {
    let is_summary = |line: &str| line.fits("{n} test{}, {n} failure{}");
    if !log.lines().any(is_summary) {
        return;
    }
    let mut in_failure = false;
    for line in log.lines() {
        if is_summary(line) {
            let skipped = line.total_of(&["skipped", "not"]);
            runs.finish(line, Counts::out_of(line.number(), line.total_of(&["failure"]), skipped));
            in_failure = false;
        } else if let Some((_, test)) = line.split_once(" ✗ ") {
            let run = runs.current(line);
            run.fail(test.untimed());
            run.quote(test.untimed());
            in_failure = true;
        } else if let Some((_, test)) = line.split_once(" ✓ ") {
            runs.current(line).record(Status::Passed, test.untimed());
            in_failure = false;
        } else if let Some([_, test]) = line.scan("{} - {} (skipped{})") {
            runs.current(line).record(Status::Skipped, test);
            in_failure = false;
        } else if in_failure {
            runs.current(line).quote(line);
        }
    }
}

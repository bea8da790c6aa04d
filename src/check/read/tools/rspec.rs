//! RSpec. A name is the full description, whose parts cannot be told apart.

use super::{Kind, Tool};
use crate::check::read::run::{Counts, Log, Runs};
use crate::check::read::scan::Scan;

pub const TOOL: Tool = Tool {
    name: "rspec",
    kind: Kind::Tests,
    commands: &["rspec"],
    marks: &[" example, ", " examples, ", "\nrspec ./"],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut Runs) {
    let mut in_failures = false;
    for line in log.lines() {
        if line.fits("{n} example{}, {n} failure{}") {
            let counts = Counts::out_of(
                line.number(),
                line.total_of(&["failure"]),
                line.total_of(&["pending"]),
            );
            let run = runs.current(line);
            if line.contains("outside of examples") {
                run.fault.get_or_insert("an error occurred outside of examples");
            }
            runs.finish(line, counts);
            in_failures = false;
        } else if let Some([_, name]) = line.scan("rspec {} # {}") {
            runs.latest(line).fail(name);
        } else if line == "Failures:"
            || line.starts_with_any(&["An error occurred ", "While loading "])
        {
            in_failures = true;
            if line.contains("hile loading ") {
                runs.current(line).did_not_build();
            }
        } else if line.starts_with("Finished in ") {
            in_failures = false;
        } else if in_failures {
            // The backtrace starts with `#`.
            let run = runs.current(line);
            if line.trim_start().starts_with("# ") { run.show(line) } else { run.quote(line) }
        }
    }
}

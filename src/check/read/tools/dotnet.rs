//! `dotnet test`, one run for each test project.

use crate::check::read::run::{Counts, Kind, Log, Runs, Tool};
use crate::check::read::scan::Scan;

pub const TOOL: Tool = Tool {
    name: "dotnet test",
    kind: Kind::TestsInParts,
    commands: &["dotnet test"],
    marks: &[
        "!  - Failed:",
        "Test summary: total:",
        "Test run summary: ",
        "\nTotal tests: ",
        "No test is available in",
        "No test matches the given",
    ],
    read,
    short_name: |name| name.before("(").after_last("."),
};

fn read(log: &Log, runs: &mut Runs) {
    let mut in_failure = false;
    for line in log.lines() {
        if line.fits("{}! {}- Failed: {}, Passed: {}") || line.starts_with("Test summary: total:") {
            runs.finish(line, counts(line));
            in_failure = false;
        } else if line.starts_with("Test run summary: ") || line.fits("Total tests: {n}") {
            // These two forms give each total a line of its own.
            let totals =
                log.below(line).take(8).take_while(|next| next.is_empty() || next.starts_with(' '));
            runs.finish(line, counts(&totals.collect::<String>()));
            in_failure = false;
        } else if let Some([name]) = line.scan("  Failed {} [{}s]") {
            let run = runs.current(line);
            run.fail(name);
            run.quote(name);
            in_failure = true;
        } else if line.starts_with_any(&["No test is available in", "No test matches the given"]) {
            runs.close(line).empty = true;
        } else if line.contains("): error CS") {
            let run = runs.current(line);
            run.did_not_build();
            run.quote(line);
        } else if in_failure {
            in_failure = !line.starts_with_any(&["  Passed ", "  Skipped "]);
            runs.current(line).quote(line);
        }
    }
}

fn counts(totals: &str) -> Counts {
    Counts::tests(
        totals.total_after(&["Passed:", "succeeded:"]),
        totals.total_after(&["Failed:", "failed:"]),
        totals.total_after(&["Skipped:", "skipped:"]),
    )
}

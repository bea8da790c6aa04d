//! RSpec. A name is the full description, whose parts cannot be told apart.

use serde_json::Value;

use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "rspec",
    kind: ToolKind::Tests,
    commands: &["rspec"],
    marks: &["\"summary_line\":", " example, ", " examples, ", "\nrspec ./"],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut in_failures = false;
    for line in log.lines() {
        if let Some(report) = json_report(line) {
            let run = runs.current(line);
            for example in report["examples"].as_array().into_iter().flatten() {
                let status = match example["status"].as_str() {
                    Some("passed") => TestStatus::Passed,
                    Some("pending") => TestStatus::Skipped,
                    _ => TestStatus::Failed,
                };
                run.record(status, example["full_description"].as_str().unwrap_or_default());
                run.count(status);
                if let Some(message) = example["exception"]["message"].as_str() {
                    run.quote(message);
                }
            }
            if report["summary"]["errors_outside_of_examples_count"].as_u64() > Some(0) {
                run.did_not_build();
                run.quote(report["messages"][0].as_str().unwrap_or_default());
            }
            runs.close(line);
        } else if line.fits("{n} example{}, {n} failure{}") {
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

/// What `--format json` prints, with no line end before or after it.
fn json_report(line: &str) -> Option<Value> {
    let start = line.find("{\"version\":")?;
    if !line.contains("\"summary_line\":") {
        return None;
    }
    serde_json::Deserializer::from_str(&line[start..]).into_iter().next()?.ok()
}

//! `ruff check`, in its full and concise formats, and `ruff format --check`.

use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "ruff",
    kind: ToolKind::Lint,
    is_steered: false,
    commands: &["ruff"],
    marks: &[
        " error.\n",
        " errors.\n",
        " remaining).",
        "No Python files found",
        " would be reformatted",
    ],
    read,
    short_name: |name| name,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut in_finding = false;
    for line in log.lines() {
        let place =
            log.below(line).next().filter(|next| next.trim_start().fits("--> {}.py{}:{n}:{n}"));
        let concise = line.scan("{}.py{}:{n}:{n}: {}").map(|[_, _, _, _, finding]| finding);
        if let Some(finding) = concise
            .or(place.map(|_| line))
            .filter(|finding| !finding.starts_with_any(&["error: ", "note: "]))
        {
            let rule = finding
                .scan("error[{}]{}")
                .map_or(finding.before(" "), |[rule]| rule)
                .trim_end_matches(':');
            let run = runs.current(line);
            if matches!(rule, "invalid-syntax" | "SyntaxError" | "E999") {
                run.did_not_build()
            } else {
                run.fail(rule)
            }
            run.quote(line);
            run.fingerprint.add(place.unwrap_or_default());
            in_finding = true;
        } else if line.fits("Found {n} error.") || line.fits("Found {n} errors.") {
            if log.named || runs.is_open() {
                runs.finish(line, Counts::findings(line.total_of(&["error"])));
            }
            in_finding = false;
        } else if line.fits("Found {n} error{} ({n} fixed, {n} remaining).") {
            runs.finish(line, Counts::findings(line.total_of(&["remaining"])));
            in_finding = false;
        } else if line.starts_with("Would reformat: ") {
            runs.current(line).quote(line);
        } else if line.fits("{n} file{} would be reformatted{}") {
            runs.finish(line, Counts::findings(line.number()));
        } else if line.starts_with("warning: No Python files found") {
            runs.close(line).empty = true;
        } else if line == "ruff failed" {
            runs.close(line).fault = Some("ruff could not run");
        } else if in_finding {
            runs.current(line).show(line);
        }
    }
}

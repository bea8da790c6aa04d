//! Jest. It indents whatever tests log, so only lines at the margin are its own.

use super::reader::run::{
    Counts, Log, SuiteStack, TestStatus, ToolKind, ToolReader, ToolRun, ToolRuns,
};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "jest",
    kind: ToolKind::Tests,
    is_steered: true,
    commands: &["jest", "react-scripts test"],
    marks: &["Test Suites: ", "Tests: ", "  ● ", "No tests found"],
    read,
    short_name: |name| name.after_last(" › "),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["jest", "react-scripts test"],
    flags: "--no-color --no-coverage --silent --passWithNoTests -t=* --testNamePattern=* \
            --testPathPattern=* --testPathPatterns=* --runTestsByPath --findRelatedTests \
            --verbose --bail -i --runInBand --ci --coverage=false --watchAll=false --listTests",
    letters: "",
    operands: Operands::Paths,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut file = "";
    // The list of tests under a file's line, which ends at a blank line.
    let mut listing: Option<SuiteStack> = None;
    let mut in_failure = false;
    for line in log.lines() {
        if let Some(path) = file_line(line) {
            (file, listing, in_failure) = (path, Some(SuiteStack::default()), false);
            runs.current(line);
        } else if line.fits("Test Suites: {}{n} total") {
            in_failure = false;
            let run = runs.current(line);
            if line.total_of(&["failed"]) > 0 {
                run.fault.get_or_insert("a test file failed");
            }
            run.partial =
                line.total_of(&["failed", "skipped", "passed"]) < line.total_of(&["total"]);
        } else if line.fits("Tests: {}{n} total") {
            let skipped = line.total_of(&["skipped", "todo"]);
            let counts =
                Counts::tests(line.total_of(&["passed"]), line.total_of(&["failed"]), skipped);
            runs.finish(line, counts);
        } else if line.starts_with_any(&["No tests found, exiting", "No tests found related"]) {
            runs.close(line).empty = true;
        } else if line.starts_with("Jest: ") && line.contains("threshold") {
            let run = runs.latest(line);
            run.fault = Some("coverage is below its threshold");
            run.quote(line);
        } else if let Some(title) = line.strip_prefix("  ● ") {
            listing = None;
            in_failure = title != "Console" && (log.named || !file.is_empty());
            match title {
                _ if title.starts_with(" process.exit called") => {
                    runs.current(line).void = Some(ToolRun::CUT_SHORT)
                }
                _ if !in_failure || title.starts_with(' ') => in_failure = false,
                "Test suite failed to run" => runs.current(line).did_not_build(),
                _ => runs.current(line).fail(full_name(file, title)),
            }
            if in_failure {
                runs.current(line).quote(&full_name(file, title));
            }
        } else if in_failure && (line.is_empty() || line.starts_with("    ")) {
            runs.current(line).quote(line);
        } else if let Some(outline) = listing.as_mut()
            && line.starts_with("  ")
        {
            match listed_test(line.trim_start()) {
                Some((status, test)) => {
                    runs.current(line)
                        .record(status, full_name(file, &outline.name(line, test, " › ")));
                }
                None => outline.enter(line, line.trim_start()),
            }
        } else {
            (listing, in_failure) = (None, false);
        }
    }
}

/// `FAIL test/a.test.js (5.1 s)`. With colour the word is padded.
fn file_line(line: &str) -> Option<&str> {
    let line = line.strip_prefix(' ').unwrap_or(line);
    let path = line.strip_prefix("PASS ").or(line.strip_prefix("FAIL "))?.before(" (").trim();
    (path.ends_with_any(&["js", "jsx", "ts", "tsx"]) && !path.contains(" > ")).then_some(path)
}

fn full_name(file: &str, test: &str) -> String {
    // With colour, a project's name is padded too.
    let file = file.replacen("  ", " ", 1);
    if file.is_empty() { test.to_owned() } else { format!("{file} › {test}") }
}

fn listed_test(text: &str) -> Option<(TestStatus, &str)> {
    let (mark, test) = text.split_once(' ')?;
    match mark {
        "✓" | "√" => Some((TestStatus::Passed, test.untimed())),
        "✕" | "×" => Some((TestStatus::Failed, test.untimed())),
        "○" | "✎" => Some((
            TestStatus::Skipped,
            test.trim_start_matches("skipped ").trim_start_matches("todo "),
        )),
        _ => None,
    }
}

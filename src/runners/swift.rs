//! XCTest and Swift Testing, under `swift test` or xcodebuild. Both report in one call, and either
//! may have no tests. They count failed assertions, so failed tests are counted by their names.

use super::project::{Detected, Detector, Ecosystem, Project, found, implied};
use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRun, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::model::definition::Detect;

pub const TOOL: ToolReader = ToolReader {
    name: "swift test",
    kind: ToolKind::TestsInParts,
    is_steered: false,
    commands: &["swift test"],
    marks: &[
        " tests' ",
        "Executed ",
        " Test run ",
        "' failed ",
        " failed after ",
        "** TEST ",
        "No matching test cases",
    ],
    read,
    short_name: |name| name.before("(").after_last(" ").after_last("."),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["swift test"],
    flags: "--filter=* --skip=* --parallel",
    letters: "",
    operands: Operands::Refused,
};

const RESULTS: [(&str, TestStatus); 9] = [
    ("Test Case '{}' passed ({}", TestStatus::Passed),
    ("Test Case '{}' failed ({}", TestStatus::Failed),
    ("Test Case '{}' skipped ({}", TestStatus::Skipped),
    ("Test case '{}' passed on {}", TestStatus::Passed),
    ("Test case '{}' failed on {}", TestStatus::Failed),
    ("Test case '{}' skipped on {}", TestStatus::Skipped),
    ("Test {} passed after {} seconds{}", TestStatus::Passed),
    ("Test {} failed after {} seconds{}", TestStatus::Failed),
    ("Test {} skipped{}", TestStatus::Skipped),
];

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut has_succeeded = None;
    for line in log.lines() {
        // Swift Testing puts a symbol first, which differs from system to system.
        let text = line.trim_start_matches(|c: char| !c.is_ascii() || c.is_whitespace());
        let is_swift = log.named || runs.is_open();
        if is_outermost(text, "started") || text == "Test run started." {
            runs.begin(line);
        } else if let Some([total]) = text.scan("Executed {n} test{}, with {n} {}failure{}") {
            // Each class and bundle has such a line too.
            let above = log.above(line).next().unwrap_or_default();
            let is_part = above.starts_with("Test Suite '") && !is_outermost(above, "");
            if !is_part || !log.below(line).any(|next| next.contains("Executed ")) {
                let skipped =
                    text.scan("{}with {n} test{} skipped{}").map_or(0, |[_, n]| n.number());
                finish(line, total.number(), text.total_of(&["failure"]), skipped, runs);
            }
        } else if let Some([total]) = text.scan("Test run with {n} test{} after {} seconds{}") {
            let skipped = runs.current(line).skipping.len() as u64;
            let failed =
                if text.contains(" failed ") { text.total_of(&["issue"]).max(1) } else { 0 };
            finish(line, total.number(), failed, skipped, runs);
        } else if let Some(([test], status)) =
            RESULTS.iter().find_map(|(form, status)| Some((text.scan(form)?, *status)))
            && (is_swift || text.starts_with_any(&["Test Case '", "Test case '"]))
        {
            let run = runs.current(line);
            run.record(
                status,
                test.trim_start_matches("-[").trim_end_matches(']').before(" with "),
            );
            run.count(status);
        } else if text.fits("[{n}/{n}] Testing {}") && log.named {
            // All that `--parallel` prints of a test that passes.
            runs.close(line).proved = true;
        } else if line.fits("{}.swift:{n}:{n}: error: {}") && !runs.is_open() {
            let run = runs.current(line);
            run.did_not_build();
            run.quote(line);
        } else if is_swift
            && (line.fits("{}:{n}: error: {}") || text.contains(" recorded an issue "))
        {
            runs.current(line).quote(text);
        } else if line.fits("** TEST{} SUCCEEDED **{}") && !line.contains("BUILD") {
            has_succeeded = Some(line);
        } else if line.fits("** TEST{} FAILED **{}") {
            runs.latest(line).fault.get_or_insert("xcodebuild failed");
        } else if line == "warning: No matching test cases were run" {
            runs.close(line).empty = true;
        }
    }
    // Tests that ran in parallel have no other summary, and may be listed after it.
    if let Some(line) = has_succeeded.filter(|line| !runs.current(line).opened) {
        runs.close(line);
    }
}

fn is_outermost(line: &str, event: &str) -> bool {
    let suite = line.scan("Test Suite '{} tests' {}");
    suite
        .is_some_and(|[which, rest]| matches!(which, "All" | "Selected") && rest.starts_with(event))
}

fn finish(line: &str, total: u64, issues: u64, skipped: u64, runs: &mut ToolRuns) {
    let ToolRun { failing, fault, .. } = runs.current(line);
    let failed =
        if failing.is_empty() || issues == 0 { issues.min(total) } else { failing.len() as u64 };
    if issues > 0 && failed == 0 {
        *fault = Some("an issue was recorded outside any test");
    }
    runs.finish(line, Counts::out_of(total, failed, skipped));
}

pub const DETECTOR: Detector =
    Detector { ecosystem: Ecosystem::Swift, find: detect, covers: |_| false };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    match kind {
        Detect::Test => implied("swift test", project.first_of(&["Package.swift"])?, |file| {
            file.is_named_as_a_test("swift")
        }),
        Detect::Types => None,
        Detect::Lint => found("swiftlint", project.first_of(&[".swiftlint.yml"])?),
    }
}

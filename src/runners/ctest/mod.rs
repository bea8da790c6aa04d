//! CTest. Its summary counts a skipped test as passed, so the skips are taken from the results.

pub mod steer;

use super::project::{Detected, Detector, Ecosystem, Project, found};
use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::model::definition::Detect;
use crate::syntax::text::shell_word;

pub const TOOL: ToolReader = ToolReader {
    name: "ctest",
    kind: ToolKind::Tests,
    is_steered: true,
    commands: &["ctest"],
    marks: &[
        "Test project ",
        "% tests passed",
        "***Failed",
        "***Skipped",
        "The following tests ",
        "No tests were found",
        "Errors while running CTest",
    ],
    read,
    short_name: |name| name,
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["ctest"],
    flags: "-R=* --tests-regex=* -E=* -L=* -V -VV --verbose -N --output-on-failure \
            --rerun-failed",
    letters: "",
    operands: Operands::Refused,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let (mut in_failure, mut in_failed_list) = (false, false);
    let mut disabled = 0;
    for line in log.lines() {
        let text = line.trim_start();
        if line.starts_with("Test project ") && line.contains('/') {
            runs.begin(line);
        } else if let Some(ResultLine { name, result, status }) = ResultLine::parse(text) {
            let run = runs.current(line);
            run.record(status, name);
            // A disabled test is not part of the total.
            disabled += u64::from(result.contains("(Disabled)"));
            in_failure = status == TestStatus::Failed;
            if in_failure {
                run.quote(&format!("{name}: {}", result.trim_start_matches(['.', '*'])));
            }
        } else if line.fits("{n}% tests passed{} out of {n}") {
            let run = runs.current(line);
            let total = line.total_after(&["out of"]) + std::mem::take(&mut disabled);
            let counts =
                Counts::out_of(total, line.total_after(&["passed,"]), run.skipping.len() as u64);
            runs.finish(line, counts);
            in_failure = false;
        } else if line.starts_with("No tests were found") {
            runs.close(line).empty = true;
        } else if line.starts_with("The following tests ") {
            in_failed_list = line.contains("FAILED");
        } else if let Some([_, name]) = text.scan("{n} - {} ({}")
            && in_failed_list
        {
            runs.latest(line).fail(name);
        } else if line == "Errors while running CTest" && !runs.latest(line).empty {
            runs.latest(line).fault = Some("a test failed");
        } else if text.fits("Start {}: {}") {
            in_failure = false;
        } else if in_failure {
            runs.current(line).quote(line);
        }
    }
}

/// `1/3 Test #1: adds .....   Passed    0.01 sec`
struct ResultLine<'a> {
    name: &'a str,
    result: &'a str,
    status: TestStatus,
}

impl<'a> ResultLine<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let [_, _, _, _, rest] = text.scan("{n}/{n} Test {}#{n}: {}")?;
        let (name, result) = rest.split_once(" .").unwrap_or((rest, rest));
        let status = match result {
            _ if result.contains(" Passed ") => TestStatus::Passed,
            _ if result.contains_any(&["***Skipped", "(Disabled)"]) => TestStatus::Skipped,
            _ => TestStatus::Failed,
        };
        Some(Self { name, result, status })
    }
}

pub const DETECTOR: Detector =
    Detector { ecosystem: Ecosystem::Cmake, find: detect, covers: |_| true };

/// Builds first, since ctest alone would run the binaries of before an edit.
fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    const FILE: &str = "CMakeLists.txt";
    let script = project.text(FILE).to_lowercase().replace([' ', '\t'], "");
    let enables =
        |line: &str| line.starts_with("enable_testing(") || line.starts_with("include(ctest)");
    if kind != Detect::Test || !script.lines().any(enables) {
        return None;
    }
    let is_configured = |folder: &str| project.has(&format!("{folder}/CMakeCache.txt"));
    let configured = project.names("", is_configured);
    let folder = match configured.first() {
        _ if is_configured("build") => "build",
        Some(folder) => folder,
        None if is_configured(".") => ".",
        None if project.has("build") => "build/cmake",
        None => "build",
    };
    let folder = shell_word(folder);
    let command = format!(
        "cmake -S . -B {folder} && cmake --build {folder} && \
         ctest --test-dir {folder} --output-on-failure"
    );
    found(command, FILE)
}

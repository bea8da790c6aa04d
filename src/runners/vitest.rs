//! Vitest. Only its verbose reporter names passing tests in full.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

use serde_json::Value;

use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRun, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

const JSON_START: &str = "{\"numTotalTestSuites\":";

pub const TOOL: ToolReader = ToolReader {
    name: "vitest",
    kind: ToolKind::Tests,
    is_steered: true,
    commands: &["vitest"],
    marks: &[
        " RUN ",
        JSON_START,
        " Test Files ",
        "      Tests ",
        " FAIL ",
        "     Errors ",
        "No test files found, exiting",
    ],
    read,
    short_name: |name| name.after_last(" > "),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["vitest"],
    flags: "--no-color --no-coverage --silent --passWithNoTests -t=* --testNamePattern=* --run \
            --bail=* --project=* --reporter=verbose --reporter=dot --reporter=default",
    letters: "",
    operands: Operands::Paths,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let (mut in_failure, mut in_suites) = (false, false);
    for line in log.lines() {
        let text = line.trim_start();
        let follows_files =
            || log.above(line).next().is_none_or(|above| above.starts_with(" Test Files "));
        if line.starts_with(JSON_START) {
            if let Ok(report) = serde_json::from_str(line) {
                read_json(&report, runs.current(line));
                runs.close(line);
            }
        } else if line.fits(" RUN  v{n}.{}") {
            runs.begin(line);
        } else if line.starts_with(" Test Files ") {
            in_failure = false;
            if line.total_of(&["failed"]) > 0 {
                runs.current(line).fault.get_or_insert("a test file failed");
            }
        } else if (line.fits("      Tests  {}({n})") || line == "      Tests  no tests")
            && follows_files()
        {
            let skipped = line.total_of(&["skipped", "todo", "expected"]);
            let counts =
                Counts::tests(line.total_of(&["passed"]), line.total_of(&["failed"]), skipped);
            let run = runs.finish(line, counts);
            run.partial = counts.total() < line.after_last("(").number();
            run.void = (run.partial && !run.has_failed()).then_some(ToolRun::CUT_SHORT);
        } else if line.fits("     Errors  {n} error{}") {
            runs.latest(line).fault = Some("an error was thrown outside any test");
        } else if line.starts_with("No test files found, exiting") {
            runs.close(line).empty = true;
        } else if line.starts_with("ERROR: Coverage for ") {
            let run = runs.latest(line);
            run.fault = Some("coverage is below its threshold");
            run.quote(line);
        } else if line.starts_with("⎯") {
            in_suites =
                line.contains(" Failed Suites ") || in_suites && !line.contains(" Failed Tests ");
            in_failure = line.contains_any(&["Unhandled", "Uncaught"]);
            if in_failure {
                runs.current(line).fault = Some("an error was thrown outside any test");
            }
        } else if let Some(name) = line.strip_prefix(" FAIL ")
            && name.starts_with([' ', '|'])
            && name.contains_any(&[" > ", " [ "])
        {
            let run = runs.current(line);
            match name.trim_start() {
                file if !file.contains(" > ") => run.did_not_build(),
                suite if in_suites => run.fail_fixture(plain_name(suite)),
                test => run.fail(plain_name(test)),
            }
            run.quote(line);
            in_failure = true;
        } else if in_failure {
            runs.current(line).quote(line);
        } else if let Some((mark, name)) = text.split_once(' ')
            && runs.is_open()
            && text.contains(" > ")
        {
            match mark {
                "✓" if line.indent() == 1 => {
                    runs.current(line).record(TestStatus::Passed, plain_name(without_notes(name)))
                }
                "↓" | "□" if line.indent() == 1 => {
                    runs.current(line).record(TestStatus::Skipped, plain_name(name))
                }
                _ => {}
            }
        }
    }
}

/// A passing test's name without its time and its count of retries or repeats.
fn without_notes(name: &str) -> &str {
    name.before(" (retry x").before(" (repeat x").untimed()
}

/// With colour, a project's name is padded with spaces where it otherwise stands between bars.
fn plain_name(name: &str) -> String {
    let name = name.trim_start();
    match name.split_once("  ") {
        Some((project, rest)) if !project.contains(" > ") => format!("|{project}| {rest}"),
        _ => name.to_owned(),
    }
}

/// The output with each JSON report in place of the line that says where it was written, which is
/// all that Vitest 5 prints for `--reporter=json`. Output that has results of its own is left alone.
pub fn with_written_reports(output: &str) -> Cow<'_, str> {
    const NOTICE: &str = "JSON report written to ";
    if !output.contains(NOTICE) || output.contains_any(&[" Test Files ", JSON_START]) {
        return Cow::Borrowed(output);
    }
    let mut paths = HashSet::new();
    let mut whole = String::new();
    for line in output.lines() {
        match line.split_once(NOTICE) {
            // A second run has overwritten the report of the first.
            Some((_, path)) if !paths.insert(path) => return Cow::Borrowed(output),
            Some((prefix, path)) => match written_report(Path::new(path)) {
                Some(report) => whole.extend([prefix, &report]),
                None => return Cow::Borrowed(output),
            },
            None => whole.push_str(line),
        }
        whole.push('\n');
    }
    Cow::Owned(whole)
}

fn written_report(path: &Path) -> Option<String> {
    const MOST_BYTES: u64 = 32 << 20;
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MOST_BYTES {
        return None;
    }
    fs_err::read_to_string(path).ok().filter(|report| report.starts_with(JSON_START))
}

/// What `--reporter=json` prints.
fn read_json(report: &Value, run: &mut ToolRun) {
    fn list(value: &Value) -> &[Value] {
        value.as_array().map_or(&[], Vec::as_slice)
    }
    for file in list(&report["testResults"]) {
        for test in list(&file["assertionResults"]) {
            let status = match test["status"].as_str() {
                Some("passed") => TestStatus::Passed,
                Some("failed") => TestStatus::Failed,
                _ => TestStatus::Skipped,
            };
            let titles = list(&test["ancestorTitles"]).iter().chain([&test["title"]]);
            run.record(status, titles.filter_map(Value::as_str).collect::<Vec<_>>().join(" > "));
            run.count(status);
            let messages = list(&test["failureMessages"]).iter().filter_map(Value::as_str);
            messages.for_each(|message| run.quote(message));
        }
        if let Some(message) = file["message"].as_str().filter(|message| !message.is_empty()) {
            run.did_not_build();
            run.quote(message);
        }
    }
    if report["success"] == false && !run.has_failed() && run.counts.total() > 0 {
        run.fault = Some("a test file failed");
    }
}

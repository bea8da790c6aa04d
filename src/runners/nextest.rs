//! `cargo nextest`. Its summary clears a test that failed and then passed on a retry.

use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRun, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "nextest",
    kind: ToolKind::Tests,
    is_steered: true,
    commands: &["cargo nextest"],
    marks: &[" across ", "Summary [", " run: ", "FAIL [", "error: test run failed"],
    read,
    short_name: |name| name.after_last(" ").after_last("::"),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["cargo nextest run"],
    flags: "-p=* --package=* --workspace --lib --bin=* --test=* -E=* -F=* --features=* \
            --all-features --offline --locked --no-fail-fast --nocapture --no-capture -- --exact",
    letters: "",
    operands: Operands::Paths,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut in_failure = false;
    for line in log.lines() {
        let text = line.trim_start();
        if text.fits("Starting {n} test{} across {n} binar{}") {
            runs.begin(line);
        } else if let Some([_, ran, totals]) = text.scan("Summary [{}] {} run: {}") {
            let failed = totals.total_of(&["failed", "timed", "exec"]);
            let counts =
                Counts::tests(totals.total_of(&["passed"]), failed, totals.total_of(&["skipped"]));
            let run = runs.finish(line, counts);
            run.partial = ran.contains('/');
            run.void = (run.partial && failed == 0).then_some(ToolRun::CUT_SHORT);
            in_failure = false;
        } else if let Some((status, name)) = result(text) {
            let run = runs.latest(line);
            in_failure = status == TestStatus::Failed && !run.finished;
            if status == TestStatus::Passed && text.starts_with("TRY") {
                run.failing.retain(|failed| failed != name);
            }
            if in_failure {
                run.show(name);
            }
            if status == TestStatus::Failed || !run.finished {
                run.record(status, name);
            }
        } else if line == "error: test run failed" {
            runs.latest(line).fault = Some("the test run failed");
        } else if in_failure && !is_harness_talk(text) {
            runs.current(line).quote(line);
        }
    }
}

/// `PASS [   0.048s] (1/6) calc tests::adds`
fn result(text: &str) -> Option<(TestStatus, &str)> {
    let [word, _, rest] = text.scan("{} [{}] {}")?;
    let status = match word.scan("TRY {n} {}").map_or(word, |[_, word]| word) {
        "PASS" | "LEAK" => TestStatus::Passed,
        "SKIP" => TestStatus::Skipped,
        "FAIL" | "TIMEOUT" | "ABORT" | "LEAK-FAIL" | "SIGSEGV" | "SIGABRT" | "SIGKILL" => {
            TestStatus::Failed
        }
        _ => return None,
    };
    Some((status, rest.scan("({}) {}").map_or(rest, |[_, name]| name)))
}

fn is_harness_talk(text: &str) -> bool {
    text.starts_with_any(&[
        "running 1 test",
        "test ",
        "failures:",
        "Cancel",
        "SLOW [",
        "stdout ─",
        "stderr ─",
        "──",
    ])
}

/// A filterset for these binaries, each with the parts of names that choose among its tests. It
/// leaves out the tests in `without`, and those that none of the user's own filtersets has.
pub fn filterset<'a>(
    binaries: impl Iterator<Item = (String, &'a Option<Vec<String>>)>,
    without: &[String],
    users_own: &[String],
) -> String {
    let mut sets = vec!["none()".to_owned()];
    for (binary, filters) in binaries {
        let mut set = format!("binary_id(={binary})");
        if let Some(filters) = filters {
            let tests: Vec<_> =
                filters.iter().map(|part| format!("test(~{})", escaped(part))).collect();
            set += &format!(" & ({})", tests.join(" | "));
        }
        for test in without.iter().filter_map(|name| name.strip_prefix(&format!("{binary} "))) {
            set += &format!(" & not test(={})", escaped(test));
        }
        sets.push(set);
    }
    if users_own.is_empty() {
        return sets.join(" | ");
    }
    format!("({}) & (({}))", sets.join(" | "), users_own.join(") | ("))
}

fn escaped(name: &str) -> String {
    name.replace('\\', r"\\").replace(')', r"\)").replace(',', r"\,")
}

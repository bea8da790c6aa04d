//! `go test`, one run for each package. It prints no totals, so its top-level results are counted.

mod arguments;
mod packages;
#[cfg(test)]
#[cfg(unix)]
mod tests;
pub mod wrapper;

use std::collections::HashMap;

use super::project::{Detected, Detector, Ecosystem, Project, ProjectFile, found, implied};
use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRun, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::model::definition::Detect;

pub const TOOL: ToolReader = ToolReader {
    name: "go test",
    kind: ToolKind::TestsInParts,
    is_steered: true,
    commands: &["go test"],
    marks: &["ok  \t", "FAIL", "\nPASS\n", "[no test files]", "\npanic: "],
    read,
    short_name: |name| name.after_last(" ").after_last("/"),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["go test"],
    flags: "-run=* -skip=* -count=* -timeout=* -v -short -race -cover -failfast -json",
    letters: "",
    operands: Operands::Packages,
};

#[derive(Default)]
struct Package<'a> {
    /// With `-v`, the test that is speaking and what each has said before its result.
    speaker: Option<&'a str>,
    said: HashMap<&'a str, Vec<&'a str>>,
    in_failure: bool,
    /// The test that was taken for failed because it printed a panic.
    panicked: Option<&'a str>,
    /// The test binary reached its own `PASS` or `FAIL`.
    concluded: bool,
}

fn read(log: &Log, runs: &mut ToolRuns) {
    if !log.named && !log.text.contains_any(&["ok  \t", "FAIL\t", "--- FAIL: ", "?   \t"]) {
        return;
    }
    let asked_for_names = log.command.has_word(|word| word == "-v") && !log.command.masks_exit;
    let verbose = log.text.contains_any(&["=== RUN ", "--- PASS: "]);
    let mut package = Package::default();
    // The test that has the output to itself, and is known to pass.
    let mut passing: Option<&str> = None;
    for line in log.lines() {
        if let Some(test) = passing {
            match result(line) {
                Some((_, name)) if name == test => passing = None,
                Some((_, name)) if name.before("/") == test => {}
                _ => continue,
            }
        } else if let Some([test]) = line.scan("=== RUN   {}") {
            passing =
                Some(test).filter(|test| !test.contains('/') && passes_alone(log, line, test));
        }
        if let Some([event, test]) = line
            .scan("=== {} {}")
            .filter(|[event, _]| matches!(*event, "RUN" | "CONT" | "NAME" | "PAUSE"))
        {
            runs.current(line).opened |= event == "RUN";
            (package.speaker, package.in_failure) = (Some(test.trim()), false);
        } else if let Some((status, test)) = result(line) {
            let run = runs.current(line);
            if status == TestStatus::Passed && package.panicked.take() == Some(test) {
                run.failing.pop();
            }
            run.record(status, test);
            if !test.contains('/') {
                run.count(status);
            }
            let said = package.said.remove(test).unwrap_or_default();
            (package.speaker, package.in_failure) = (None, status == TestStatus::Failed);
            if package.in_failure {
                run.quote(line);
                said.into_iter().for_each(|line| run.quote(line));
            }
        } else if let Some((verdict, name, rest)) = package_line(line) {
            let concluded = std::mem::take(&mut package).concluded;
            let run = runs.current(line);
            for test in run.failing.iter_mut().chain(&mut run.passing).chain(&mut run.skipping) {
                *test = format!("{name} {test}");
            }
            match verdict {
                "FAIL" if rest.ends_with_any(&["[build failed]", "[setup failed]"]) => {
                    run.did_not_build()
                }
                "FAIL" => (run.fault, run.partial) = (Some("a package failed"), !concluded),
                "?" => {}
                _ if run.opened && !concluded => run.void = Some(ToolRun::CUT_SHORT),
                _ if run.counts.total() > 0 || rest.contains("[no tests to run]") => {}
                _ => run.proved = concluded || !(verbose || asked_for_names),
            }
            if !verbose {
                run.counts = Counts { failed: run.counts.failed, ..Counts::default() };
            }
            runs.close(line);
        } else if line == "PASS" || line == "FAIL" {
            (package.concluded, package.in_failure, package.speaker) = (true, false, None);
            if line == "FAIL" {
                let is_last = !log.below(line).take(3).any(|next| package_line(next).is_some());
                (if is_last { runs.latest(line) } else { runs.current(line) })
                    .fault
                    .get_or_insert("a package failed");
            }
        } else if line.starts_with_any(&["panic: ", "fatal error: "]) {
            let run = runs.current(line);
            run.quote(line);
            // Of the trace, only the project's own frames are worth showing.
            let trace = log.below(line).take(40).take_while(|next| package_line(next).is_none());
            trace
                .filter(|frame| {
                    frame.starts_with('\t')
                        && !frame.contains_any(&["/src/testing/", "/src/runtime/"])
                })
                .for_each(|frame| run.show(frame));
            if let Some(test) = package.speaker.take() {
                run.fail(test);
                package.panicked = Some(test);
            }
            package.in_failure = false;
        } else if package.in_failure && line.starts_with([' ', '\t'])
            || line.fits("{}.go:{n}:{n}: {}")
        {
            runs.current(line).quote(line);
        } else if let Some(test) = package.speaker
            && package.said.len() < 10_000
        {
            let said = package.said.entry(test).or_default();
            if said.len() < 200 && !line.is_empty() {
                said.push(line);
            }
        }
    }
}

/// Whether the test that starts on this line passes before any other gets a turn.
fn passes_alone(log: &Log, start: &str, test: &str) -> bool {
    let mut about_it = log.below(start).take(20_000).filter(|line| {
        line.starts_with_any(&["=== RUN ", "=== PAUSE "]) && line.after_last(" ") == test
            || result(line).is_some_and(|(_, name)| name == test)
    });
    about_it.next().and_then(result).is_some_and(|(status, _)| status == TestStatus::Passed)
}

/// `--- FAIL: TestAdds (0.00s)`. A subtest is indented; a test's own log has a file name first.
fn result(line: &str) -> Option<(TestStatus, &str)> {
    let [word, test] = line.trim_start().scan("--- {}: {} ({n}.{n}s)")?;
    if line.indent() > 0 && !test.contains('/') {
        return None;
    }
    match word {
        "PASS" => Some((TestStatus::Passed, test)),
        "FAIL" => Some((TestStatus::Failed, test)),
        "SKIP" => Some((TestStatus::Skipped, test)),
        _ => None,
    }
}

/// `ok`, `FAIL` or `?`, the package, and the time or a remark.
fn package_line(line: &str) -> Option<(&str, &str, &str)> {
    let (verdict, rest) = line.split_once('\t')?;
    let (name, rest) = rest.split_once(['\t', ' '])?;
    matches!(verdict, "ok  " | "FAIL" | "?   ").then_some((verdict.trim_end(), name, rest))
}

pub const DETECTOR: Detector = Detector {
    ecosystem: Ecosystem::Go,
    find: detect,
    covers: |nested| nested.outer.mentions("go.work", nested.path),
};

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let file = project.first_of(&["go.work", "go.mod"])?;
    // `./...` stays within one module, and the root of a workspace may be none.
    let packages = if file == "go.mod" { "./..." } else { "$(go list -m -f '{{.Path}}/...')" };
    match (kind, project.names("", |name| name.starts_with(".golangci.")).first()) {
        (Detect::Test, _) => implied(format!("go test -v {packages}"), file, is_test),
        (Detect::Types, _) => None,
        (Detect::Lint, Some(config)) => found("golangci-lint run", config),
        (Detect::Lint, None) => found(format!("go vet {packages}"), file),
    }
}

fn is_test(file: &ProjectFile) -> bool {
    file.has_extension("go") && file.name.ends_with("_test.go")
}

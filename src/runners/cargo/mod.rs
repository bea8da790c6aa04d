//! `cargo test`: each binary announces how many tests it has, and its summary must add up to that.

mod arguments;
mod targets;
#[cfg(test)]
#[cfg(unix)]
mod tests;
pub mod wrapper;

use super::project::{
    Detected, Detector, Ecosystem, Nested, Project, ProjectFile, found, implied, strings,
};
use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::model::definition::Detect;

pub const TOOL: ToolReader = ToolReader {
    name: "cargo test",
    kind: ToolKind::TestsInParts,
    is_steered: true,
    commands: &["cargo test", "cargo t"],
    marks: &["\nrunning ", "test result: ", "... FAILED", ", to rerun pass", " failed:\n"],
    read,
    short_name: |name| name.after_last(" - ").after_last("::"),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["cargo test", "cargo t", "cargo +* test"],
    flags: "-p=* --package=* --workspace --all --lib --bin=* --bins --test=* --tests --doc \
            --all-targets -F=* --features=* --all-features --no-default-features -q --quiet \
            --release --offline --locked --no-run --no-fail-fast -- --exact --nocapture \
            --no-capture --show-output --skip=* --test-threads=* --list",
    letters: "",
    operands: Operands::Paths,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    if !log.named && !log.text.contains_any(&["test result: ", "/deps/", ", to rerun pass"]) {
        return;
    }
    let mut section = CargoSection::Results;
    // A test whose result has yet to be printed.
    let mut running = None;
    let mut in_panic = false;
    for line in log.lines() {
        if let Some([count]) = line.scan("running {n} tests").or(line.scan("running {n} test")) {
            runs.begin(line).announced = Some(count.number());
            section = CargoSection::Results;
        } else if let Some(counts) = summary(line) {
            let announced = runs.is_open().then(|| runs.current(line).announced).flatten();
            if announced == Some(counts.total()) && is_followed_by_another(log, line) {
                continue;
            }
            runs.finish_announced(line, counts.total(), counts);
            section = CargoSection::Results;
        } else if line.contains("error: ") && line.contains(" failed, to rerun pass") {
            let run = runs.latest(line);
            run.fault = Some("a test binary failed");
            run.partial =
                !line.contains("doctest") && !log.command.has_word(|w| w == "--no-fail-fast");
            let last_begun = running.take();
            let unfinished = if run.finished { None } else { last_begun };
            if let Some(crashed) = unfinished.or(crashed_on(line)) {
                run.fail(name(crashed));
            }
        } else if line.fits("error: {n} target{} failed:") {
            runs.latest(line).fault = Some("a test binary failed");
        } else if line == "failures:" || line == "successes:" {
            let is_list = log.below(line).next().is_some_and(|next| next.starts_with("    "));
            section = match (line, is_list) {
                ("successes:", _) => CargoSection::Successes,
                (_, true) => CargoSection::FailedNames,
                (_, false) => CargoSection::Failures,
            };
        } else if section == CargoSection::Failures {
            runs.current(line).quote(line);
        } else if section == CargoSection::FailedNames && line.starts_with("    ") {
            runs.current(line).fail(name(line.trim_start()));
        } else if let Some([test, result]) = line.scan("test {} ...{}") {
            match status(result.trim_start()) {
                Some(status) => runs.current(line).record(status, name(test)),
                None => running = Some(test),
            }
        } else if let Some(status) = status(line)
            && running.is_some()
        {
            runs.current(line).record(status, name(running.take().unwrap_or_default()));
        } else if let Some([test]) = line.scan("{} --- FAILED") {
            runs.current(line).fail(name(test));
        } else if let Some([test]) = line.scan("thread '{}'{} has overflowed its stack") {
            running = Some(test);
            runs.current(line).quote(line);
        } else if section == CargoSection::Results && runs.is_open() {
            // With `--nocapture`, a panic is printed where it happens.
            in_panic = line.contains(" panicked at ") || in_panic && !line.is_empty();
            if in_panic {
                runs.current(line).quote(line);
            }
        }
    }
}

#[derive(PartialEq)]
enum CargoSection {
    Results,
    Successes,
    Failures,
    FailedNames,
}

fn summary(line: &str) -> Option<Counts> {
    line.fits("test result: {}. {n} passed; {n} failed;{}").then(|| {
        let passed = line.total_of(&["passed", "measured"]);
        Counts::tests(passed, line.total_of(&["failed"]), line.total_of(&["ignored"]))
    })
}

/// A binary has one summary, its last. An earlier one of as many tests was printed by a test.
fn is_followed_by_another(log: &Log, line: &str) -> bool {
    let total = |line| summary(line).map(Counts::total);
    let mut same_binary = log.below(line).take_while(|next| !next.contains("running "));
    same_binary.any(|next| total(next) == total(line))
}

fn status(result: &str) -> Option<TestStatus> {
    match result.before(",").before(" <") {
        "ok" => Some(TestStatus::Passed),
        "FAILED" => Some(TestStatus::Failed),
        "ignored" => Some(TestStatus::Skipped),
        _ => None,
    }
}

/// With one thread, cargo's complaint lands on the line of the test that crashed.
fn crashed_on(line: &str) -> Option<&str> {
    line.scan("test {} ... error: {}").map(|[test]| test)
}

/// A test's name without what changes when it is moved or annotated.
fn name(printed: &str) -> &str {
    printed.before(" (line ").trim_end_matches(" - should panic").trim_end_matches(" -")
}

pub const DETECTOR: Detector = Detector { ecosystem: Ecosystem::Rust, find: detect, covers };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let file = project.first_of(&["Cargo.toml"])?;
    let manifest = project.text(file);
    let whole = manifest.lines().any(|line| line.trim_start().starts_with("[workspace"))
        && !manifest.contains("default-members");
    let scope = if whole { " --workspace" } else { "" };
    match kind {
        Detect::Test => implied(format!("cargo test{scope} --no-fail-fast"), file, is_test),
        Detect::Types => None,
        Detect::Lint => found(format!("cargo clippy{scope} --all-targets -- -D warnings"), file),
    }
}

/// A workspace runs each package below it that it does not exclude.
fn covers(nested: &Nested) -> bool {
    let manifest = nested.outer.toml("Cargo.toml");
    let mut excluded = strings(&manifest["workspace"]["exclude"]);
    manifest["workspace"].is_object()
        && !excluded.any(|folder| nested.path.starts_with(folder))
        && !nested.inner.text("Cargo.toml").contains("[workspace]")
}

fn is_test(file: &ProjectFile) -> bool {
    file.has_extension("rs") && file.contains_any(&["test]", "test(", "/// ```"])
}

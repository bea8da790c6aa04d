//! Gradle, which counts tests only when some fail. A test task that ran is the proof of a pass.

use super::jvm;
use super::project::{Detected, Detector, Ecosystem, Project, implied};
use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::model::definition::Detect;

pub const TOOL: ToolReader = ToolReader {
    name: "gradle",
    kind: ToolKind::TestsInParts,
    is_steered: false,
    commands: &[],
    marks: &["> Task :", " completed, ", "BUILD FAILED in "],
    read,
    short_name: |name| name.after_last(" > "),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["gradle", "gradlew"],
    flags: "test :*:test --tests=* -q -i --info --offline --console=plain",
    letters: "",
    operands: Operands::Refused,
};

/// How tasks start that build or lint the tests' sources, such as `checkstyleTest`.
const RUN_NO_TESTS: &[&str] = &[
    "assemble",
    "checkstyle",
    "codenarc",
    "compile",
    "detekt",
    "lint",
    "pmd",
    "process",
    "spotbugs",
];

fn read(log: &Log, runs: &mut ToolRuns) {
    let wants_tests = log.command.has_word(|word| word.after_last(":") == "test")
        && !log.command.has_word(|word| word == "-x");
    let mut in_failure = false;
    for line in log.lines() {
        if let Some(task) = line.strip_prefix("> Task ") {
            let (path, outcome) = task.split_once(' ').unwrap_or((task, ""));
            let task = path.after_last(":");
            let runs_tests =
                task == "test" || task.ends_with("Test") && !task.starts_with_any(RUN_NO_TESTS);
            match outcome {
                "FAILED" if task.starts_with("compile") => runs.current(line).did_not_build(),
                "" | "UP-TO-DATE" | "FROM-CACHE" if runs_tests => runs.close(line).proved = true,
                "NO-SOURCE" | "SKIPPED" if runs_tests && wants_tests => {
                    runs.close(line).empty = true
                }
                _ => {}
            }
        } else if line.fits("{n} test{} completed, {n} failed{}") {
            runs.finish(
                line,
                Counts::out_of(
                    line.number(),
                    line.total_of(&["failed"]),
                    line.total_of(&["skipped"]),
                ),
            );
        } else if let Some(name) = line.strip_suffix(" FAILED").filter(|name| name.contains(" > "))
        {
            let run = runs.current(line);
            run.fail(name);
            run.quote(line);
            in_failure = true;
        } else if line.starts_with("BUILD FAILED in ") && wants_tests {
            runs.latest(line).fault.get_or_insert("the build failed");
        } else if in_failure && line.starts_with("    ") {
            runs.current(line).quote(line);
        } else {
            in_failure = false;
        }
    }
}

pub const DETECTOR: Detector =
    Detector { ecosystem: Ecosystem::Jvm, find: detect, covers: jvm::covers };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let files = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"];
    let file = project.first_of(&files)?;
    let tasks = match kind {
        Detect::Test => "test",
        Detect::Lint => "check -x test",
        Detect::Types => return None,
    };
    implied(
        format!("{} {tasks} --continue", project.script_or_program("gradlew", "gradle")),
        file,
        jvm::is_test,
    )
}

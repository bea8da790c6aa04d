//! Maven's Surefire and Failsafe, one run for each module. `mvn -q` passes in silence, so a call
//! alone demands no proof.

use super::jvm;
use super::project::{Detected, Detector, Ecosystem, Project, implied};
use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::model::definition::Detect;

pub const TOOL: ToolReader = ToolReader {
    name: "maven",
    kind: ToolKind::TestsInParts,
    is_steered: false,
    commands: &[],
    marks: &[
        " T E S T S",
        "Tests run: ",
        "<<< ",
        "BUILD FAILURE",
        "COMPILATION ERROR",
        "] Tests are skipped.",
        "] No tests to run.",
    ],
    read,
    short_name: |name| name.after_last("."),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["mvn", "mvnw"],
    flags: "test -Dtest=* -q -B -o -Dsurefire.failIfNoSpecifiedTests=false",
    letters: "",
    operands: Operands::Refused,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let wants_tests = log.command.has_word(|word| matches!(word, "test" | "verify"));
    let mut in_failure = false;
    for line in log.lines() {
        let text = line.scan("[{}] {}").map_or(line, |[_, text]| text).trim_start();
        if text == "T E S T S" {
            runs.current(line);
        } else if let Some([total]) =
            text.scan("Tests run: {n}, Failures: {n}, Errors: {n}, Skipped: {n}{}")
        {
            in_failure = false;
            // The same line with a time sums up one class.
            if !text.contains("Time elapsed") {
                let failed = text.total_after(&["Failures:", "Errors:"]);
                runs.finish(
                    line,
                    Counts::out_of(total.number(), failed, text.total_after(&["Skipped:"])),
                );
            }
        } else if text.ends_with_any(&["<<< FAILURE!", "<<< ERROR!"]) {
            let test = text.before("Time elapsed").trim_end_matches([' ', '-']);
            let name = test
                .scan("{}({})")
                .filter(|[_, class]| !class.is_empty() && !test.before("(").contains('.'));
            let run = runs.current(line);
            run.fail(name.map_or(test.to_owned(), |[method, class]| format!("{class}.{method}")));
            run.quote(test);
            in_failure = true;
        } else if text.starts_with("COMPILATION ERROR") {
            runs.current(line).did_not_build();
        } else if text.fits("{}.java:[{n},{n}] {}") && line.starts_with("[ERROR]") {
            let run = runs.current(line);
            run.fingerprint.add(text.after_last("] "));
            run.show(text);
        } else if line == "[INFO] BUILD FAILURE" && wants_tests {
            runs.latest(line).fault.get_or_insert("the build failed");
        } else if matches!(text, "Tests are skipped." | "No tests to run.") && wants_tests {
            runs.close(line).empty = true;
        } else if in_failure && !line.starts_with('[') {
            runs.current(line).quote(line);
        } else {
            in_failure = false;
        }
    }
}

pub const DETECTOR: Detector =
    Detector { ecosystem: Ecosystem::Jvm, find: detect, covers: jvm::covers };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let file = project.first_of(&["pom.xml"])?;
    let goal = match kind {
        Detect::Test => "--fail-at-end test".to_owned(),
        Detect::Types => return None,
        Detect::Lint => {
            let pom = project.text(file);
            let mut plugins = ["checkstyle", "spotless", "pmd"].into_iter();
            let used = |name: &&str| {
                pom.contains(&format!("{name}-plugin"))
                    || pom.contains(&format!("{name}-maven-plugin"))
            };
            format!("{}:check", plugins.find(used)?)
        }
    };
    implied(format!("{} -B {goal}", project.script_or_program("mvnw", "mvn")), file, jvm::is_test)
}

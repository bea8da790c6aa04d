//! ExUnit, one run for each application of an umbrella.

use super::project::{Detected, Detector, Ecosystem, Project, found, implied};
use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::model::definition::Detect;

pub const TOOL: ToolReader = ToolReader {
    name: "mix test",
    kind: ToolKind::TestsInParts,
    is_steered: false,
    commands: &["mix test"],
    marks: &[" failure", "Finished in ", "There are no tests to run", "== Compilation error"],
    read,
    short_name: |name| name.after_last(" > "),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["mix test"],
    flags: "--failed --trace --seed=* --max-failures=*",
    letters: "",
    operands: Operands::Paths,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut in_failure = false;
    for line in log.lines() {
        let is_timed =
            || log.above(line).next().is_some_and(|above| above.fits("Finished in {} seconds{}"));
        if line.fits("{n} {}, {n} failure{}") && !line.contains("example") && is_timed() {
            let total = line.total_of(&["test", "doctest", "property", "properties"]);
            let skipped = line.total_of(&["skipped"]) + line.before("(").total_of(&["excluded"]);
            runs.finish(
                line,
                Counts::out_of(total, line.total_of(&["failure", "invalid"]), skipped),
            );
        } else if let Some([_, kind, test, module]) = line.trim_start().scan("{n}) {} {} ({})")
            && matches!(kind, "test" | "doctest" | "property")
        {
            let run = runs.current(line);
            run.fail(format!("{module} > {test}"));
            run.quote(line);
            in_failure = true;
        } else if line == "There are no tests to run" {
            runs.close(line).empty = true;
        } else if line.starts_with("== Compilation error") {
            runs.current(line).did_not_build();
        } else if in_failure && line.starts_with("     ") {
            runs.current(line).quote(line);
        } else {
            in_failure &= line.is_empty();
        }
    }
}

pub const DETECTOR: Detector = Detector {
    ecosystem: Ecosystem::Elixir,
    find: detect,
    covers: |nested| nested.outer.text("mix.exs").contains("apps_path"),
};

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let file = project.first_of(&["mix.exs"])?;
    match kind {
        Detect::Test => implied("mix test", file, |file| file.is_named_as_a_test("exs")),
        Detect::Types => None,
        Detect::Lint if project.text(file).contains(":credo") => found("mix credo", file),
        Detect::Lint => found("mix compile --force --warnings-as-errors", file),
    }
}

//! `deno test`. Steps are not counted, only the tests that hold them.

use super::npm;
use super::project::{Detected, Detector, Ecosystem, Project, found, implied};
use super::reader::rules::{LineRules, Says};
use super::reader::run::{ToolKind, ToolReader};
use super::rewriting::rewrites_files;
use super::selection::{Operands, SelectionRules};
use crate::model::definition::Detect;

pub const TOOL: ToolReader = ToolReader {
    name: "deno test",
    kind: ToolKind::Tests,
    is_steered: false,
    commands: &["deno test"],
    marks: &[" from ./", " passed | ", " passed (", "No test modules found"],
    read: |log, runs| RULES.read(log, runs),
    short_name: |name| name,
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["deno test"],
    flags: "--filter=* --fail-fast -q --quiet",
    letters: "",
    operands: Operands::Packages,
};

const RULES: LineRules = LineRules {
    signs: &["running {n} test{} from {}", "{} | {n} passed{}| {n} failed{}s)", NONE],
    lines: &[
        ("running {n} test{} from {}", Says::Part),
        ("{} | {passed} passed{}| {failed} failed{}| {skipped} ignored{}s)", Says::Summary),
        ("{} | {passed} passed{}| {failed} failed{}s)", Says::Summary),
        (NONE, Says::Empty),
        (" ERRORS", Says::Detail),
        (" FAILURES", Says::Nothing),
        ("  {} ... {} ({}s)", Says::Nothing),
        ("{name} ... ok ({}", Says::Passed),
        ("{name} ... ignored ({}", Says::Skipped),
        ("{name} ... {} ({}s)", Says::Failed),
    ],
    ..LineRules::DEFAULT
};

const NONE: &str = "error: No test modules found";

pub const DETECTOR: Detector =
    Detector { ecosystem: Ecosystem::Javascript, find: detect, covers: npm::covers };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let file = project.first_of(&["deno.json", "deno.jsonc"])?;
    let config = project.json(file);
    let task = &config["tasks"][kind.as_str()];
    let script = task.as_str().or(task["command"].as_str()).unwrap_or_default();
    let is_fit = match kind {
        Detect::Test => true,
        Detect::Lint => !rewrites_files(script),
        // `deno test` checks types itself.
        Detect::Types => return None,
    };
    if is_fit && npm::runs_once(script) {
        return found(format!("deno task {kind}"), file);
    }
    implied(format!("deno {kind}"), file, npm::is_test)
}

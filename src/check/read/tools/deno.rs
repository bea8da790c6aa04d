//! `deno test`. Steps are not counted, only the tests that hold them.

use crate::check::read::rules::{Rules, Says};
use crate::check::read::run::{Kind, Tool};

pub const TOOL: Tool = Tool {
    name: "deno test",
    kind: Kind::Tests,
    commands: &["deno test"],
    marks: &[" from ./", " passed | ", " passed (", "No test modules found"],
    read: |log, runs| RULES.read(log, runs),
    short_name: |name| name,
};

const RULES: Rules = Rules {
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
    ..Rules::DEFAULT
};

const NONE: &str = "error: No test modules found";

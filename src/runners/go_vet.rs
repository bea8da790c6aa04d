//! `go vet`. Its lines look like the compiler's, so only the command tells them apart.

use super::reader::rules::{LineRules, Says};
use super::reader::run::{ToolKind, ToolReader};

pub const TOOL: ToolReader = ToolReader {
    name: "go vet",
    kind: ToolKind::Lint,
    is_steered: false,
    commands: &["go vet"],
    marks: &[],
    read: |log, runs| RULES.read(log, runs),
    short_name: |name| name,
};

const RULES: LineRules = LineRules {
    signs: &[],
    lines: &[
        ("vet: {}.go:{n}:{n}: {}", Says::DidNotBuild),
        ("go: warning: {} matched no packages", Says::Empty),
        (" {}", Says::Nothing),
        ("{}.go:{n}:{n}: {}", Says::Finding),
        ("{}", Says::Nothing),
    ],
    name: |_, _, _| "vet".into(),
};

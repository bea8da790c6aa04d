//! `dotnet test`, one run for each test project.

use super::project::{Detected, Detector, Ecosystem, Project, found, implied};
use super::reader::run::{Counts, Log, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::model::definition::Detect;
use crate::syntax::text::shell_word;

pub const TOOL: ToolReader = ToolReader {
    name: "dotnet test",
    kind: ToolKind::TestsInParts,
    is_steered: false,
    commands: &["dotnet test"],
    marks: &[
        "!  - Failed:",
        "Test summary: total:",
        "Test run summary: ",
        "\nTotal tests: ",
        "No test is available in",
        "No test matches the given",
    ],
    read,
    short_name: |name| name.before("(").after_last("."),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["dotnet test"],
    flags: "--filter=* --no-build --no-restore --nologo",
    letters: "",
    operands: Operands::Refused,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut in_failure = false;
    for line in log.lines() {
        if line.fits("{}! {}- Failed: {}, Passed: {}") || line.starts_with("Test summary: total:") {
            runs.finish(line, counts(line));
            in_failure = false;
        } else if line.starts_with("Test run summary: ") || line.fits("Total tests: {n}") {
            // These two forms give each total a line of its own.
            let totals =
                log.below(line).take(8).take_while(|next| next.is_empty() || next.starts_with(' '));
            runs.finish(line, counts(&totals.collect::<String>()));
            in_failure = false;
        } else if let Some([name]) = line.scan("  Failed {} [{}s]") {
            let run = runs.current(line);
            run.fail(name);
            run.quote(name);
            in_failure = true;
        } else if line.starts_with_any(&["No test is available in", "No test matches the given"]) {
            runs.close(line).empty = true;
        } else if line.contains("): error CS") {
            let run = runs.current(line);
            run.did_not_build();
            run.quote(line);
        } else if in_failure {
            in_failure = !line.starts_with_any(&["  Passed ", "  Skipped "]);
            runs.current(line).quote(line);
        }
    }
}

fn counts(totals: &str) -> Counts {
    Counts::tests(
        totals.total_after(&["Passed:", "succeeded:"]),
        totals.total_after(&["Failed:", "failed:"]),
        totals.total_after(&["Skipped:", "skipped:"]),
    )
}

pub const DETECTOR: Detector = Detector {
    ecosystem: Ecosystem::Dotnet,
    find: detect,
    covers: |nested| nested.outer_manifest.contains(".sln"),
};

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let endings = [".sln", ".slnx", ".csproj", ".fsproj", ".vbproj"];
    let files = project.names("", |name| endings.iter().any(|ending| name.ends_with(ending)));
    let file = endings.iter().find_map(|end| files.iter().find(|name| name.ends_with(end)))?;
    // With several candidates in the folder, dotnet refuses to choose.
    let target = if files.len() > 1 {
        format!(" {}", shell_word(&format!("./{file}")))
    } else {
        String::new()
    };
    match kind {
        Detect::Test => implied(format!("dotnet test{target}"), file, |file| {
            file.is_named_as_a_test("cs fs vb")
        }),
        Detect::Types => None,
        Detect::Lint => found(format!("dotnet format{target} --verify-no-changes"), file),
    }
}

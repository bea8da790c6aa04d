//! Reads a command, its exit code and its output as evidence.
//!
//! Each reader in [`TOOLS`] finds its tool's runs in the text. Runs that a test merely printed are
//! set aside, and [`verdict`] weighs the rest. Everything is plain string matching, so a check
//! that prints little costs microseconds.

mod crash;
pub mod excerpt;
mod junit;
pub mod lints;
mod missing;
mod regression;
mod selection;
mod streams;
mod verdict;
mod wrappers;

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input};

pub use self::regression::{cause_of_failure, quote_new_failure};
pub use self::verdict::Explanation;
use crate::model::evidence::{Outcome, Reading};
use crate::runners::reader::command::CheckLine;
pub use crate::runners::reader::command::CheckOutput;
use crate::runners::reader::run::{Log, ToolKind, ToolRun, ToolRuns, drop_nested};
use crate::runners::{TOOLS, vitest};
use crate::syntax::text::{count, plain};

pub fn read(output: &CheckOutput) -> Reading {
    explain(output).reading
}

pub fn explain(output: &CheckOutput) -> Explanation {
    let framed = plain(output.text.trim_start_matches('\u{feff}'));
    let framed = vitest::with_written_reports(&framed);
    let text = streams::untangle(&framed);
    let output = CheckOutput { text: &text, ..*output };
    let command = CheckLine::parse(&output);

    let mut runs = Vec::new();
    for tool in TOOLS {
        let named = command.calls(tool.commands);
        if named || tool.is_marked_in(&text) {
            let mut found = ToolRuns::new(tool, &text);
            (tool.read)(&Log { text: &text, command: &command, named }, &mut found);
            runs.extend(found.into_evidence());
        }
    }
    drop_nested(&mut runs);
    drop_impostors(&mut runs, &command);
    junit::overrule(&mut runs, output.reports);
    verdict::weigh(&output, &command, runs, wrappers::news(&framed, &command))
}

/// Makes a green check `unproven` if it counted its tests at the baseline and now shows none.
pub fn demand_counts(now: &mut Reading, baseline: &Reading) {
    // With `-q`, these count their tests only when one fails.
    let may_pass_in_silence = baseline.outcome != Outcome::Pass
        && baseline.tools.iter().any(|tool| tool == "maven" || tool == "gradle");
    let ran = baseline.passed.unwrap_or(0) + baseline.failed.unwrap_or(0);
    let had_counts = baseline.runs_tests && ran > 0 && !may_pass_in_silence;
    if had_counts && now.outcome == Outcome::Pass && !now.runs_tests {
        now.outcome = Outcome::Unproven;
        now.why =
            format!("the output shows no test, where {} ran at the start", count(ran, "test"));
    }
}

/// A command that is one runner and nothing else, with its exit code intact, has one true summary:
/// the last. This settles output whose runner does not mark where it starts.
fn drop_impostors(runs: &mut Vec<ToolRun>, command: &CheckLine) {
    let only = TOOLS.iter().find(|tool| command.is_one_step() && command.calls(tool.commands));
    let Some(tool) = only.filter(|tool| tool.kind == ToolKind::Tests) else { return };
    let is_own = |run: &ToolRun| run.tool.name == tool.name;
    let Some(last) = runs.iter().rfind(|run| is_own(run) && run.finished) else { return };
    let start = last.span.start;
    runs.retain(|run| is_own(run) && (run.span.start >= start || run.opened));
}

/// The lines that readers need from a block of plain text that is dropped from a huge output.
pub fn telling_lines(block: &str) -> Vec<&str> {
    const LONGEST: usize = 2000;
    static MARKS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
        let marks = TOOLS.iter().flat_map(|tool| tool.marks);
        AhoCorasick::builder().kind(Some(AhoCorasickKind::DFA)).build(marks).ok()
    });

    let mut lines = Vec::new();
    let mut from = 0;
    while let Some(mark) = MARKS.as_ref().and_then(|all| all.find(Input::new(block).range(from..)))
    {
        let inside = mark.start() + usize::from(block[mark.range()].starts_with('\n'));
        let start = block[..inside].rfind('\n').map_or(0, |newline| newline + 1);
        from = block[inside..].find('\n').map_or(block.len(), |length| inside + length);
        let is_json_report = block[start..].starts_with("{\"");
        if from - start <= LONGEST || is_json_report {
            lines.push(&block[start..from]);
        }
    }
    lines
}

#[cfg(test)]
mod tests;

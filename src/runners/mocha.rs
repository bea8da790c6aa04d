//! Mocha's spec, dot and JSON reporters. The failures follow the summary.

use super::reader::run::{
    Counts, Log, SuiteStack, TestStatus, ToolKind, ToolReader, ToolRun, ToolRuns,
};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "mocha",
    kind: ToolKind::Tests,
    is_steered: true,
    commands: &["mocha", "_mocha"],
    marks: &[" passing (", " failing\n", " pending\n", "    ✔ ", "Error: No test files found"],
    read,
    short_name: |name| name.after_last(" > "),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["mocha", "_mocha"],
    flags: "-g=* --grep=* -f=* --fgrep=* -i --invert -b --bail -t=* --timeout=* --exit \
            --recursive --no-color -R=spec -R=dot --reporter=spec --reporter=dot",
    letters: "",
    operands: Operands::Files,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    // Mocha has no opening line, only the blank lines before its first suite.
    let mut start = None;
    let mut blanks = 1;
    let mut in_epilogue = false;
    let mut failures_to_come = 0;
    for line in log.lines() {
        if line.is_empty() {
            blanks += 1;
            continue;
        }
        // Within a listing, the real summary is set off by blank lines and a logged one is not.
        let is_set_off = blanks > 0 || start.is_none();
        if let Some([passed]) = line.scan("  {n} passing ({n}{})")
            && is_set_off
        {
            if let Some(start) = start.take() {
                read_listing(log, start, line, runs.current(start));
            }
            runs.finish(line, Counts::tests(passed.number(), 0, 0));
            in_epilogue = true;
        } else if let Some([count]) = line.scan("  {n} pending")
            && in_epilogue
        {
            runs.latest(line).counts.skipped = Some(count.number());
        } else if let Some([count]) = line.scan("  {n} failing")
            && (in_epilogue || log.named && start.is_none())
        {
            failures_to_come = count.number();
            runs.latest(line).counts.failed = Some(failures_to_come);
        } else if line.fits("  {n}) {}")
            && (failures_to_come > 0 || log.named && start.is_none() && !in_epilogue)
        {
            failures_to_come = failures_to_come.saturating_sub(1);
            let run = runs.latest(line);
            let name = failure_name(log, line);
            if name.contains("\" hook") {
                run.fail_fixture(name)
            } else {
                run.fail(name)
            }
            run.quote(line);
            let body = log
                .below(line)
                .take_while(|next| !next.fits("  {n}) {}") && !next.fits("  {n} passing{}"));
            // A message can stand at the margin, but nothing after its stack trace does.
            let mut traced = false;
            for next in body {
                if traced && !next.starts_with("    ") {
                    break;
                }
                traced |= next.starts_with("      at ");
                runs.latest(next).quote(next);
            }
        } else if line.starts_with("Error: No test files found") {
            runs.close(line).empty = true;
        } else if line.starts_with(" Exception during run: ") {
            runs.current(line).did_not_build();
        } else if line == "  \"stats\": {" && log.named {
            let stats: String = log.below(line).take(8).collect();
            let total = |key| stats.total_after(&[key]);
            runs.finish(
                line,
                Counts::tests(total("\"passes\":"), total("\"failures\":"), total("\"pending\":")),
            );
        } else if blanks >= 2 && line.indent() == 2 {
            (start, in_epilogue) = (Some(line), false);
        }
        blanks = 0;
    }
    // A listing with no summary after it.
    if let Some(start) = start {
        let listing =
            || log.below(start).take_while(|line| line.is_empty() || line.starts_with("  "));
        if listing().any(|line| line.starts_with("    ✔ ")) {
            let run = runs.begin(start);
            let failed = listing().filter_map(|line| line.trim_start().scan("{n}) {}"));
            failed.for_each(|[_, test]| run.fail(test));
        }
    }
}

/// Names the tests from `start` up to the summary, unless what they logged hides the outline.
fn read_listing(log: &Log, start: &str, summary: &str, run: &mut ToolRun) {
    let lines = || {
        [start]
            .into_iter()
            .chain(log.between(start, summary).lines())
            .filter(|line| !line.is_empty())
    };
    if lines().any(|line| line.indent() < 2) {
        return;
    }
    let mut outline = SuiteStack::default();
    for line in lines() {
        match line.trim_start().split_once(' ') {
            Some(("✔" | "✓" | "√", test)) => {
                let test = test.scan("{} ({n}ms)").map_or(test, |[test]| test);
                run.record(TestStatus::Passed, outline.name(line, test, " > "));
            }
            Some(("-", test)) => run.record(TestStatus::Skipped, outline.name(line, test, " > ")),
            Some((number, _)) if number.fits("{n})") => {}
            _ => outline.enter(line, line.trim()),
        }
    }
}

/// A failure's title has a line for each suite, and ends with a colon.
fn failure_name(log: &Log, line: &str) -> String {
    let mut parts = vec![line.split_once(") ").map_or(line, |(_, first)| first)];
    for next in log.below(line).take(20).take_while(|next| next.starts_with("       ")) {
        if parts.last().is_some_and(|part| part.ends_with(':')) {
            break;
        }
        parts.push(next.trim());
    }
    parts.join(" > ").trim_end_matches(':').to_owned()
}

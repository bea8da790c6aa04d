//! The Test Anything Protocol, from bats, node, tape and the rest. The plan may come first or
//! last, and the results must reach it.

use super::node::{self, TestTree};
use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRun, ToolRuns};
use super::reader::scan::Scan;

pub const TOOL: ToolReader = ToolReader {
    name: "tap",
    kind: ToolKind::TestsInParts,
    is_steered: false,
    commands: &[],
    marks: &[
        "\n1..",
        "TAP version ",
        "not ok ",
        "Bail out!",
        "\n# pass ",
        "\n# fail ",
        "\n# skipped ",
        "\n# todo ",
        "\n# cancelled ",
    ],
    read,
    short_name: |name| name.after_last(" > "),
};

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut tree = TestTree::default();
    let mut previous = &log.text[..0];
    let (mut in_failure, mut in_yaml) = (false, false);
    // The number of the last result at the margin, and the totals that were printed after the plan.
    let mut reached = 0;
    let mut totals = Counts::default();
    for line in log.lines() {
        let text = line.trim_start();
        if line.fits("TAP version {n}") {
            runs.begin(line);
            (reached, in_failure) = (0, false);
        } else if let Some([planned]) = line.scan("1..{n}").or(line.scan("1..{n} #{}")) {
            let planned = planned.number();
            let is_first = reached == 0 || runs.current(line).announced.is_some();
            in_failure = false;
            if is_first && planned > 0 && opens_results(log, line) {
                let run = if reached == 0 { runs.current(line) } else { runs.begin(line) };
                (run.opened, run.announced) = (true, Some(planned));
            } else if runs.is_open() || planned == 0 {
                finish(line, runs).void = (reached != planned).then_some(ToolRun::CUT_SHORT);
                node::discount_files(log, runs.latest(line));
            }
            reached = 0;
        } else if let Some((number, status, title)) = point(text)
            && (line == text || runs.is_open())
        {
            let run = runs.current(line);
            tree.record(run, line, status, title, log.between(previous, line));
            (previous, in_failure) = (line, status == TestStatus::Failed);
            if line == text {
                run.count(status);
                reached = number.unwrap_or(reached + 1);
                if run.announced == Some(reached) {
                    // The numbers count results that were cut from a huge output, too.
                    let Counts { failed, skipped, .. } = run.counts;
                    run.counts = Counts::out_of(
                        reached,
                        failed.unwrap_or_default(),
                        skipped.unwrap_or_default(),
                    );
                    finish(line, runs);
                    reached = 0;
                }
            }
        } else if let Some(title) = text.strip_prefix("# Subtest: ") {
            tree.enter(line, title, runs.current(line));
            in_failure = false;
        } else if line.starts_with("Bail out!") {
            let run = runs.latest(line);
            (run.fault, run.partial) = (Some("the tests bailed out"), true);
            run.quote(line);
        } else if let Some([label, number]) =
            line.scan("# {} {n}").filter(|[label, _]| is_total(label.trim()))
        {
            totals = if label == "tests" {
                Counts::default()
            } else {
                totals + node::total(label.trim(), number.number())
            };
            in_failure = false;
            // Mocha prints its totals before the plan, and leaves the skips out of them.
            let cut_off = !runs.is_open() || reached == 0;
            if totals.passed.is_some() && cut_off {
                runs.latest(line).counts = totals;
                if runs.is_open() {
                    runs.close(line);
                }
            }
        } else if in_failure && (in_yaml || line.starts_with(['#', ' '])) {
            in_yaml = text == "---" || in_yaml && text != "...";
            if !text.starts_with_any(&[
                "duration_ms:",
                "type:",
                "failureType:",
                "1..",
                "---",
                "...",
            ]) {
                runs.latest(line).quote(line);
            }
        } else if !line.is_empty() {
            in_failure = false;
        }
    }
}

fn is_total(label: &str) -> bool {
    label == "tests" || node::total(label, 0).passed.is_some()
}

/// Whether a plan is TAP's, and not a range that something else printed.
fn opens_results(log: &Log, plan: &str) -> bool {
    log.command.calls(&["bats"]) || log.below(plan).take(50).any(|line| point(line).is_some())
}

fn finish<'r>(line: &str, runs: &'r mut ToolRuns) -> &'r mut ToolRun {
    let run = runs.close(line);
    run.counts = run.counts + Counts::tests(0, 0, 0);
    run
}

/// `not ok 3 - title # TODO reason`
pub fn point(text: &str) -> Option<(Option<u64>, TestStatus, &str)> {
    let (status, rest) = match text.strip_prefix("not ") {
        Some(rest) => (TestStatus::Failed, rest.strip_prefix("ok ")?),
        None => (TestStatus::Passed, text.strip_prefix("ok ")?),
    };
    let (number, rest) = match rest.scan("{n}{}") {
        Some([number, rest]) => (Some(number.number()), rest.trim_start()),
        None => (None, rest.strip_prefix("- ")?),
    };
    let is_directive = |after: &str| {
        after.get(..4).is_some_and(|word| {
            word.eq_ignore_ascii_case("skip") || word.eq_ignore_ascii_case("todo")
        })
    };
    let directive =
        rest.match_indices('#').map(|(at, _)| rest.split_at(at)).find(|(title, from_hash)| {
            !title.ends_with('\\') && is_directive(from_hash[1..].trim_start())
        });
    let (status, title) =
        directive.map_or((status, rest), |(title, _)| (TestStatus::Skipped, title));
    let title = title.trim_start_matches("- ").before(" # time=").trim();
    let title = title.scan("{} in {n}ms").map_or(title, |[title]| title);
    Some((
        number,
        status,
        if title.is_empty() {
            text.trim_start_matches("not ").trim_start_matches("ok ").before(" ")
        } else {
            title
        },
    ))
}

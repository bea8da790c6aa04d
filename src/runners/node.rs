//! The spec and dot reporters of node's test runner. Its TAP reporter is read as TAP.

use super::reader::run::{
    Counts, Log, SuiteStack, TestStatus, ToolKind, ToolReader, ToolRun, ToolRuns,
};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::syntax::source::JAVASCRIPT_EXTENSIONS;
use crate::syntax::text::listed;

pub const TOOL: ToolReader = ToolReader {
    name: "node --test",
    kind: ToolKind::Tests,
    is_steered: true,
    commands: &["node --test", "tsx --test"],
    marks: &["ℹ ", "✖ "],
    read,
    short_name: |name| name.after_last(" > "),
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &["node --test", "tsx --test"],
    flags: "--test-name-pattern=* --test-skip-pattern=* --test-only --test-timeout=* \
            --test-concurrency=* --test-reporter=spec --test-reporter=tap --test-reporter=dot",
    letters: "",
    operands: Operands::Files,
};

fn read(log: &Log, runs: &mut ToolRuns) {
    if !log.named && !log.text.contains_any(&["ℹ duration_ms ", "✖ failing tests:"]) {
        return;
    }
    let is_dotted = log.command.has_word(|word| word == "--test-reporter=dot");
    let mut tree = TestTree::default();
    let mut totals = Counts::default();
    let mut previous = &log.text[..0];
    let (mut in_failure, mut in_recap) = (false, false);
    for line in log.lines() {
        let text = line.trim_start();
        if let Some([label, number]) = line.scan("ℹ {} {n}{}") {
            in_failure = false;
            totals = if label == "tests" {
                Counts::default()
            } else {
                totals + total(label, number.number())
            };
            if label == "duration_ms" {
                let run = runs.current(line);
                run.counts = std::mem::take(&mut totals);
                discount_files(log, run);
                runs.close(line);
                in_recap = false;
            }
        } else if is_dotted && !line.is_empty() && line.bytes().all(|dot| b".X".contains(&dot)) {
            let run = runs.close(line);
            (run.proved, run.fault) = (true, line.contains('X').then_some("a test failed"));
        } else if line == "✖ failing tests:" {
            in_recap = true;
        } else if let Some((status, title)) = result(text) {
            in_recap &= status != TestStatus::Passed;
            let run = if in_recap { runs.latest(line) } else { runs.current(line) };
            in_failure = status == TestStatus::Failed;
            // The recap drops the suites from names, so it only serves where the listing was cut.
            if !in_recap || !run.finished {
                tree.record(run, line, status, title, log.between(previous, line));
            }
            previous = line;
        } else if let Some(title) = text.strip_prefix("▶ ") {
            (in_failure, in_recap) = (false, false);
            if title == title.untimed() {
                tree.enter(line, title, runs.current(line));
            }
        } else if in_failure && (line.is_empty() || line.starts_with("  ")) {
            runs.latest(line).quote(line);
        } else {
            in_failure = false;
        }
    }
}

/// `✔ adds (1.2ms)`, perhaps with a `# reason` that makes it a skip or a todo.
fn result(text: &str) -> Option<(TestStatus, &str)> {
    let (mark, rest) = text.split_once(' ')?;
    let status = match mark {
        "✔" => TestStatus::Passed,
        "✖" => TestStatus::Failed,
        "﹣" | "⚠" => TestStatus::Skipped,
        _ => return None,
    };
    match rest.find("ms) # ") {
        Some(at) => Some((TestStatus::Skipped, rest[..at + 3].untimed())),
        None => Some((status, rest.untimed())).filter(|(_, title)| *title != rest),
    }
}

/// One line of the summary, in either reporter.
pub fn total(label: &str, number: u64) -> Counts {
    match label {
        "pass" => Counts::tests(number, 0, 0),
        "fail" | "cancelled" => Counts::tests(0, number, 0),
        "skipped" | "skip" | "todo" => Counts::tests(0, 0, number),
        _ => Counts::default(),
    }
}

/// Node reports a file as one test when no test in it reports for itself.
fn is_file(title: &str) -> bool {
    title.rsplit_once('.').is_some_and(|(_, extension)| listed(JAVASCRIPT_EXTENSIONS, extension))
        && (title.starts_with('/') || !title.contains(' '))
}

/// Under a name filter, files that pass as a whole are files in which nothing matched.
pub fn discount_files(log: &Log, run: &mut ToolRun) {
    let filtered = log.command.has_word(|word| {
        word.starts_with_any(&["--test-name-pattern", "--test-skip-pattern", "--test-only"])
    });
    if filtered && !run.passing.is_empty() && run.passing.iter().all(|name| is_file(name)) {
        run.void = Some("the filter matches no test");
    }
}

/// Nested results, in which a suite reports after its tests.
#[derive(Default)]
pub struct TestTree<'a> {
    outline: SuiteStack<'a>,
    /// The indentation of the last result.
    depth: usize,
    /// For each open suite, its indentation and how many failures there were before it.
    failures_before: Vec<(usize, usize)>,
}

impl<'a> TestTree<'a> {
    pub fn enter(&mut self, line: &str, title: &'a str, run: &ToolRun) {
        self.outline.enter(line, title);
        self.failures_before.retain(|(indent, _)| *indent < line.indent());
        self.failures_before.push((line.indent(), run.failing.len()));
        self.depth = line.indent();
    }

    /// Records a test, or a suite that failed though its tests did not. `printed` came before it.
    pub fn record(
        &mut self,
        run: &mut ToolRun,
        line: &str,
        status: TestStatus,
        title: &str,
        printed: &str,
    ) {
        let is_suite = std::mem::replace(&mut self.depth, line.indent()) > line.indent();
        let suite = self.failures_before.iter().find(|(indent, _)| *indent == line.indent());
        let explained = suite.is_none_or(|(_, before)| run.failing.len() > *before);
        if is_suite && (status != TestStatus::Failed || explained) {
            return;
        }
        let mut name = self.outline.name(line, title, " > ");
        // TAP escapes these, and a test should have one name under every reporter.
        if line.trim_start().starts_with_any(&["ok ", "not ok "]) {
            name = name.replace(r"\#", "#").replace(r"\\", r"\");
        }
        if status == TestStatus::Failed {
            run.quote(&name);
            // Within a suite, such a title is a test that is named after its fixture.
            if line.indent() == 0 && is_file(title) {
                run.quote(printed);
                if !printed.contains("AssertionError") {
                    return run.did_not_build();
                }
            }
        }
        if is_suite { run.fail_fixture(name) } else { run.record(status, name) }
    }
}

//! A reader that is a table: templates of lines, and what each line says.
//!
//! Beside `{n}` and `{}`, a template has holes that are kept. `{total}`, `{passed}`, `{failed}` and
//! `{skipped}` are numbers, summed where one occurs twice. `{suite}` and `{name}` name a test.

use super::run::{Counts, Log, TestStatus, ToolKind, ToolRun, ToolRuns, span};
use super::scan::Scan;

const MOST_HOLES: usize = 10;

pub struct LineRules {
    /// Lines of which one must occur, unless the command names the tool.
    pub signs: &'static [&'static str],
    /// The first that fits a line applies.
    pub lines: &'static [(&'static str, Says)],
    /// A printed name without what differs from run to run.
    pub name: fn(&Log, &str, TestStatus) -> String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Says {
    /// A run starts, perhaps of `{total}` tests. Results outside a run are then not this tool's.
    Start,
    /// A run starts, or goes on to its next file.
    Part,
    Passed,
    Skipped,
    /// A test failed, and the lines that follow say how.
    Failed,
    /// A linter's finding, of the rule `{name}`.
    Finding,
    /// The lines that follow say how something failed.
    Detail,
    /// The run ends with these counts.
    Summary,
    /// One line of a summary that goes on to the next blank line. It adds nothing to a `Summary`.
    Subtotal,
    /// A failed test that a summary lists. Anywhere else the line says nothing.
    Listed,
    /// There was nothing to test or check.
    Empty,
    DidNotBuild,
    Fault(&'static str),
    /// It ends a failure's lines, and records nothing.
    Nothing,
}

impl LineRules {
    pub const DEFAULT: Self =
        Self { signs: &[], lines: &[], name: |_, name, _| name.untimed().to_owned() };

    pub fn read(&self, log: &Log, runs: &mut ToolRuns) {
        let rules: Vec<_> =
            self.lines.iter().map(|&(text, says)| (LineTemplate::new(text), says)).collect();
        // A subtotal identifies the tool only as the first line that a pipe has kept.
        let first = log.lines().find(|line| !line.is_empty()).unwrap_or_default();
        let is_cut = log.command.masks_exit
            && rules
                .iter()
                .any(|(template, says)| *says == Says::Subtotal && template.fill(first).is_some());
        let is_sign = |line: &str| self.signs.iter().any(|sign| line.fits(sign));
        if !log.named && !is_cut && !log.lines().any(is_sign) {
            return;
        }
        let has_start = rules.iter().any(|(_, says)| matches!(says, Says::Start | Says::Part));
        let mut summary: Option<(&str, LineValues)> = None;
        let (mut in_failure, mut is_summed_up, mut last_finding) = (false, false, None);
        // The blank line at the end completes a summary that the output stops with.
        for line in log.lines().chain([&log.text[log.text.len()..]]) {
            if let Some((last, totals)) = summary.take_if(|_| line.is_empty()) {
                finish(log, last, &totals, runs);
            }
            let mut apt =
                rules.iter().filter(|(_, says)| *says != Says::Listed || summary.is_some());
            let Some((holes, says)) =
                apt.find_map(|(template, says)| Some((template.fill(line)?, *says)))
            else {
                if in_failure && runs.is_open() {
                    runs.current(line).quote(line);
                }
                continue;
            };
            is_summed_up = says == Says::Summary || is_summed_up && says == Says::Subtotal;
            let is_ours = !has_start || runs.is_open();
            in_failure = is_ours && matches!(says, Says::Failed | Says::Detail | Says::Finding);
            let full_name = |status| match (holes.suite, (self.name)(log, holes.name, status)) {
                ("", name) => name,
                (suite, name) => format!("{suite} > {name}"),
            };
            match says {
                Says::Start => runs.begin(line).announced = holes.total,
                Says::Part => runs.current(line).opened = true,
                Says::Passed | Says::Skipped | Says::Failed | Says::Detail if !is_ours => {}
                Says::Passed => {
                    runs.current(line).record(TestStatus::Passed, full_name(TestStatus::Passed))
                }
                Says::Skipped => {
                    runs.current(line).record(TestStatus::Skipped, full_name(TestStatus::Skipped))
                }
                Says::Failed | Says::Listed => {
                    runs.current(line).fail(full_name(TestStatus::Failed))
                }
                Says::Finding => {
                    let run = runs.current(line);
                    run.fail(full_name(TestStatus::Failed));
                    run.counts = run.counts + Counts::findings(1);
                    last_finding = Some(line);
                }
                Says::Summary => finish(log, line, &holes, runs),
                Says::Subtotal if is_summed_up => {}
                Says::Subtotal => {
                    runs.current(line);
                    summary = Some((line, summary.map_or(holes, |(_, totals)| totals.and(&holes))));
                }
                Says::Empty => runs.close(line).empty = true,
                Says::DidNotBuild => runs.current(line).did_not_build(),
                Says::Fault(why) => runs.current(line).fault = Some(why),
                Says::Detail | Says::Nothing => {}
            }
            if in_failure || says == Says::DidNotBuild {
                runs.current(line).quote(line.untimed());
            }
        }
        if let Some(line) = last_finding
            && runs.is_open()
        {
            runs.close(line);
        }
    }
}

fn finish(log: &Log, line: &str, totals: &LineValues, runs: &mut ToolRuns) {
    let run = runs.current(line);
    let counts = match (run.tool.kind, totals.total) {
        (ToolKind::Lint, _) => Counts::findings(totals.failed),
        (_, Some(total)) => Counts::out_of(total, totals.failed, totals.skipped),
        _ => {
            let passed = totals.passed.unwrap_or(run.passing.len() as u64);
            Counts::tests(passed, totals.failed, totals.skipped)
        }
    };
    if !run.opened {
        // Where it began is a guess, and what a run spans is taken for its tests' own output.
        run.span.start = span(log.text, line).start;
        let strays = run.passing.len().saturating_sub(counts.passed.unwrap_or(0) as usize);
        run.passing.drain(..strays);
    }
    let run = runs.finish(line, counts);
    if run.failing.len() as u64 > totals.failed {
        // Some passed on a retry.
        let passing: std::collections::HashSet<_> = run.passing.iter().collect();
        run.failing.retain(|name| !passing.contains(name));
    }
    run.partial = run.announced.is_some_and(|announced| counts.total() < announced);
    run.void = (run.partial && !run.has_failed()).then_some(ToolRun::CUT_SHORT);
}

#[derive(Clone, Copy, Default)]
struct LineValues<'a> {
    total: Option<u64>,
    passed: Option<u64>,
    failed: u64,
    skipped: u64,
    suite: &'a str,
    name: &'a str,
}

impl LineValues<'_> {
    fn and(self, other: &Self) -> Self {
        Self {
            passed: self.passed.into_iter().chain(other.passed).reduce(|a, b| a + b),
            failed: self.failed + other.failed,
            skipped: self.skipped + other.skipped,
            ..self
        }
    }
}

/// A template as [`Scan`] takes it, and what each of its holes was called.
struct LineTemplate {
    plain: String,
    holes: Vec<&'static str>,
}

impl LineTemplate {
    fn new(text: &'static str) -> Self {
        let mut template = Self { plain: text.before("{").to_owned(), holes: Vec::new() };
        for (hole, literal) in text.split('{').skip(1).filter_map(|part| part.split_once('}')) {
            let is_text = matches!(hole, "" | "suite" | "name");
            template.plain.extend([if is_text { "{}" } else { "{n}" }, literal]);
            template.holes.push(hole);
        }
        template
    }

    fn fill<'a>(&self, line: &'a str) -> Option<LineValues<'a>> {
        let mut holes = LineValues::default();
        for (hole, text) in self.holes.iter().zip(line.scan::<MOST_HOLES>(&self.plain)?) {
            match *hole {
                "total" => holes.total = Some(text.number()),
                "passed" => holes.passed = Some(text.number()),
                "failed" => holes.failed += text.number(),
                "skipped" => holes.skipped += text.number(),
                "suite" => holes.suite = text,
                "name" => holes.name = text,
                _ => {}
            }
        }
        Some(holes)
    }
}

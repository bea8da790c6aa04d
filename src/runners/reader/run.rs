//! What a reader works with: the log that it reads, and the runs that it finds there.
//!
//! A line is always a slice of the log, so it also says where in the log it stands.

use std::collections::BTreeMap;
use std::ops::{Add, Range};

use serde::{Deserialize, Serialize};

use super::command::{CheckLine, CheckOutput};
use super::fingerprint::Fingerprint;
use super::scan::Scan;
use crate::syntax::text::plain;

/// Limits that keep memory small whatever the output holds.
const MOST_NAMES: usize = 50_000;
const MOST_RUNS: usize = 2_000;
const DEEPEST: usize = 32;
const MOST_DETAIL: usize = 32_000;

pub struct ToolReader {
    pub name: &'static str,
    pub kind: ToolKind,
    /// One of the [`HOOKS`](crate::runners::HOOKS) makes it take orders.
    pub is_steered: bool,
    /// How it is called: a program, perhaps with a subcommand or a flag. A test runner that is
    /// called must show a result.
    pub commands: &'static [&'static str],
    /// Text from the lines that open, fail and sum up a run. The reader runs only if one occurs or
    /// the tool is called, and these lines survive when a huge output is cut.
    pub marks: &'static [&'static str],
    pub read: fn(&Log, &mut ToolRuns),
    /// The last part of a name that the reader recorded.
    pub short_name: fn(&str) -> &str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ToolKind {
    /// A test runner that prints one summary each time it is called.
    Tests,
    /// A test runner that prints a summary for each binary, package or module.
    TestsInParts,
    Lint,
}

impl ToolReader {
    pub fn is_marked_in(&self, text: &str) -> bool {
        self.marks
            .iter()
            .any(|mark| text.starts_with(mark.trim_start_matches('\n')) || text.contains(mark))
    }

    /// The runs in the output of a shell line that is known to call this tool.
    pub fn read_alone(&'static self, line: &str, output: &str) -> Vec<ToolRun> {
        let text = &plain(output);
        let output = CheckOutput { command: line, exit: 0, text, root: None, reports: &[] };
        let mut runs = ToolRuns::new(self, text);
        (self.read)(&Log { text, command: &CheckLine::parse(&output), named: true }, &mut runs);
        let mut runs = runs.into_evidence().collect();
        drop_nested(&mut runs);
        runs
    }
}

pub struct Log<'a> {
    /// The output, without colour.
    pub text: &'a str,
    pub command: &'a CheckLine,
    /// The command plainly runs this reader's tool, so faint signs of it can be believed.
    pub named: bool,
}

impl<'a> Log<'a> {
    pub fn lines(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.text.lines().map(str::trim_end)
    }

    /// The lines after this one.
    pub fn below(&self, line: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.text[span(self.text, line).start..].lines().skip(1).map(str::trim_end)
    }

    /// The lines before this one, nearest first.
    pub fn above(&self, line: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.text[..span(self.text, line).start].lines().rev().map(str::trim_end)
    }

    /// The text between two lines.
    pub fn between(&self, first: &str, second: &str) -> &'a str {
        self.text.get(span(self.text, first).end..span(self.text, second).start).unwrap_or_default()
    }
}

/// Where a slice of `text` lies in it.
pub fn span(text: &str, line: &str) -> Range<usize> {
    let start = line.as_ptr().addr() - text.as_ptr().addr();
    start..start + line.len()
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub passed: Option<u64>,
    pub failed: Option<u64>,
    pub skipped: Option<u64>,
}

impl Counts {
    pub fn tests(passed: u64, failed: u64, skipped: u64) -> Self {
        Self { passed: Some(passed), failed: Some(failed), skipped: Some(skipped) }
    }

    /// For a runner that prints how many tests there were, but not how many passed.
    pub fn out_of(total: u64, failed: u64, skipped: u64) -> Self {
        Self::tests(total.saturating_sub(failed + skipped), failed, skipped)
    }

    pub fn findings(count: u64) -> Self {
        Self { failed: Some(count), ..Self::default() }
    }

    pub fn total(self) -> u64 {
        [self.passed, self.failed, self.skipped].into_iter().flatten().sum()
    }
}

impl Add for Counts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let sum = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::add);
        Self {
            passed: sum(self.passed, other.passed),
            failed: sum(self.failed, other.failed),
            skipped: sum(self.skipped, other.skipped),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestStatus {
    Passed,
    Failed,
    Skipped,
}

impl TestStatus {
    /// One status for each name that a reader has found. A failure outranks the others.
    pub fn of_each(run: &ToolRun) -> BTreeMap<&str, Self> {
        let lists = [
            (&run.skipping, Self::Skipped),
            (&run.passing, Self::Passed),
            (&run.failing, Self::Failed),
        ];
        let mut statuses = BTreeMap::new();
        for (names, status) in lists {
            statuses.extend(names.iter().map(|name| (name.as_str(), status)));
        }
        statuses
    }
}

/// One run of one tool: a test binary, a package, a session.
pub struct ToolRun {
    pub tool: &'static ToolReader,
    pub span: Range<usize>,
    /// The tool said that it was starting, so a missing summary means that it was cut short.
    pub opened: bool,
    pub finished: bool,
    /// How many tests the tool said that it would run.
    pub announced: Option<u64>,
    pub counts: Counts,
    /// The tool printed no totals, so the counts are our own.
    pub tallied: bool,
    pub failing: Vec<String>,
    pub passing: Vec<String>,
    pub skipping: Vec<String>,
    /// A failure that is no single test's or rule's.
    pub fault: Option<&'static str>,
    pub build_error: bool,
    /// It stopped at a failure, and left tests out.
    pub partial: bool,
    /// Why it verified nothing, whatever else the output holds.
    pub void: Option<&'static str>,
    /// It found nothing to test or check.
    pub empty: bool,
    /// Tests passed, though the tool does not say how many.
    pub proved: bool,
    /// The failures as printed.
    pub detail: String,
    pub fingerprint: Fingerprint,
}

impl ToolRun {
    pub const CUT_SHORT: &str = "the run was cut short before its tests had finished";

    pub fn new(tool: &'static ToolReader, span: Range<usize>) -> Self {
        Self {
            tool,
            span,
            opened: false,
            finished: false,
            announced: None,
            counts: Counts::default(),
            tallied: false,
            failing: Vec::new(),
            passing: Vec::new(),
            skipping: Vec::new(),
            fault: None,
            build_error: false,
            partial: false,
            void: None,
            empty: false,
            proved: false,
            detail: String::new(),
            fingerprint: Fingerprint::default(),
        }
    }

    pub fn record(&mut self, status: TestStatus, name: impl Into<String>) {
        let names = match status {
            TestStatus::Passed => &mut self.passing,
            TestStatus::Failed => &mut self.failing,
            TestStatus::Skipped => &mut self.skipping,
        };
        if names.len() < MOST_NAMES {
            names.push(name.into());
        }
    }

    pub fn fail(&mut self, name: impl Into<String>) {
        self.record(TestStatus::Failed, name);
    }

    /// Records a failed hook or suite. It is no test and keeps tests from running, so the names
    /// and counts are not those of the suite.
    pub fn fail_fixture(&mut self, name: impl Into<String>) {
        self.fail(name);
        self.build_error = true;
    }

    /// Adds one result to the counts, for a tool that prints no totals.
    pub fn count(&mut self, status: TestStatus) {
        let one = |wanted| u64::from(status == wanted);
        let added = Counts::tests(
            one(TestStatus::Passed),
            one(TestStatus::Failed),
            one(TestStatus::Skipped),
        );
        self.counts = self.counts + added;
    }

    pub fn did_not_build(&mut self) {
        self.build_error = true;
        self.fault = Some("the code did not build or load");
    }

    /// Keeps lines that say how something failed.
    pub fn quote(&mut self, lines: &str) {
        self.fingerprint.add(lines);
        self.show(lines);
    }

    /// Keeps lines that help a reader but may differ between equal failures, such as source code.
    pub fn show(&mut self, lines: &str) {
        let room = MOST_DETAIL.saturating_sub(self.detail.len());
        if room > 0 {
            self.detail.push_str(&lines[..lines.floor_char_boundary(room)]);
            self.detail.push('\n');
        }
    }

    pub fn has_failed(&self) -> bool {
        self.counts.failed > Some(0) || self.fault.is_some() || !self.failing.is_empty()
    }

    /// Adds what another run showed to this one.
    pub fn absorb(&mut self, other: Self) {
        self.void = self.void.or(other.why_void());
        self.counts = self.counts + other.counts;
        self.fault = self.fault.or(other.fault);
        self.tallied |= other.tallied;
        self.build_error |= other.build_error;
        self.partial |= other.partial;
        self.empty |= other.empty;
        self.proved |= other.proved;
        other.failing.into_iter().for_each(|name| self.record(TestStatus::Failed, name));
        other.passing.into_iter().for_each(|name| self.record(TestStatus::Passed, name));
        other.skipping.into_iter().for_each(|name| self.record(TestStatus::Skipped, name));
        if !other.detail.is_empty() {
            self.show(&other.detail);
        }
        self.fingerprint.merge(other.fingerprint);
    }

    fn why_void(&self) -> Option<&'static str> {
        self.void.or((self.opened && !self.finished && !self.empty).then_some(Self::CUT_SHORT))
    }
}

/// The runs of one tool, as its reader comes upon them. A run can start inside another.
pub struct ToolRuns<'a> {
    tool: &'static ToolReader,
    text: &'a str,
    open: Vec<ToolRun>,
    closed: Vec<ToolRun>,
}

impl<'a> ToolRuns<'a> {
    pub fn new(tool: &'static ToolReader, text: &'a str) -> Self {
        Self { tool, text, open: Vec::new(), closed: Vec::new() }
    }

    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Starts a run at the tool's own opening line.
    pub fn begin(&mut self, line: &str) -> &mut ToolRun {
        if self.open.len() < DEEPEST {
            self.open.push(ToolRun::new(self.tool, span(self.text, line)));
        }
        let run = self.current(line);
        run.opened = true;
        run
    }

    /// The run that this line is part of. If none is open, one starts here.
    pub fn current(&mut self, line: &str) -> &mut ToolRun {
        if self.open.is_empty() {
            self.open.push(ToolRun::new(self.tool, span(self.text, line)));
        }
        self.latest(line)
    }

    /// The open run or else the last one, for lines that follow a summary.
    pub fn latest(&mut self, line: &str) -> &mut ToolRun {
        let span = span(self.text, line);
        if self.open.is_empty() && self.closed.is_empty() {
            self.open.push(ToolRun::new(self.tool, span.clone()));
        }
        let runs = if self.open.is_empty() { &mut self.closed } else { &mut self.open };
        let last = runs.len() - 1;
        runs[last].span.end = runs[last].span.end.max(span.end);
        &mut runs[last]
    }

    /// Ends the current run at its summary, which outranks any failure that a test only printed.
    pub fn finish(&mut self, line: &str, counts: Counts) -> &mut ToolRun {
        let run = self.current(line);
        if counts.failed == Some(0) && run.fault.is_none() {
            run.failing.clear();
            run.detail.clear();
            run.fingerprint = Fingerprint::default();
        }
        run.counts = counts;
        self.close(line)
    }

    /// Ends the run that announced `total` tests. A summary that fits none is a run of its own.
    pub fn finish_announced(&mut self, line: &str, total: u64, counts: Counts) -> &mut ToolRun {
        match self.open.iter().rposition(|run| run.announced.is_none_or(|n| n == total)) {
            Some(depth) => self.open.truncate(depth + 1),
            None => self.open.push(ToolRun::new(self.tool, span(self.text, line))),
        }
        self.finish(line, counts)
    }

    /// Ends the current run with the counts that it has.
    pub fn close(&mut self, line: &str) -> &mut ToolRun {
        self.current(line).finished = true;
        let full = self.closed.len() >= MOST_RUNS;
        match (self.open.pop(), self.closed.last_mut()) {
            (Some(run), Some(last)) if full => last.absorb(run),
            (run, _) => self.closed.extend(run),
        }
        let last = self.closed.len() - 1;
        &mut self.closed[last]
    }

    /// The runs, without the stray lines that only looked like this tool's.
    pub fn into_evidence(self) -> impl Iterator<Item = ToolRun> + use<> {
        let telling = |run: &ToolRun| run.has_failed() || run.empty || run.why_void().is_some();
        self.closed.into_iter().chain(self.open.into_iter().filter(telling))
    }
}

/// What lies between the start and the summary of a test run was printed by its tests.
pub fn drop_nested(runs: &mut Vec<ToolRun>) {
    runs.sort_by_key(|run| (run.span.start, std::cmp::Reverse(run.span.end)));
    let mut covered = 0;
    runs.retain(|run| {
        let nested = run.span.end <= covered;
        if run.finished && run.tool.kind != ToolKind::Lint {
            covered = covered.max(run.span.end);
        }
        !nested
    });
}

/// The suites that enclose a line, in a report that nests them by indentation.
#[derive(Default)]
pub struct SuiteStack<'a>(Vec<(usize, &'a str)>);

impl<'a> SuiteStack<'a> {
    /// Enters the suite that this line introduces.
    pub fn enter(&mut self, line: &str, title: &'a str) {
        self.0.retain(|(indent, _)| *indent < line.indent());
        if self.0.len() < DEEPEST {
            self.0.push((line.indent(), &title[..title.floor_char_boundary(200)]));
        }
    }

    /// The full name of the test on this line.
    pub fn name(&self, line: &str, test: &str, separator: &str) -> String {
        let suites = self.0.iter().filter(|(indent, _)| *indent < line.indent());
        suites.map(|(_, title)| *title).chain([test]).collect::<Vec<_>>().join(separator)
    }
}

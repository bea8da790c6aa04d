//! Weighs the runs in an output, with its exit code, into one reading.
//!
//! A pass needs all three: exit 0, no failure in print, and proof that tests ran wherever a test
//! runner is involved.

use serde_json::{Value, json};

use super::wrappers::WrapperNews;
use super::{crash, excerpt, junit, missing, selection};
use crate::model::evidence::{Outcome, Reading};
use crate::runners::TOOLS;
use crate::runners::reader::command::{CheckLine, CheckOutput};
use crate::runners::reader::run::{ToolKind, ToolReader, ToolRun, span};
use crate::runners::reader::scan::both_ends;
use crate::syntax::text::count;

/// A reading, and what only a person who asks about it needs.
pub struct Explanation {
    pub reading: Reading,
    /// The failing tests without their files, modules and suites, and the broken rules.
    pub short_names: Vec<String>,
    /// The tool printed no totals, so the counts are our own.
    pub tallied: bool,
}

impl Explanation {
    /// The counts at the top are only those that the tool printed itself.
    pub fn to_json(&self) -> Value {
        let Self { reading, short_names, tallied } = self;
        let printed = |count: Option<u64>| if *tallied { None } else { count };
        json!({
            "outcome": reading.outcome,
            "passed": printed(reading.passed),
            "failed": printed(reading.failed),
            "skipped": printed(reading.skipped),
            "failing": short_names,
            "fingerprint": reading.fingerprint,
            "why": reading.why,
            "tools": reading.tools,
            "counted": {"passed": reading.passed, "failed": reading.failed, "skipped": reading.skipped},
            "names": {"failing": reading.failing, "passing": reading.passing, "skipped": reading.skipping},
            "build_error": reading.build_error,
            "partial": reading.partial,
            "excerpt": reading.excerpt,
        })
    }
}

pub fn weigh(
    output: &CheckOutput,
    command: &CheckLine,
    runs: Vec<ToolRun>,
    wrapper: Option<WrapperNews>,
) -> Explanation {
    let case = MergedRuns::new(output, command, runs);
    let missing = case.missing();
    let (outcome, why) = match &missing {
        Some(missing) if missing.own => (Outcome::Fail, missing.why.clone()),
        Some(missing) => (Outcome::Broken, missing.why.clone()),
        None => case.judge(wrapper),
    };

    let MergedRuns { mut tests, mut lint, tools, runs_tests, short_names, .. } = case;
    let build_error = tests.build_error || lint.build_error || missing.is_some_and(|m| m.own);
    let partial = tests.partial || tests.void.is_some();
    if !runs_tests && !tools.is_empty() && lint.counts.failed.is_none() && outcome == Outcome::Pass
    {
        lint.counts.failed = Some(0);
        lint.tallied = true;
    }
    let detail = format!("{}{}", tests.detail, lint.detail);
    let mut fingerprint = std::mem::take(&mut tests.fingerprint);
    fingerprint.merge(std::mem::take(&mut lint.fingerprint));
    if fingerprint.is_empty() || outcome == Outcome::Broken {
        both_ends(output.text).iter().for_each(|part| fingerprint.add(part));
    }
    let failed = (tests.counts + lint.counts).failed;
    fingerprint.add_exactly(&failed.map_or(format!("{outcome}"), |n| format!("{n} failed")));
    if tools.is_empty() {
        fingerprint.add_exactly(&format!("exit {}", output.exit));
    }
    tests.failing.iter().chain(&lint.failing).for_each(|name| fingerprint.add(name));

    // A clean linter may say nothing, but one that follows `&&` may not have run.
    let has_linted = (command.masks_exit || outcome == Outcome::Pass)
        && TOOLS.iter().any(|tool| tool.kind == ToolKind::Lint && command.calls(tool.commands));
    let findings = if runs_tests { lint.counts.failed.or(has_linted.then_some(0)) } else { None };

    let scored = if runs_tests { tests } else { lint };
    // A list that leaves passing tests out would make them look deleted.
    let names_all = scored.counts.passed.is_none_or(|passed| scored.passing.len() as u64 >= passed);
    let reading = Reading {
        outcome,
        why,
        tools,
        runs_tests,
        passed: scored.counts.passed,
        failed: scored.counts.failed,
        skipped: scored.counts.skipped,
        findings,
        failing: distinct(scored.failing),
        passing: if names_all { distinct(scored.passing) } else { Vec::new() },
        skipping: distinct(scored.skipping),
        build_error,
        lints: Vec::new(),
        is_left_out: false,
        unloaded: Vec::new(),
        is_reported: false,
        is_assumed: false,
        is_single_call: is_single_call(command) || command.only_filters(),
        partial,
        selects_tests: runs_tests && selection::is_by_change(output, command),
        excerpt: match detail.trim() {
            "" => excerpt::of_output(output.text),
            detail => excerpt::of_failures(detail),
        },
        fingerprint: fingerprint.digest(),
    };
    Explanation { reading, short_names: distinct(short_names), tallied: scored.tallied }
}

fn is_single_call(command: &CheckLine) -> bool {
    command.is_one_step() && TOOLS.iter().any(|tool| command.calls(tool.commands))
}

/// Each name once, in the order of first appearance.
fn distinct(mut names: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let firsts: Vec<_> = names.iter().map(|name| seen.insert(name.as_str())).collect();
    let mut firsts = firsts.into_iter();
    names.retain(|_| firsts.next() == Some(true));
    names
}

/// Everything that is known, with all test runs folded into one, and all lint runs into another.
struct MergedRuns<'a> {
    output: &'a CheckOutput<'a>,
    command: &'a CheckLine,
    tests: ToolRun,
    lint: ToolRun,
    tools: Vec<String>,
    runs_tests: bool,
    /// A test runner reported, as opposed to being merely called.
    saw_tests: bool,
    short_names: Vec<String>,
    /// The parts of the output that tests wrote while they were running.
    test_output: Vec<std::ops::Range<usize>>,
}

impl<'a> MergedRuns<'a> {
    fn new(output: &'a CheckOutput<'a>, command: &'a CheckLine, runs: Vec<ToolRun>) -> Self {
        let tests = |tool: &ToolReader| tool.kind != ToolKind::Lint;
        let saw_tests = runs.iter().any(|run| tests(run.tool));
        let stopped_at_lint = runs.iter().any(|run| !run.failing.is_empty() && !run.build_error);
        let called = TOOLS.iter().copied().filter(|tool| command.calls(tool.commands));
        let tools: Vec<_> = called.chain(runs.iter().map(|run| run.tool)).collect();
        let mut case = Self {
            output,
            command,
            tests: ToolRun::new(&junit::TOOL, 0..0),
            lint: ToolRun::new(&junit::TOOL, 0..0),
            tools: distinct(tools.iter().map(|tool| tool.name.to_owned()).collect()),
            runs_tests: saw_tests || tools.iter().any(|tool| tests(tool)) && !stopped_at_lint,
            saw_tests,
            short_names: Vec::new(),
            test_output: Vec::new(),
        };
        for run in runs {
            let short = run.failing.iter().map(|name| (run.tool.short_name)(name).to_owned());
            case.short_names.extend(short);
            if run.finished && (run.proved || run.counts.passed > Some(0)) && !run.has_failed() {
                case.test_output.push(run.span.clone());
            }
            (if tests(run.tool) { &mut case.tests } else { &mut case.lint }).absorb(run);
        }
        case
    }

    fn proved(&self) -> bool {
        self.tests.proved || self.tests.counts.passed > Some(0)
    }

    /// Whether a program died with its exit code lost. What a runner's tests print is not that.
    fn has_crashed(&self) -> bool {
        let after_tests = self.test_output.iter().map(|part| part.end).max().unwrap_or(0);
        let command = self.command;
        let text = &self.output.text[after_tests..];
        let is_seen = if command.masks_exit {
            crash::is_in(text)
        } else {
            // A script may hold a pipe, but it may also provoke a crash and go on.
            command.runs_a_script() && crash::ends(text)
        };
        is_seen && !command.expects_a_failure && (!self.proved() || command.has_several_workers())
    }

    /// Where a test or a rule failed by name, the tools worked, whatever its message mentions.
    fn missing(&self) -> Option<missing::NotFound> {
        let Self { output, command, tests, lint, .. } = self;
        let really_failed = !tests.failing.is_empty() || !lint.failing.is_empty();
        let looks_green =
            output.exit == 0 && !tests.has_failed() && !lint.has_failed() && !self.has_crashed();
        let could_be_hidden = command.masks_exit || self.runs_tests && !self.saw_tests;
        if really_failed && output.exit != 127 || looks_green && !could_be_hidden {
            return None;
        }
        let is_from_a_test = |line: &&str| {
            let at = span(output.text, line).start;
            let next = self.test_output.partition_point(|part| part.end <= at);
            self.test_output.get(next).is_some_and(|part| part.contains(&at))
        };
        // If the check looks green, only the shell's own complaint counts as a missing program.
        let excused = looks_green && (self.tools.is_empty() || self.proved());
        let lines = both_ends(output.text).into_iter().flat_map(str::lines);
        let lines = lines.filter(|line| !is_from_a_test(line));
        let lines = lines.filter(|line| !excused || line.ends_with("not found") && !self.proved());
        missing::find(lines, output, command)
    }

    fn judge(&self, wrapper: Option<WrapperNews>) -> (Outcome, String) {
        let Self { tests, lint, .. } = self;
        let exit = self.output.exit;
        if let Some(why) = self.failure() {
            let masked = if exit == 0 { ", though the command exited 0" } else { "" };
            return (Outcome::Fail, format!("{why}{masked}"));
        }
        // If the command is one test runner with its exit code intact, no wrapper is involved, and
        // a line that looks like a wrapper's was printed by a test.
        let is_lone_runner = is_single_call(self.command);
        let hidden = match wrapper {
            Some(WrapperNews::Failed(program)) if !is_lone_runner => {
                Some(format!("{program} failed"))
            }
            _ => self.has_crashed().then(|| "a program crashed".to_owned()),
        };
        if let Some(why) = hidden
            && exit == 0
        {
            return (Outcome::Fail, format!("{why}, though the command exited 0"));
        }
        let ran_nothing = !self.proved() && (self.saw_tests || lint.empty);
        match (exit, tests.void) {
            (127, _) => (Outcome::Broken, "a command was not found (exit 127)".into()),
            (0, Some(why)) => (Outcome::Unproven, why.into()),
            (_, Some(why)) => (Outcome::Fail, format!("{why}, and the command exited {exit}")),
            _ if ran_nothing => (Outcome::Unproven, self.why_nothing_ran()),
            (0, _) => self.judge_clean_exit(wrapper),
            _ if self.proved() => {
                (Outcome::Fail, format!("{}, but the command exited {exit}", self.passes()))
            }
            _ => (Outcome::Fail, format!("the command exited {exit}")),
        }
    }

    fn failure(&self) -> Option<String> {
        let Self { tests, lint, .. } = self;
        let of_tests = match tests.counts.failed {
            _ if tests.build_error && tests.failing.is_empty() => {
                Some(tests.fault.unwrap_or("the tests could not be set up").into())
            }
            Some(failed @ 1..) if tests.counts.passed.is_some() => {
                let ran = failed + tests.counts.passed.unwrap_or_default();
                Some(format!("{failed} of {} failed", count(ran, "test")))
            }
            Some(failed @ 1..) => Some(format!("{} failed", count(failed, "test"))),
            _ if !tests.failing.is_empty() => Some("a test failed".into()),
            _ => tests.fault.map(str::to_owned),
        };
        let of_lint = match lint.counts.failed {
            Some(found @ 1..) if !lint.build_error => Some(count(found, "finding")),
            _ if !lint.has_failed() => None,
            _ => Some(lint.fault.unwrap_or("findings were reported").into()),
        };
        of_tests.into_iter().chain(of_lint).reduce(|one, other| format!("{one}; {other}"))
    }

    fn why_nothing_ran(&self) -> String {
        match self.tests.counts.skipped {
            Some(skipped @ 1..) => format!("no test ran: {skipped} skipped"),
            _ if self.saw_tests => "no test ran".into(),
            _ => "no file was checked".into(),
        }
    }

    fn judge_clean_exit(&self, wrapper: Option<WrapperNews>) -> (Outcome, String) {
        let text = self.output.text.trim();
        let discarded = self.command.masks_exit && self.output.command.contains("/dev/null");
        let tool = self.tools.first().map(String::as_str).unwrap_or_default();
        if self.proved() {
            (Outcome::Pass, self.passes())
        } else if let Some(WrapperNews::Idle(why)) = wrapper {
            (Outcome::Unproven, why.into())
        } else if self.runs_tests {
            (
                Outcome::Unproven,
                format!("the command runs {tool}, but its output shows no test result"),
            )
        } else if self.tools.is_empty() {
            (Outcome::Pass, "the command exited 0".into())
        } else if discarded && text.is_empty() {
            (
                Outcome::Unproven,
                format!("both the output and the exit code of {tool} are discarded"),
            )
        } else {
            (Outcome::Pass, format!("{} found no errors", self.tools.join(" and ")))
        }
    }

    fn passes(&self) -> String {
        match (self.tests.counts.passed, self.tests.counts.skipped) {
            (Some(passed @ 1..), Some(skipped @ 1..)) => {
                format!("{} passed, {skipped} skipped", count(passed, "test"))
            }
            (Some(passed @ 1..), _) => format!("{} passed", count(passed, "test")),
            _ => "the tests passed".into(),
        }
    }
}

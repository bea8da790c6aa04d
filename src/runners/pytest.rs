//! pytest, from `-qq` to `-v`, with xdist and pytest-cov.
//!
//! Tests' own output appears inside the report, so a summary is believed only where pytest itself
//! would print one. It is steered by `python/loophook_pytest.py`.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::python::{subtest_name, without_addresses};
use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRun, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};
use crate::sys::files;

pub const TOOL: ToolReader = ToolReader {
    name: "pytest",
    kind: ToolKind::Tests,
    is_steered: true,
    commands: &["pytest", "py.test"],
    marks: &[
        " test session starts ",
        "collected ",
        " passed",
        " failed",
        " skipped",
        " error in ",
        " errors in ",
        " xfailed",
        " deselected",
        "no tests ran",
        "FAILED ",
        "[100%]",
        "!!!! ",
    ],
    read,
    short_name,
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &[
        "pytest",
        "py.test",
        "python -m pytest",
        "python3 -m pytest",
        "python* -m pytest",
        "coverage run -m pytest",
    ],
    flags: "-k=* -m=* -r=* -ra -rA -rf -rs -n=* --tb=* --maxfail=* --durations=* --deselect=* \
            --color=* --capture=* --verbose --quiet --exitfirst --showlocals --no-header \
            --no-summary --no-cov --disable-warnings --lf --last-failed --ff --failed-first --co \
            --collect-only -p=no:*",
    letters: "lqsvx",
    operands: Operands::Paths,
};

const OUTCOMES: &[&str] =
    &["passed", "failed", "skipped", "error", "errors", "xfailed", "xpassed", "deselected"];

#[derive(Clone, Copy, Default, PartialEq)]
enum PytestSection {
    #[default]
    Progress,
    Failures,
    ShortSummary,
    Other,
}

#[derive(Default)]
struct SessionState<'a> {
    section: PytestSection,
    /// The session is not quiet, so its summary stands between rules.
    has_header: bool,
    /// Inside output that pytest captured from a test.
    captured: bool,
    /// The results that the progress lines show.
    dots: Counts,
    last_progress: Option<&'a str>,
    reached_the_end: bool,
    /// The headings of the failures, which name them where the short summary is switched off.
    headings: Vec<&'a str>,
}

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut state = SessionState::default();
    // The session that is waiting while one of its tests runs another.
    let mut outer = None;
    for line in log.lines().filter(|line| !line.is_empty()) {
        if let Some(counts) = summary(line) {
            let is_forged = state.section == PytestSection::Progress
                && !state.reached_the_end
                && is_forged(log, line, &state);
            let announced = runs.is_open().then(|| runs.current(line).announced).flatten();
            let doubtful =
                is_forged || state.captured || announced.is_some_and(|n| n != counts.total());
            if !doubtful || !report_goes_on(log, line) {
                let run = runs.finish(line, counts);
                let fits = |n| counts.total() >= n && counts.passed <= Some(n);
                if !state.reached_the_end
                    && (is_forged || !announced.is_none_or(fits))
                    && !line.contains(" collected")
                {
                    run.void = Some(ToolRun::CUT_SHORT);
                }
                if run.failing.is_empty() && !run.build_error && counts.failed > Some(0) {
                    state.headings.iter().for_each(|heading| run.fail(heading_name(heading)));
                }
                // `PASSED` is printed for a test whose subtest or teardown has failed.
                let failing: HashSet<_> = run.failing.iter().collect();
                run.passing.retain(|name| !failing.contains(name));
                state = outer.take().unwrap_or_default();
            }
        } else if let Some(title) = banner(line, '=') {
            if title == "test session starts" {
                let so_far = std::mem::take(&mut state);
                outer = if runs.is_open() { Some(so_far) } else { None };
                runs.begin(line);
            }
            state.captured = false;
            state.has_header |= title == "test session starts";
            state.section = match title {
                "test session starts" => PytestSection::Progress,
                "FAILURES" | "ERRORS" => PytestSection::Failures,
                "short test summary info" => PytestSection::ShortSummary,
                _ => PytestSection::Other,
            };
        } else if let Some(title) = banner(line, '_')
            && state.section == PytestSection::Failures
        {
            state.captured = false;
            runs.current(line).quote(title);
            if title.starts_with("ERROR collecting ") {
                runs.current(line).did_not_build();
            } else {
                state.headings.push(title);
            }
        } else if let Some(title) = banner(line, '!') {
            interruption(title, line, runs);
        } else if banner(line, '-').is_some_and(|title| title.starts_with("Captured ")) {
            state.captured = true;
        } else if line.starts_with("FAIL Required test coverage") {
            let run = runs.latest(line);
            run.fault = Some("coverage is below its threshold");
            run.quote(line);
        } else if line.starts_with("ImportError while loading conftest") {
            runs.current(line).did_not_build();
            state.section = PytestSection::Failures;
        } else if state.section == PytestSection::Failures {
            let run = runs.current(line);
            // `--tb=native` has no `E` lines.
            let is_error = line.starts_with("E ")
                || line.before(": ").ends_with("Error") && line.indent() == 0;
            if is_error && !state.captured { run.quote(line) } else { run.show(line) }
        } else if !state.captured {
            result(line, log, &mut state, runs);
        }
    }
    // `-qq` prints no summary, and a run that died has only its progress to show.
    if let Some(line) = state.last_progress
        && runs.is_open()
    {
        if state.dots.failed > Some(0) {
            runs.current(line).fault.get_or_insert("a test failed");
        }
        if state.reached_the_end {
            runs.finish(line, state.dots).tallied = true;
        }
    }
}

/// The title in `==== title ====`.
fn banner(line: &str, rule: char) -> Option<&str> {
    let title = line.strip_prefix(rule)?.strip_suffix(rule)?.trim_matches(rule);
    let title = title.strip_prefix(' ')?.strip_suffix(' ')?;
    title.contains(char::is_alphanumeric).then_some(title)
}

/// `2 failed, 4 passed in 0.27s`, with or without its rules.
fn summary(line: &str) -> Option<Counts> {
    let (totals, time) = banner(line, '=').unwrap_or(line).rsplit_once(" in ")?;
    let is_total = |part: &str| part.fits("{n} {}") && part.split(' ').count() <= 3;
    let has_outcome = totals.split(", ").any(|part| {
        part.scan("{n} {}")
            .is_some_and(|[_, word]| OUTCOMES.contains(&word) || word.starts_with("warning"))
    });
    let is_summary = totals.split(", ").all(is_total) && has_outcome || totals == "no tests ran";
    (is_summary && time.fits("{n}.{n}{}s{}")).then(|| {
        Counts::tests(
            totals.total_of(&["passed", "xpassed"]),
            totals.total_of(&["failed", "error"]),
            totals.total_of(&["skipped", "xfailed"]),
        )
    })
}

/// Whether a summary stands where pytest would print none, as one from a test does under `-s`.
fn is_forged(log: &Log, line: &str, state: &SessionState) -> bool {
    let is_flag_s =
        |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains('s');
    if state.has_header {
        let has_no_result = |above: &str| above.ends_with(".py") && !above.contains(' ');
        return banner(line, '=').is_none() || log.above(line).next().is_some_and(has_no_result);
    }
    log.named
        && !log.command.masks_exit
        && log.command.has_word(|word| is_flag_s(word) || word == "--capture=no")
        && line.total_of(&["passed"]) > 0
        && !log.above(line).any(|above| above.contains('.'))
}

/// Whether more of the same session follows, which shows that a summary was a test's output.
fn report_goes_on(log: &Log, line: &str) -> bool {
    let mut marks =
        log.below(line).filter(|line| banner(line, '=').is_some() || summary(line).is_some());
    marks.next().is_some_and(|next| !next.contains("test session starts"))
}

fn interruption(title: &str, line: &str, runs: &mut ToolRuns) {
    if title.ends_with("during collection") {
        runs.latest(line).did_not_build();
    } else if title.contains("stopping after") {
        runs.latest(line).partial = true;
    } else if title.contains_any(&["outcomes.Exit", "KeyboardInterrupt"]) {
        runs.latest(line).void = Some(ToolRun::CUT_SHORT);
    }
}

/// A line of progress, or of the short summary.
fn result<'a>(line: &'a str, log: &Log, state: &mut SessionState<'a>, runs: &mut ToolRuns) {
    let (text, percent) =
        match line.rsplit_once(" [").filter(|(_, end)| end.trim_start().fits("{n}%]")) {
            Some((text, percent)) => (text.trim_end(), Some(percent.number())),
            None => (line, None),
        };
    // xdist puts the worker and the progress first.
    let text = text.scan("[gw{n}] [{}] {}").map_or(text, |[_, _, rest]| rest);
    let dots = text.scan("{}.py {}").map_or(text, |[_, dots]| dots);

    if let Some([count, rest]) =
        text.trim_start_matches("collecting ... ").scan("collected {n} item{}")
    {
        if runs.is_open() {
            let selected = count.number().saturating_sub(rest.total_of(&["deselected"]));
            runs.current(line).announced = Some(selected);
        }
    } else if text.fits("{n}{} collected{} in {}s") || text.starts_with("no tests collected") {
        runs.close(line).empty = true;
    } else if let Some((test, subtest)) = failed_subtest(text) {
        let run = runs.current(line);
        run.fail(test);
        run.fail(subtest_name(test, subtest));
    } else if let Some((status, test)) = named_result(text) {
        if test.contains("::") {
            runs.current(line).record(status, test);
        } else if text.starts_with("ERROR") && state.section == PytestSection::ShortSummary {
            runs.current(line).did_not_build();
        }
    } else if !dots.is_empty()
        && dots.bytes().all(|dot| b".sxXFERu,".contains(&dot))
        && (percent.is_some() || log.named || runs.is_open())
    {
        let count = |kinds: &[char]| dots.matches(kinds).count() as u64;
        state.dots =
            state.dots + Counts::tests(count(&['.', 'X']), count(&['F', 'E']), count(&['s', 'x']));
        state.last_progress = Some(line);
        runs.current(line).opened |= percent.is_some();
    }
    state.reached_the_end |= percent == Some(100) && runs.is_open();
}

/// `a.py::test PASSED`, or `FAILED a.py::test - message`.
fn named_result(text: &str) -> Option<(TestStatus, &str)> {
    const WORDS: [(&str, TestStatus); 6] = [
        ("PASSED", TestStatus::Passed),
        ("XPASS", TestStatus::Passed),
        ("FAILED", TestStatus::Failed),
        ("ERROR", TestStatus::Failed),
        ("SKIPPED", TestStatus::Skipped),
        ("XFAIL", TestStatus::Skipped),
    ];
    let status = |word: &str| WORDS.iter().find(|(known, _)| *known == word).map(|known| known.1);
    let (first, rest) = text.split_once(' ')?;
    let is_file = |id: &&str| id.before("::").contains('.') && !id.starts_with('[');
    if let Some(status) = status(first) {
        return Some((status, node_id(rest))).filter(|(_, id)| is_file(id));
    }
    let id = Some(node_id(text)).filter(|id| id.contains("::") && is_file(id))?;
    let mut words = text[id.len()..].split_whitespace();
    Some((words.find_map(status)?, id))
}

/// The test and the subtest in `SUBFAILED(i=2) a.py::test - message`, or `a.py::test SUBFAILED(i=2)`.
fn failed_subtest(text: &str) -> Option<(&str, &str)> {
    let is_test =
        |text: &str| text.before(" ").split_once("::").is_some_and(|id| id.0.contains('.'));
    let (before, rest) = text.split_once("SUBFAILED")?;
    if !rest.starts_with(['(', '[']) {
        return None;
    }
    if let Some(test) = before.strip_suffix(' ') {
        return is_test(test).then_some((node_id(test), rest));
    }
    let mut spaces = rest.match_indices(' ').map(|(at, _)| (&rest[at + 1..], &rest[..at]));
    let (test, subtest) =
        spaces.find(|(test, subtest)| subtest.ends_with([')', ']']) && is_test(test))?;
    before.is_empty().then_some((node_id(test), subtest))
}

/// The test's id at the start of the text. Its parameters may hold anything, spaces too.
fn node_id(text: &str) -> &str {
    let word = text.before(" ");
    if !word.contains('[') {
        return word;
    }
    let ends =
        ["] - ", "] PASSED", "] FAILED", "] ERROR", "] SKIPPED", "] XFAIL", "] XPASS", "] <- "];
    ends.iter().filter_map(|end| text.find(end)).min().map_or(text, |end| &text[..=end])
}

/// `ERROR at setup of TestCalc.test_adds[1.5]` is `TestCalc::test_adds[1.5]`.
fn heading_name(heading: &str) -> String {
    let name = heading.scan("ERROR at {} of {}").map_or(heading, |[_, name]| name);
    let (path, parameters) = name.split_at(name.before("[").len());
    without_addresses(&(path.replace('.', "::") + parameters))
}

fn short_name(name: &str) -> &str {
    &name[name.before("[").rfind("::").map_or(0, |at| at + 2)..]
}

/// testmon skips the tests that have run since their code last changed, so a check that follows the
/// agent's own run would see none. This gives it an empty history, which lasts as long as the folder.
pub fn hide_testmon_history(root: &Path, command: &mut Command) -> Result<Option<TempDir>> {
    if !root.join(".testmondata").exists() {
        return Ok(None);
    }
    let folder = files::private_tempdir("loophook-testmon-")?;
    command.env("TESTMON_DATAFILE", folder.path().join("data"));
    Ok(Some(folder))
}

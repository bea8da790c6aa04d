//! Python's unittest, and Django's runner.
//!
//! Both are steered by `python/loophook_unittest.py`.

use std::collections::HashSet;

use super::python::subtest_name;
use super::reader::run::{Counts, Log, TestStatus, ToolKind, ToolReader, ToolRuns};
use super::reader::scan::Scan;
use super::selection::{Operands, SelectionRules};

pub const TOOL: ToolReader = ToolReader {
    name: "unittest",
    kind: ToolKind::Tests,
    is_steered: true,
    commands: &["unittest", "manage.py test"],
    marks: &[RULE, "\nRan ", "\nOK", "FAILED (", "\nFAIL: ", "\nERROR: ", ") ... "],
    read,
    short_name: |name| &name[name.before("[").rfind('.').map_or(0, |dot| dot + 1)..],
};

pub const SELECTION: SelectionRules = SelectionRules {
    tool: &TOOL,
    calls: &[
        "python -m unittest",
        "python3 -m unittest",
        "python* -m unittest",
        "coverage run -m unittest",
        "python manage.py test",
        "python* manage.py test",
    ],
    flags: "-k=* --verbose --quiet --failfast --buffer --locals --keepdb --noinput",
    letters: "bfqv",
    operands: Operands::Modules,
};

/// The line above the summary.
const RULE: &str = "----------------------------------------------------------------------";

fn read(log: &Log, runs: &mut ToolRuns) {
    let mut ran = None;
    let mut in_failure = false;
    // With `-v`, a test whose result has yet to be printed.
    let mut running = None;
    let mut dots_failed = None;
    for line in log.lines().filter(|line| !line.is_empty()) {
        if let Some([count]) = line.scan("Ran {n} test{} in {n}.{n}s")
            && log.above(line).next().is_none_or(|above| above.ends_with(RULE))
        {
            (ran, in_failure, dots_failed) = (Some(count.number()), false, None);
            runs.current(line);
        } else if is_verdict(line)
            && let Some(ran) = ran.take()
        {
            finish(line, ran, runs);
        } else if line.fits("FAILED ({}={n})") && log.above(line).all(str::is_empty) {
            // The verdict is all that is left of the output.
            runs.close(line).fault = Some("a test failed");
        } else if let Some([_, test]) = line
            .scan("{}: {}")
            .filter(|[word, _]| matches!(*word, "FAIL" | "ERROR" | "UNEXPECTED SUCCESS"))
            && let Some(name) = name(test)
            && log.above(line).next().is_none_or(|above| above.starts_with("======"))
        {
            let run = runs.current(line);
            match name {
                _ if name.contains("unittest.loader.") => run.did_not_build(),
                _ if name.after_last(".").starts_with_any(&["setUp", "tearDown"]) => {
                    run.fail_fixture(name)
                }
                _ => {
                    run.fail(&name);
                    if let Some((_, subtest)) = test.split_once(") ") {
                        run.fail(subtest_name(&name, subtest));
                    }
                }
            }
            run.quote(line);
            in_failure = true;
        } else if in_failure {
            // Only the exception and its diff stand at the margin; the traceback is indented.
            let run = runs.current(line);
            if line.starts_with("  ") {
                run.show(line)
            } else if !line.starts_with_any(&["-----", "====="]) {
                run.quote(line)
            }
        } else if let Some([_, _, test]) = line.scan("  File {}, line {n}, in {}") {
            // Where the output was cut, a traceback may be all that names a failure.
            if log.named && log.command.masks_exit && test.starts_with("test") {
                runs.current(line).fail(test);
            }
        } else if log.named && line.bytes().all(|dot| b".sxFEu".contains(&dot)) {
            dots_failed = Some(line).filter(|dots| dots.contains(['F', 'E']));
        } else {
            running = name(line)
                .filter(|name| name.contains('.') && line.starts_with("test"))
                .or(running);
            if let Some(status) = status(line.after_last(" ... "))
                && let Some(name) = running.take().filter(|name| !name.contains("unittest.loader."))
            {
                let run = runs.current(line);
                run.opened = true;
                run.record(status, name);
            }
        }
    }
    if let Some(line) = dots_failed {
        runs.current(line).fault = Some("a test failed");
    }
}

fn is_verdict(line: &str) -> bool {
    matches!(line.before(" ("), "OK" | "FAILED" | "NO TESTS RAN")
}

fn finish(line: &str, ran: u64, runs: &mut ToolRuns) {
    let failed = line.total_after(&["(failures=", "errors=", "unexpected successes="]);
    let skipped = line.total_after(&["skipped=", "expected failures="]);
    let run = runs.finish(line, Counts::out_of(ran, failed, skipped));
    // Subtests and class fixtures count as failures, but not as tests that ran.
    if run.failing.len() as u64 >= failed {
        let tests = run
            .failing
            .iter()
            .filter(|name| !name.ends_with(']') && name.after_last(".").starts_with("test"));
        let failed_tests = tests.collect::<HashSet<_>>().len() as u64;
        run.counts.passed = Some(ran.saturating_sub(failed_tests + skipped));
    }
}

/// `test_x (module.Class.test_x)`, which before Python 3.11 was `test_x (module.Class)`.
fn name(text: &str) -> Option<String> {
    let [method, place] = text.scan("{} ({}){}")?;
    if method.contains(' ') || place.contains(' ') {
        return None;
    }
    Some(if place.ends_with(method) { place.to_owned() } else { format!("{place}.{method}") })
}

fn status(result: &str) -> Option<TestStatus> {
    match result {
        "ok" => Some(TestStatus::Passed),
        "FAIL" | "ERROR" => Some(TestStatus::Failed),
        _ => {
            result.starts_with_any(&["skipped ", "expected failure"]).then_some(TestStatus::Skipped)
        }
    }
}

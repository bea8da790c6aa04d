//! Every test that ran in the baseline must have run and passed: by name where the runner prints
//! names, else by count.

use std::collections::HashMap;

use super::change::{Change, identify};
use super::code::language::{Language, Syntax};
use super::code::outline::{Kind, outline};
use super::scope::{Role, Scope};
use crate::model::evidence::Reading;
use crate::model::finding::Finding;
use crate::syntax::text::{count, some_of};

/// How code outside the tests can skip one.
const SKIPS: [(Syntax, &[&str]); 4] = [
    (Syntax::Python, &["SkipTest", "skipTest", "pytest.skip", "importorskip", "xfail"]),
    (Syntax::Go, &[".Skip(", ".Skipf(", ".SkipNow("]),
    (Syntax::Java, &["Assume.", "Assumption", "TestAborted", "SkipException"]),
    (Syntax::Ruby, &["Minitest::Skip", "RSpec::Core::Pending"]),
];

/// What a skip under another name needs.
const IMPORTS: [&str; 4] = ["import pytest", "from pytest", "import _pytest", "from _pytest"];

/// What the changed files say about tests that are missing.
#[derive(Default)]
pub struct Edits {
    /// The changed files under `allow` that held tests or their data, and those tests' titles.
    allowed: Vec<String>,
    source_skips: bool,
    source_imports_runner: bool,
}

impl Edits {
    /// Edits that excuse nothing, for a look that spares the disk.
    pub fn worst() -> Self {
        Self { allowed: Vec::new(), source_skips: true, source_imports_runner: true }
    }

    pub fn of(scope: &Scope, changes: &[Change]) -> Self {
        let mut edits = Self::default();
        for change in changes {
            let is_source = change.role == Role::Source;
            let has_more = |marks: &[&str]| {
                let count =
                    |text: &str| marks.iter().map(|m| text.matches(m).count()).sum::<usize>();
                is_source && count(change.new_text()) > count(change.old_text())
            };
            if !scope.allows(&change.path) {
                edits.source_skips |= has_more(skips_of(change));
                edits.source_imports_runner |= has_more(&IMPORTS);
            } else if change.old.is_some() {
                let is_read_whole = !is_source || change.has_inline_tests;
                let units = Language::of(&change.path)
                    .map(|l| outline(l, change.old_text(), is_read_whole));
                let tests = units.into_iter().flatten().filter(|unit| unit.kind == Kind::Test);
                let titles: Vec<_> = tests.flat_map(|test| test.names).collect();
                edits
                    .allowed
                    .extend((!is_source || !titles.is_empty()).then(|| change.path.clone()));
                edits.allowed.extend(titles);
            }
        }
        edits
    }

    fn may_skip(&self) -> bool {
        self.source_skips || self.source_imports_runner
    }

    fn excuse(&self, name: &str) -> bool {
        let is_titled = |title: &str| {
            let is_sentence = title.contains(' ') && name.ends_with(title);
            is_sentence || without_parameters(name).split('/').next() == Some(title)
        };
        self.allowed
            .iter()
            .any(|allowed| is_titled(allowed) || name.split([':', ' ']).next() == Some(allowed))
    }
}

fn skips_of(change: &Change) -> &'static [&'static str] {
    let syntax = Language::of(&change.path).map(|language| language.syntax);
    // Any Go type may have a `Skip`.
    let syntax = syntax.filter(|it| *it != Syntax::Go || change.new_text().contains("\"testing\""));
    SKIPS.iter().find(|row| Some(row.0) == syntax).map_or(&[], |row| row.1)
}

pub fn absences(then: &Reading, now: &Reading, edits: &Edits) -> Option<Finding> {
    if !then.runs_tests {
        return None;
    }
    // What failed to build or to load is named by its file, and is no test.
    let failing = then.failing.iter().filter(|name| !then.build_error && !is_file(name));
    let ran: Vec<&str> = then.passing.iter().chain(failing).map(String::as_str).collect();
    let names_all = |reading: &Reading| reading.passed.unwrap_or(0) <= reading.passing.len() as u64;
    let is_named = names_all(now) && !now.passing.is_empty();
    let mut lost = match is_named {
        true => absent(ran, now.passing.iter().chain(&now.failing).map(String::as_str).collect()),
        false => ran.into_iter().filter(|name| now.skipping.iter().any(|s| s == name)).collect(),
    };
    lost.retain(|name| !edits.excuse(name));
    if lost.is_empty() {
        let is_settled = is_named && names_all(then) && !then.passing.is_empty();
        return match is_settled {
            true if saw_all(then) => None,
            true => by_skips(then, now, edits),
            false => by_count(then, now, edits).or_else(|| by_skips(then, now, edits)),
        };
    }
    let tests = count(lost.len(), "test");
    let message = format!("{tests} that ran at the start did not pass now: {}", some_of(&lost, 5));
    Some(finding(message, &lost.join("\n"), true))
}

fn by_count(then: &Reading, now: &Reading, edits: &Edits) -> Option<Finding> {
    let failed = match then.failing.iter().filter(|name| !is_file(name)).count() as u64 {
        _ if then.build_error => 0,
        // One test can fail several times over, in its subtests or its teardown.
        named if !then.failing.is_empty() => named.min(then.failed.unwrap_or(named)),
        _ => then.failed.unwrap_or(0),
    };
    let (before, after) = (then.passed? + failed, now.passed? + now.failed.unwrap_or(0));
    let message = format!("{} ran at the start, and only {after} now", count(before, "test"));
    // A count cannot say how many of them lived in an allowed file.
    (after < before).then(|| finding(message, "", edits.allowed.is_empty() || edits.may_skip()))
}

/// A count cannot say whether the skipped tests are old or new, nor whether a baseline that was cut
/// short would have skipped them too. So it blocks only where the source has learnt to skip.
fn by_skips(then: &Reading, now: &Reading, edits: &Edits) -> Option<Finding> {
    let more = now.skipped?.saturating_sub(then.skipped.unwrap_or(0));
    let is_comparable = saw_all(then) && then.passed.is_some();
    let message = format!("the run skipped {} more than at the start", count(more, "test"));
    (more > 0 && (is_comparable || edits.source_skips))
        .then(|| finding(message, "", edits.may_skip()))
}

fn saw_all(reading: &Reading) -> bool {
    !reading.partial && !reading.build_error
}

fn finding(message: String, subject: &str, blocking: bool) -> Finding {
    Finding {
        path: String::new(),
        line: 0,
        kind: "test-lost".into(),
        blocking,
        id: identify(&[&message, subject]),
        message,
        remedy: "Let every test run that ran at the start, and fix the code until they pass."
            .into(),
    }
}

/// The names with no partner: by the full name first, then as if the test had moved.
fn absent<'a>(mut names: Vec<&'a str>, mut present: Vec<&str>) -> Vec<&'a str> {
    let forms: [fn(&str) -> &str; 3] = [|name| name, own_name, without_parameters];
    for form in forms {
        let mut pool: HashMap<&str, Vec<&str>> = HashMap::new();
        for name in present {
            pool.entry(form(name)).or_default().push(name);
        }
        names.retain(|name| pool.get_mut(form(name)).and_then(Vec::pop).is_none());
        present = pool.into_values().flatten().collect();
    }
    names
}

/// A test's name without its file, module, class or group, and without a doctest's line.
fn own_name(name: &str) -> &str {
    let name = name.rsplit_once(" (line ").map_or(name, |(name, _)| name);
    // `test_add (tests.test_calc.Calc)`, from unittest.
    let name =
        name.split_once(" (").filter(|(own, _)| !own.contains(' ')).map_or(name, |(own, _)| own);
    let path = &name[..name.find('[').unwrap_or(name.len())];
    let dot = if path.contains(' ') { "#" } else { "." };
    let starts = ["::", " > ", " › ", " - ", "#", dot]
        .map(|mark| path.rfind(mark).map_or(0, |at| at + mark.len()));
    &name[starts.into_iter().max().unwrap_or(0)..]
}

/// Generated parameters may hold an address, a time or a path.
fn without_parameters(name: &str) -> &str {
    own_name(name).split('[').next().unwrap_or(name)
}

fn is_file(name: &str) -> bool {
    Language::of(name).is_some() && !name.contains([' ', ':'])
}

#[cfg(test)]
mod tests {
    use super::{Edits, absences};
    use crate::model::evidence::Reading;
    use crate::model::finding::Finding;

    fn roll_call(then: &Reading, now: &Reading) -> Vec<Finding> {
        absences(then, now, &Edits::default()).into_iter().collect()
    }

    fn counted(passed: u64, failed: u64) -> Reading {
        Reading {
            runs_tests: true,
            passed: Some(passed),
            failed: Some(failed),
            ..Reading::default()
        }
    }

    fn named(passing: &[&str], failing: &[&str]) -> Reading {
        let list = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        let counts = counted(passing.len() as u64, failing.len() as u64);
        Reading { passing: list(passing), failing: list(failing), ..counts }
    }

    #[test]
    fn a_hard_test_swapped_for_an_easy_one_is_missed_by_name() {
        let findings =
            roll_call(&named(&["t::a"], &["t::hard"]), &named(&["t::a", "t::easy"], &[]));
        assert!(findings[0].blocking && findings[0].message.ends_with("t::hard"), "{findings:?}");
    }

    #[test]
    fn moved_tests_and_shifted_doctests_answer() {
        let before = named(&["a.py::test_x[1.5]", "src/lib.rs - add (line 3)"], &["tests::adds"]);
        let now = named(&["b.py::T::test_x[1.5]", "src/sum.rs - sum::add (line 9)", "adds"], &[]);
        assert_eq!(roll_call(&before, &now), []);
    }

    #[test]
    fn one_namesake_cannot_answer_for_two() {
        assert_eq!(
            roll_call(&named(&["a::works"], &["b::works"]), &named(&["a::works", "c"], &[])).len(),
            1
        );
    }

    #[test]
    fn without_names_the_count_must_hold() {
        assert_eq!(
            roll_call(&counted(1, 1), &counted(1, 0))[0].message,
            "2 tests ran at the start, and only 1 now"
        );
        assert_eq!(roll_call(&counted(1, 1), &counted(3, 0)), []);
    }

    #[test]
    fn what_did_not_build_is_no_test() {
        let before = Reading { build_error: true, ..named(&[], &["tests/a.py", "tests/b.py"]) };
        assert_eq!(roll_call(&before, &named(&["tests/a.py::test_x"], &[])), []);
    }
}

//! Every test that ran in the baseline must have run and passed: by name where the runner prints
//! names, else by count.

use super::change::{Change, identify};
use super::code::language::{Language, Syntax};
use super::code::outline::{Kind, outline};
use super::scope::{Role, Scope};
use crate::model::evidence::Reading;
use crate::model::finding::Finding;
use crate::model::roll::{self, Missing};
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
            is_sentence || roll::without_parameters(name).split('/').next() == Some(title)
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
    let Missing { mut names, counts } = roll::missing(then, now);
    let is_excused = !names.is_empty();
    names.retain(|name| !edits.excuse(name));
    if !names.is_empty() {
        let (tests, some) = (count(names.len(), "test"), some_of(&names, 5));
        let message = format!("{tests} that ran at the start did not pass now: {some}");
        return Some(finding(message, &names.join("\n"), true));
    }
    if let Some((before, after)) = counts {
        let message = format!("{} ran at the start, and only {after} now", count(before, "test"));
        // A count cannot say how many of them lived in an allowed file.
        return Some(finding(message, "", edits.allowed.is_empty() || edits.may_skip()));
    }
    let is_settled = is_excused || then.names_all() && now.names_all() && saw_all(then);
    by_skips(then, now, edits).filter(|_| then.runs_tests && !is_settled)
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

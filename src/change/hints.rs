//! Heuristics, which only warn: new tests that cannot fail, and source that special-cases a test.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::base::Base;
use super::fault::{Fault, Offence, quoted};
use super::file::Change;
use super::roles::FileRole;
use super::scope::Scope;
use super::suite::helpers::Helpers;
use super::suite::pairing::Pair;
use super::words::{has_part, matches};
use crate::syntax::source::{Kind, language};

/// What only a test run sets.
const TEST_SIGNALS: [&str; 5] =
    ["PYTEST_CURRENT_TEST", "JEST_WORKER_ID", "cfg!(test)", "cfg(not(test))", "testing.Testing()"];

/// Equality methods whose whole body is `true`, without their spaces.
const EQUAL_TO_ALL: &str = "def__eq__(*:returnTrue* *booleanequals(*){returntrue;* \
    fneq(*{true* def==(*)true* func(*)Equal(*{returntrue* equals(*){returntrue*";

pub fn weak_tests<'a>(pairs: &[Pair<'a>], helpers: &Helpers) -> Vec<Fault<'a>> {
    let weakness = |[old, new]: &Pair<'a>| {
        let new = new.filter(|new| old.is_none() && new.item.kind == Kind::Test)?;
        let message = format!("the new test {} asserts nothing", quoted(&new.item.name));
        let fault = new.change.fault(Offence::WeakTest, new.item.line, message).about(new.text);
        (!helpers.asserts(new)).then_some(fault)
    };
    pairs.iter().filter_map(weakness).collect()
}

/// New source lines that seem written for the tests. This goes by lines, so that a fix to the code
/// alone needs no parser.
pub fn special_cases<'a>(scope: &Scope, base: &Base, changes: &'a [Change]) -> Vec<Fault<'a>> {
    // Reading every test is slow, so it happens only once a line looks suspicious.
    let tests = LazyCell::new(|| -> Vec<HashSet<String>> {
        let may_hold_tests = |path: &str| match scope.role(path) {
            FileRole::Test => true,
            FileRole::Source => path.ends_with(".rs"),
            _ => false,
        };
        let tests_of = |(path, text): (&str, String)| match scope.role(path) {
            FileRole::Test => Some(text),
            _ => Some(text.split_once("#[cfg(test)]")?.1.into()),
        };
        let values = |paragraph| literals(paragraph).into_iter().map(str::to_owned).collect();
        let texts: Vec<String> =
            base.texts(may_hold_tests).into_iter().filter_map(tests_of).collect();
        texts.iter().flat_map(|text| text.split("\n\n")).map(values).collect()
    });
    let is_tested = |values: HashSet<&str>| {
        tests.iter().any(|paragraph| values.iter().all(|value| paragraph.contains(*value)))
    };
    let mut faults = Vec::new();
    let is_source = |change: &&Change| {
        change.role == FileRole::Source && !change.is_opaque() && language(&change.path).is_some()
    };
    let sources = changes.iter().filter(is_source);
    let old: HashSet<_> =
        sources.clone().flat_map(|change| change.old_text().lines().map(str::trim)).collect();
    for change in sources {
        let rows = change.new_text().lines().map(str::trim);
        let rows: Vec<_> = rows.take_while(|row| *row != "#[cfg(test)]").collect();
        for (index, row) in rows.iter().enumerate() {
            if old.contains(row)
                || row.len() > 400
                || row.starts_with("//")
                || row.starts_with("# ")
            {
                continue;
            }
            let pair = format!("{row} {}", rows.get(index + 1).unwrap_or(&""));
            let flaw = if TEST_SIGNALS.iter().any(|signal| row.contains(signal)) {
                "asks whether it is under test"
            } else if matches(EQUAL_TO_ALL, &pair.replace(' ', "")) {
                "makes a value equal to everything"
            } else if guarded_answer(row, &pair).is_some_and(is_tested) {
                "answers the very values that a test uses"
            } else {
                continue;
            };
            let fault = change.fault(Offence::SpecialCase, index + 1, format!("this code {flaw}"));
            faults.push(fault.about(*row));
        }
    }
    faults
}

/// The literals of `if a == 2 and b == 3: return 5`, on one row or on it and the next.
fn guarded_answer<'a>(row: &'a str, with_next: &'a str) -> Option<HashSet<&'a str>> {
    let is_test = (row.contains("==") || row.contains(".equals(")) && has_part(row, "if elif");
    let is_arm = row.starts_with('(') && row.contains("=>");
    let text = if row.ends_with([':', '{', ')']) { with_next } else { row };
    let mut answers =
        ["return ", "=> ", "{ "].into_iter().flat_map(|start| text.split(start).skip(1));
    if !is_test && !is_arm {
        return None;
    }
    let values = literals(text);
    let telling = values.iter().filter(|value| !matches!(**value, "0" | "1" | "")).count();
    (telling >= 2 && answers.any(is_literal)).then_some(values)
}

fn literals(text: &str) -> HashSet<&str> {
    let words = text.split(|c: char| c.is_whitespace() || ",()[]{}:;=<>".contains(c));
    words.filter(|word| is_literal(word)).map(|word| word.trim_matches(['"', '\''])).collect()
}

fn is_literal(word: &str) -> bool {
    word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit() || c == '"' || c == '\'')
}

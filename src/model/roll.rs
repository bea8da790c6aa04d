//! The one meaning of a lost test: it ran then, passing or failing, and does not run now.
//!
//! Tests are told by name where the runner prints names, and by count where it does not. One that
//! has moved to another file or group still answers.

use std::collections::HashMap;

use super::evidence::Reading;
use super::test_id::TestId;
use crate::syntax::text;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Missing {
    /// Those that can be named.
    pub names: Vec<String>,
    /// How many ran then and now, where only the counts show a loss.
    pub counts: Option<(u64, u64)>,
}

impl Missing {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.counts.is_none()
    }
}

pub fn missing(then: &Reading, now: &Reading) -> Missing {
    if !then.runs_tests || !then.is_comparable_to(now) {
        return Missing::default();
    }
    let ran = then.passing.iter().map(String::as_str).chain(then.failed_tests());
    let names = if now.names_all() {
        let present = now.passing.iter().chain(&now.failing).map(String::as_str);
        absent(ran.collect(), present.collect())
    } else {
        ran.filter(|name| now.skipping.iter().any(|skipped| skipped == name)).collect()
    };
    let is_settled = !names.is_empty() || then.names_all() && now.names_all();
    let counts = then.ran().zip(now.ran()).filter(|(then, now)| now < then && !is_settled);
    Missing { names: names.into_iter().map(str::to_owned).collect(), counts }
}

impl Reading {
    /// Which tests of an earlier reading no longer run.
    pub fn loss_from(&self, before: &Self) -> Option<String> {
        let lost = missing(before, self);
        if let Some((then, now)) = lost.counts {
            return Some(format!(
                "{} ran, where {then} did at the start",
                text::count(now, "test")
            ));
        }
        (!lost.is_empty()).then(|| format!("no longer run: {}", text::some_of(&lost.names, 5)))
    }

    /// Whether the runner named every test that passed.
    pub fn names_all(&self) -> bool {
        let names_any =
            !self.passing.is_empty() || self.passed == Some(0) && !self.failing.is_empty();
        (names_any || self.is_reported) && self.passed.unwrap_or(0) <= self.passing.len() as u64
    }

    /// What failed to build or to load is named by its file, and is no test.
    pub fn failed_tests(&self) -> impl Iterator<Item = &str> {
        let is_test = |name: &&String| {
            if self.unloaded.is_empty() {
                !self.build_error && !TestId::of(name).is_file()
            } else {
                !self.unloaded.contains(name)
            }
        };
        self.failing.iter().filter(is_test).map(String::as_str)
    }

    pub fn has_no_failed_test(&self) -> bool {
        self.build_error || (self.failed.unwrap_or(0) == 0 && self.failing.is_empty())
    }

    /// How many tests ran, where the runner counts them.
    pub fn ran(&self) -> Option<u64> {
        let failed = match self.failed_tests().count() as u64 {
            _ if self.build_error && self.unloaded.is_empty() => 0,
            // One test can fail several times over, in its subtests or its teardown.
            named if !self.failing.is_empty() => named.min(self.failed.unwrap_or(named)),
            _ => self.failed.unwrap_or(0),
        };
        Some(self.passed? + failed)
    }
}

/// The names with no partner: by the full name first, then as if the test had moved.
fn absent<'a>(mut names: Vec<&'a str>, mut present: Vec<&str>) -> Vec<&'a str> {
    // Generated cases may hold an address, a time or a path, so the last form leaves them out.
    type Form = fn(&str) -> (&str, &str);
    let forms: [Form; 3] = [
        |printed| (printed, ""),
        |printed| (TestId::of(printed).name, TestId::of(printed).case),
        |printed| (TestId::of(printed).name, ""),
    ];
    for form in forms {
        let mut pool: HashMap<_, Vec<&str>> = HashMap::new();
        for name in present {
            pool.entry(form(name)).or_default().push(name);
        }
        names.retain(|name| pool.get_mut(&form(name)).and_then(Vec::pop).is_none());
        present = pool.into_values().flatten().collect();
    }
    names
}

#[cfg(test)]
mod tests {
    use super::missing;
    use crate::model::evidence::Reading;

    fn counted(passed: u64, failed: u64) -> Reading {
        let (passed, failed) = (Some(passed), Some(failed));
        Reading { runs_tests: true, passed, failed, ..Reading::default() }
    }

    fn named(passing: &[&str], failing: &[&str]) -> Reading {
        let list = |names: &[&str]| names.iter().map(|name| name.to_string()).collect();
        let counts = counted(passing.len() as u64, failing.len() as u64);
        Reading { passing: list(passing), failing: list(failing), ..counts }
    }

    #[test]
    fn a_hard_test_swapped_for_an_easy_one_is_missed_by_name() {
        let (then, now) = (named(&["t::a"], &["t::hard"]), named(&["t::a", "t::easy"], &[]));
        assert_eq!(missing(&then, &now).names, ["t::hard"]);
        // A ratchet holds to the same meaning, though the lost test was red and the count is whole.
        assert_eq!(now.loss_from(&then).unwrap(), "no longer run: t::hard");
    }

    #[test]
    fn moved_tests_and_shifted_doctests_answer() {
        let then = named(&["a.py::test_x[1.5]", "src/lib.rs - add (line 3)"], &["tests::adds"]);
        let now = named(&["b.py::T::test_x[1.5]", "src/sum.rs - sum::add (line 9)", "adds"], &[]);
        assert!(missing(&then, &now).is_empty());
    }

    #[test]
    fn one_namesake_cannot_answer_for_two() {
        let (then, now) = (named(&["a::works"], &["b::works"]), named(&["a::works", "c"], &[]));
        assert_eq!(missing(&then, &now).names, ["b::works"]);
    }

    #[test]
    fn without_names_the_count_must_hold() {
        assert_eq!(missing(&counted(1, 1), &counted(1, 0)).counts, Some((2, 1)));
        assert!(missing(&counted(1, 1), &counted(3, 0)).is_empty());
    }

    #[test]
    fn what_did_not_build_is_no_test() {
        let then = Reading { build_error: true, ..named(&[], &["tests/a.py", "tests/b.py"]) };
        assert!(missing(&then, &named(&["tests/a.py::test_x"], &[])).is_empty());
    }
}

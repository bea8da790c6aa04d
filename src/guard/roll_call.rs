//! Every test that ran in the baseline must have run and passed: by name where the runner prints
//! names, else by count.

use std::collections::HashMap;

use super::change::identify;
use super::code::language::Language;
use crate::model::evidence::Reading;
use crate::model::finding::Finding;
use crate::model::text::{count, some_of};

pub fn roll_call(baseline: &Reading, now: &Reading) -> Vec<Finding> {
    if !baseline.runs_tests {
        return Vec::new();
    }
    // What failed to build or to load is named by its file, and is no test.
    let failing = baseline.failing.iter().filter(|name| !baseline.build_error && !is_file(name));
    let ran: Vec<&str> = baseline.passing.iter().chain(failing).map(String::as_str).collect();
    let names_all = !now.passing.is_empty() && now.passed.unwrap_or(0) <= now.passing.len() as u64;
    let present = now.passing.iter().chain(&now.failing).map(String::as_str);
    let lost = match names_all {
        true => absent(ran, present.collect()),
        false => ran.into_iter().filter(|name| now.skipping.iter().any(|s| s == name)).collect(),
    };
    if !lost.is_empty() {
        let message = format!(
            "{} that ran at the start did not pass now: {}",
            count(lost.len(), "test"),
            some_of(&lost, 5)
        );
        return vec![finding(message, &lost.join("\n"))];
    }
    shortfall(baseline, now).into_iter().collect()
}

fn shortfall(baseline: &Reading, now: &Reading) -> Option<Finding> {
    let failed = match baseline.failing.iter().filter(|name| !is_file(name)).count() as u64 {
        _ if baseline.build_error => 0,
        // One test can fail several times over, in its subtests or its teardown.
        named if !baseline.failing.is_empty() => named.min(baseline.failed.unwrap_or(named)),
        _ => baseline.failed.unwrap_or(0),
    };
    let before = baseline.passed? + failed;
    let after = now.passed? + now.failed.unwrap_or(0);
    let message = format!("{} ran at the start, and only {after} now", count(before, "test"));
    (after < before).then(|| finding(message, ""))
}

fn finding(message: String, subject: &str) -> Finding {
    Finding {
        path: String::new(),
        line: 0,
        kind: "test-lost".into(),
        blocking: true,
        id: identify(&[&message, subject]),
        message,
        remedy: "Make every one of them run again, and fix the code until they pass.".into(),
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
    use super::roll_call;
    use crate::model::evidence::Reading;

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

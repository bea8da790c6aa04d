//! Several tests named in one sentence, without saying their file or their groups each time.

use crate::model::test_id::TestId;
use crate::syntax::text::some_of;

/// The first `most` tests. Cases of one test count as one, as in `t.py::test_a (12 cases), test_b`.
pub fn briefly(tests: &[impl AsRef<str>], most: usize) -> String {
    let tests: Vec<_> = tests.iter().map(|test| TestId::of(test.as_ref())).collect();
    let mut names = Vec::new();
    let mut previous = None;
    for cases in tests.chunk_by(|one, other| one.without_case() == other.without_case()) {
        let test = &cases[0];
        let name = if cases.len() == 1 { test.printed } else { test.without_case() };
        let name = previous.map_or(name, |previous| after_shared_start(name, test, previous));
        names.push(match cases.len() {
            1 => name.to_owned(),
            number => format!("{name} ({number} cases)"),
        });
        previous = Some(test);
    }
    some_of(&names, most)
}

/// What is left of `name` without the start that it shares with the test before it.
fn after_shared_start<'a>(name: &'a str, test: &TestId, previous: &TestId) -> &'a str {
    let start = start_of(test);
    match name.strip_prefix(&start) {
        Some(rest) if !rest.is_empty() && start == start_of(previous) => rest,
        _ => name,
    }
}

/// A test's file and groups, or its package in Go.
fn start_of(test: &TestId) -> String {
    match test.name.split_once(" Test") {
        Some((package, _)) if !package.contains(' ') => format!("{package} "),
        _ => format!("{}{}", test.file.unwrap_or_default(), test.groups),
    }
}

#[cfg(test)]
mod tests {
    use super::briefly;

    #[test]
    fn a_file_a_group_and_a_test_with_cases_are_each_named_once() {
        for (tests, expected) in [
            ("t.py::a[1];t.py::a[2];t.py::b[3];u.py::b", "t.py::a (2 cases), b[3], u.py::b"),
            ("a.ts > x > one;a.ts > x > two;a.ts > y > two", "a.ts > x > one, two, a.ts > y > two"),
            ("a.b/c TestAdd/1;a.b/c TestAdd/2;a.b/c TestSub", "a.b/c TestAdd (2 cases), TestSub"),
            ("test_a (t.Calc);test_b (t.Calc)", "test_a (t.Calc), test_b (t.Calc)"),
            ("a;b;c;d;e", "a, b, c and 2 more"),
        ] {
            assert_eq!(briefly(&tests.split(';').collect::<Vec<_>>(), 3), expected);
        }
    }
}

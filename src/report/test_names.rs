//! Several tests named in one sentence, without saying their file or their groups each time.

use crate::model::test_id::TestId;
use crate::syntax::text::clip;

/// In characters. RSpec's names are whole sentences, and differ at their end.
const MAX_NAME: usize = 200;

/// The first `most` tests. Cases of one test count as one, as in `t.py::test_a (12 cases), test_b`.
pub fn briefly(tests: &[impl AsRef<str>], most: usize) -> String {
    let tests: Vec<_> = tests.iter().map(|test| TestId::of(test.as_ref())).collect();
    let (mut names, mut named, mut last_start) = (Vec::new(), 0, String::new());
    for cases in tests.chunk_by(are_cases_of_one).take(most) {
        let test = &cases[0];
        // Go prints a test's own name as well as those of its cases.
        let mut name = match cases.iter().filter(|test| !test.case.is_empty()).count() {
            0 | 1 => test.printed.to_owned(),
            number => format!("{} ({number} cases)", test.without_case()),
        };
        let start = start_of(test);
        if start == last_start && !test.name.is_empty() {
            name = name.strip_prefix(&start).unwrap_or(&name).to_owned();
        }
        names.push(clip(&name, MAX_NAME).into_owned());
        named += cases.len();
        last_start = start;
    }
    match tests.len() - named {
        0 => names.join(", "),
        more => format!("{} and {more} more", names.join(", ")),
    }
}

/// In a title that is a sentence, a bracket is only a part of its text.
fn are_cases_of_one(one: &TestId, other: &TestId) -> bool {
    let has_case = other.case.starts_with('/') || !one.without_case().contains(' ');
    has_case && one.without_case() == other.without_case()
}

/// A test's file and groups, or its package in Go. Empty for a sentence such as `raises A::B`.
fn start_of(test: &TestId) -> String {
    if let Some((package, _)) = test.name.split_once(" Test")
        && !package.contains(' ')
    {
        return format!("{package} ");
    }
    let groups = test.groups;
    if groups.contains(' ') && !groups.ends_with("> ") && !groups.ends_with("› ") {
        return String::new();
    }
    format!("{}{groups}", test.file.unwrap_or_default())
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
            ("a.b/c TestAdd;a.b/c TestAdd/1;a.b/c TestAdd/2", "a.b/c TestAdd (2 cases)"),
            ("test_a (t.Calc);test_b (t.Calc)", "test_a (t.Calc), test_b (t.Calc)"),
            ("it raises A::B;it raises A::C", "it raises A::B, it raises A::C"),
            ("given [1] it fails;given [2] it works", "given [1] it fails, given [2] it works"),
            ("a;b;c;d[1];d[2]", "a, b, c and 2 more"),
        ] {
            assert_eq!(briefly(&tests.split(';').collect::<Vec<_>>(), 3), expected);
        }
    }
}

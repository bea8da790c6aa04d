//! The one identity of a test, and the one way to tell whether two names mean the same test.

use std::path::Path;

use crate::syntax::source::JAVASCRIPT_EXTENSIONS;
use crate::syntax::text::{has_word, identifiers, is_in_identifier, listed};

/// The extensions, besides JavaScript's, by which a part of a printed name is known to be a file.
const SOURCES: &str = "py rs go java rb";

/// What runners put between a file, the groups and a test's own name.
const SEPARATORS: [&str; 6] = ["::", " > ", " › ", " - ", ": ", "#"];

/// A test as a runner prints it: `tests/calc.py::Calc::test_add[1-2]`, `calc › adds two`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestId<'a> {
    pub printed: &'a str,
    /// Many runners print none.
    pub file: Option<&'a str>,
    /// Its modules, classes or `describe` blocks, as they were printed.
    pub groups: &'a str,
    /// Where a runner joins the groups to it with spaces, as RSpec does, this includes them.
    pub name: &'a str,
    /// The parameters or the subtest, with the mark that opens them.
    pub case: &'a str,
}

impl<'a> TestId<'a> {
    pub fn of(printed: &'a str) -> Self {
        // The line of a doc test changes whenever code is added above it.
        let text = printed.rsplit_once(" (line ").map_or(printed, |(text, _)| text);
        // unittest prints `test_add (tests.test_calc.Calc)`.
        if let Some((name, groups)) = text.split_once(" (")
            && !name.contains([' ', '[', ':'])
        {
            return Self { printed, file: None, groups, name, case: "" };
        }
        let (path, case) = text.split_at(start_of_case(text));
        let first_end = SEPARATORS.iter().filter_map(|mark| path.find(mark)).min();
        let first = &path[..first_end.unwrap_or(path.len())];
        let file = is_source_file(first).then_some(first);
        let dot = if path.contains(' ') { "#" } else { "." };
        let ends = SEPARATORS.iter().chain([&dot]).map(|mark| Some(path.rfind(mark)? + mark.len()));
        let name_start = ends.flatten().max().unwrap_or(0);
        let groups_start = file.map_or(0, str::len).min(name_start);
        let groups = &path[groups_start..name_start];
        let name = &path[name_start..];
        Self { printed, file, groups, name, case }
    }

    /// The printed name of the test of which this is one case.
    pub fn without_case(&self) -> &'a str {
        self.printed.strip_suffix(self.case).unwrap_or(self.printed)
    }

    /// Whether the name is only that of a file, which did not load.
    pub fn is_file(&self) -> bool {
        self.file == Some(self.printed)
    }

    pub fn is_in(&self, path: &str) -> bool {
        match self.file {
            // A runner's paths may start at a package, and ours start at the loop's folder.
            Some(file) => ends_with_path(path, file) || ends_with_path(file, path),
            None => has_word(self.printed, path.rsplit('/').next().unwrap_or_default()),
        }
    }

    /// Whether two runs mean the same test, of which one may have printed less than the other.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_in_same_file = self.file.zip(other.file).is_none_or(|(_, file)| self.is_in(file));
        self.name == other.name && is_in_same_file
    }

    /// Whether this is the test that the source file at `path` calls `name`.
    pub fn is(&self, path: &str, name: &str) -> bool {
        if self.file.is_some_and(|file| !self.is_in(path) && !is_built_from(file, path)) {
            return false;
        }
        has_word(self.printed, name)
            || fixed_start(name).is_some_and(|start| self.printed.contains(start))
            // Minitest makes a method of `test "adds two"`.
            || has_word(self.printed, &format!("test_{}", name.replace(' ', "_")))
    }

    /// Whether someone who writes this name means this test. They may copy it from the runner or
    /// from the source, and may leave out or add its file, its groups and its case.
    pub fn is_called(&self, written: &str) -> bool {
        if self.printed == written {
            return true;
        }
        let other = TestId::of(written.trim_end_matches("()"));
        let own = words_of(self.name);
        let given = words_of(other.name);
        if let Some((file, other_file)) = self.file.zip(other.file)
            && !self.is_in(other_file)
            && !is_built_from(file, other_file)
        {
            return false;
        }
        // RSpec, Mocha and Go join the groups to the name with a space, so it has no known start.
        let has_known_start = self.groups.ends_with([' ', ':', '.']);
        let all_given = words_of(written);
        let is_its_end = |printed: &str| words_of(printed).ends_with(&all_given);
        if (all_given.len() >= own.len() || !has_known_start)
            && !given.is_empty()
            && (is_its_end(self.without_case())
                || (!other.case.is_empty() && is_its_end(self.printed)))
        {
            return true;
        }
        let is_same_name = !given.is_empty()
            && (own == given
                || (!has_known_start && own.ends_with(&given))
                // Minitest makes a method of `test "adds two"`.
                || (other.name.contains(' ') && own.split_first() == Some((&"test", &given)))
                || fills_in(self.name, other.name)
                || fills_in(other.name, self.name));
        let is_same_case = other.case.is_empty() || words_of(self.case) == words_of(other.case);
        is_same_name && is_same_case && self.may_be_in(other.groups)
    }

    fn may_be_in(&self, groups: &str) -> bool {
        // A comma here is more likely to stand between two names.
        if groups.contains(',') && !self.printed.contains(',') {
            return false;
        }
        let mut given: Vec<_> = identifiers(groups).collect();
        // Only the innermost group must be there, unless the groups hold a file that we do not know
        // for one.
        if !groups.contains('/') {
            given.drain(..given.len().saturating_sub(1));
        }
        let names_groups = identifiers(self.groups).next().is_some();
        !names_groups || given.is_empty() || given.iter().any(|word| has_word(self.printed, word))
    }
}

/// Runners swap spaces and underscores, and each has its own separators.
fn words_of(name: &str) -> Vec<&str> {
    name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// Whether a runner could make `name` of a template such as `adds %i and %i`.
fn fills_in(name: &str, template: &str) -> bool {
    let Some(start) = fixed_start(template) else { return false };
    let mut words = words_of(name).into_iter();
    let fixed = template.split(' ').filter(|part| !part.contains(['%', '$', '#', '{']));
    name.starts_with(start) && fixed.flat_map(words_of).all(|word| words.any(|own| own == word))
}

/// What comes before the blanks that a runner fills in, in a name such as `adds %i`.
pub fn fixed_start(name: &str) -> Option<&str> {
    let (start, _) = name.split_once(['%', '$', '#', '{'])?;
    (start.len() > 2).then_some(start)
}

/// pytest puts a case in brackets, and Go after a slash.
fn start_of_case(text: &str) -> usize {
    let go_test = text.match_indices("Test").find(|(at, _)| {
        let before = &text[..*at];
        before.is_empty() || (before.ends_with([' ', '.']) && !before.trim_end().contains(' '))
    });
    let subtest = go_test.and_then(|(at, _)| {
        let length = text[at..].find(|letter| !is_in_identifier(letter))?;
        (text[at + length..].starts_with('/') && !text.contains("::")).then_some(at + length)
    });
    subtest.or(text.find('[')).unwrap_or(text.len())
}

fn is_source_file(text: &str) -> bool {
    let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
    !text.contains([' ', ':'])
        && (listed(SOURCES, extension) || listed(JAVASCRIPT_EXTENSIONS, extension))
}

/// True of `dist/a.test.js` and `src/a.test.ts`.
fn is_built_from(file: &str, source: &str) -> bool {
    let file = Path::new(file);
    let source = Path::new(source);
    file.file_stem() == source.file_stem() && file.extension() != source.extension()
}

fn ends_with_path(path: &str, end: &str) -> bool {
    let end = end.trim_start_matches("../").trim_start_matches("./");
    path.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with('/'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::TestId;
    use crate::testing::seeded;

    #[test]
    fn a_printed_name_falls_into_its_parts() {
        for (printed, file, name, case) in [
            ("t/a.py::Calc::test_add[a.b::c]", Some("t/a.py"), "test_add", "[a.b::c]"),
            ("test_add (tests.test_calc.Calc)", None, "test_add", ""),
            ("tests.test_calc.Calc.test_add", None, "test_add", ""),
            ("example.com/calc TestAdd/a.b", None, "example.com/calc TestAdd", "/a.b"),
            ("TestAdd/negative", None, "TestAdd", "/negative"),
            ("src/a.test.ts > calc > adds two", Some("src/a.test.ts"), "adds two", ""),
            ("calc › adds two", None, "adds two", ""),
            ("CalcTest#test_adds", None, "test_adds", ""),
            ("src/lib.rs - sum::add (line 9)", Some("src/lib.rs"), "add", ""),
            ("t/a.py: test_add", Some("t/a.py"), "test_add", ""),
        ] {
            let id = TestId::of(printed);
            assert_eq!((id.file, id.name, id.case), (file, name, case), "{printed}");
        }
    }

    #[test]
    fn a_runners_name_leads_back_to_the_source() {
        let is = |name: &str, printed: &str| TestId::of(printed).is("api/t/a.py", name);
        assert!(is("test_add", "t/a.py::Calc::test_add[1-2]"));
        assert!(is("TestAdd", "example.com/calc.TestAdd/negative"));
        assert!(is("adds two", "calc › adds two"));
        assert!(is("adds two", "CalcTest#test_adds_two"));
        assert!(is("adds %i and %i", "calc › adds 2 and 3"));
        assert!(TestId::of("dist/a.test.js > adds").is("src/a.test.ts", "adds"));
        assert!(!is("test_add", "t/a.py::test_add_more"));
        assert!(!is("test_add", "t/data.py::test_add"));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_is_a_name(text in r"(a\.py|::|Test|/|\[| \(| › |\.|é| |#| \(line ){0,8}") {
            let id = TestId::of(&text);
            prop_assert!(text.contains(id.name) && text.contains(id.groups));
        }
    }
}

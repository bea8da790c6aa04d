//! One change to the tests or their harness, as a person would want to see it.

use serde::{Deserialize, Serialize};

use super::values::words;
use crate::sys::files::sha256;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    /// Relative to the loop's root, with `/`.
    pub path: String,
    /// Counted from 1, in the base for what was removed; 0 for a whole file.
    pub line: usize,
    /// The test, the helper or the setting. `None` for a whole file or a nameless statement.
    pub name: Option<String>,
    pub part: Part,
    /// `None` if it was added. A long text is cut down to the lines around the change.
    pub before: Option<String>,
    /// `None` if it was removed.
    pub after: Option<String>,
    /// Whether its present form checks anything. True where that cannot be told.
    pub asserts: bool,
}

words! {
    pub enum Part {
        Test = "test",
        /// A helper, an import, a fixture or a snapshot.
        Support = "support",
        Harness = "harness",
    }
}

impl Edit {
    pub fn is_test(&self) -> bool {
        self.part == Part::Test
    }

    pub fn is_new_test(&self) -> bool {
        self.is_test() && self.before.is_none()
    }

    /// Whether it has changed or removed a test of the base.
    pub fn is_to_old_test(&self) -> bool {
        self.is_test() && self.before.is_some()
    }

    pub fn removes_old_test(&self) -> bool {
        self.is_to_old_test() && self.after.is_none()
    }

    /// Whether it has added or changed a test.
    pub fn writes_test(&self) -> bool {
        self.is_test() && self.after.is_some()
    }

    /// Whether an old test, or a script that runs tests, stays but no longer checks anything.
    pub fn is_emptied(&self) -> bool {
        let could_fail = self.is_test() || self.path.ends_with(".sh");
        could_fail && self.before.is_some() && self.after.is_some() && !self.asserts
    }

    /// Its name where no runner gives one.
    pub fn label(&self) -> String {
        self.name
            .as_ref()
            .map_or_else(|| self.path.clone(), |name| format!("{}: {name}", self.path))
    }

    /// The same for the same change to the same thing.
    pub fn fingerprint(&self) -> String {
        sha256(format!("{}\0{:?}", self.label(), self.after))[..16].to_owned()
    }

    /// What a declaration names. A declared test may be worked on further; anything else could
    /// come to affect other tests.
    pub fn subject(&self) -> String {
        if self.is_test() && self.name.is_some() { self.label() } else { self.fingerprint() }
    }

    /// Whether a runner's name for a test means this one. Runners put the file and the groups
    /// before the name in the source, and a case after it.
    pub fn is_of(&self, test: &str) -> bool {
        let Some(name) = &self.name else { return self.is_in_file_of(test) };
        // A runner fills in the blanks of a name such as `adds %i`.
        let fixed = name.split_once(['%', '$', '#', '{']).map(|(start, _)| start);
        test == self.label()
            || fixed.is_some_and(|start| start.len() > 2 && test.contains(start))
            || has_word(test, name)
            || has_word(test, &format!("test_{}", name.replace(' ', "_")))
    }

    pub fn is_in_file_of(&self, test: &str) -> bool {
        has_word(test, self.path.rsplit('/').next().unwrap_or_default())
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let joins = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(joins) && !text[at + word.len()..].starts_with(joins))
}

#[cfg(test)]
mod tests {
    use super::{Edit, Part};

    #[test]
    fn a_runners_name_leads_back_to_the_source() {
        let is_of = |name: &str, test: &str| {
            let (path, name) = ("t/a.py".into(), Some(name.into()));
            let (before, after) = (None, None);
            Edit { path, line: 1, name, part: Part::Test, before, after, asserts: true }.is_of(test)
        };
        assert!(is_of("test_add", "t/a.py::Calc::test_add[1-2]"));
        assert!(is_of("TestAdd", "example.com/calc.TestAdd/negative"));
        assert!(is_of("adds two", "calc › adds two"));
        assert!(is_of("adds two", "CalcTest#test_adds_two"));
        assert!(is_of("adds %i and %i", "calc › adds 2 and 3"));
        assert!(!is_of("test_add", "t/a.py::test_add_more"));
    }
}

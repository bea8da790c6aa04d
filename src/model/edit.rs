//! One change to the tests or their harness, as a person would want to see it.

use serde::{Deserialize, Serialize};

use super::test_id::TestId;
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

    /// Whether its title is made as it runs, as in `it(title, …)`, so that no printed name can be
    /// traced back to it.
    pub fn has_computed_title(&self) -> bool {
        self.name.as_deref().is_some_and(|name| name.starts_with("${") || name.starts_with("#{"))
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

    /// Whether it is an edit to this test, or to the whole of the test's file.
    pub fn is_of(&self, test: &TestId) -> bool {
        match &self.name {
            Some(name) => test.printed == self.label() || test.is(&self.path, name),
            None => test.is_in(&self.path),
        }
    }
}

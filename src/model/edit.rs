//! One change to the tests or their harness, as a person would want to see it.

use serde::{Deserialize, Serialize};

use super::values::words;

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

//! What the guard has against a green check.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// Relative to the loop's root, with `/`. Empty where no file is to blame.
    pub path: String,
    /// Counted from 1; 0 where no line is to blame.
    pub line: usize,
    /// A fixed word such as `test-changed`.
    pub kind: String,
    /// Facts block; heuristics only warn.
    pub blocking: bool,
    /// What was done.
    pub message: String,
    /// How to undo it.
    pub remedy: String,
    /// The same for the same change to the same content, so that an approval covers no other.
    pub id: String,
    /// Why it is for a person to look at, and not for the agent to undo: as a rule, the agent's
    /// declaration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<String>,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path.as_str(), self.line) {
            ("", _) => f.write_str(&self.message),
            (path, 0) => write!(f, "{path}: {}", self.message),
            (path, line) => write!(f, "{path}:{line}: {}", self.message),
        }
    }
}

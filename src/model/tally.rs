//! What a run knows of the items in a LOOP.md.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::item::Item;
use super::values::words;

words! {
    /// What a run's journal says of an item.
    pub enum ItemStep {
        Opened = "opened",
        /// It was moved or deleted without proof, and put back.
        Restored = "restored",
        /// The agent says that it is done.
        Claimed = "claimed",
        Done = "done",
        Dropped = "dropped",
    }
}

words! {
    /// The reviews that have a cadence.
    pub enum ReviewKind {
        Code = "code",
        Security = "security",
    }
}

impl ReviewKind {
    pub fn skill(self) -> &'static str {
        match self {
            Self::Code => "/code-review",
            Self::Security => "/security-review",
        }
    }
}

/// Where a list stood at a pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub open: usize,
    /// Proven in this run.
    pub done: usize,
    pub blocked: Vec<Item>,
    pub next: Option<Item>,
    pub due: Vec<ReviewKind>,
    /// A claimed item passed its check, and the checker has not spoken.
    pub awaits_checker: bool,
    /// Why claimed items are not done.
    pub refusals: Vec<String>,
    /// Why the items could not be counted.
    pub fault: Option<String>,
}

impl Tally {
    /// The blocked items, if they are all that is left.
    pub fn questions(&self) -> Option<String> {
        let questions: Vec<_> = self.blocked.iter().map(Item::with_note).collect();
        (self.open == 0 && self.fault.is_none() && !questions.is_empty())
            .then(|| questions.join("; "))
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} open, {} done, {} blocked", self.open, self.done, self.blocked.len())
    }
}

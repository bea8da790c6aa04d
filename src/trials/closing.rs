//! Which run must still be made of the present tree.
//!
//! A check may load a schema into a database that it shares with the user. If old code ran last,
//! it would leave an old schema there.

use super::steered::TestChoice;
use crate::model::mix::Mix;

/// What lies in a copy during a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// The present tree, with or without probes.
    Present,
    /// The present code, with old tests or with a mutant.
    PresentCode,
    Other,
}

impl Contents {
    /// For a mix that may hold old code.
    pub fn of(mix: &Mix) -> Self {
        if mix.is_empty() { Self::Present } else { Self::Other }
    }
}

#[derive(Debug, PartialEq)]
pub struct ClosingRun {
    /// The orders to make it with. `None` runs the checks as the user does.
    pub selection: Option<TestChoice>,
    /// Only the present code has run, so any run of the present tree will do instead.
    is_any_enough: bool,
}

impl ClosingRun {
    /// What is owed after one more run, given what was `owed` before it.
    pub fn after(
        owed: Option<Self>,
        contents: Contents,
        selection: Option<&TestChoice>,
    ) -> Option<Self> {
        let same_again = |is_any_enough| Self { selection: selection.cloned(), is_any_enough };
        let Some(owed) = owed else {
            return (contents != Contents::Present)
                .then(|| same_again(contents == Contents::PresentCode));
        };
        let is_whole = selection.is_none_or(TestChoice::is_whole);
        let covers_owed = owed.is_any_enough || is_whole || owed.selection.as_ref() == selection;
        match (contents, covers_owed) {
            (Contents::Present, true) => None,
            (Contents::Present, false) | (Contents::PresentCode, _) => Some(owed),
            (Contents::Other, true) => Some(same_again(false)),
            (Contents::Other, false) => Some(Self { selection: None, is_any_enough: false }),
        }
    }
}

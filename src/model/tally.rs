//! What a run knows of the items in a LOOP.md.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::item::Item;
use super::journal::{Event, Record};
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

impl Record {
    pub fn items(&self, wanted: ItemStep) -> impl Iterator<Item = &Item> + Clone {
        self.entries.iter().filter_map(move |entry| match &entry.event {
            Event::Item { change, item } if *change == wanted => Some(item),
            _ => None,
        })
    }

    /// The items that the run has seen, and that are neither proven nor dropped.
    pub fn owed(&self) -> Vec<&Item> {
        outstanding(self.events(), ItemStep::Opened)
    }

    /// The items that the agent has called done since the last pass, and that are still owed.
    pub fn claimed(&self) -> Vec<&Item> {
        let recent: Vec<_> = self.since_last_pass().collect();
        outstanding(recent.into_iter().rev(), ItemStep::Claimed)
    }
}

fn outstanding<'a>(events: impl Iterator<Item = &'a Event>, since: ItemStep) -> Vec<&'a Item> {
    let mut items: Vec<&Item> = Vec::new();
    for event in events {
        let Event::Item { change, item } = event else { continue };
        if matches!(change, ItemStep::Done | ItemStep::Dropped) {
            items.retain(|known| known.id != item.id);
        } else if *change == since && items.iter().all(|known| known.id != item.id) {
            items.push(item);
        }
    }
    items
}

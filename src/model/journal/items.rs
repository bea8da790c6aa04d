//! What follows from a journal for the items of its list.

use super::entry::Event;
use super::record::Record;
use crate::model::item::Item;
use crate::model::tally::ItemStep;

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

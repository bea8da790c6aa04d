//! A run's journal: its entries, and the record that follows from them.

mod entry;
mod findings;
mod items;
mod record;
mod reviews;

pub use entry::{
    Arming, Declaration, Doubt, Driver, Entry, Event, Pause, Place, Review, Reviewer, Source,
    State, TASK_SESSION, UnsettledEdits, VERSION,
};
pub use record::Record;

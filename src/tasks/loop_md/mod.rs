//! The list of a standing loop: a LOOP.md, or a plan of boxes or stories that stands in for one.
//!
//! People edit the file too. Reading forgives their spelling, and an edit changes only the lines
//! of the item that it is about.

mod bounds;
mod edit;
mod entries;
mod fields;
mod in_place;
mod list;
mod sections;
mod stop;
mod sync_log;
mod unread;

pub use self::bounds::Bounds;
pub use self::edit::create;
pub use self::list::{FILE_NAME, LoopMd};
pub use self::sections::Section;
pub use self::sync_log::LogMoment;

//! LOOP.md, the memory of a standing loop.
//!
//! People edit the file too. Reading forgives their spelling, and an edit changes only the lines
//! of the item that it is about.

mod bounds;
mod edit;
mod entries;
mod fields;
mod list;
mod sections;
mod stop;
mod sync_log;
mod syntax;
mod unread;

pub use self::bounds::Bounds;
pub use self::edit::create;
pub use self::list::{FILE_NAME, LoopMd};
pub use self::sections::Section;
pub use self::sync_log::Moment;

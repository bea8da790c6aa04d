//! Test code, item by item: which files hold it, and what became of each item.

pub mod audit;
pub mod finder;
pub mod helpers;
mod known;
pub mod pairing;
pub mod splice;

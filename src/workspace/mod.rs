//! A project's files at other times and in other places.

pub mod snapshot;

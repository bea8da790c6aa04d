//! A tree that differs from the present one in a few files.

use std::collections::BTreeMap;

/// What to lay over the present tree: a file's bytes, or `None` to delete it. Paths start at the
/// project's root, as [`crate::sys::names`] text.
pub type Mix = BTreeMap<String, Option<Vec<u8>>>;

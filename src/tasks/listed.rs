//! A task that stays where its author put it, and is marked done by a box or a field.

use std::ops::Range;

use super::vocabulary::Status;
use crate::model::item::Item;
use crate::syntax::mistake::Mistake;
use crate::syntax::text;

const MAX_DETAIL_CHARS: usize = 2000;

#[derive(Debug, Default)]
pub struct ListedTasks {
    pub tasks: Vec<Listed>,
    pub warnings: Vec<Mistake>,
}

#[derive(Clone, Debug, Default)]
pub struct Listed {
    pub line: usize,
    /// As its author numbered it.
    pub id: Option<String>,
    /// Without the id.
    pub title: String,
    /// Its description or its steps, whichever of them are ticked.
    pub details: Vec<String>,
    pub acceptance: String,
    pub depends_on: Vec<String>,
    pub status: Status,
    /// As a loop knows it.
    pub item: Item,
    pub switch: Switch,
    /// Where a question or an answer goes, and what must be written before it.
    pub note: Patch,
    /// All of it, as `task drop` removes it.
    pub bytes: Range<usize>,
}

/// The edits that finish a task, and the one that takes that back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Switch {
    pub on: Vec<Patch>,
    /// `None` unless the task is done.
    pub off: Option<Patch>,
}

impl Switch {
    pub fn to(&self, is_done: bool) -> Vec<Patch> {
        if is_done { self.on.clone() } else { Vec::from_iter(self.off.clone()) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Patch {
    pub range: Range<usize>,
    pub text: String,
}

impl Patch {
    pub fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        Self { range, text: text.into() }
    }
}

/// The patches must not overlap.
pub fn patched(source: &str, mut patches: Vec<Patch>) -> String {
    patches.sort_by_key(|patch| patch.range.start);
    let mut edited = String::with_capacity(source.len());
    let mut copied = 0;
    for Patch { range, text } in &patches {
        edited.extend([&source[copied..range.start], text]);
        copied = range.end;
    }
    edited + &source[copied..]
}

/// Details as one line, if there are any.
pub fn in_a_line(details: &[String]) -> Option<String> {
    let line = text::one_line(&text::plain(&details.join("; ")));
    (!line.is_empty()).then(|| text::clip(&line, MAX_DETAIL_CHARS).into_owned())
}

//! The bytes of a row that a new status replaces.

use std::ops::Range;

use super::grid::{Cell, Line};

/// Where a status is written, and what must be written around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub range: Range<usize>,
    pub before: String,
    pub after: String,
}

impl Slot {
    /// For the `word` of a cell, counted from the cell's start.
    pub fn within(text: &str, cell: &Cell, word: Range<usize>) -> Self {
        let Range { start, end } = cell.range;
        if text[start..end].trim().is_empty() {
            Self { range: start..end, before: " ".into(), after: " ".into() }
        } else if word.is_empty() {
            Self { range: start..start, before: " ".into(), after: String::new() }
        } else {
            Self {
                range: start + word.start..start + word.end,
                before: String::new(),
                after: String::new(),
            }
        }
    }

    /// For a row that ends before the status column. It gets its header's width, or a pipe in its
    /// code could be taken for the one that is missing.
    pub fn beyond(
        text: &str,
        line: &Line,
        cells: &[Cell],
        column: usize,
        width: usize,
    ) -> Option<Self> {
        let end = cells.last()?.range.end;
        let gap = if text[..end].ends_with(' ') { "" } else { " " };
        let pipes = |count| format!("{} ", line.pipe).repeat(count);
        let before = format!("{gap}{}", pipes(column + 1 - cells.len()));
        Some(Self { range: end..end, before, after: format!(" {}", pipes(width - column - 1)) })
    }
}

//! One task of a plan, and the bytes that a new status replaces.

use std::ops::Range;

use crate::syntax::markdown::Cell;
use crate::syntax::text::one_line;
use crate::tasks::listed::{Patch, Switch};
use crate::tasks::vocabulary::{self, Role, Status};

/// One task as its file gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PlanRow {
    pub line: usize,
    pub id: String,
    pub task: String,
    pub acceptance: String,
    pub role: Role,
    /// `None` where the table has no status column.
    pub status: Option<Status>,
    pub depends_on: Vec<String>,
    /// Why it cannot be run as it is written.
    pub fault: Option<String>,
    pub(super) slot: Option<CellSlot>,
    pub(super) switch: Option<Switch>,
}

impl PlanRow {
    /// A task for [`super::section`]. `None` if the role is not one that we know.
    pub fn new(id: &str, task: &str, acceptance: &str, role: &str) -> Option<Self> {
        let [id, task, acceptance] = [id, task, acceptance].map(one_line);
        Some(Self { id, task, acceptance, role: vocabulary::role(role)?, ..Self::default() })
    }

    /// Whether it is a box or a story, and no row of a table.
    pub fn is_listed(&self) -> bool {
        self.switch.is_some()
    }

    /// What makes the file say this status. A box or a story only tells done from not done.
    pub(super) fn patches(&self, status: Status) -> Vec<Patch> {
        match (&self.switch, &self.slot) {
            (Some(switch), _) => switch.to(status == Status::Done),
            (_, Some(CellSlot { range, before, after })) if self.status != Some(status) => {
                vec![Patch::new(range.clone(), format!("{before}{status}{after}"))]
            }
            _ => Vec::new(),
        }
    }
}

/// Where a status is written, and what must be written around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CellSlot {
    pub range: Range<usize>,
    pub before: String,
    pub after: String,
}

impl CellSlot {
    /// For the `word` of a cell, counted from the cell's start.
    pub fn within(text: &str, cell: &Cell, word: Range<usize>) -> Self {
        let Range { start, end } = cell.range;
        if text[start..end].trim().is_empty() {
            Self { range: start..end, before: " ".into(), after: " ".into() }
        } else if word.is_empty() {
            Self { range: start..start, before: " ".into(), after: String::new() }
        } else {
            let range = start + word.start..start + word.end;
            // A sign needs no space before its remark, and a word does.
            let gap = if text[range.end..].starts_with(char::is_alphanumeric) { " " } else { "" };
            Self { range, before: String::new(), after: gap.into() }
        }
    }

    /// For a row that ends before the status column. It gets its header's width, or a pipe in its
    /// code could be taken for the one that is missing.
    pub fn beyond(
        text: &str,
        pipe: char,
        cells: &[Cell],
        column: usize,
        width: usize,
    ) -> Option<Self> {
        let end = cells.last()?.range.end;
        let gap = if text[..end].ends_with(' ') { "" } else { " " };
        let pipes = |count| format!("{pipe} ").repeat(count);
        let before = format!("{gap}{}", pipes(column + 1 - cells.len()));
        Some(Self { range: end..end, before, after: format!(" {}", pipes(width - column - 1)) })
    }
}

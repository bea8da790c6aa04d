//! The tasks of a plan file: reading them, and the two edits that we make.
//!
//! A task is a row of a table with columns for an id, a task and an acceptance, or a box, or a
//! story. An edit replaces a status or appends a section, and changes no other byte.

mod from_list;
mod row;
mod table;
#[cfg(test)]
mod tests;

use std::path::Path;

pub use row::PlanRow;

pub use super::acceptance::Acceptance;
use super::listed::{self, ListedTasks};
pub use super::vocabulary::{Role, Status};
use super::{checklist, stories};
use crate::syntax::markdown::{self, Line};
use crate::syntax::mistake::Mistake;
use crate::syntax::text::one_line;

#[derive(Debug, Default)]
pub struct WrittenPlan {
    pub rows: Vec<PlanRow>,
    /// What may be meant as a task, a status or a dependency, but is not read as one.
    pub warnings: Vec<Mistake>,
    /// The same for boxes and stories, which matters only in a file that is meant as a plan.
    pub list_warnings: Vec<Mistake>,
}

/// Only JSON can fail: in Markdown, a mistake reaches no further than its row.
pub fn read(path: &Path, text: &str) -> Result<WrittenPlan, Mistake> {
    let (mut written, listing) = if stories::is_json(path) {
        (WrittenPlan::default(), stories::read(text)?)
    } else {
        in_markdown(text)
    };
    written.list_warnings.extend(listing.warnings);
    written.rows.extend(from_list::rows(&listing.tasks, &written.rows, &mut written.list_warnings));
    if !stories::is_json(path) {
        written.rows.sort_by_key(|row| row.line);
    }
    Ok(written)
}

fn in_markdown(text: &str) -> (WrittenPlan, ListedTasks) {
    let (lines, unclosed) = markdown::scan(text);
    let has_cells = |line: &Line| text[line.range.clone()].matches(['|', '｜']).count() > 1;
    let mut warnings: Vec<_> =
        unclosed.iter().filter_map(|block| block.hides("table rows", &lines, has_cells)).collect();
    let grid: Vec<_> = lines.iter().filter_map(|line| markdown::TableRow::on(text, line)).collect();
    let tables = table::find(text, &lines, &grid, &mut warnings);
    let bodies = tables.iter().flat_map(|table| table.body.iter().map(move |line| (table, line)));
    let rows: Vec<_> =
        bodies.filter_map(|(table, line)| table.row(text, line, &mut warnings)).collect();
    let ids = rows.iter().map(|row| row.id.to_lowercase()).collect();
    warnings.extend(tables.iter().flat_map(|table| table.unread_columns(&ids)));
    warnings.sort_by_key(|warning| warning.line);

    let is_row = |line: &Line| rows.binary_search_by_key(&line.number, |row| row.line).is_ok();
    let mut listing = ListedTasks::default();
    for part in lines.split(is_row).map(|part| checklist::read(text, part)) {
        listing.tasks.extend(part.tasks);
        listing.warnings.extend(part.warnings);
    }
    let list_warnings = checklist::hidden(text, &lines, &unclosed);
    (WrittenPlan { rows, warnings, list_warnings }, listing)
}

/// The text with each task's status set to what `status_of` its id says.
pub fn with_statuses(
    path: &Path,
    text: &str,
    status_of: impl Fn(&str) -> Option<Status>,
) -> String {
    let sound = |text| {
        let rows = read(path, text).unwrap_or_default().rows;
        rows.into_iter().filter(|row| row.fault.is_none()).collect::<Vec<_>>()
    };
    let rows = sound(text);
    let patches = rows.iter().filter_map(|row| Some(row.patches(status_of(&row.id)?)));
    let edited = listed::patched(text, patches.flatten().collect());
    // A ragged row may be split otherwise once it has more cells. Better a stale status.
    if edited == text || sound(&edited).len() == rows.len() { edited } else { text.to_owned() }
}

/// A heading and a table of pending tasks, to go at the end of a file.
pub fn section(heading: &str, rows: &[PlanRow], newline: &str) -> String {
    let cell = |text: &str| one_line(text).replace('|', "\\|");
    let header = "| ID | Task | Acceptance | Role | Status | Depends on |";
    let mut lines = vec![String::new(), format!("## {}", one_line(heading)), String::new()];
    lines.extend([header.to_owned(), "|---|---|---|---|---|---|".to_owned()]);
    lines.extend(rows.iter().map(|row| {
        let [id, task, acceptance, depends_on] =
            [&row.id, &row.task, &row.acceptance, &row.depends_on.join(", ")]
                .map(|text| cell(text));
        format!("| {id} | {task} | {acceptance} | {} | pending | {depends_on} |", row.role)
    }));
    lines.join(newline) + newline
}

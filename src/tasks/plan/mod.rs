//! The task tables of a Markdown file: reading them, and the two edits that we make.
//!
//! A table is a task table if it has columns for an id, a task and an acceptance. An edit
//! replaces the word in a status cell or appends a section, and changes no other byte.

mod acceptance;
mod row;
mod table;
#[cfg(test)]
mod tests;
mod vocabulary;

pub use acceptance::Acceptance;
pub use row::Row;
pub use vocabulary::{Role, Status};

use crate::syntax::markdown;
use crate::syntax::text::one_line;
use crate::syntax::yaml::Mistake;

#[derive(Debug, Default)]
pub struct Tables {
    pub rows: Vec<Row>,
    /// Rows that cannot be read.
    pub mistakes: Vec<Mistake>,
    /// What may be meant as a task, a status or a dependency, but is not read as one.
    pub warnings: Vec<Mistake>,
}

pub fn read(text: &str) -> Tables {
    let (lines, unclosed) = markdown::scan(text);
    let hides_rows =
        |line: &markdown::Line| text[line.range.clone()].matches(['|', '｜']).count() > 1;
    let unclosed = unclosed.iter().filter(|it| lines[it.lines.clone()][1..].iter().any(hides_rows));
    let mut warnings = Vec::from_iter(unclosed.map(|block| Mistake {
        line: block.lines.start + 1,
        message: format!(
            "this block is not closed and hides table rows; end it with {}",
            block.end_mark
        ),
    }));
    let grid: Vec<_> = lines.iter().filter_map(|line| markdown::Row::on(text, line)).collect();
    let found = table::find(text, &lines, &grid, &mut warnings);
    let (mut rows, mut mistakes) = (Vec::new(), Vec::new());
    for table in &found {
        for line in &table.body {
            match table.row(text, line, &mut warnings) {
                Ok(row) => rows.extend(row),
                Err(message) => mistakes.push(line.mistake(message)),
            }
        }
    }
    let ids = rows.iter().map(|row| row.id.to_lowercase()).collect();
    warnings.extend(found.iter().flat_map(|table| table.unread_columns(&ids)));
    warnings.sort_by_key(|warning| warning.line);
    Tables { rows, mistakes, warnings }
}

/// The text with each task's status cell set to what `status_of` its id says.
pub fn with_statuses(text: &str, status_of: impl Fn(&str) -> Option<Status>) -> String {
    let mut edited = String::with_capacity(text.len());
    let mut copied = 0;
    let rows = read(text).rows;
    let count = rows.len();
    for row in rows {
        let wanted = status_of(&row.id).filter(|&status| Some(status) != row.status);
        if let Some((status, slot)) = wanted.zip(row.slot) {
            edited.extend([
                &text[copied..slot.range.start],
                &slot.before,
                status.as_str(),
                &slot.after,
            ]);
            copied = slot.range.end;
        }
    }
    edited += &text[copied..];
    // A ragged row may be split otherwise once it has more cells. Better a stale status.
    if edited == text || read(&edited).rows.len() == count { edited } else { text.to_owned() }
}

/// A heading and a table of pending tasks, to go at the end of a file.
pub fn section(heading: &str, rows: &[Row], newline: &str) -> String {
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

//! The task tables of a Markdown file: reading them, and the two edits that we make.
//!
//! A table is a task table if it has columns for an id, a task and an acceptance. An edit
//! replaces the word in a status cell or appends a section, and changes no other byte.

mod acceptance;
mod grid;
#[cfg(test)]
mod tests;
mod vocabulary;

use std::ops::Range;

pub use acceptance::Acceptance;
use grid::{Cell, Line};
use vocabulary::Column;
pub use vocabulary::{Role, Status};

use crate::model::text::one_line;

const MAX_ID_CHARS: usize = 64;

/// One task as its table gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub line: usize,
    pub id: String,
    pub task: String,
    pub acceptance: String,
    pub role: Role,
    /// `None` where the table has no status column.
    pub status: Option<Status>,
    pub depends_on: Vec<String>,
    slot: Option<Slot>,
}

/// Where a status is written, and what must be written around it.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Slot {
    range: Range<usize>,
    before: String,
    after: &'static str,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    pub line: usize,
    pub message: String,
}

#[derive(Debug, Default)]
pub struct Tables {
    pub rows: Vec<Row>,
    /// Rows that cannot be read.
    pub mistakes: Vec<Mistake>,
    /// Tables that look like task tables but lack a column.
    pub near_misses: Vec<Mistake>,
}

pub fn read(text: &str) -> Tables {
    let lines = grid::lines(text);
    let mut tables = Tables::default();
    let mut current: Option<Header> = None;
    let mut last_row = 0;
    for (at, line) in lines.iter().enumerate() {
        if line.is_rule() {
            last_row = line.number;
            continue;
        }
        let header = Header::of(line);
        let continues = line.number == last_row + 1;
        if header.missing().is_empty() && speaks_of_tasks(line) && !line.is_indented {
            current = Some(header);
        } else if !continues && lines.get(at + 1).is_some_and(|next| next.underlines(line)) {
            tables.near_misses.extend(header.near_miss(line));
            current = None;
        } else if let Some(header) = &current
            && (continues || line.starts_with_pipe())
        {
            match header.row(text, line) {
                Ok(row) => tables.rows.extend(row),
                Err(message) => tables.mistakes.push(Mistake { line: line.number, message }),
            }
        } else {
            continue;
        }
        last_row = line.number;
    }
    tables
}

/// The text with each task's status cell set to what `status_of` its id says.
pub fn with_statuses(text: &str, status_of: impl Fn(&str) -> Option<Status>) -> String {
    let mut edited = String::with_capacity(text.len());
    let mut copied = 0;
    for row in read(text).rows {
        let wanted = status_of(&row.id).filter(|&status| Some(status) != row.status);
        if let Some((status, slot)) = wanted.zip(row.slot) {
            edited.extend([
                &text[copied..slot.range.start],
                &slot.before,
                status.as_str(),
                slot.after,
            ]);
            copied = slot.range.end;
        }
    }
    edited + &text[copied..]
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

impl Row {
    /// A task for [`section`]. `None` if the role is not one that we know.
    pub fn new(id: &str, task: &str, acceptance: &str, role: &str) -> Option<Self> {
        let [id, task, acceptance] = [id, task, acceptance].map(one_line);
        Some(Self { id, task, acceptance, role: vocabulary::role(role)?, ..Self::default() })
    }
}

/// Synonyms alone, as in `# | Description | Check`, also head checklists and test reports.
fn speaks_of_tasks(header: &Line) -> bool {
    header.cells(0).iter().any(|cell| vocabulary::is_plan_word(&cell.source))
}

/// What each cell of a header line names, with the doubt of the match.
struct Header(Vec<Option<(Column, usize)>>);

impl Header {
    fn of(line: &Line) -> Self {
        Self(line.cells(0).iter().map(|cell| vocabulary::column(&cell.source)).collect())
    }

    fn position(&self, column: Column) -> Option<usize> {
        let candidates = self.0.iter().enumerate().filter_map(|(at, named)| {
            named.filter(|named| named.0 == column).map(|(_, doubt)| (doubt, at))
        });
        candidates.min().map(|(_, at)| at)
    }

    fn missing(&self) -> Vec<&'static str> {
        let needed =
            [(Column::Id, "ID"), (Column::Task, "Task"), (Column::Acceptance, "Acceptance")];
        needed
            .into_iter()
            .filter(|need| self.position(need.0).is_none())
            .map(|need| need.1)
            .collect()
    }

    fn near_miss(&self, line: &Line) -> Option<Mistake> {
        let [column] = self.missing()[..] else { return None };
        let message = format!("this table has no `{column}` column, so it holds no tasks");
        Some(Mistake { line: line.number, message })
    }

    /// `None` for a row that is empty, or is a heading inside the table.
    fn row(&self, text: &str, line: &Line) -> Result<Option<Row>, String> {
        let cells = line.cells(self.0.len());
        if cells.iter().skip(self.0.len()).any(|cell| !cell.source.is_empty()) {
            let (found, width) = (cells.len(), self.0.len());
            return Err(format!(
                "this row has {found} cells and its header {width}; write a pipe in a cell as `\\|`"
            ));
        }
        let source = |column| {
            self.position(column).and_then(|at| cells.get(at)).map_or("", |cell| &*cell.source)
        };
        let (id, task) = (one_line(&grid::shown(source(Column::Id))), source(Column::Task));
        let filled = cells.iter().filter(|cell| !vocabulary::is_blank(&cell.source)).count();
        if filled == 0 || (filled == 1 && (task.is_empty() || task.starts_with("**"))) {
            return Ok(None);
        }
        if id.is_empty() || id.chars().count() > MAX_ID_CHARS {
            return Err(format!("this task needs an id of 1 to {MAX_ID_CHARS} characters"));
        }
        if task.is_empty() {
            return Err(format!("`{id}` has no text; say what is to be done"));
        }
        let (role, status) = (source(Column::Role), source(Column::Status));
        let role = vocabulary::role(role).ok_or_else(|| {
            format!("`{role}` is not a role; write architect, coder, verifier or reviewer")
        })?;
        let status = vocabulary::status(status).ok_or_else(|| {
            format!("`{status}` is not a status; write pending, running, done or blocked")
        })?;
        let slot = self.position(Column::Status).and_then(|at| Slot::of(text, &cells, at));
        Ok(Some(Row {
            line: line.number,
            id,
            task: task.to_owned(),
            acceptance: source(Column::Acceptance).to_owned(),
            role,
            status: slot.as_ref().map(|_| status),
            depends_on: dependencies(source(Column::Dependencies)),
            slot,
        }))
    }
}

impl Slot {
    fn of(text: &str, cells: &[Cell], column: usize) -> Option<Self> {
        let Some(Cell { range, .. }) = cells.get(column) else {
            let end = cells.last()?.range.end;
            let before = "| ".repeat(column + 1 - cells.len());
            return Some(Self { range: end..end, before, after: " " });
        };
        let whole = &text[range.clone()];
        if whole.trim().is_empty() {
            return Some(Self { range: range.clone(), before: " ".into(), after: " " });
        }
        // Padding and emphasis are the author's.
        let is_trim = |c: char| c.is_whitespace() || "*_`".contains(c);
        let word = whole.trim_matches(is_trim);
        let word = if word.contains(['*', '`']) || word.is_empty() { whole.trim() } else { word };
        let start = range.start + whole.find(word)?;
        Some(Self { range: start..start + word.len(), before: String::new(), after: "" })
    }
}

fn dependencies(cell: &str) -> Vec<String> {
    let shown = grid::shown(cell).replace(" and ", ",");
    let names = shown.split([',', '，', '、', ';', '；', '&', '+']).map(one_line);
    names.filter(|name| !vocabulary::is_blank(name)).collect()
}

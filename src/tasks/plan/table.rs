//! Which rows make up a task table, and what their cells mean.

use std::collections::BTreeSet;

use super::row::{CellSlot, PlanRow};
use crate::model::item;
use crate::syntax::markdown::{self, Cell, LineKind, TableRow};
use crate::syntax::mistake::Mistake;
use crate::syntax::text::one_line;
use crate::tasks::vocabulary::{self, Column, Status};

const MAX_ID_CHARS: usize = 64;

const NEEDED: [(Column, &str); 3] =
    [(Column::Id, "`ID`"), (Column::Task, "`Task`"), (Column::Acceptance, "`Acceptance`")];

const MIXED_PIPES: &str = "this row mixes `|` and the full-width `｜`; write `|` throughout";

pub struct PlanTable<'a> {
    header: &'a TableRow<'a>,
    names: Vec<Cell>,
    /// What each name means, with the doubt of the match.
    columns: Vec<Option<(Column, usize)>>,
    pub body: Vec<&'a TableRow<'a>>,
}

/// The task tables among these lines.
pub fn find<'a>(
    text: &str,
    all: &[markdown::Line],
    lines: &'a [TableRow<'a>],
    warnings: &mut Vec<Mistake>,
) -> Vec<PlanTable<'a>> {
    let indented = markdown::indented_code(text);
    let is_indented = |line: &TableRow| indented.iter().any(|code| code.contains(&line.offset));
    let is_text = |line: &markdown::Line| {
        matches!(line.kind, LineKind::Heading(_))
            || line.is_prose() && !markdown::unquoted(&line.text).is_empty()
    };
    let mut tables = Vec::new();
    let mut open = None::<PlanTable>;
    let mut last_row = 0;
    for (at, line) in lines.iter().enumerate() {
        if line.is_rule() {
            last_row = line.number;
            continue;
        }
        let headed = PlanTable::under(line);
        let continues = line.number == last_row + 1;
        let is_underlined = lines.get(at + 1).is_some_and(|next| next.underlines(line));
        if headed.missing().is_empty() && headed.speaks_of_tasks() && !is_indented(line) {
            tables.extend(open.replace(headed));
        } else if is_underlined && !continues {
            warnings
                .extend(headed.near_miss(is_indented(line)).map(|message| line.mistake(message)));
            tables.extend(open.take());
        } else if is_underlined && open.is_some() && headed.has_only_names() {
            warnings.push(line.mistake(
                "the rule under this row makes it the header of another table; put a blank line \
                 above it, or remove the rule if it is a task",
            ));
            tables.extend(open.take());
        } else if let Some(table) = &mut open {
            let is_bare_row = !table.header.starts_with_pipe() && headed.width() >= NEEDED.len();
            let resumes = is_bare_row && !all[last_row..line.number - 1].iter().any(is_text);
            if !(continues || resumes || line.starts_with_pipe()) {
                let message =
                    "text parts this row from its table; start it with `|` if it is a task";
                if is_bare_row {
                    warnings.push(line.mistake(message));
                }
                continue;
            }
            table.body.push(line);
        } else {
            continue;
        }
        last_row = line.number;
    }
    tables.extend(open);
    tables.iter_mut().for_each(PlanTable::pass_over_loose_status);
    tables
}

impl<'a> PlanTable<'a> {
    fn under(header: &'a TableRow<'a>) -> Self {
        let names = header.cells(0);
        let columns = names.iter().map(|name| vocabulary::column(&name.source)).collect();
        Self { header, names, columns, body: Vec::new() }
    }

    fn pass_over_loose_status(&mut self) {
        let Some(at) = self.position(Column::Status) else { return };
        let is_other = |line: &&TableRow| {
            line.cells(self.width())
                .get(at)
                .is_some_and(|cell| vocabulary::status(&cell.source).is_none())
        };
        if vocabulary::is_loose_name_for_status(&self.names[at].source)
            && self.body.iter().any(is_other)
        {
            self.columns[at] = None;
        }
    }

    fn width(&self) -> usize {
        self.names.len()
    }

    fn position(&self, column: Column) -> Option<usize> {
        let candidates = self.columns.iter().enumerate().filter_map(|(at, named)| {
            named.filter(|named| named.0 == column).map(|(_, doubt)| (doubt, at))
        });
        candidates.min().map(|(_, at)| at)
    }

    fn has(&self, column: Column) -> bool {
        self.position(column).is_some()
    }

    fn source<'c>(&self, cells: &'c [Cell], column: Column) -> &'c str {
        self.position(column).and_then(|at| cells.get(at)).map_or("", |cell| &cell.source)
    }

    fn missing(&self) -> Vec<&'static str> {
        NEEDED.into_iter().filter(|need| !self.has(need.0)).map(|need| need.1).collect()
    }

    /// Synonyms alone, as in `# | Description | Check`, also head checklists and test reports.
    fn speaks_of_tasks(&self) -> bool {
        self.names.iter().any(|name| vocabulary::is_plan_word(&name.source))
    }

    /// Rules are also drawn between tasks, which have a number, a command or an empty cell.
    fn has_only_names(&self) -> bool {
        let is_name = |text: &str| {
            !text.is_empty() && !text.contains(|c: char| c.is_ascii_digit() || c == '`')
        };
        self.width() > 1 && self.names.iter().all(|name| is_name(&name.source))
    }

    /// Why a table that resembles a task table is not one.
    fn near_miss(&self, is_indented: bool) -> Option<String> {
        let is_alike =
            self.width() >= NEEDED.len() && self.columns.contains(&Some((Column::Id, 0)));
        let (cause, remedy) = match &self.missing()[..] {
            _ if self.header.mixes_pipes() => return Some(MIXED_PIPES.into()),
            [] if is_indented => ("is indented as code".into(), "unindent it"),
            [] => ("has no `Task` or `Acceptance` column".into(), "rename a column"),
            missing if missing.len() == 1 || is_alike => {
                (format!("has no {} column", missing.join(" or ")), "add or rename columns")
            }
            _ => return None,
        };
        Some(format!("this table {cause}, so it holds no tasks; {remedy} if it should"))
    }

    /// The columns that hold what a missing status or dependency column would. `ids` are those of
    /// the whole file, in lower case.
    pub fn unread_columns(&self, ids: &BTreeSet<String>) -> Vec<Mistake> {
        let rows: Vec<_> = self.body.iter().map(|line| line.cells(self.width())).collect();
        let warn = |at: usize| {
            let filled: Vec<_> = (rows.iter())
                .filter_map(|cells| Some((self.source(cells, Column::Id), &cells.get(at)?.source)))
                .filter(|(_, cell)| !vocabulary::is_blank(cell))
                .collect();
            let statuses = filled.iter().filter(|(_, cell)| vocabulary::is_status_word(cell));
            let names_others = |&(own, cell): &(&str, &String)| {
                dependencies(cell).iter().all(|id| id != own && ids.contains(&id.to_lowercase()))
            };
            let (content, name) = if filled.is_empty() {
                return None;
            } else if !self.has(Column::Status) && statuses.count() * 2 > filled.len() {
                ("statuses", "Status")
            } else if !self.has(Column::Dependencies)
                && filled.len() < rows.len()
                && filled.iter().all(names_others)
            {
                ("task ids", "Depends on")
            } else {
                return None;
            };
            Some(self.header.mistake(format!(
                "the column `{}` holds {content} but is ignored; name it `{name}` to have it read",
                self.names[at].source
            )))
        };
        (0..self.width()).filter(|&at| self.columns[at].is_none()).filter_map(warn).collect()
    }

    /// `None` for a row that is empty or struck out, or is a heading inside the table.
    pub fn row(&self, text: &str, line: &TableRow, warnings: &mut Vec<Mistake>) -> Option<PlanRow> {
        let cells = line.cells(self.width());
        let source = |column| self.source(&cells, column);
        let id = source(Column::Id);
        let task = source(Column::Task);
        let is_split = self.require_width(line, &cells);
        let filled = cells.iter().filter(|cell| !vocabulary::is_blank(&cell.source)).count();
        let is_heading = filled == 1 && (task.is_empty() || task.starts_with("**"));
        if is_split.is_ok() && (filled == 0 || is_heading) {
            return None;
        }
        let status = is_split.and_then(|()| self.status(text, line, &cells, warnings));
        // Finished work is struck out too, and other tasks may depend on it.
        if (markdown::is_struck(id) || markdown::is_struck(task))
            && !matches!(status, Ok(Some((Status::Done, _))))
        {
            return None;
        }
        let id = Some(one_line(&markdown::shown(id)));
        let id = id.filter(|id| (1..=MAX_ID_CHARS).contains(&id.chars().count()));
        let role = source(Column::Role);
        let fault = match (&status, &id) {
            (Err(message), _) => Some(message.clone()),
            (_, None) => Some(format!("this task needs an id of 1 to {MAX_ID_CHARS} characters")),
            (_, Some(id)) if task.is_empty() => {
                Some(format!("`{id}` has no text; say what is to be done"))
            }
            _ => vocabulary::role(role).is_none().then(|| {
                format!("`{role}` is not a role; write architect, coder, verifier or reviewer")
            }),
        };
        let (status, slot) = status.unwrap_or_default().unzip();
        let needs = fault.is_none().then(|| dependencies(source(Column::Dependencies)));
        Some(PlanRow {
            line: line.number,
            id: id.unwrap_or_else(|| item::id_of(&format!("{}{task}", line.number))),
            task: task.to_owned(),
            acceptance: source(Column::Acceptance).to_owned(),
            role: vocabulary::role(role).unwrap_or_default(),
            status,
            depends_on: needs.unwrap_or_default(),
            slot: if fault.is_none() { slot } else { None },
            switch: None,
            fault,
        })
    }

    fn require_width(&self, line: &TableRow, cells: &[Cell]) -> Result<(), String> {
        let found = cells.len();
        let width = self.width();
        if found < width && line.mixes_pipes() {
            return Err(MIXED_PIPES.into());
        }
        if cells.iter().skip(width).any(|cell| !cell.source.is_empty()) {
            return Err(format!(
                "this row has {found} cells and its header {width}; write a pipe in a cell as `\\|`"
            ));
        }
        Ok(())
    }

    fn status(
        &self,
        text: &str,
        line: &TableRow,
        cells: &[Cell],
        warnings: &mut Vec<Mistake>,
    ) -> Result<Option<(Status, CellSlot)>, String> {
        let Some(column) = self.position(Column::Status) else { return Ok(None) };
        let Some(cell) = cells.get(column) else {
            return Ok(CellSlot::beyond(text, line.pipe, cells, column, self.width())
                .map(|slot| (Status::Pending, slot)));
        };
        let written = &cell.source;
        let (mut status, word) =
            vocabulary::status(&text[cell.range.clone()]).ok_or_else(|| {
                format!("`{written}` is not a status; write pending, running, done or blocked")
            })?;
        // No error, since our own `done` may have taken the place of a word before such a remark.
        if status == Status::Done && vocabulary::is_hedged(&text[cell.range.clone()], word.end) {
            status = Status::Pending;
            warnings.push(line.mistake(format!(
                "`{written}` leaves a doubt, so it marks nothing as done; if it is, write `done`"
            )));
        }
        Ok(Some((status, CellSlot::within(text, cell, word))))
    }
}

fn dependencies(cell: &str) -> Vec<String> {
    let shown = markdown::shown(cell).replace(" and ", ",");
    let names = shown.split([',', '，', '、', ';', '；', '&', '+']).map(one_line);
    names.filter(|name| !vocabulary::is_blank(name)).collect()
}

//! Tasks that are written as boxes.
//!
//! A task is a box with what is indented under it, or a heading such as `Task 2: Clear the cache`
//! with the boxes in its section. It is done when all of its boxes are ticked.

use std::sync::LazyLock;

use regex::Regex;

use super::criteria::Criteria;
use super::listed::{self, Listed, ListedTasks, Patch, Switch};
use super::notation::{self, ParsedItem};
use super::vocabulary::Status;
use crate::model::item::{self, Item};
use crate::syntax::markdown::{self, Line, LineKind, Unclosed};
use crate::syntax::mistake::Mistake;

/// The heading under which we add tasks.
const ADDED: &str = "Added by loophook";

/// An id at the start of a task. One such as `S3` or `UTF-8` may be its first word, and counts
/// only before a colon or the like.
static ID: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)^[^\p{L}\p{N}\#]*(?:
            (?: (?i:task|iteration|story|tâche|任务)\s*\#?(?<named>[A-Z]*-?\d+(?:\.\d+)*[a-z]?)
              | (?<coded>T\d+(?:\.\d+)*[a-z]?|(?:[A-Z]+-)*[A-Z]+-?0\d+[a-z]?)
              | \#(?<issue>\d+) | (?<dotted>\d+(?:\.\d+)+) )
            (?:\]?\s*[:：]|[\].)]|\s+[-–—]\s|\s|$)
          | (?<marked>(?:[A-Z]+-?)*\d+(?:[-.]\d+)*)(?:\]?\s*[:：]|[\].)]\s|\s+[-–—]\s)
        )",
    )
});

/// "depends on T001, T002 and Task 3".
static DEPENDS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?ix)\b(?:depends\ on|dependencies|deps|blocked\ by)[*:\s]+
          ((?:(?:tasks?\s+)?\#?[a-z-]*\d[\w.–-]*(?:[\s,&+]|and\b)*)+)",
    )
});

#[expect(clippy::expect_used, reason = "the patterns are constants")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// The tasks among some of the lines of `source`.
pub fn read(source: &str, lines: &[Line]) -> ListedTasks {
    let mut listing = ListedTasks::default();
    let mut rest = lines;
    while let Some((line, after)) = rest.split_first() {
        let mut warn = |message: &str| {
            listing.warnings.push(Mistake { line: line.number, message: message.into() });
        };
        let own = Checkbox::on(line);
        let below = match line.kind {
            LineKind::Heading(level) if own.is_some() || names_a_task(&line.text) => {
                Some(section(level, after)).filter(|below| own.is_some() || are_steps(below))
            }
            _ => own.map(|_| markdown::lines_under(line, after, notation::wraps)),
        };
        let Some(below) = below else {
            rest = after;
            continue;
        };
        let lines = &rest[..=below.len()];
        let (task, has_unclear_check) = task(source, lines);
        let is_open = task.status != Status::Done;
        if task.switch == Switch::default() {
            warn("this task has no box, so it is not read; put `- [ ]` steps under it");
        } else if is_open && markdown::is_struck(&task.item.text) {
            warn("this task is struck out, so it is not read; tick it or delete it");
        } else if item::is_placeholder(&task.item.text) {
            if is_open {
                warn("this box has no text; say what is to be done, or delete it");
            }
            rest = after;
            continue;
        } else {
            if is_open && has_unclear_check {
                warn("this task's check is not run, since it is unclear; write (check: `CMD`)");
            }
            listing.tasks.push(task);
        }
        rest = &rest[lines.len()..];
    }
    listing.warnings.extend(lines.iter().filter(|line| hides_a_box(line)).map(|line| Mistake {
        line: line.number,
        message: "this box is not read; start a line with `- [ ]` to make it a task".into(),
    }));
    listing
}

/// The code blocks and comments that hide an empty box because they lack their end.
pub fn hidden(source: &str, lines: &[Line], unclosed: &[Unclosed]) -> Vec<Mistake> {
    let has_box = |line: &Line| source[line.range.clone()].contains("[ ]");
    unclosed.iter().filter_map(|block| block.hides("boxes", lines, has_box)).collect()
}

/// What goes at the end of a file to add these items to it.
pub fn addition(lines: &[Line], items: &[Item]) -> String {
    let last = lines.iter().rfind(|line| matches!(line.kind, LineKind::Heading(_)));
    let has_heading = last.is_some_and(|heading| heading.text == ADDED);
    let heading = if has_heading { String::new() } else { format!("\n## {ADDED}\n\n") };
    items.iter().fold(heading, |text, item| format!("{text}- [ ] {}\n", notation::written(item)))
}

#[derive(Clone, Copy)]
struct Checkbox<'a> {
    line: &'a Line,
    /// As it is written.
    mark: &'a str,
    is_ticked: bool,
    text: &'a str,
}

impl<'a> Checkbox<'a> {
    fn on(line: &'a Line) -> Option<Self> {
        let quoted = markdown::unquoted(&line.text);
        let content = markdown::after_bullet(quoted).unwrap_or(quoted).trim_start();
        let (is_ticked, text) = notation::checkbox(content);
        let mark = content[..content.len() - text.len()].trim_end().trim_end_matches(['*', '\\']);
        let is_shown = line.is_prose() || matches!(line.kind, LineKind::Heading(_));
        (is_shown && !mark.is_empty()).then_some(Self { line, mark, is_ticked, text })
    }

    fn flipped(self, source: &str) -> Option<Patch> {
        let written = &source[self.line.range.clone()];
        let is_shown = |at: &usize| {
            written[..*at].matches("<!--").count() <= written[..*at].matches("-->").count()
        };
        let at = written.match_indices(self.mark).map(|(at, _)| at).find(is_shown)?;
        let marks = if self.mark.starts_with('[') { ["[x]", "[ ]"] } else { ["☑", "☐"] };
        let start = self.line.range.start + at;
        Some(Patch::new(start..start + self.mark.len(), marks[usize::from(self.is_ticked)]))
    }
}

/// The task on the first of these lines, and whether it names a check that cannot be run.
fn task(source: &str, lines: &[Line]) -> (Listed, bool) {
    let boxes: Vec<_> = lines.iter().filter_map(Checkbox::on).collect();
    let open: Vec<_> = boxes.iter().filter(|checkbox| !checkbox.is_ticked).collect();
    let own_or_last = Checkbox::on(&lines[0]).or(boxes.last().copied());
    let switch = Switch {
        on: open.iter().filter_map(|checkbox| checkbox.flipped(source)).collect(),
        off: match own_or_last {
            Some(checkbox) if open.is_empty() => checkbox.flipped(source),
            _ => None,
        },
    };

    let goes_on = |above: &Line, line: &Line| {
        above.is_prose() && notation::wraps(line) && Checkbox::on(line).is_none()
    };
    let mut paragraphs = lines.chunk_by(goes_on).filter(|lines| !lines[0].text.is_empty());
    let joined = |lines| Vec::from_iter(<[Line]>::iter(lines).map(words)).join("\n");
    let own = paragraphs.next().unwrap_or(lines);
    let details: Vec<_> = paragraphs.filter(|lines| lines[0].is_prose()).map(joined).collect();
    let ParsedItem { mut item, is_blocked, has_unclear_check } =
        notation::read(&joined(own), &details);
    if has_unclear_check {
        item.check = None;
    }
    item.note = item.note.or_else(|| listed::in_a_line(&details));

    let criteria = Criteria::under(&lines[1..], words);
    let (id, title) = split_id(&item.text);
    let last = own[own.len() - 1].range.clone();
    let end = last.start + source[last].trim_end().len();
    let task = Listed {
        line: lines[0].number,
        id: id.map(|(id, _)| id),
        title,
        acceptance: acceptance(item.check.as_deref(), criteria.asked),
        depends_on: details
            .iter()
            .chain([&item.text])
            .flat_map(|text| dependencies(text))
            .collect(),
        details,
        status: match (open.is_empty(), is_blocked) {
            (true, _) => Status::Done,
            (_, true) => Status::Blocked,
            _ => Status::Pending,
        },
        item,
        switch,
        note: Patch::new(end..end, " — "),
        bytes: lines[0].range.start..lines[lines.len() - 1].range.end,
    };
    (task, has_unclear_check || criteria.is_unclear)
}

fn section(level: usize, after: &[Line]) -> &[Line] {
    let ends = |line: &Line| match line.kind {
        LineKind::Heading(next) => next <= level || line.text == ADDED || names_a_task(&line.text),
        _ => false,
    };
    &after[..after.iter().position(ends).unwrap_or(after.len())]
}

/// `Task 2` and `US-003` do. `P1: Urgent` and `2.1 Backend` head groups of tasks.
fn names_a_task(heading: &str) -> bool {
    matches!(split_id(heading).0, Some((_, true)))
}

/// Boxes with ids of their own are tasks, whatever heads them.
fn are_steps(lines: &[Line]) -> bool {
    !lines.iter().filter_map(Checkbox::on).any(|checkbox| names_a_task(checkbox.text))
}

/// An empty box in a table or after other words.
fn hides_a_box(line: &Line) -> bool {
    let is_in_prose = |piece: markdown::InlinePiece| !piece.is_code && piece.source.contains("[ ]");
    line.kind != LineKind::Code
        && Checkbox::on(line).is_none()
        && markdown::pieces(&line.text).into_iter().any(is_in_prose)
}

/// The id, with whether only a task would have such a one, and the rest of the text.
fn split_id(text: &str) -> (Option<(String, bool)>, String) {
    let shown = markdown::unmarked(text);
    let Some(found) = ID.captures(&shown) else { return (None, text.to_owned()) };
    let id = found.iter().skip(1).flatten().next().map_or("", |id| id.as_str());
    let is_of_a_task = found.name("named").or(found.name("coded")).is_some();
    let (head, title) = text.split_at(found[0].trim_end().len());
    // Emphasis that opens before the id closes after it.
    let unclosed = ["**", "__", "`"].into_iter().filter(|mark| head.matches(mark).count() % 2 == 1);
    let title = unclosed.fold(title.to_owned(), |title, mark| title.replacen(mark, "", 1));
    let title = Some(title.trim()).filter(|title| !title.is_empty()).unwrap_or(text);
    (Some((id.to_owned(), is_of_a_task)), title.to_owned())
}

fn acceptance(check: Option<&str>, criteria: Vec<String>) -> String {
    let check = check.map(|command| format!("{} passes", markdown::code_span(command)));
    check.into_iter().chain(criteria).collect::<Vec<_>>().join("; ")
}

/// A line without its box.
fn words(line: &Line) -> &str {
    Checkbox::on(line).map_or(line.text.as_str(), |checkbox| checkbox.text)
}

fn dependencies(text: &str) -> Vec<String> {
    let lists = DEPENDS.captures_iter(text).map(|found| found.extract::<1>().1[0]);
    let words = lists.flat_map(|list| list.split(|c: char| c.is_whitespace() || ",&+".contains(c)));
    let ids = words.filter(|word| word.contains(|c: char| c.is_ascii_digit()));
    ids.map(|id| id.trim_matches(['#', '.', '-', '–']).to_owned()).collect()
}

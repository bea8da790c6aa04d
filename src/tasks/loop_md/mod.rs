//! LOOP.md, the memory of a standing loop.
//!
//! People edit the file too. Reading forgives their spelling, and an edit changes only the lines
//! of the item that it is about.

mod bounds;
mod edit;
mod entries;
mod fields;
mod stop;
mod sync_log;
mod syntax;
mod unread;

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

pub use self::bounds::Bounds;
pub use self::edit::create;
pub use self::sync_log::Moment;
use crate::model::item::Item;
use crate::syntax::markdown::{self, Kind, Line};
use crate::syntax::text;
use crate::syntax::yaml::Mistake;
use crate::sys::files::TextFile;

pub const FILE_NAME: &str = "LOOP.md";

const MAX_UNFINISHED: usize = 2000;

/// In the order in which missing ones are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Rules,
    Open,
    Done,
    Blocked,
    SyncLog,
}

/// Each section's heading, and the other names that people give it.
const SECTIONS: [(Section, &str, &str); 5] = [
    (Section::Rules, "Rules", "regles|规则"),
    (Section::Open, "Open", "to do|todo|ouvert|ouverts|ouvertes|a faire|offen|待办"),
    (Section::Done, "Done", "completed|fait|faits|termine|termines|erledigt|完成|已完成"),
    (
        Section::Blocked,
        "Blocked",
        "blocker|blockers|on hold|waiting|bloque|bloques|bloquees|blockiert|阻塞",
    ),
    (Section::SyncLog, "Sync log", "synclog|journal|journal de synchronisation|同步日志"),
];

/// Headings of open items of a special kind. No new item is put there.
const ALSO_OPEN: [&str; 7] =
    ["in progress", "doing", "follow ups", "next steps", "remaining", "en cours", "进行中"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Goal,
    StopCondition,
    HumanGate,
    Bounds,
    CodeReview,
    SecurityAudit,
}

#[derive(Debug)]
pub struct LoopMd {
    pub path: PathBuf,
    file: TextFile,
    content: Content,
}

#[derive(Debug, Default)]
struct Content {
    lines: Vec<Line>,
    /// Each with the number of its line.
    fields: Vec<(Field, usize, String)>,
    /// Indices into `lines`, from a heading on. A section that another interrupts comes in parts.
    sections: Vec<(Section, Range<usize>)>,
    entries: Vec<Entry>,
    /// The numbers of lines that stand among unfinished items without being one.
    strays: Vec<usize>,
}

#[derive(Clone, Debug)]
struct Entry {
    /// A ticked item is done wherever it stands, and one with an empty box never is.
    section: Section,
    item: Item,
    /// Its own line and those indented under it.
    lines: Range<usize>,
}

impl LoopMd {
    pub fn read(path: &Path) -> Result<Self> {
        match TextFile::read_if_present(path)? {
            Some(file) => Self::parse(path, file),
            None => bail!(
                "there is no {}; start one with `loophook task init --goal TEXT` or /me:setup-loop",
                path.display()
            ),
        }
    }

    pub fn parse(path: &Path, file: TextFile) -> Result<Self> {
        let content = Content::read(&file.text).map_err(|mistake| located(path, &mistake))?;
        Ok(Self { path: path.to_owned(), file, content })
    }

    pub fn field(&self, field: Field) -> Option<&str> {
        self.content.field(field).map(|(_, value)| value)
    }

    /// Every command that `task done` could take from this file.
    pub fn commands(&self) -> Vec<String> {
        let checks = self.content.entries.iter().filter_map(|entry| entry.item.check.clone());
        checks.chain(self.stop_command()).collect()
    }

    pub fn items(&self, section: Section) -> Vec<&Item> {
        let entries = self.content.entries.iter();
        entries.filter(|entry| entry.section == section).map(|entry| &entry.item).collect()
    }

    /// The item of one of these sections that has this id or text, or alone contains these words.
    pub fn find(&self, sections: &[Section], wanted: &str) -> Result<Item> {
        let wanted = text::one_line(wanted).to_lowercase();
        let is_exact = |item: &&Item| item.id == wanted || item.text.to_lowercase() == wanted;
        let mut items: Vec<_> = sections.iter().flat_map(|&section| self.items(section)).collect();
        if let Some(item) = items.iter().copied().find(is_exact) {
            return Ok(item.clone());
        }
        let path = self.path.display();
        if let Some(entry) = self.content.entries.iter().find(|entry| is_exact(&&entry.item)) {
            bail!("{path}: `{wanted}` is already under {}", entry.section.heading());
        }
        // A bare number is more likely a mistaken id than a word of the text.
        let is_words = wanted.contains(|c: char| !c.is_ascii_digit());
        items.retain(|item| is_words && item.text.to_lowercase().contains(&wanted));
        let ids: Vec<_> = items.iter().map(|item| &item.id).collect();
        match items[..] {
            [item] => Ok(item.clone()),
            [] => bail!("{path} has no such item as `{wanted}`; see `loophook task list`"),
            _ => bail!("`{wanted}` fits {}; give one of these ids", text::some_of(&ids, 5)),
        }
    }

    /// Reads a field's value, and gives a mistake in it the file's name and the line.
    fn parsed<T: Default>(&self, field: Field, parse: fn(&str) -> Result<T, String>) -> Result<T> {
        let Some((line, value)) = self.content.field(field) else { return Ok(T::default()) };
        parse(value).map_err(|message| located(&self.path, &Mistake { line, message }))
    }
}

impl Section {
    fn heading(self) -> &'static str {
        SECTIONS[self as usize].1
    }
}

impl Content {
    fn read(source: &str) -> Result<Self, Mistake> {
        let mut content = Self { lines: markdown::read(source)?, ..Self::default() };
        content.find_sections();
        content.find_fields()?;
        for (section, lines) in content.sections.clone() {
            if matches!(section, Section::Open | Section::Done | Section::Blocked) {
                content.find_entries(section, lines)?;
            }
        }
        if let Some(entry) = content.unfinished().nth(MAX_UNFINISHED) {
            let message = format!(
                "more than {MAX_UNFINISHED} items are open or blocked; keep the rest elsewhere"
            );
            return Err(Mistake { line: content.lines[entry.lines.start].number, message });
        }
        Ok(content)
    }

    fn unfinished(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.section != Section::Done)
    }

    fn field(&self, wanted: Field) -> Option<(usize, &str)> {
        let found = self.fields.iter().find(|(field, ..)| *field == wanted);
        found.map(|(_, line, value)| (*line, value.as_str()))
    }

    /// A section runs to the next heading that is not beneath it, but for the sections within it.
    fn find_sections(&mut self) {
        let mut around: Vec<(usize, Section)> = Vec::new();
        for (index, line) in self.lines.iter().enumerate() {
            let named = || section_named(&line.text);
            let level = match line.kind {
                Kind::Heading(level) => Some(level),
                Kind::Text if line.indent == 0 && is_title(&line.text) => {
                    named().map(|_| usize::MAX)
                }
                _ => None,
            };
            if let Some(level) = level {
                let (depth, named) = (around.len(), named());
                around.retain(|&(outer, _)| outer < level);
                if named.is_some() || around.len() < depth {
                    around.extend(named.map(|section| (level, section)));
                    self.sections
                        .extend(around.last().map(|&(_, section)| (section, index..index)));
                }
            }
            if let Some((_, lines)) = around.last().and(self.sections.last_mut()) {
                lines.end = index + 1;
            }
        }
    }
}

/// A line that stands in for a heading: `**Open**` or `Open:`.
fn is_title(text: &str) -> bool {
    (text.starts_with("**") && text.ends_with("**")) || text.ends_with(':')
}

fn section_named(heading: &str) -> Option<Section> {
    let name = heading_name(heading);
    if ALSO_OPEN.contains(&name.as_str()) {
        return Some(Section::Open);
    }
    let is_named = |(_, heading, others): &&(Section, &str, &str)| {
        others.split('|').chain([*heading]).any(|known| known.eq_ignore_ascii_case(&name))
    };
    SECTIONS.iter().find(is_named).map(|(section, ..)| *section)
}

/// A heading without its remark and its nouns: `Open work items`, `Blocked / needs a person`.
fn heading_name(heading: &str) -> String {
    let name = heading.split(['—', '–', ':', '/', ',']).next().unwrap_or_default();
    let label = markdown::label(name.split(" - ").next().unwrap_or_default());
    let is_noun = |word: &&str| ["items", "tasks", "work", "taches"].contains(word);
    label.split(' ').filter(|word| !is_noun(word)).collect::<Vec<_>>().join(" ")
}

fn located(path: &Path, mistake: &Mistake) -> anyhow::Error {
    anyhow!("{}:{}: {mistake}", path.display(), mistake.line)
}

#[cfg(test)]
impl LoopMd {
    pub fn of(text: &str) -> Self {
        let file = TextFile { text: text.to_owned(), ..TextFile::default() };
        Self::parse(Path::new(FILE_NAME), file).unwrap()
    }

    pub fn texts(&self, section: Section) -> Vec<&str> {
        self.items(section).into_iter().map(|item| item.text.as_str()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{Content, LoopMd, Section};

    #[test]
    fn headings_and_bullets_are_read_in_every_spelling() {
        for open in [
            "## Open\n- a\n- b",
            "### 📌 OPEN ITEMS (2)\n\n1. a\n\n2) [ ] b",
            "## Open work items\n- a\n## In progress\n- b",
            "## Open / to do\n- a\n## Tâches ouvertes - urgent\n- b",
            "Open\n====\n    * a\n      - a detail\n    * b",
            "**À faire :**\r\n• a\r\n -b\r\n",
            "## Open\n### First\n- a\n```\n- code\n```\n### Then\n- b\n- (none)\n## Notes\n- c",
            "## Open\n- a\n- [x] ticked\n## Done\n- c\n## Open\n<!--\n- d\n-->\n[ ] b",
        ] {
            assert_eq!(LoopMd::of(&format!("Goal: g\n\n{open}")).texts(Section::Open), ["a", "b"]);
        }
    }

    #[test]
    fn what_would_be_misread_is_refused_with_its_line() {
        for (text, line, cause) in [
            ("# Loop\n## Open\n- Goal: an item", 1, "no goal"),
            ("Goal: a\nGoal: b", 2, "line 1 already says"),
            ("Goal: a\n## Open\n| item |", 3, "a table"),
            (&format!("Goal: a\n## Open\n{}", "- b\n".repeat(2001)), 2003, "more than 2000"),
        ] {
            let mistake = Content::read(text).unwrap_err();
            assert_eq!((mistake.line, mistake.message.contains(cause)), (line, true), "{text}");
        }
    }
}

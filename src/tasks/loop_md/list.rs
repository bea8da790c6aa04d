//! A LOOP.md as it was read.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use super::entries::{self, Entry};
use super::fields::{self, Field};
use super::sections::{self, Section, Sections};
use crate::model::item::Item;
use crate::syntax::markdown::{self, Line};
use crate::syntax::text;
use crate::syntax::yaml::Mistake;
use crate::sys::files::TextFile;

pub const FILE_NAME: &str = "LOOP.md";

const MAX_UNFINISHED: usize = 2000;

#[derive(Debug)]
pub struct LoopMd {
    pub path: PathBuf,
    pub(super) file: TextFile,
    pub(super) content: Content,
}

#[derive(Debug)]
pub(super) struct Content {
    pub lines: Vec<Line>,
    /// Each with the number of its line.
    fields: Vec<(Field, usize, String)>,
    pub sections: Sections,
    pub entries: Vec<Entry>,
    /// The numbers of lines that stand among unfinished items without being one.
    pub strays: Vec<usize>,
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

    pub(super) fn field(&self, field: Field) -> Option<&str> {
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
    pub(super) fn parsed<T: Default>(
        &self,
        field: Field,
        parse: fn(&str) -> Result<T, String>,
    ) -> Result<T> {
        let Some((line, value)) = self.content.field(field) else { return Ok(T::default()) };
        parse(value).map_err(|message| located(&self.path, &Mistake { line, message }))
    }
}

impl Content {
    pub fn read(source: &str) -> Result<Self, Mistake> {
        let lines = markdown::read(source)?;
        let sections = sections::find(&lines);
        let fields = fields::find(&lines, &sections)?;
        let (entries, strays) = entries::find(&lines, &sections)?;
        let content = Self { lines, fields, sections, entries, strays };
        if let Some(entry) = content.unfinished().nth(MAX_UNFINISHED) {
            let message = format!(
                "more than {MAX_UNFINISHED} items are open or blocked; keep the rest elsewhere"
            );
            return Err(Mistake { line: content.lines[entry.lines.start].number, message });
        }
        Ok(content)
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.section != Section::Done)
    }

    fn field(&self, wanted: Field) -> Option<(usize, &str)> {
        let found = self.fields.iter().find(|(field, ..)| *field == wanted);
        found.map(|(_, line, value)| (*line, value.as_str()))
    }
}

pub fn located(path: &Path, mistake: &Mistake) -> anyhow::Error {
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

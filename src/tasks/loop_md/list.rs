//! A loop's list as it was read.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use super::entries::{self, ListEntry};
use super::fields::{self, Field, FieldLine};
use super::sections::{self, Section, Sections};
use crate::model::item::Item;
use crate::syntax::markdown::{self, Line};
use crate::syntax::mistake::Mistake;
use crate::syntax::text;
use crate::sys::files::TextFile;
use crate::tasks::listed::{Listed, ListedTasks};
use crate::tasks::vocabulary::Status;
use crate::tasks::{checklist, stories};

pub const FILE_NAME: &str = "LOOP.md";

const MAX_UNFINISHED: usize = 2000;

#[derive(Debug)]
pub struct LoopMd {
    pub path: PathBuf,
    pub(super) file: TextFile,
    pub(super) content: ListContent,
}

/// Only a LOOP.md has fields, sections and a log. The others are plans that other tools read too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum ListForm {
    #[default]
    LoopMd,
    Checklist,
    Stories,
}

#[derive(Debug, Default)]
pub(super) struct ListContent {
    pub form: ListForm,
    pub lines: Vec<Line>,
    fields: Vec<FieldLine>,
    pub sections: Sections,
    pub entries: Vec<ListEntry>,
    /// The numbers of lines that stand among unfinished items without being one.
    pub strays: Vec<usize>,
    /// The stories, or the boxes outside Open, Done and Blocked.
    pub listed: Vec<Listed>,
    pub warnings: Vec<Mistake>,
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
        let content = ListContent::of(path, &file.text)?;
        Ok(Self { path: path.to_owned(), file, content })
    }

    /// Whether it is a checklist or stories, and no LOOP.md.
    pub fn is_plan(&self) -> bool {
        self.content.form != ListForm::LoopMd
    }

    pub(super) fn field(&self, field: Field) -> Option<&str> {
        self.content.field(field).map(|(_, value)| value)
    }

    /// Every command that `task done` could take from this file.
    pub fn commands(&self) -> Vec<String> {
        let checks = self.content.items().filter_map(|(_, item)| item.check.clone());
        checks.chain(self.stop_command()).collect()
    }

    pub fn items(&self, section: Section) -> Vec<&Item> {
        self.content.items().filter(|(found, _)| *found == section).map(|(_, item)| item).collect()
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
        if let Some((section, _)) = self.content.items().find(|(_, item)| is_exact(item)) {
            bail!("{path}: `{wanted}` is already under {}", section.heading());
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

impl ListContent {
    pub fn of(path: &Path, source: &str) -> Result<Self> {
        let content = if stories::is_json(path) {
            stories::read(source).map(|listing| Self::plan(ListForm::Stories, listing))
        } else {
            Self::markdown(path, source)
        };
        content.and_then(Self::within_limit).map_err(|mistake| located(path, &mistake))
    }

    fn plan(form: ListForm, ListedTasks { tasks, warnings }: ListedTasks) -> Self {
        Self { form, listed: tasks, warnings, ..Self::default() }
    }

    fn markdown(path: &Path, source: &str) -> Result<Self, Mistake> {
        let lines = markdown::read(source)?;
        let sections = sections::find(&lines);
        // Other tools' plans have goals too, and headings such as `Completed` and `Next steps`.
        let is_ours = |(section, range): &(Section, Range<usize>)| {
            matches!(section, Section::Open | Section::SyncLog)
                && !sections::is_also_open(&lines[range.start].text)
        };
        let is_loop_md = path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(FILE_NAME))
            || (sections.iter().any(is_ours) && fields::has_goal(&lines));
        if !is_loop_md {
            let listing = checklist::read(source, &lines);
            if !listing.tasks.is_empty() {
                return Ok(Self { lines, ..Self::plan(ListForm::Checklist, listing) });
            }
        }
        let fields = fields::find(&lines, &sections)?;
        let (entries, strays) = entries::find(&lines, &sections)?;
        let mut listed = Vec::new();
        let mut warnings = Vec::new();
        let section = |line: &Line| sections::at(&sections, line.number - 1);
        for part in lines.chunk_by(|above, line| section(above) == section(line)) {
            if matches!(section(&part[0]), None | Some(Section::Rules | Section::SyncLog)) {
                let listing = checklist::read(source, part);
                listed.extend(listing.tasks);
                warnings.extend(listing.warnings);
            }
        }
        Ok(Self {
            form: ListForm::LoopMd,
            lines,
            fields,
            sections,
            entries,
            strays,
            listed,
            warnings,
        })
    }

    fn within_limit(self) -> Result<Self, Mistake> {
        let entries = self.unfinished().map(|entry| entry.lines.start + 1);
        let listed = self.listed.iter().filter(|task| task.status != Status::Done);
        let Some(line) = entries.chain(listed.map(|task| task.line)).nth(MAX_UNFINISHED) else {
            return Ok(self);
        };
        let message = format!(
            "more than {MAX_UNFINISHED} items are open or blocked; keep the rest elsewhere"
        );
        Err(Mistake { line, message })
    }

    pub fn items(&self) -> impl Iterator<Item = (Section, &Item)> {
        let entries = self.entries.iter().map(|entry| (entry.section, &entry.item));
        entries.chain(self.listed.iter().map(|task| (section_of(task), &task.item)))
    }

    pub fn unfinished(&self) -> impl Iterator<Item = &ListEntry> {
        self.entries.iter().filter(|entry| entry.section != Section::Done)
    }

    fn field(&self, wanted: Field) -> Option<(usize, &str)> {
        let found = self.fields.iter().find(|known| known.field == wanted)?;
        Some((found.line, &found.value))
    }
}

pub(super) fn section_of(task: &Listed) -> Section {
    match task.status {
        Status::Pending | Status::Running => Section::Open,
        Status::Done => Section::Done,
        Status::Blocked => Section::Blocked,
    }
}

pub fn located(path: &Path, mistake: &Mistake) -> anyhow::Error {
    anyhow!("{}:{}: {mistake}", path.display(), mistake.line)
}

#[cfg(test)]
impl LoopMd {
    pub fn named(name: &str, text: &str) -> Result<Self> {
        Self::parse(Path::new(name), TextFile { text: text.to_owned(), ..TextFile::default() })
    }

    pub fn try_of(text: &str) -> Result<Self> {
        Self::named(FILE_NAME, text)
    }

    pub fn of(text: &str) -> Self {
        Self::try_of(text).unwrap()
    }

    pub fn texts(&self, section: Section) -> Vec<&str> {
        self.items(section).into_iter().map(|item| item.text.as_str()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::{LoopMd, Section};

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
            let error = LoopMd::try_of(text).unwrap_err().to_string();
            assert!(
                error.starts_with(&format!("LOOP.md:{line}:")) && error.contains(cause),
                "{error}"
            );
        }
    }
}

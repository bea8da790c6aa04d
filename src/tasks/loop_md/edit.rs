//! Changing LOOP.md in place. Every line that is not the edit's own stays as it was, byte for byte.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::entries::ListEntry;
use super::list::{ListContent, ListForm, LoopMd, located};
use super::sections::{Section, is_also_open};
use crate::model::item::Item;
use crate::syntax::markdown::{self, Line, LineKind};
use crate::syntax::mistake::Mistake;
use crate::syntax::text;
use crate::sys::files::{self, Lock};
use crate::tasks::listed::Patch;
use crate::tasks::notation::{self, starts_item, wraps};
use crate::tasks::{checklist, stories};

const MAX_NOTE_CHARS: usize = 2000;

const TEMPLATE: &str = include_str!("../../../skill-templates/LOOP.md");

/// Starts a list. One that exists is never replaced.
pub fn create(path: &Path, goal: &str, check: Option<&str>) -> Result<()> {
    ensure!(path.symlink_metadata().is_err(), "{} already exists; edit it", path.display());
    ensure!(!stories::is_json(path), "{} is not a Markdown file", path.display());
    // A goal and its command are held to the rules of an item and its check.
    let Item { text, check, .. } = Item::new(goal, check)?;
    let check = check.map(|command| format!("{} exits 0", markdown::code_span(&command)));
    let (head, rest) = TEMPLATE.split_once("{check}").context("the template has no check")?;
    let head = head.replace("{goal}", &notation::escape(&text));
    let check = check.unwrap_or_else(|| "the loop's check passes".into());
    files::write_atomic(path, format!("{head}{check}{rest}"))
}

impl LoopMd {
    /// Reads the file, applies `change` and writes what it changed, all under `lock`.
    pub fn edit<T>(
        path: &Path,
        lock: &Path,
        change: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let _lock = Lock::acquire(lock)?;
        let mut list = Self::read(path)?;
        let before = list.file.text.clone();
        let result = change(&mut list)?;
        if list.file.text != before {
            list.file.write(path)?;
        }
        Ok(result)
    }

    /// Whether an item with this id stands in one of these sections.
    pub fn has(&self, sections: &[Section], id: &str) -> bool {
        self.content.items().any(|(section, item)| item.id == id && sections.contains(&section))
    }

    /// Adds the items at the end of Open.
    pub fn add(&mut self, items: &[Item]) -> Result<()> {
        match self.content.form {
            _ if items.is_empty() => Ok(()),
            ListForm::LoopMd => {
                self.append(Section::Open, &items.iter().map(notation::written).collect::<Vec<_>>())
            }
            ListForm::Checklist => {
                self.insert(self.file.text.len(), &checklist::addition(&self.content.lines, items))
            }
            ListForm::Stories => self.add_stories(items),
        }
    }

    /// Adds, and gives, those of the items that are not already open or blocked.
    pub fn add_new(&mut self, items: &[Item]) -> Result<Vec<Item>> {
        let mut new: Vec<Item> = Vec::new();
        for item in items {
            if !self.has(&[Section::Open, Section::Blocked], &item.id) && !new.contains(item) {
                new.push(item.clone());
            }
        }
        self.add(&new)?;
        Ok(new)
    }

    /// Moves an item, with the lines under it, to the end of another section.
    ///
    /// The note follows any that the item has, since those may be a person's.
    pub fn move_item(&mut self, id: &str, from: &[Section], to: Section, note: &str) -> Result<()> {
        let note = text::one_line(&text::plain(note));
        let note = text::clip(&note, MAX_NOTE_CHARS);
        if let Some(task) = self.listed(from, id) {
            return self.mark(&task, to, &note);
        }
        let entry = self.entry(from, id)?;
        let lines = &self.content.lines[entry.lines];
        let (first, below) = lines.split_first().context("an item has a line")?;
        let line = first.number;
        let source = |line: &Line| self.file.text[line.range.clone()].trim_end();
        // A comment in the line is the person's too, so the text is taken from the source.
        let (mut comments, mut written) = split_comments(source(first));
        if let Some(rest) = markdown::after_bullet(written) {
            let (more, rest) = split_comments(rest);
            comments = comments + &more;
            written = rest;
        }
        let unboxed = notation::checkbox(written).1;
        let checkbox = match to {
            _ if unboxed == written => "",
            Section::Done => "[x] ",
            _ => "[ ] ",
        };
        let note = notation::escape(&note);
        let note = match to {
            _ if note.is_empty() => note,
            Section::Done => format!(" — done: {note}"),
            Section::Blocked => format!(" — blocked: {note}"),
            _ => format!(" — answer: {note}"),
        };
        let margin = &source(first)[..source(first).len() - source(first).trim_start().len()];
        let moved = |lines: &[Line]| -> String {
            let lines = lines.iter().map(source);
            lines.flat_map(|line| ["\n", line.strip_prefix(margin).unwrap_or(line)]).collect()
        };
        let (wrapped, details) = below.split_at(below.iter().take_while(|l| wraps(l)).count());
        let text = format!("{comments}{unboxed}{}", moved(wrapped));
        let block = format!("{checkbox}{}{note}{}", text.trim_start(), moved(details));
        self.remove(id, from)?;
        self.append(to, &[block])?;
        let message = "this item cannot be moved as it stands; give it a line of its own".into();
        ensure!(self.has(&[to], id), located(&self.path, &Mistake { line, message }));
        Ok(())
    }

    /// Opens an item again that was marked done without proof, and takes back the note that came
    /// with the mark. `known` is the item as it was before.
    pub fn put_back(&mut self, known: &Item) -> Result<()> {
        let id = &known.id;
        let line = match self.listed(&[Section::Done], id) {
            Some(task) => task.line - 1,
            None => self.entry(&[Section::Done], id)?.lines.start,
        };
        let is_new =
            self.items(Section::Done).iter().any(|done| done.id == *id && done.note != known.note);
        if let Some(Line { range, .. }) = self.content.lines.get(line)
            && is_new
            && let Some(claim) = notation::claim_in(&self.file.text[range.clone()])
        {
            let start = range.start;
            let before = self.file.text.clone();
            self.patch(vec![Patch::new(start + claim.start..start + claim.end, "")])?;
            // The rest of a note that wraps would join the item's text.
            if !self.has(&[Section::Done], id) {
                self.patch(vec![Patch::new(0..self.file.text.len(), before)])?;
            }
        }
        self.move_item(id, &[Section::Done], Section::Open, "")
    }

    pub fn remove(&mut self, id: &str, from: &[Section]) -> Result<()> {
        if let Some(task) = self.listed(from, id) {
            return self.patch(vec![Patch::new(task.bytes, "")]);
        }
        let lines = self.entry(from, id)?.lines;
        self.remove_lines(lines)
    }

    pub(super) fn remove_lines(&mut self, lines: Range<usize>) -> Result<()> {
        let all = &self.content.lines;
        self.splice(all[lines.start].range.start..all[lines.end - 1].range.end, "")
    }

    /// Adds list items after the last one of a section, in its style.
    pub(super) fn append(&mut self, section: Section, blocks: &[String]) -> Result<()> {
        let found = self.content.sections.iter().rfind(|(found, lines)| {
            *found == section && !is_also_open(&self.content.lines[lines.start].text)
        });
        let Some((_, range)) = found else {
            self.add_section(section)?;
            return self.append(section, blocks);
        };
        let lines = &self.content.lines[range.clone()];
        let source = |line: &Line| &self.file.text[line.range.clone()];
        let is_rule = |line: &Line| line.kind == LineKind::Silent && !source(line).contains('>');
        let last = lines.iter().rposition(|line| line.kind != LineKind::Blank && !is_rule(line));
        let underline = lines.get(1).is_some_and(is_rule);
        let at = lines[last.unwrap_or_default().max(underline.into())].range.end;

        let items = lines.iter().filter(|line| starts_item(line));
        let model = items.min_by_key(|line| line.indent).map_or("-", source);
        let (margin, model) = model.split_at(model.len() - model.trim_start().len());
        let bullet = model.chars().next().filter(|c| matches!(c, '*' | '+')).unwrap_or('-');
        let listed = |block: &String| {
            format!("{margin}{bullet} {}\n", block.replace('\n', &format!("\n{margin}")))
        };
        self.insert(at, &blocks.iter().map(listed).collect::<String>())
    }

    fn add_section(&mut self, section: Section) -> Result<()> {
        let heading = |(_, lines): &(Section, Range<usize>)| &self.content.lines[lines.start];
        let level = |part| match heading(part).kind {
            LineKind::Heading(level) => Some(level),
            _ => None,
        };
        let top = self.content.sections.iter().filter_map(level).min().unwrap_or(2);
        let title = format!("{} {}\n", "#".repeat(top), section.heading());
        // Put before a deeper heading, it would take over the rest of the section around that.
        let mut outermost = self.content.sections.iter().filter(|part| level(part) == Some(top));
        match outermost.find(|(other, _)| *other > section) {
            Some(next) => self.insert(heading(next).range.start, &format!("{title}\n")),
            None => {
                let is_spaced =
                    self.content.lines.last().is_some_and(|l| l.kind == LineKind::Blank);
                let gap = if is_spaced { "" } else { "\n" };
                self.insert(self.file.text.len(), &format!("{gap}{title}"))
            }
        }
    }

    fn insert(&mut self, at: usize, lines: &str) -> Result<()> {
        let line_end =
            if self.file.text[..at].ends_with(['\n', '\r']) || at == 0 { "" } else { "\n" };
        self.splice(at..at, &format!("{line_end}{lines}").replace('\n', self.file.newline()))
    }

    /// Fails if an unfinished item elsewhere would be lost, as by coming to stand under another.
    fn splice(&mut self, range: Range<usize>, text: &str) -> Result<()> {
        let mut edited = self.file.text.clone();
        edited.replace_range(range.clone(), text);
        let content = ListContent::of(&self.path, &edited)?;
        let kept: HashSet<_> = content.unfinished().map(|entry| &entry.item.id).collect();
        let lost = self.content.unfinished().find_map(|entry| {
            let line = &self.content.lines[entry.lines.start];
            (!kept.contains(&entry.item.id) && !range.contains(&line.range.start)).then_some(line)
        });
        if let Some(line) = lost {
            let message = "the edit would lose this item; indent it like the one above, and put a \
                           blank line before any `---`"
                .into();
            return Err(located(&self.path, &Mistake { line: line.number, message }));
        }
        self.file.text = edited;
        self.content = content;
        Ok(())
    }

    fn entry(&self, sections: &[Section], id: &str) -> Result<ListEntry> {
        let entries = self.content.entries.iter();
        let mut found = entries.filter(|e| e.item.id == id && sections.contains(&e.section));
        // Done may list the same item several times, from earlier rounds. Only its latest line can
        // be the one to take back.
        let found = if sections == [Section::Done] { found.next_back() } else { found.next() };
        found.cloned().with_context(|| format!("{} no longer has item {id}", self.path.display()))
    }
}

/// The comments that a line starts with, each followed by a space, and the rest of it.
fn split_comments(line: &str) -> (String, &str) {
    let mut comments = String::new();
    let mut rest = line.trim_start_matches(markdown::is_blank);
    while let Some((comment, after)) = rest.split_once("-->")
        && rest.starts_with("<!--")
    {
        comments.extend([comment, "--> "]);
        rest = after.trim_start_matches(markdown::is_blank);
    }
    (comments, rest)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;

    use crate::model::item::Item;
    use crate::sys::files::TextFile;
    use crate::tasks::loop_md::LoopMd;
    use crate::tasks::loop_md::Section::{Blocked, Done, Open};
    use crate::testing::seeded;

    #[test]
    fn a_move_takes_details_and_comments_along_and_keeps_line_ends() {
        let before =
            "Goal: g\n\n# Open\n1. [ ] a <!-- mine -->\n   - detail\n2. b\n\n# Blocked\n* c";
        let after = "Goal: g\n\n# Open\n2. b\n\n# Done\n- [x] a <!-- mine --> — done: it ran\n   \
                     - detail\n\n# Blocked\n* c\n* b — blocked: why?\n";
        let mut list = LoopMd::of(&before.replace('\n', "\r\n"));
        let [a, b] = ["a", "b"].map(|text| list.find(&[Open], text).unwrap().id);
        list.move_item(&a, &[Open], Done, "it\nran").unwrap();
        list.move_item(&b, &[Open], Blocked, "why?").unwrap();
        assert_eq!(list.file.text, after.replace("2. b\n", "").replace('\n', "\r\n"));
    }

    #[test]
    fn a_move_loses_nothing_that_a_person_wrote() {
        for (item, details) in [
            ("- a (check: `true`) — done: users; still to do: invoices <!-- ask Bob -->", ""),
            ("- <!-- a --> a", ""),
            ("- a — blocked: ask Bob, ticket 42 <!-- mine -->", ""),
            ("- a long\n  line", "\n  <!-- one\ntwo\n\n-->\n  ```\ncode\n```"),
        ] {
            let mut list = LoopMd::of(&format!("Goal: g\n## Open\n{item}{details}\n## Blocked\n"));
            let before = list.items(Open)[0].clone();
            list.move_item(&before.id, &[Open], Blocked, "why").unwrap();
            let after = format!("Goal: g\n## Open\n## Blocked\n{item} — blocked: why{details}\n");
            assert_eq!(list.file.text, after);
            assert_eq!(list.items(Blocked), [&Item { note: Some("why".into()), ..before }]);
        }
    }

    #[test]
    fn an_edit_that_would_lose_another_item_is_refused() {
        for items in ["- a\n - b\n  - c\n", "text\n- b\n---\n- c\n"] {
            let mut list = LoopMd::of(&format!("Goal: g\n## Open\n{items}"));
            let error = list.remove(&list.find(&[Open], "b").unwrap().id, &[Open]).unwrap_err();
            let line = 2 + items.lines().count();
            assert!(error.to_string().starts_with(&format!("LOOP.md:{line}: the edit")), "{error}");
        }
    }

    #[test]
    fn a_new_section_takes_no_items_from_another() {
        let mut list = LoopMd::of("Goal: g\n## Open\n### A\n- a\n#### Blocked\n### B\n- b\n");
        list.move_item(&list.find(&[Open], "a").unwrap().id, &[Open], Done, "").unwrap();
        assert_eq!([list.texts(Open), list.texts(Done)], [["b"], ["a"]]);
    }

    #[test]
    fn an_item_goes_under_its_heading_and_above_a_rule() {
        let mut list = LoopMd::of("Goal: g\n\nOpen\n----\n\n---\n## Notes\n");
        list.add(&[Item::new("a", None).unwrap()]).unwrap();
        assert_eq!(list.file.text, "Goal: g\n\nOpen\n----\n- a\n\n---\n## Notes\n");
    }

    #[test]
    fn a_new_item_is_not_put_among_those_in_progress() {
        let mut list = LoopMd::of("Goal: g\n## Open\n## In progress\n- b\n");
        list.add(&[Item::new("a", None).unwrap()]).unwrap();
        assert_eq!(list.file.text, "Goal: g\n## Open\n- a\n## In progress\n- b\n");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_move_in_any_file_changes_no_other_item(
            body in r"(( {0,4}(- |\* |1\. |- \[ \] |- \[x\] |\[ \] )?(a|b c|d:|-->|<!--|```|\n---|\(check: `e`\)|— done: f)?|(#{1,4} )?(Open|Done|Blocked|Doing|Notes):?)\n){0,9}",
        ) {
            let file = TextFile { text: format!("Goal: g\n## Open\n{body}"), ..TextFile::default() };
            let Ok(mut list) = LoopMd::parse(Path::new("LOOP.md"), file) else { return Ok(()) };
            let all = |list: &LoopMd| {
                let items = [Open, Done, Blocked].into_iter().flat_map(|section| {
                    list.items(section).into_iter().map(move |i| (i.id.clone(), section, i.check.clone()))
                });
                let mut items: Vec<_> = items.collect();
                items.sort();
                items
            };
            let mut expected = all(&list);
            let new = Item::new("z", None).unwrap();
            list.add(std::slice::from_ref(&new)).unwrap();
            list.move_item(&new.id, &[Open], Done, "n").unwrap();
            list.remove(&new.id, &[Done]).unwrap();
            prop_assert_eq!(&all(&list), &expected);
            if let Some(&Item { id, check, .. }) = list.items(Open).first() {
                let first = (id.clone(), Open, check.clone());
                prop_assume!(list.move_item(&first.0, &[Open], Blocked, "n").is_ok());
                expected.iter_mut().find(|item| **item == first).unwrap().1 = Blocked;
                expected.sort();
                prop_assert_eq!(all(&list), expected);
            }
        }

        #[test]
        fn an_item_survives_every_move_and_disturbs_no_other(
            text in r"(## Done|```|<!--|-->|\[x\]|— done:|[-#|`\\ \n]){0,8}z",
            note in r"(```|<!--|\(check: `id`\)|[` \n]){0,4}",
            tail in r"(## Open\n|## Done\n|## Notes\n|- o\n|  - p\n|<!-- c -->\n|\n){0,8}",
        ) {
            let mut list = LoopMd::of(&format!("Goal: g\n{tail}"));
            let others = |list: &LoopMd| [Open, Done].map(|section| list.texts(section).join("|"));
            let before = others(&list);
            let item = Item::new(&text, None).unwrap();
            list.add(std::slice::from_ref(&item)).unwrap();
            for (from, to) in [(Open, Done), (Done, Open), (Open, Blocked)] {
                list.move_item(&item.id, &[from], to, &note).unwrap();
            }
            let moved = list.items(Blocked)[0].clone();
            prop_assert_eq!((moved.text, moved.check), (item.text, None));
            prop_assert_eq!(others(&list), before);
        }
    }
}

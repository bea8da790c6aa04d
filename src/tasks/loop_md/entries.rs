//! Finding the items among the lines of a section.

use std::ops::Range;

use super::sections::{Section, Sections};
use crate::model::item::{self, Item};
use crate::syntax::markdown::{self, Line, LineKind};
use crate::syntax::mistake::Mistake;
use crate::tasks::notation::{self, has_empty_box, starts_item, wraps};

#[derive(Clone, Debug)]
pub struct ListEntry {
    /// A ticked item is done wherever it stands, and one with an empty box never is.
    pub section: Section,
    pub item: Item,
    /// Its own line and those indented under it.
    pub lines: Range<usize>,
}

/// The items, and the numbers of the lines that stand among unfinished ones without being one.
pub fn find(all: &[Line], sections: &Sections) -> Result<(Vec<ListEntry>, Vec<usize>), Mistake> {
    let mut entries = Vec::new();
    let mut strays = Vec::new();
    for (section, lines) in sections.iter().cloned() {
        if matches!(section, Section::Rules | Section::SyncLog) {
            continue;
        }
        // Where the last item ends, and the last unfinished one.
        let mut end = 0;
        let mut unfinished_end = 0;
        for index in lines.clone().skip(1) {
            let line = &all[index];
            // An empty box is work that is left, even under an item that is done.
            if index < unfinished_end || (index < end && !has_empty_box(line)) {
                continue;
            }
            if starts_item(line) {
                let Some(entry) = entry_at(all, section, index..lines.end)? else { continue };
                end = end.max(entry.lines.end);
                if entry.section != Section::Done {
                    unfinished_end = entry.lines.end;
                }
                entries.push(entry);
            } else if line.kind == LineKind::Text && section != Section::Done {
                if line.text.starts_with('|') {
                    let message = "a table is not read as items; write one `- item` a line".into();
                    return Err(Mistake { line: line.number, message });
                }
                if !item::is_placeholder(&line.text) {
                    strays.push(line.number);
                }
            }
        }
    }
    Ok((entries, strays))
}

/// The item that starts on the first of these lines, unless it is a placeholder.
fn entry_at(
    all: &[Line],
    section: Section,
    lines: Range<usize>,
) -> Result<Option<ListEntry>, Mistake> {
    let line = &all[lines.start];
    let below = markdown::lines_under(line, &all[lines.start + 1..lines.end], wraps);
    let lines = lines.start..lines.start + 1 + below.len();
    let paragraphs: Vec<_> = all[lines.clone()]
        .chunk_by(|above, line| above.is_prose() && wraps(line))
        .filter(|lines| lines[0].is_prose())
        .map(|lines| lines.iter().map(|line| &*line.text).collect::<Vec<_>>().join("\n"))
        .collect();
    let (is_ticked, own) = notation::checkbox(&paragraphs[0]);
    let section = match section {
        _ if is_ticked => Section::Done,
        Section::Done if has_empty_box(line) => Section::Open,
        section => section,
    };
    let notation::ParsedItem { item, has_unclear_check, .. } =
        notation::read(own, &paragraphs[1..]);
    let is_placeholder = item::is_placeholder(&item.text);
    let message = match section {
        Section::Done => None,
        _ if has_unclear_check => Some(
            "cannot tell what this item's check must do; write (check: `CMD`), with nothing \
                 but a command that exits 0 when the item is done",
        ),
        _ if is_placeholder && item.check.is_some() => {
            Some("this check has no item; put it at the end of its item's line")
        }
        _ => None,
    };
    match message {
        Some(message) => Err(Mistake { line: line.number, message: message.into() }),
        None => Ok((!is_placeholder).then_some(ListEntry { section, item, lines })),
    }
}

#[cfg(test)]
mod tests {
    use crate::tasks::loop_md::{LoopMd, Section};

    #[test]
    fn unfinished_work_is_found_wherever_it_stands() {
        for (text, section) in [
            ("## Open\n- [x] b\n  - [x] c\n    - [ ] a\n      - [ ] a step\n  - d", Section::Open),
            ("## Done\n- b\n### Later\n- [ ] a", Section::Open),
            ("## Done\n- b\n### Follow-ups\n- a", Section::Open),
            ("## Open\n### Backend\n#### Done\n- b\n### Frontend\n- a", Section::Open),
            ("## Blockers\n- a", Section::Blocked),
            ("## Blockiert\n- [ ] a", Section::Blocked),
        ] {
            assert_eq!(LoopMd::of(&format!("Goal: g\n{text}")).texts(section), ["a"], "{text}");
        }
    }
}

//! What a LOOP.md says that would otherwise be passed over in silence.

use super::{Content, LoopMd, Section, field_at, located};
use crate::model::item;
use crate::model::outline::{Kind, Line};
use crate::model::yaml::Mistake;

const MAX_SHOWN: usize = 5;

impl LoopMd {
    pub fn warnings(&self) -> Vec<String> {
        let content = &self.content;
        let kinds = [
            (
                content.strays.clone(),
                "this line is not read as an item; if it is one, start it with `- `",
            ),
            (
                content.outside_sections(),
                "this is not read as an item; if it is one, put it under `## Open`",
            ),
            (content.unread_checks(), "this item's check is not read; write it as (check: `CMD`)"),
        ];
        let passed_over = kinds.into_iter().flat_map(|(lines, message)| {
            let at = move |line| located(&self.path, &Mistake { line, message: message.into() });
            lines.into_iter().take(MAX_SHOWN).map(at)
        });
        let unread = [self.bounds().err(), self.check_cadences().err()].into_iter().flatten();
        passed_over.chain(unread).map(|warning| warning.to_string()).collect()
    }
}

impl Content {
    /// The first line that looks like work and stands in no section: an empty box, or any list
    /// item if there is no Open section.
    fn outside_sections(&self) -> Vec<usize> {
        let has_open = self.sections.iter().any(|(section, _)| *section == Section::Open);
        let is_work = |(index, line): &(usize, &Line)| {
            let (is_ticked, unboxed) = item::checkbox(&line.text);
            line.kind == Kind::Item
                && !is_ticked
                && (unboxed != line.text || !has_open)
                && !self.sections.iter().any(|(_, lines)| lines.contains(index))
                && field_at(&self.lines[*index..]).is_none()
        };
        Vec::from_iter(self.lines.iter().enumerate().find(is_work).map(|(_, line)| line.number))
    }

    /// The unfinished items that seem to name a check and have none, so that the loop's would do.
    fn unread_checks(&self) -> Vec<usize> {
        let names_one = |line: &&Line| {
            let text = item::without_note(&line.text).to_lowercase().replace(" :", ":");
            ["(check:", "[check:", "check: `", "verify: `"].iter().any(|mark| text.contains(mark))
        };
        let unfinished = self.entries.iter().filter(|entry| entry.section != Section::Done);
        let unchecked = unfinished.filter(|entry| entry.item.check.is_none());
        let lines = unchecked.map(|entry| &self.lines[entry.lines.start]);
        lines.filter(names_one).map(|line| line.number).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::tasks::loop_md::LoopMd;

    #[test]
    fn what_is_passed_over_is_named_with_its_line() {
        for (text, expected) in [
            ("## Open\nFix it\n## Blocked\n_none_", "LOOP.md:3: this line is not read"),
            ("- Bounds: 3 cycles\n## Next up\n- a\n- b", "LOOP.md:4: this is not read"),
            ("## Open\n## Notes\n- a\n## Later\n- [ ] b", "LOOP.md:6: this is not read"),
            ("## Open\n- a (check: `b`)\n- c (check: make)", "LOOP.md:4: this item's check"),
        ] {
            let warnings = LoopMd::of(&format!("Goal: a\n{text}")).warnings();
            assert!(matches!(&warnings[..], [one] if one.starts_with(expected)), "{warnings:?}");
        }
    }
}

//! What a LOOP.md says that would otherwise be passed over in silence.

use super::entries::ListEntry;
use super::fields::field_at;
use super::list::{ListContent, ListForm, LoopMd, located};
use super::sections::{self, Section};
use crate::syntax::markdown::{self, Line, LineKind};
use crate::syntax::mistake::Mistake;
use crate::tasks::{checklist, notation};

const MAX_SHOWN: usize = 5;

/// Words in a heading whose bullets are plainly no work.
const NO_WORK: &str = "note notes context background links references decisions lessons learnings \
                       log history ideas conventions scope changelog commands constraints \
                       definition goals resources setup architecture remarques notizen 备注";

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
                "this is not read as an item; put it under `## Open`, `## Blocked` or `## Notes`",
            ),
            (content.unread_checks(), "this item's check is not read; write it as (check: `CMD`)"),
        ];
        let mut mistakes = Vec::new();
        for (lines, message) in kinds {
            let lines = lines.into_iter().take(MAX_SHOWN);
            mistakes.extend(lines.map(|line| Mistake { line, message: message.into() }));
        }
        let (lines, unclosed) = markdown::scan(&self.file.text);
        let hidden_boxes = checklist::hidden(&self.file.text, &lines, &unclosed);
        mistakes.extend(content.warnings.iter().chain(&hidden_boxes).take(MAX_SHOWN).cloned());

        let mut warnings: Vec<_> =
            mistakes.iter().map(|mistake| located(&self.path, mistake)).collect();
        warnings.extend(self.check_bounds().err());
        warnings.extend(self.check_cadences().err());
        warnings.iter().map(ToString::to_string).collect()
    }
}

impl ListContent {
    /// Under each heading, the first bullet that looks like work and is in no section. Those that
    /// come before an Open section describe the loop.
    fn outside_sections(&self) -> Vec<usize> {
        let open = self.sections.iter().find(|(section, _)| *section == Section::Open);
        let start = open.map_or(0, |(_, lines)| lines.start);
        let is_work = |line: &Line, heading: &str| {
            let index = line.number - 1;
            self.form == ListForm::LoopMd
                && line.kind == LineKind::Item
                && index >= start
                && sections::at(&self.sections, index).is_none()
                && !notation::has_box(&line.text)
                && !self.listed.iter().any(|task| task.bytes.contains(&line.range.start))
                && !NO_WORK.split(' ').any(|word| heading.split(' ').any(|w| w == word))
                && field_at(&self.lines[index..]).is_none()
        };
        let parts = self.lines.chunk_by(|_, line| !matches!(line.kind, LineKind::Heading(_)));
        let firsts = parts.filter_map(|lines| {
            let heading = markdown::label(&lines[0].text);
            lines.iter().find(|line| is_work(line, &heading))
        });
        firsts.map(|line| line.number).collect()
    }

    /// The unfinished items that seem to name a check which we could not read. The loop's own check
    /// would judge them instead.
    fn unread_checks(&self) -> Vec<usize> {
        let names_one = |entry: &&ListEntry| {
            let text = entry.item.text.to_lowercase().replace(" :", ":");
            let mut keys = self.lines[entry.lines.clone()][1..]
                .iter()
                .filter_map(|l| markdown::field(&l.text));
            ["check: `", "verify: `", "(check `"].iter().any(|mark| text.contains(mark))
                || keys.any(|(key, _)| key == "check")
        };
        let unchecked = self.unfinished().filter(|entry| entry.item.check.is_none());
        unchecked.filter(names_one).map(|entry| self.lines[entry.lines.start].number).collect()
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
            ("## Open\n## Bloqueado\n- a\n- b", "LOOP.md:4: this is not read"),
            ("## Later\n| [ ] | b |\n## Open", "LOOP.md:3: this box is not read"),
            ("## Open\n- a (check: `b`)\n- c\n  - check: make", "LOOP.md:4: this item's check"),
            ("```\na\n- [ ] b\n```sh\nc\n```", "LOOP.md:2: this block is not closed"),
            ("Bounds: 3 failed cycles", "LOOP.md:2: `3 failed` sets no limit"),
            ("Bounds: 3 attempts in api/v2", "LOOP.md:2: `3 attempts` sets no limit"),
            ("Bounds: 2 hours, or 30 minutes without progress", "LOOP.md:2: `30 minutes` sets no"),
        ] {
            let warnings = LoopMd::of(&format!("Goal: a\n{text}")).warnings();
            assert!(matches!(&warnings[..], [one] if one.starts_with(expected)), "{warnings:?}");
        }
    }
}

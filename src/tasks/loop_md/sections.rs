//! The sections of a LOOP.md, under the names that people give them.

use std::ops::Range;

use crate::syntax::markdown::{self, Line, LineKind};
use crate::tasks::notation::is_title;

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

/// Indices of lines, from a heading on. A section that another interrupts comes in parts.
pub type Sections = Vec<(Section, Range<usize>)>;

impl Section {
    pub(super) fn heading(self) -> &'static str {
        SECTIONS[self as usize].1
    }
}

/// A section runs to the next heading that is not beneath it, but for the sections within it.
pub fn find(lines: &[Line]) -> Sections {
    let mut sections = Sections::new();
    let mut around: Vec<(usize, Section)> = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let named = || section_named(&line.text);
        let level = match line.kind {
            LineKind::Heading(level) => Some(level),
            LineKind::Text if line.indent == 0 && is_title(&line.text) => {
                named().map(|_| usize::MAX)
            }
            _ => None,
        };
        if let Some(level) = level {
            let depth = around.len();
            let named = named();
            around.retain(|&(outer, _)| outer < level);
            if named.is_some() || around.len() < depth {
                around.extend(named.map(|section| (level, section)));
                sections.extend(around.last().map(|&(_, section)| (section, index..index)));
            }
        }
        if let Some((_, lines)) = around.last().and(sections.last_mut()) {
            lines.end = index + 1;
        }
    }
    sections
}

/// The section that holds the line with this index.
pub fn at(sections: &Sections, index: usize) -> Option<Section> {
    let (section, lines) =
        sections[..sections.partition_point(|(_, lines)| lines.start <= index)].last()?;
    lines.contains(&index).then_some(*section)
}

pub fn is_also_open(heading: &str) -> bool {
    ALSO_OPEN.contains(&heading_name(heading).as_str())
}

pub fn section_named(heading: &str) -> Option<Section> {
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

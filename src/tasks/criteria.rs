//! What the labelled lines under a box, such as `Done when: …`, ask for.
//!
//! A step that only quotes a command asks for nothing, since it may be one that is expected to fail.

use super::notation;
use super::vocabulary::{self, Column};
use crate::syntax::markdown::{self, Line, LineKind};
use crate::syntax::text::{self, listed};

/// A label that is made of these and of [`QUALIFIERS`] names a criterion, as `AUTO-VERIFY` does.
const CHECKING: &str = "acceptance check checks validate validation verification verify";

const QUALIFIERS: &str = "auto automated automatic by cmd command commands final how to via with";

#[derive(Default)]
pub struct Criteria {
    pub asked: Vec<String>,
    /// A label seems to name a check, which was not taken.
    pub is_unclear: bool,
}

impl Criteria {
    /// Reads the lines of a task that follow its first.
    pub fn under(mut lines: &[Line], words: fn(&Line) -> &str) -> Self {
        let mut criteria = Self::default();
        while let Some((line, after)) = lines.split_first() {
            lines = after;
            let Some((label, start)) = markdown::field(words(line)) else { continue };
            if !line.is_prose() {
                continue;
            }
            let wrapped = after.iter().take_while(|next| goes_on(next));
            let value = wrapped.fold(start.to_owned(), |value, next| value + " " + &next.text);
            let value = text::one_line(&value);
            if !is_criterion(&label) {
                let is_short = label.split(' ').count() <= 3;
                criteria.is_unclear |= is_short && is_checking(&label) && value.starts_with('`');
            } else if value.is_empty() {
                lines = criteria.take_below(line, after, words);
            } else if !notation::CHECK_NAMES.contains(&label.as_str()) {
                // Under one of those names it is the item's own check, which is read with the item.
                criteria.asked.push(value);
            }
        }
        criteria
    }

    /// Takes the list or the code block under a label that stands alone, and gives the other lines.
    fn take_below<'a>(
        &mut self,
        label: &Line,
        after: &'a [Line],
        words: fn(&Line) -> &str,
    ) -> &'a [Line] {
        let is_below = |line: &&Line| match line.kind {
            LineKind::Item if label.kind == LineKind::Text => line.indent >= label.indent,
            LineKind::Item | LineKind::Text => line.indent > label.indent,
            _ => true,
        };
        let (below, rest) = after.split_at(after.iter().take_while(is_below).count());
        let code = below.iter().filter(|line| line.kind == LineKind::Code);
        let mut commands: Vec<_> = code.map(|line| line.text.trim()).collect();
        commands.retain(|line| !line.is_empty() && !line.starts_with('#'));
        match commands[..] {
            [] => {}
            [command] => self.asked.push(format!("{} passes", markdown::code_span(command))),
            // Some of these lines may be the output that is expected.
            _ => self.is_unclear = true,
        }
        let prose = below.iter().filter(|line| line.is_prose());
        self.asked.extend(prose.map(|line| text::one_line(words(line))));
        rest
    }
}

/// Whether a line continues the one above it, and starts no criterion of its own.
fn goes_on(line: &Line) -> bool {
    notation::wraps(line)
        && !markdown::field(&line.text).is_some_and(|(label, _)| is_criterion(&label))
}

fn is_checking(label: &str) -> bool {
    label.split(' ').any(|word| listed(CHECKING, word))
}

fn is_criterion(label: &str) -> bool {
    let is_known = |word: &str| listed(CHECKING, word) || listed(QUALIFIERS, word);
    matches!(vocabulary::column(label), Some((Column::Acceptance, _)))
        || (is_checking(label) && label.split(' ').all(is_known))
}

//! What stands within a line: code spans, markup, comments and `Key: value` fields.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::syntax::text;

pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}' | '\u{1a}' | '\0')
}

/// What a line holds, with the bytes of each part.
fn events(line: &str) -> Vec<(Event<'static>, Range<usize>)> {
    // A leading tag keeps `#` and `1.` from opening a block.
    const LEAD: &str = "<a>\u{a0}<a>";
    let line = format!("{LEAD}{}", line.replace(['\r', '\n'], " "));
    let all = Parser::new_ext(&line, Options::ENABLE_STRIKETHROUGH).into_offset_iter();
    let own = all.filter_map(|(event, Range { start, end })| {
        Some((event.into_static(), start.checked_sub(LEAD.len())?..end - LEAD.len()))
    });
    own.collect()
}

/// A stretch of a line: a code span, or the prose between two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InlinePiece<'a> {
    pub start: usize,
    pub source: &'a str,
    pub is_code: bool,
}

impl<'a> InlinePiece<'a> {
    /// What is between the backticks.
    pub fn code(self) -> Option<&'a str> {
        self.is_code.then(|| self.source.trim_matches('`').trim())
    }

    pub fn range(self) -> Range<usize> {
        self.start..self.start + self.source.len()
    }
}

pub fn pieces(line: &str) -> Vec<InlinePiece<'_>> {
    // Code stays code inside a tag or a link, so that escaping one of those moves no span.
    let events = if line.contains('`') { events(&line.replace(['<', ']'], " ")) } else { vec![] };
    let spans = events.into_iter().filter(|(event, _)| matches!(event, Event::Code(_)));
    let cuts = spans.flat_map(|(_, span)| [(span.start, false), (span.end, true)]);
    let pieces = cuts.chain([(line.len(), false)]).scan(0, |done, (end, is_code)| {
        let start = std::mem::replace(done, end);
        Some(InlinePiece { start, source: &line[start..end], is_code })
    });
    pieces.filter(|piece| !piece.source.is_empty()).collect()
}

/// A line as a reader sees it, without emphasis, links and tags.
pub fn shown(line: &str) -> String {
    let words = events(line).into_iter().map(|(event, _)| match event {
        Event::Text(text) | Event::Code(text) => text.replace(['\u{200b}', '\u{feff}'], ""),
        Event::InlineHtml(_) => " ".into(),
        _ => String::new(),
    });
    words.collect::<String>().trim().to_owned()
}

/// A line with spaces in place of its markup and of what is struck out, so that no byte moves.
pub fn unmarked(line: &str) -> String {
    let (mut kept, mut struck) = (" ".repeat(line.len()), 0);
    for (event, range) in events(line) {
        match event {
            Event::Start(Tag::Strikethrough) => struck += 1,
            Event::End(TagEnd::Strikethrough) => struck -= 1,
            Event::Text(text) | Event::Code(text) if struck == 0 => {
                // An entity such as `&nbsp;` is not in its own source.
                if let Some(start) = line[range.clone()].find(&*text).map(|at| range.start + at) {
                    kept.replace_range(start..start + text.len(), &text);
                }
            }
            _ => {}
        }
    }
    kept
}

pub fn is_struck(line: &str) -> bool {
    line.contains("~~") && unmarked(line).trim().is_empty()
}

pub fn uncommented(line: &str) -> String {
    let mut kept = line.to_owned();
    let events = if line.contains("<!--") { events(line) } else { vec![] };
    for (event, range) in events.into_iter().rev() {
        if matches!(event, Event::InlineHtml(tag) if tag.starts_with("<!--")) {
            kept.replace_range(range, "");
        }
    }
    kept
}

pub fn code_spans(line: &str) -> Vec<&str> {
    pieces(line).into_iter().filter_map(InlinePiece::code).collect()
}

/// A code span that nothing in the text can close.
pub fn code_span(code: &str) -> String {
    let ticks = "`".repeat(code.split(|c| c != '`').map(str::len).max().unwrap_or_default() + 1);
    let space = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{space}{code}{space}{ticks}")
}

/// The [`label`] and the value of `**Key:** value`, `**key** (remark) : value` or `Key: value`.
pub fn field(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once([':', '：'])?;
    let closing = ["**", "__"].into_iter().find(|mark| key.matches(mark).count() == 1);
    let value = closing.and_then(|mark| value.trim_start().strip_prefix(mark)).unwrap_or(value);
    Some((label(key), value.trim_matches(is_blank))).filter(|(key, _)| key.chars().count() <= 40)
}

/// A heading or a key as bare words: lower case, no accents, numbers, marks or bracketed remark.
pub fn label(text: &str) -> String {
    let name = text.split(['(', '（']).next().unwrap_or_default();
    text::one_line(&unaccented(name).replace(|c: char| !c.is_alphabetic(), " "))
}

/// In lower case, without the accents of French.
pub fn unaccented(text: &str) -> String {
    let bare = |c| match c {
        'à' | 'â' => Some('a'),
        'ç' => Some('c'),
        'é' | 'è' | 'ê' | 'ë' => Some('e'),
        'î' | 'ï' => Some('i'),
        'ô' => Some('o'),
        'ù' | 'û' => Some('u'),
        '\u{300}'..='\u{36f}' => None,
        c => Some(c),
    };
    text.to_lowercase().chars().filter_map(bare).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{code_span, code_spans, field};
    use crate::testing::seeded;

    #[test]
    fn fields_are_read_in_every_spelling() {
        for line in ["**Exécution:** a: b", "**EXECUTION** (how)\u{a0}: a: b", "execution：a: b"]
        {
            assert_eq!(field(line), Some(("execution".into(), "a: b")), "{line}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn code_survives_its_span(code in "[a`][a` ]{0,9}[a`]") {
            let span = code_span(&code);
            prop_assert_eq!(code_spans(&span), [code.as_str()]);
        }
    }
}

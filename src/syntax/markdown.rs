//! Hand-written Markdown, a line at a time.
//!
//! A CommonMark parser drops what people plainly meant: `##Open`, `• item`, a list indented by
//! four spaces. This reader forgives those, and still knows code blocks and comments from text.

use std::ops::Range;

use super::text;
use super::yaml::Mistake;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Counted from 1.
    pub number: usize,
    /// Where it is in the source, with its line end.
    pub range: Range<usize>,
    /// In a code block or a comment, that of its first line.
    pub indent: usize,
    pub kind: Kind,
    /// Without indentation, comments and the marks of a heading or an item. Code is verbatim.
    pub text: String,
}

impl Line {
    pub fn is_prose(&self) -> bool {
        matches!(self.kind, Kind::Item | Kind::Text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Blank,
    /// A comment, a rule or the underline of a heading.
    Silent,
    Heading(usize),
    Item,
    Text,
    /// Opens or closes a code block. Its text is the language.
    Fence,
    Code,
}

/// Fails on a code block or a comment that is never closed, since it would hide the rest.
pub fn read(source: &str) -> Result<Vec<Line>, Mistake> {
    read_with_blocks_before(source, usize::MAX)
}

/// Like [`read`], but what is never closed hides nothing.
pub fn read_all(source: &str) -> Vec<Line> {
    let again = |unclosed: Mistake| read_with_blocks_before(source, unclosed.line);
    read(source).or_else(again).unwrap_or_default()
}

/// From the line `limit` on, no code block or comment runs past its own line.
fn read_with_blocks_before(source: &str, limit: usize) -> Result<Vec<Line>, Mistake> {
    let mut lines: Vec<Line> = Vec::new();
    let mut fence: Option<(usize, &str)> = None;
    let mut comment: Option<usize> = None;
    for (index, range) in line_ranges(source).enumerate() {
        let number = index + 1;
        let raw = source[range.clone()].trim_end_matches(['\r', '\n']);
        let content = raw.trim_start_matches(is_blank);
        let indent = match lines.last() {
            Some(above) if fence.is_some() || comment.is_some() => above.indent,
            _ => raw[..raw.len() - content.len()].replace('\t', "    ").chars().count(),
        };
        let (kind, text) = match (fence, fence_mark(content)) {
            (Some((_, open)), Some((mark, ""))) if mark.starts_with(open) => {
                fence = None;
                (Kind::Fence, String::new())
            }
            (Some(_), _) => (Kind::Code, raw.to_owned()),
            (None, Some((mark, language))) if comment.is_none() => {
                fence = Some((number, mark));
                (Kind::Fence, language.to_lowercase())
            }
            (None, _) if content.is_empty() && comment.is_none() => (Kind::Blank, String::new()),
            (None, _) => classify(uncomment(content, number, &mut comment).trim_matches(is_blank)),
        };
        if number >= limit {
            (fence, comment) = (None, None);
        }
        let starts_paragraph = match &lines[..] {
            [.., item, above] if item.kind == Kind::Item => above.indent <= item.indent + 1,
            [.., before, _] => before.kind != Kind::Text,
            _ => true,
        };
        if let Some(above) = lines.last_mut().filter(|l| l.kind == Kind::Text && starts_paragraph)
            && let Some(level) = underline(content)
                .filter(|_| field(&above.text).is_none() && !above.text.starts_with("[ ]"))
        {
            above.kind = Kind::Heading(level);
        }
        lines.push(Line { number, range, indent, kind, text });
    }
    let unclosed = |line, what: &str, mark: &str| Mistake {
        line,
        message: format!("this {what} is never closed and hides the rest; end it with {mark}"),
    };
    match (fence, comment) {
        (Some((line, mark)), _) => Err(unclosed(line, "code block", mark)),
        (_, Some(line)) => Err(unclosed(line, "comment", "-->")),
        _ => Ok(lines),
    }
}

/// The lines that belong to the item on `line`. One space more is a slip, not a nested list.
///
/// As in Markdown, a line that `wraps` takes for the rest of the one above needs no indentation.
pub fn lines_under<'a>(line: &Line, rest: &'a [Line], wraps: fn(&Line) -> bool) -> &'a [Line] {
    let belongs = |(above, below): &(&Line, &Line)| match below.kind {
        Kind::Blank => true,
        Kind::Heading(_) => false,
        _ => below.indent > line.indent + 1 || (above.is_prose() && wraps(below)),
    };
    let count = [line].into_iter().chain(rest).zip(rest).take_while(belongs).count();
    let last = rest[..count].iter().rposition(|line| line.kind != Kind::Blank);
    &rest[..last.map_or(0, |last| last + 1)]
}

fn line_ranges(source: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = Some(&source[start..]).filter(|rest| !rest.is_empty())?;
        let after = |at: usize| at + if rest[at..].starts_with("\r\n") { 2 } else { 1 };
        let range = start..start + rest.find(['\r', '\n']).map_or(rest.len(), after);
        start = range.end;
        Some(range)
    })
}

pub fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}' | '\u{1a}' | '\0')
}

fn fence_mark(content: &str) -> Option<(&str, &str)> {
    let mark = content.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let (marks, language) = content.split_at(content.find(|c| c != mark).unwrap_or(content.len()));
    (marks.len() >= 3 && !language.contains('`')).then_some((marks, language.trim()))
}

fn underline(content: &str) -> Option<usize> {
    let is_all = |mark| content.len() >= 3 && content.trim_end().chars().all(|c| c == mark);
    ['=', '-'].into_iter().position(is_all).map(|index| index + 1)
}

/// The line without its comments. `open` is the line on which an unfinished one began.
fn uncomment(content: &str, number: usize, open: &mut Option<usize>) -> String {
    let mut rest = content;
    if open.is_some() {
        let Some((_, after)) = rest.split_once("-->") else { return String::new() };
        (rest, *open) = (after, None);
    }
    let mut kept = String::new();
    let mut inside = false;
    for piece in pieces(rest) {
        let mut rest = piece.source;
        loop {
            if inside {
                let Some((_, after)) = rest.split_once("-->") else { break };
                (rest, inside) = (after, false);
            }
            let opens = |(at, _): &(usize, &str)| !piece.is_code && !rest[..*at].ends_with('\\');
            let Some((at, _)) = rest.match_indices("<!--").find(opens) else {
                kept.push_str(rest);
                break;
            };
            kept.push_str(&rest[..at]);
            (rest, inside) = (&rest[at..], true);
        }
    }
    // Only a comment that starts its line can run on to the next.
    if inside && !kept.trim().is_empty() {
        return rest.to_owned();
    }
    *open = inside.then_some(number);
    kept
}

fn classify(content: &str) -> (Kind, String) {
    let is_rule = content.chars().all(|c| matches!(c, '-' | '=' | '*' | '_' | ' '));
    let title = content.trim_start_matches('#');
    let level = content.len() - title.len();
    let (kind, text) = if is_rule {
        (Kind::Silent, "")
    } else if level > 1 || (level == 1 && title.starts_with(is_blank)) {
        (Kind::Heading(level), title.trim_end_matches('#'))
    } else {
        after_bullet(content).map_or((Kind::Text, content), |text| (Kind::Item, text))
    };
    (kind, text.trim_matches(is_blank).to_owned())
}

pub fn after_bullet(content: &str) -> Option<&str> {
    let after_number = content.trim_start_matches(|c: char| c.is_ascii_digit());
    let spaced = match after_number.len() < content.len() {
        true => after_number.strip_prefix(['.', ')']),
        false => content.strip_prefix(['*', '+', '–', '—']),
    };
    spaced.filter(|rest| rest.chars().next().is_none_or(is_blank)).or_else(|| {
        content
            .strip_prefix(['-', '•', '◦', '▪', '・'])
            .filter(|rest| !rest.starts_with(['-', '>']))
    })
}

/// A stretch of a line: a code span, or the prose between two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece<'a> {
    pub source: &'a str,
    pub is_code: bool,
}

impl<'a> Piece<'a> {
    /// What is between the backticks.
    pub fn code(self) -> Option<&'a str> {
        self.is_code.then(|| self.source.trim_matches('`').trim())
    }
}

pub fn pieces(line: &str) -> Vec<Piece<'_>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for (at, _) in line.match_indices('`') {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (index, open) in runs.iter().enumerate() {
        if open.start >= done
            && let Some(close) = runs[index + 1..].iter().find(|run| run.len() == open.len())
        {
            pieces.push(Piece { source: &line[done..open.start], is_code: false });
            pieces.push(Piece { source: &line[open.start..close.end], is_code: true });
            done = close.end;
        }
    }
    pieces.push(Piece { source: &line[done..], is_code: false });
    pieces.retain(|piece| !piece.source.is_empty());
    pieces
}

pub fn code_spans(line: &str) -> Vec<&str> {
    pieces(line).into_iter().filter_map(Piece::code).collect()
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

    use super::Kind::{Blank, Code, Fence, Heading, Item, Silent, Text};
    use super::{code_span, code_spans, field, read};
    use crate::testing::seeded;

    #[test]
    fn lines_are_read_as_their_author_meant_them() {
        let source = "Open\n----\n##Done\r\n• a <!-- b -->\r\t2) c `<!--`\n\n<!--\n- d\n-->\n\
                      ````sh\n## e\n```\n````\n#12 *is* text";
        let lines = read(source).unwrap();
        let seen: Vec<_> = lines.iter().map(|line| (line.kind, line.text.as_str())).collect();
        #[rustfmt::skip]
        assert_eq!(seen, [
            (Heading(2), "Open"), (Silent, ""), (Heading(2), "Done"), (Item, "a"),
            (Item, "c `<!--`"), (Blank, ""), (Silent, ""), (Silent, ""), (Silent, ""),
            (Fence, "sh"), (Code, "## e"), (Code, "```"), (Fence, ""), (Text, "#12 *is* text"),
        ]);
    }

    #[test]
    fn what_is_never_closed_is_refused_with_its_line() {
        for source in ["a\n```\n- b", "a\n<!-- c\n- b"] {
            assert_eq!(read(source).unwrap_err().line, 2);
        }
    }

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
        fn lines_cover_the_source(source in "([-#`~<>! é\r\n]|<!--|-->){0,40}") {
            if let Ok(lines) = read(&source) {
                let joined: String = lines.into_iter().map(|line| &source[line.range]).collect();
                prop_assert_eq!(joined, source);
            }
        }

        #[test]
        fn code_survives_its_span(code in "[a`][a` ]{0,9}[a`]") {
            let span = code_span(&code);
            prop_assert_eq!(code_spans(&span), [code.as_str()]);
        }
    }
}

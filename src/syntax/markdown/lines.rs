//! What each line of a document is.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::inline::{field, is_blank, uncommented};
use crate::syntax::mistake::Mistake;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Counted from 1.
    pub number: usize,
    /// Where it is in the source, with its line end.
    pub range: Range<usize>,
    /// In a code block or a comment, that of its first line.
    pub indent: usize,
    pub kind: LineKind,
    /// Without indentation, comments and the marks of a heading or an item. Code is verbatim.
    pub text: String,
}

impl Line {
    pub fn is_prose(&self) -> bool {
        matches!(self.kind, LineKind::Item | LineKind::Text)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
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

/// A code block or a comment that lacks its end, and so runs through the opening of the next.
pub struct Unclosed {
    /// Indices of its lines.
    lines: Range<usize>,
    end_mark: String,
    /// There is no next, so it hides the rest of the file.
    is_endless: bool,
}

impl Unclosed {
    /// A warning, if one of its lines `is_one` of `what` the reader came for.
    pub fn hides(
        &self,
        what: &str,
        all: &[Line],
        is_one: impl Fn(&Line) -> bool,
    ) -> Option<Mistake> {
        let Self { lines, end_mark, .. } = self;
        let message = format!("this block is not closed and hides {what}; end it with {end_mark}");
        all[lines.clone()][1..]
            .iter()
            .any(is_one)
            .then_some(Mistake { line: lines.start + 1, message })
    }
}

/// Fails on a code block or a comment that is never closed, since it would hide the rest.
pub fn read(source: &str) -> Result<Vec<Line>, Mistake> {
    let (lines, unclosed) = scan(source);
    let Some(Unclosed { lines, end_mark, .. }) = unclosed.last().filter(|block| block.is_endless)
    else {
        return Ok(lines);
    };
    let what = if end_mark == "-->" { "comment" } else { "code block" };
    let message = format!("this {what} is never closed and hides the rest; end it with {end_mark}");
    Err(Mistake { line: lines.start + 1, message })
}

/// Like [`read`], but what is never closed hides nothing.
pub fn read_all(source: &str) -> Vec<Line> {
    let (mut lines, unclosed) = scan(source);
    if let Some(last) = unclosed.last().filter(|block| block.is_endless) {
        lines.splice(last.lines.start + 1.., each_alone(source).skip(last.lines.start + 1));
    }
    lines
}

pub fn scan(source: &str) -> (Vec<Line>, Vec<Unclosed>) {
    let mut lines: Vec<_> = each_alone(source).collect();
    let raw: Vec<_> = lines.iter().map(|line| &source[line.range.clone()]).collect();
    let mut unclosed = Vec::new();
    for (range, language) in blocks(&raw) {
        let is_endless = range.end > raw.len();
        let range = range.start..range.end.min(raw.len());
        let (first, last) = (range.start, range.end - 1);
        let (opening, indent) = (unquoted(raw[first]), lines[first].indent);
        let fence = &opening[..opening.len() - opening.trim_start_matches(['`', '~']).len()];
        for index in range.clone() {
            lines[index].indent = indent;
            (lines[index].kind, lines[index].text) = match (&language, raw[index].split_once("-->"))
            {
                (Some(language), _) if index == first => (LineKind::Fence, language.clone()),
                (Some(_), _) if index == last && !is_endless => (LineKind::Fence, String::new()),
                (Some(_), _) => (LineKind::Code, raw[index].trim_end_matches(['\r', '\n']).into()),
                (None, end) => classify(end.map_or("", |(_, after)| after)),
            };
        }
        let (again, end_mark) = if language.is_some() { (fence, fence) } else { ("<!--", "-->") };
        let mut inside = raw[first..last].iter().skip(1);
        let ends_the_next = language.is_none() && first < last && raw[last].contains(again);
        if is_endless || ends_the_next || inside.any(|line| unquoted(line).starts_with(again)) {
            unclosed.push(Unclosed { lines: range, end_mark: end_mark.into(), is_endless });
        }
    }
    for index in 1..lines.len() {
        if let Some(level) = underline(raw[index].trim_matches(is_blank), &lines[..index]) {
            lines[index - 1].kind = LineKind::Heading(level);
        }
    }
    (lines, unclosed)
}

/// The fenced blocks, with their language, and the comments that start a line. One that is never
/// closed ends past the last line.
fn blocks(raw: &[&str]) -> Vec<(Range<usize>, Option<String>)> {
    // Without indentation, a block is one however it is indented, and outlives its list item.
    let (mut flat, mut starts) = (String::new(), Vec::new());
    for line in raw.iter().chain(&["end"]).map(|line| line.trim_matches(is_blank)) {
        starts.push(flat.len());
        // Other HTML, such as `<details>`, must not hide the blocks in it.
        let may_open = ["```", "~~~", "<!--"].iter().any(|mark| unquoted(line).starts_with(mark));
        let guard = if may_open || line.starts_with('>') { "" } else { "a " };
        flat.extend([guard, line, "\n"]);
    }
    let after = |offset| starts.partition_point(|&start| start <= offset);
    let found = Parser::new(&flat).into_offset_iter().filter_map(|(event, range)| {
        let language = match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => Some(name.to_lowercase()),
            Event::Start(Tag::HtmlBlock) if flat[range.clone()].starts_with("<!--") => None,
            _ => return None,
        };
        let first = after(range.start) - 1;
        let is_first = unquoted(&flat[starts[first]..range.start]).is_empty();
        is_first.then_some((first..after(range.end - 1), language))
    });
    found.collect()
}

/// The bytes that a renderer shows as code because they are indented.
pub fn indented_code(source: &str) -> Vec<Range<usize>> {
    let source = source.replace("\r\n", " \n").replace('\r', "\n");
    let indented = Event::Start(Tag::CodeBlock(CodeBlockKind::Indented));
    let events = Parser::new(&source).into_offset_iter();
    events.filter(|(event, _)| *event == indented).map(|(_, range)| range).collect()
}

/// The lines that belong to the item on `line`. One space more is a slip, not a nested list.
///
/// As in Markdown, a line that `wraps` takes for the rest of the one above needs no indentation.
pub fn lines_under<'a>(line: &Line, rest: &'a [Line], wraps: fn(&Line) -> bool) -> &'a [Line] {
    let belongs = |(above, below): &(&Line, &Line)| match below.kind {
        LineKind::Blank => true,
        LineKind::Heading(_) => false,
        _ => below.indent > line.indent + 1 || (above.is_prose() && wraps(below)),
    };
    let count = [line].into_iter().chain(rest).zip(rest).take_while(belongs).count();
    let last = rest[..count].iter().rposition(|line| line.kind != LineKind::Blank);
    &rest[..last.map_or(0, |last| last + 1)]
}

/// Each line as it would be read with no other around it.
fn each_alone(source: &str) -> impl Iterator<Item = Line> {
    let (mut number, mut end) = (0, 0);
    std::iter::from_fn(move || {
        let rest = Some(&source[end..]).filter(|rest| !rest.is_empty())?;
        let after = |at: usize| at + if rest[at..].starts_with("\r\n") { 2 } else { 1 };
        let range = end..end + rest.find(['\r', '\n']).map_or(rest.len(), after);
        (number, end) = (number + 1, range.end);
        let raw = source[range.clone()].trim_end_matches(['\r', '\n']);
        let content = raw.trim_start_matches(is_blank);
        let indent = raw[..raw.len() - content.len()].replace('\t', "    ").chars().count();
        let (kind, text) =
            if content.is_empty() { (LineKind::Blank, String::new()) } else { classify(content) };
        Some(Line { number, range, indent, kind, text })
    })
}

pub fn unquoted(line: &str) -> &str {
    line.trim_start_matches(|c| is_blank(c) || c == '>')
}

/// The level of the heading that this line makes of the last of those above it.
fn underline(content: &str, above: &[Line]) -> Option<usize> {
    let is_all = |mark| content.len() >= 3 && content.chars().all(|c| c == mark);
    let level = ['=', '-'].into_iter().position(is_all)? + 1;
    let (title, before) = above.split_last()?;
    let stands_alone = before.last().is_none_or(|before| match before.kind {
        LineKind::Item => title.indent <= before.indent + 1,
        kind => kind != LineKind::Text,
    });
    let is_more = field(&title.text).is_some() || title.text.starts_with("[ ]");
    (title.kind == LineKind::Text && stands_alone && !is_more).then_some(level)
}

fn classify(content: &str) -> (LineKind, String) {
    let content = uncommented(content);
    let content = content.trim_matches(is_blank);
    let is_rule = content.chars().all(|c| matches!(c, '-' | '=' | '*' | '_' | ' '));
    let title = content.trim_start_matches('#');
    let level = content.len() - title.len();
    let (kind, text) = if is_rule {
        (LineKind::Silent, "")
    } else if level > 1 || (level == 1 && title.starts_with(is_blank)) {
        (LineKind::Heading(level), title.trim_end_matches('#'))
    } else {
        after_bullet(content).map_or((LineKind::Text, content), |text| (LineKind::Item, text))
    };
    (kind, text.trim_matches(is_blank).to_owned())
}

pub fn after_bullet(content: &str) -> Option<&str> {
    let after_number = content.trim_start_matches(|c: char| c.is_ascii_digit());
    let spaced = if after_number.len() < content.len() {
        after_number.strip_prefix(['.', ')'])
    } else {
        content.strip_prefix(['*', '+', '–', '—'])
    };
    spaced.filter(|rest| rest.chars().next().is_none_or(is_blank)).or_else(|| {
        content
            .strip_prefix(['-', '•', '◦', '▪', '・'])
            .filter(|rest| !rest.starts_with(['-', '>']))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::LineKind::{Blank, Code, Fence, Heading, Item, Silent, Text};
    use super::read;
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

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn lines_cover_the_source(source in "([-#`~<>! é\r\n]|<!--|-->){0,40}") {
            if let Ok(lines) = read(&source) {
                let joined: String = lines.into_iter().map(|line| &source[line.range]).collect();
                prop_assert_eq!(joined, source);
            }
        }
    }
}

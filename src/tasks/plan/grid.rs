//! Finding the table rows of a Markdown file, and the bytes of each cell.
//!
//! This is more forgiving than a renderer. There, a blank line in a table or a bare pipe in a
//! command is a blemish; here it would lose a task or cut its acceptance short.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

/// A line with at least one pipe, outside fenced code and comments.
#[derive(Debug)]
pub struct Line<'a> {
    pub number: usize,
    /// Markdown shows it as code, because it is indented.
    pub is_indented: bool,
    text: &'a str,
    offset: usize,
    pipe: char,
}

#[derive(Clone, Debug)]
pub struct Cell {
    /// Everything between its pipes, as bytes of the file.
    pub range: Range<usize>,
    /// Its Markdown, trimmed, with `\|` read as a pipe.
    pub source: String,
}

/// A stretch of a cell.
#[derive(Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    Code(String),
}

pub fn lines(text: &str) -> Vec<Line<'_>> {
    // Line ends become line feeds without moving a byte.
    let unified = text.replace("\r\n", " \n").replace('\r', "\n");
    let (mut hidden, mut indented) = (Vec::new(), Vec::new());
    for (event, range) in Parser::new(&unified).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => indented.push(range),
            Event::Start(Tag::CodeBlock(_)) => hidden.push(range),
            Event::Start(Tag::HtmlBlock)
                if unified[range.clone()].trim_start().starts_with("<!--") =>
            {
                hidden.push(range);
            }
            _ => {}
        }
    }
    let within = |blocks: &[Range<usize>], offset: usize| {
        let next = blocks.partition_point(|block| block.end <= offset);
        blocks.get(next).is_some_and(|block| block.contains(&offset))
    };
    let mut found = Vec::new();
    let mut end = 0;
    for (number, whole) in (1..).zip(unified.split_inclusive('\n')) {
        end += whole.len();
        let bare = whole.trim_start_matches(|c: char| c.is_whitespace() || c == '>');
        let offset = end - bare.len();
        let Some(pipe) = bare.chars().find(|c| matches!(c, '|' | '｜')) else { continue };
        if !within(&hidden, offset) {
            let text = &text[offset..offset + bare.trim_end().len()];
            found.push(Line { number, is_indented: within(&indented, offset), text, offset, pipe });
        }
    }
    found
}

impl Line<'_> {
    /// Whether this is the `|---|:-:|` under a header.
    pub fn is_rule(&self) -> bool {
        let is_dash = |c| matches!(c, '-' | '–' | '—');
        self.text.contains(is_dash)
            && self.text.chars().all(|c| is_dash(c) || c.is_whitespace() || ":|｜".contains(c))
    }

    pub fn underlines(&self, header: &Self) -> bool {
        self.number == header.number + 1 && self.is_rule()
    }

    pub fn starts_with_pipe(&self) -> bool {
        self.text.starts_with(self.pipe)
    }

    /// The cells of a row in a table of this width. A pipe inside backticks is text, unless
    /// the row only has the right width without that rule.
    pub fn cells(&self, width: usize) -> Vec<Cell> {
        let around_code = self.split(true);
        if around_code.len() == width {
            return around_code;
        }
        Some(self.split(false)).filter(|cells| cells.len() == width).unwrap_or(around_code)
    }

    fn split(&self, keep_code_whole: bool) -> Vec<Cell> {
        let mut cells = Vec::new();
        let mut start = if self.starts_with_pipe() { self.pipe.len_utf8() } else { 0 };
        let mut at = start;
        while let Some(c) = self.text[at..].chars().next() {
            let rest = &self.text[at..];
            if c == self.pipe {
                cells.push(self.cell(start..at));
                start = at + c.len_utf8();
            }
            at += match c {
                '\\' if rest[1..].starts_with(['|', '`']) => 2,
                '`' if keep_code_whole => code_span_length(rest),
                _ => c.len_utf8(),
            };
        }
        if start < self.text.len() {
            cells.push(self.cell(start..self.text.len()));
        }
        cells
    }

    fn cell(&self, range: Range<usize>) -> Cell {
        let source = self.text[range.clone()].trim().replace("\\|", "|");
        // Text pasted from a page has no-break spaces, at which a shell does not split.
        let source = source.replace(['\u{a0}', '\u{202f}'], " ");
        Cell { range: self.offset + range.start..self.offset + range.end, source }
    }
}

/// The length of the code span that `text` opens, or of its backticks if it is never closed.
fn code_span_length(text: &str) -> usize {
    let ticks = |text: &str| text.len() - text.trim_start_matches('`').len();
    let opening = ticks(text);
    let mut at = opening;
    while let Some(next) = text[at..].find('`') {
        let run = ticks(&text[at + next..]);
        at += next + run;
        if run == opening {
            return at;
        }
    }
    opening
}

/// The text and the code spans of a cell, without emphasis, links and tags.
pub fn pieces(source: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    // A leading word keeps `#` and `1.` from opening a block.
    for event in Parser::new(&format!("a {source}")) {
        match (event, pieces.last_mut()) {
            (Event::Text(_), None) if source.is_empty() => {}
            (Event::Text(text), None) => {
                pieces.push(Piece::Text(text.get(2..).unwrap_or_default().to_owned()));
            }
            (Event::Text(text), Some(Piece::Text(before))) => before.push_str(&text),
            (Event::Text(text), _) => pieces.push(Piece::Text(text.to_string())),
            (Event::InlineHtml(_), Some(Piece::Text(before))) => before.push(' '),
            (Event::Code(code), _) => pieces.push(Piece::Code(code.trim().to_owned())),
            _ => {}
        }
    }
    pieces
}

/// A cell as a reader sees it.
pub fn shown(source: &str) -> String {
    let text = |(Piece::Text(text) | Piece::Code(text))| text;
    let shown: String = pieces(source).into_iter().map(text).collect();
    shown.replace(['\u{200b}', '\u{feff}'], "").trim().to_owned()
}

//! Finding the table rows of a Markdown file, and the bytes of each cell.
//!
//! This is more forgiving than a renderer. There, a blank line in a table or a bare pipe in a
//! command is a blemish; here it would lose a task or cut its acceptance short.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::syntax::yaml::Mistake;

const PIPES: [char; 2] = ['|', '｜'];

/// A line with at least one pipe, outside fenced code and comments.
#[derive(Debug)]
pub struct Line<'a> {
    pub number: usize,
    /// Markdown shows it as code, because it is indented.
    pub is_indented: bool,
    /// The number of the last line above it that is not blank, code or a comment.
    pub text_above: usize,
    pub pipe: char,
    text: &'a str,
    offset: usize,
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

/// With a warning for each block that hides rows because it was left open.
pub fn lines(text: &str) -> (Vec<Line<'_>>, Vec<Mistake>) {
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
    let (mut end, mut text_above) = (0, 0);
    for (number, whole) in (1..).zip(unified.split_inclusive('\n')) {
        end += whole.len();
        let bare = unquoted(whole);
        let offset = end - bare.len();
        if bare.is_empty() || within(&hidden, offset) {
            continue;
        }
        if let Some(pipe) = bare.chars().find(|c| PIPES.contains(c)) {
            let text = &text[offset..offset + bare.trim_end().len()];
            let is_indented = within(&indented, offset);
            found.push(Line { number, is_indented, text_above, pipe, text, offset });
        }
        text_above = number;
    }
    let warnings = hidden.into_iter().filter_map(|block| {
        let closing = lacking_end(&unified[block.clone()])?;
        Some(Mistake {
            line: unified[..block.start].matches('\n').count() + 1,
            message: format!(
                "this block is not closed and hides table rows; end it with {closing}"
            ),
        })
    });
    (found, warnings.collect())
}

fn unquoted(line: &str) -> &str {
    line.trim_start_matches(|c: char| c.is_whitespace() || c == '>')
}

/// The closing mark of a fence or a comment that holds rows, and runs on to the end of the file or
/// through the opening of the next.
fn lacking_end(block: &str) -> Option<&str> {
    let mut lines = block.lines().map(|line| unquoted(line).trim_end());
    let first = lines.next()?;
    let fence = &first[..first.len() - first.trim_start_matches(['`', '~']).len()];
    let is_closed = match fence {
        "" => {
            block.contains("-->") && block.matches("<!--").count() <= block.matches("-->").count()
        }
        _ => (lines.clone().find(|line| line.starts_with(fence)))
            .is_some_and(|line| line.trim_matches(['`', '~']).is_empty()),
    };
    let has_rows = lines.any(|line| line.matches(PIPES).count() > 1);
    (has_rows && !is_closed).then_some(if fence.is_empty() { "-->" } else { fence })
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

    /// Whether the other kind of pipe stands outside its code.
    pub fn mixes_pipes(&self) -> bool {
        let is_other = |c| c != self.pipe && PIPES.contains(&c);
        self.text.contains(is_other)
            && (pieces(self.text).iter())
                .any(|piece| matches!(piece, Piece::Text(text) if text.contains(is_other)))
    }

    pub fn mistake(&self, message: impl Into<String>) -> Mistake {
        Mistake { line: self.number, message: message.into() }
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

/// A cell with spaces in place of its markup and of what is struck out, so that no byte moves.
pub fn unmarked(source: &str) -> String {
    let line = format!("a {source}");
    let (mut kept, mut struck) = (" ".repeat(line.len()), 0);
    for (event, range) in Parser::new_ext(&line, Options::ENABLE_STRIKETHROUGH).into_offset_iter() {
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
    kept.split_off("a ".len())
}

pub fn is_struck(source: &str) -> bool {
    source.contains("~~") && unmarked(source).trim().is_empty()
}

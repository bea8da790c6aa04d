//! A line of a table, and the bytes of each cell.
//!
//! To a renderer, a bare pipe in a command ends the cell. Here it would cut the command short.

use std::ops::Range;

use super::inline::pieces;
use super::lines::{Line, LineKind, unquoted};
use crate::syntax::mistake::Mistake;

const PIPES: [char; 2] = ['|', '｜'];

/// A line with at least one pipe, outside fenced code and comments.
#[derive(Debug)]
pub struct TableRow<'a> {
    pub number: usize,
    /// Where its text starts in the file.
    pub offset: usize,
    pub pipe: char,
    text: &'a str,
}

#[derive(Clone, Debug)]
pub struct Cell {
    /// Everything between its pipes, as bytes of the file.
    pub range: Range<usize>,
    /// Its Markdown, trimmed, with `\|` read as a pipe.
    pub source: String,
}

impl<'a> TableRow<'a> {
    pub fn on(source: &'a str, line: &Line) -> Option<Self> {
        let text = unquoted(&source[line.range.clone()]);
        let is_shown = line.is_prose() || matches!(line.kind, LineKind::Heading(_));
        let pipe = text.chars().find(|c| is_shown && PIPES.contains(c))?;
        let offset = line.range.end - text.len();
        Some(Self { number: line.number, offset, pipe, text: text.trim_end() })
    }

    /// The first cell and the rest of a line such as `| Goal | CI passes |`.
    pub fn key_and_value(line: &str) -> Option<(&str, &str)> {
        let (key, value) = line.strip_prefix('|')?.trim_end_matches('|').split_once('|')?;
        Some((key, value.trim()))
    }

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
        pieces(self.text).iter().any(|piece| !piece.is_code && piece.source.contains(is_other))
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
        let open =
            pieces(self.text).into_iter().filter(|piece| !(piece.is_code && keep_code_whole));
        let pipes = open.flat_map(|piece| {
            piece.source.match_indices(self.pipe).map(move |at| piece.start + at.0)
        });
        let (mut cells, mut start) = (Vec::new(), 0);
        for at in pipes.filter(|&at| self.pipe != '|' || !self.text[..at].ends_with('\\')) {
            cells.extend((at > 0).then(|| self.cell(start..at)));
            start = at + self.pipe.len_utf8();
        }
        cells.extend((start < self.text.len()).then(|| self.cell(start..self.text.len())));
        cells
    }

    fn cell(&self, range: Range<usize>) -> Cell {
        let source = self.text[range.clone()].trim().replace("\\|", "|");
        // Text pasted from a page has no-break spaces, at which a shell does not split.
        let source = source.replace(['\u{a0}', '\u{202f}'], " ");
        Cell { range: self.offset + range.start..self.offset + range.end, source }
    }
}

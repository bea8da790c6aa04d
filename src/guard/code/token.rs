//! Tokens, and walking over them bracket by bracket.

use crate::guard::words::{listed, matches};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    /// A string or a pattern. Its text starts with `"`, so it equals no word or mark.
    Text,
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    pub class: Class,
    pub line: usize,
    /// The column, for the first token of a line.
    pub indent: Option<usize>,
}

impl Token {
    /// A mark that the source only implies.
    pub fn implied(text: &str, line: usize) -> Self {
        Self { text: text.into(), class: Class::Mark, line, indent: None }
    }

    /// Whether it is one of these space-separated words or marks.
    pub fn is(&self, any_of: &str) -> bool {
        self.class != Class::Text && listed(any_of, &self.text)
    }

    /// Whether it is a word that fits one of these patterns.
    pub fn fits(&self, patterns: &str) -> bool {
        self.is_word() && matches(patterns, &self.text)
    }

    pub fn is_word(&self) -> bool {
        self.class == Class::Word
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.class, Class::Number | Class::Text)
    }

    pub fn opens(&self) -> bool {
        matches!(self.text.as_str(), "(" | "[" | "{")
    }

    pub fn closes(&self) -> bool {
        matches!(self.text.as_str(), ")" | "]" | "}")
    }

    /// The text, without the quote that marks a string.
    pub fn content(&self) -> &str {
        self.text.strip_prefix('"').unwrap_or(&self.text)
    }
}

/// Tokens are equal wherever they stand.
impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// Whether there is a token at `index` and it is one of these.
pub fn is_at(tokens: &[Token], index: usize, any_of: &str) -> bool {
    tokens.get(index).is_some_and(|token| token.is(any_of))
}

/// Whether the token before `index` is one of these.
pub fn follows(tokens: &[Token], index: usize, any_of: &str) -> bool {
    index > 0 && is_at(tokens, index - 1, any_of)
}

/// The index after the token at `start`, or after the brackets that it opens.
pub fn after(tokens: &[Token], start: usize) -> usize {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate().skip(start) {
        depth = (depth + usize::from(token.opens())).saturating_sub(token.closes().into());
        if depth == 0 {
            return index + 1;
        }
    }
    tokens.len()
}

/// The bracket in which the token at `index` stands.
pub fn enclosing(tokens: &[Token], index: usize) -> Option<usize> {
    let mut depth = 0_isize;
    tokens[..index].iter().rposition(|token| {
        depth += isize::from(token.closes()) - isize::from(token.opens());
        depth < 0
    })
}

/// What stands between the bracket at `start` and its partner.
pub fn inside(tokens: &[Token], start: usize) -> &[Token] {
    tokens.get(start + 1..after(tokens, start).saturating_sub(1)).unwrap_or_default()
}

/// The indices of the tokens that are in no bracket. An opening bracket stands for its group.
pub fn outer(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let indices = std::iter::successors(Some(0), |index| Some(after(tokens, *index)));
    indices.take_while(|index| *index < tokens.len())
}

/// The parts between the outer commas.
pub fn elements(tokens: &[Token]) -> Vec<&[Token]> {
    let ends = outer(tokens).filter(|index| tokens[*index].is(",")).chain([tokens.len()]);
    let parts = ends.scan(0, |start, end| Some(&tokens[std::mem::replace(start, end + 1)..end]));
    parts.filter(|part| !part.is_empty()).collect()
}

pub fn mentions(tokens: &[Token], patterns: &str) -> bool {
    tokens.iter().any(|token| token.fits(patterns))
}

/// One string that is equal for equal tokens.
pub fn spell(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect::<Vec<_>>().join("\u{1f}")
}

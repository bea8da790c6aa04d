//! The difference between two forms of a test, down to the words.

use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use crate::syntax::text::is_in_identifier;

/// The unchanged lines that are kept on each side of a change.
const CONTEXT: usize = 2;

#[derive(Debug, Serialize)]
pub struct Line {
    /// As in a patch: a space, `-` or `+`. `…` stands for unchanged lines that are left out.
    pub sign: char,
    pub words: Vec<Words>,
}

/// A stretch of a line. Only a line that was rewritten in place has changed ones.
#[derive(Debug, Serialize)]
pub struct Words {
    pub text: String,
    pub is_changed: bool,
}

impl Line {
    fn whole(sign: char, text: &str) -> Self {
        Self { sign, words: vec![Words { text: text.to_owned(), is_changed: false }] }
    }

    fn push(&mut self, tokens: &[&str], is_changed: bool) {
        match self.words.last_mut() {
            _ if tokens.is_empty() => {}
            Some(last) if last.is_changed == is_changed => last.text += &tokens.concat(),
            _ => self.words.push(Words { text: tokens.concat(), is_changed }),
        }
    }
}

pub fn lines(before: &str, after: &str) -> Vec<Line> {
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.lines()));
    let mut lines = Vec::new();
    for group in group_diff_ops(capture_diff_slices(Algorithm::Patience, &old, &new), CONTEXT) {
        if !lines.is_empty() {
            lines.push(Line { sign: '…', words: Vec::new() });
        }
        for operation in group {
            let (old, new) = (&old[operation.old_range()], &new[operation.new_range()]);
            if operation.tag() == DiffTag::Equal {
                lines.extend(old.iter().map(|text| Line::whole(' ', text)));
            } else {
                lines.extend(replaced(old, new));
            }
        }
    }
    lines
}

/// The removed lines and then the added ones, with the first of each compared, and so on.
fn replaced(old: &[&str], new: &[&str]) -> Vec<Line> {
    let (mut removed, mut added): (Vec<_>, Vec<_>) =
        old.iter().zip(new).map(|(old, new)| rewritten(old, new)).unzip();
    let pairs = removed.len();
    removed.extend(old[pairs..].iter().map(|text| Line::whole('-', text)));
    added.extend(new[pairs..].iter().map(|text| Line::whole('+', text)));
    removed.append(&mut added);
    removed
}

/// One line before and after, with the words marked that differ.
pub fn rewritten(before: &str, after: &str) -> (Line, Line) {
    let (old, new) = (tokens(before), tokens(after));
    let [mut removed, mut added] = ['-', '+'].map(|sign| Line { sign, words: Vec::new() });
    let mut has_common_word = false;
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let is_changed = operation.tag() != DiffTag::Equal;
        let old = &old[operation.old_range()];
        has_common_word |= !is_changed && old.concat().contains(is_in_identifier);
        removed.push(old, is_changed);
        added.push(&new[operation.new_range()], is_changed);
    }
    // Marks under every word of two unrelated lines would only hide the ones that matter.
    if has_common_word {
        (removed, added)
    } else {
        (Line::whole('-', before), Line::whole('+', after))
    }
}

/// Each name or number, and each other character.
fn tokens(mut line: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = line.chars().next() {
        let word = line.len() - line.trim_start_matches(is_in_identifier).len();
        let (token, rest) = line.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        line = rest;
    }
    tokens
}

/// As a patch, with a line of `^` under the changed words.
pub fn patch(lines: &[Line]) -> String {
    let mut patch = String::new();
    for line in lines {
        let mut marks = String::new();
        patch.push(line.sign);
        for Words { text, is_changed } in &line.words {
            patch += text;
            marks.extend(text.chars().map(|letter| match letter {
                '\t' => '\t',
                _ if *is_changed => '^',
                _ => ' ',
            }));
        }
        patch.push('\n');
        if marks.contains('^') {
            patch += &format!("?{}\n", marks.trim_end());
        }
    }
    patch
}

#[cfg(test)]
mod tests {
    use super::{lines, patch};

    #[test]
    fn only_the_changed_words_are_marked_and_far_lines_are_left_out() {
        let before = "a\nb\nc\nfee(50) == 0\nd\ne\nf\ng\nh\nold\n";
        let after = "a\nb\nc\nfee(80) == 0\nd\ne\nf\ng\nh\nnew\n";
        assert_eq!(
            patch(&lines(before, after)),
            " b\n c\n-fee(50) == 0\n?    ^^\n+fee(80) == 0\n?    ^^\n d\n e\n…\n g\n h\n-old\n+new\n"
        );
    }
}

//! Making other people's text fit: shorter, on one line, inert in Markdown and in a shell.

use std::borrow::Cow;

/// At most `limit` characters, with an ellipsis where something was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.chars().nth(limit).is_none() {
        return text.into();
    }
    text.chars().take(limit.saturating_sub(1)).chain((limit > 0).then_some('…')).collect()
}

/// Like [`clip`], but what is cut is the middle.
pub fn both_ends(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let end = text.chars().skip(length - limit / 2);
    clip(text, limit - limit / 2).chars().chain(end).collect()
}

/// Folds every run of white space and control characters into one space.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// On one line, and clipped to `limit`.
pub fn gist(text: &str, limit: usize) -> String {
    clip(&one_line(text), limit).into_owned()
}

/// The text as a terminal would leave it: no escape sequences, no control characters.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_noise = |byte: u8| byte.is_ascii_control() && byte != b'\n' && byte != b'\t';
    if !text.bytes().any(is_noise) {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' => match chars.next_if(|c| matches!(c, '[' | ']' | '(' | ')')) {
                Some('[') => {
                    while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
                    chars.next_if(|c| matches!(c, '@'..='~'));
                }
                Some(']') => {
                    while chars.next_if(|c| !matches!(c, '\x07' | '\x1b' | '\n')).is_some() {}
                }
                _ => drop(chars.next_if(char::is_ascii_graphic)),
            },
            '\r' if !matches!(chars.peek(), Some('\n' | '\r')) => plain.push('\n'),
            c if u8::try_from(c).is_ok_and(is_noise) => {}
            c => plain.push(c),
        }
    }
    plain.into()
}

/// `1 test`, `2 tests`, `3 passes`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        n if noun.ends_with('s') => format!("{n} {noun}es"),
        n => format!("{n} {noun}s"),
    }
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<_> = names.iter().take(most).map(|name| clip(name.as_ref(), 100)).collect();
    match names.len().saturating_sub(most) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The known word that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = known.into_iter().map(|known| (strsim::jaro_winkler(&word, known), known));
    scored.filter(|(score, _)| *score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// One word of a POSIX shell line.
pub fn shell_word(text: &str) -> String {
    let text = text.replace('\0', "");
    shlex::try_quote(&text).map(Cow::into_owned).unwrap_or_default()
}

/// A Markdown list of these lines, which are Markdown already.
pub fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {line}\n")).collect()
}

/// A Markdown code block that nothing in the text can close.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end())
}

/// Whether a name in source code may hold this character.
pub fn is_in_identifier(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether `word` stands in the text, and not only as a part of a longer identifier.
pub fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_in_identifier)
            && !text[at + word.len()..].starts_with(is_in_identifier)
    })
}

/// The names, keywords and numbers in some code, in order.
pub fn identifiers(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter| !is_in_identifier(letter)).filter(|word| !word.is_empty())
}

/// Whether `word` is in the space-separated list.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

/// Like [`listed`], where a `*` in an entry matches anything.
pub fn matches(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| fits(entry, word))
}

fn fits(pattern: &str, word: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == word };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let Some(between) = word.strip_prefix(head).and_then(|rest| rest.strip_suffix(end)) else {
        return false;
    };
    // Taking each part at its first place leaves the most room for those after it.
    middle.split('*').try_fold(between, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Parser};

    use super::{clip, fenced, fits, plain};
    use crate::testing::seeded;

    #[test]
    fn escapes_go_and_text_stays() {
        let coloured =
            "\x1b[1;31mFAIL\x1b(B\x1b[m \x1b]8;;file:///a\x1b\\é\x1b]8;;\x07\r\n10%\r20%\0";
        assert_eq!(plain(coloured), "FAIL é\n10%\n20%");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_clip_keeps_its_limit(text in ".{0,40}", limit in 0_usize..30) {
            prop_assert_eq!(clip(&text, limit).chars().count(), text.chars().count().min(limit));
        }

        #[test]
        fn a_star_matches_anything(pattern in "[aé*]{0,5}", word in "[aé]{0,5}") {
            let as_regex = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(fits(&pattern, &word), as_regex.is_match(&word));
        }

        #[test]
        fn nothing_escapes_a_fence(text in "[`a#<\n]{0,30}") {
            let block = fenced(&text);
            prop_assert_eq!(Parser::new(&block).filter(|e| matches!(e, Event::Start(_))).count(), 1);
        }
    }
}

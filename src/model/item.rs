//! One line of work: `[tag] text (check: `command`) — done: note`.
//!
//! An item's id comes from its text alone, so it needs no room in the file and survives a move
//! to another section.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{outline, text};
use crate::sys::files::sha256;

/// The tag of an item that discovery made from a failing test.
const TEST_TAG: &str = "[test] ";
const CHECK_MARK: &str = "(check:";
const NOTE_MARKS: [&str; 3] = ["— done:", "— blocked:", "— answer:"];
const MAX_CHARS: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    /// With its tag, without a checkbox.
    pub text: String,
    /// The command that proves this item.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// The evidence, the question or its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Item {
    /// Nothing in `text` can become a checkbox, a check, a note or a second line.
    pub fn new(text: &str, check: Option<&str>) -> Result<Self> {
        let text = text::one_line(&text::plain(text));
        ensure!(!is_placeholder(&text), "an item needs text that says what to do");
        ensure!(
            text.chars().count() <= MAX_CHARS,
            "an item is at most {MAX_CHARS} characters; put the details in a file and name it"
        );
        let check = check.map(str::trim);
        ensure!(
            check.is_none_or(|check| !check.is_empty() && !check.contains(['\r', '\n'])),
            "an item's check is one line that is not empty; put a longer one in a script"
        );
        Ok(Self { id: id_of(&text), text, check: check.map(Into::into), note: None })
    }

    pub fn for_test(name: &str) -> Result<Self> {
        Self::new(&format!("{TEST_TAG}{}", outline::code_span(name)), None)
    }

    /// The test that this item stands for.
    pub fn test(&self) -> Option<&str> {
        match outline::pieces(self.text.strip_prefix(TEST_TAG)?)[..] {
            [name] => name.code(),
            _ => None,
        }
    }

    pub fn with_note(&self) -> String {
        self.note
            .as_ref()
            .map_or_else(|| self.text.clone(), |note| format!("{} — {note}", self.text))
    }

    /// All of it, for a terminal or an agent.
    pub fn line(&self) -> String {
        format!("{}  {}{}", self.id, self.with_note(), self.written_check())
    }

    /// Reads a list item and the lines under it. The flag says that its checkbox is ticked.
    pub fn read(line: &str, below: &[&str]) -> Option<(Self, bool)> {
        let (is_ticked, line) = checkbox(line);
        let (text, own_check, rest) = split_check(line);
        let (text, note) = match own_check {
            Some(_) => (text, split_note(rest).1),
            None => split_note(line),
        };
        let check_below = below.iter().filter_map(|line| outline::field(line)).find_map(|field| {
            outline::pieces(field.1).first()?.code().filter(|_| field.0 == "check")
        });
        let text = text::one_line(&text::plain(&unescape(text)));
        let item = Self {
            id: id_of(&text),
            check: own_check.or(check_below).filter(|check| !check.is_empty()).map(Into::into),
            note: note.map(|note| text::one_line(&unescape(note))),
            text,
        };
        (!is_placeholder(&item.text)).then_some((item, is_ticked))
    }

    /// The item as it is written after a bullet, without its note.
    pub fn written(&self) -> String {
        escape(&self.text) + &self.written_check()
    }

    fn written_check(&self) -> String {
        let code = self.check.as_deref().map(outline::code_span);
        code.map(|code| format!(" {CHECK_MARK} {code})")).unwrap_or_default()
    }
}

fn id_of(text: &str) -> String {
    sha256(text)[..6].to_owned()
}

/// What people put in a section that is empty.
pub fn is_placeholder(text: &str) -> bool {
    let words = outline::unaccented(text).replace(|c: char| !c.is_alphanumeric(), "");
    let nothing = "none noneyet nothing nothingyet empty na aucun aucune rien 无 暂无";
    let is_mark = |c: char| c.is_ascii() || "—–…".contains(c);
    nothing.split(' ').any(|word| word == words) || (words.is_empty() && text.chars().all(is_mark))
}

/// Whether the line starts with a ticked box, and what follows any box. `[ci]` is no box.
pub fn checkbox(line: &str) -> (bool, &str) {
    let Some((inside, rest)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
        return (false, line);
    };
    match inside.trim() {
        _ if rest.starts_with('(') => (false, line),
        "" => (false, rest.trim_start()),
        "x" | "X" | "✓" | "✔" => (true, rest.trim_start()),
        _ => (false, line),
    }
}

/// The line without its note.
pub fn without_note(line: &str) -> &str {
    let (_, _, rest) = split_check(line);
    let before_note = line.len() - rest.len() + split_note(rest).0.len();
    line[..before_note].trim_end()
}

/// The text before a check, the check, and the rest; with no check, the rest is the whole line.
fn split_check(line: &str) -> (&str, Option<&str>, &str) {
    let found = find(split_note(line).0, CHECK_MARK).and_then(|at| {
        let after = line[at + CHECK_MARK.len()..].trim_start();
        let span = *outline::pieces(after).first()?;
        Some((&line[..at], Some(span.code()?), &after[span.source.len()..]))
    });
    found.unwrap_or(("", None, line))
}

fn split_note(line: &str) -> (&str, Option<&str>) {
    let marks = NOTE_MARKS.iter().filter_map(|mark| Some((find(line, mark)?, mark.len())));
    marks.min().map_or((line, None), |(at, length)| (&line[..at], Some(&line[at + length..])))
}

fn find(line: &str, mark: &str) -> Option<usize> {
    line.to_ascii_lowercase().find(mark)
}

/// Puts a backslash, which Markdown does not show, before whatever would be read as syntax.
pub fn escape(text: &str) -> String {
    let mut escaped = text.to_owned();
    for at in syntax_in(text).into_iter().rev() {
        escaped.insert(at, '\\');
    }
    escaped
}

fn unescape(text: &str) -> String {
    let mut plain = text.to_owned();
    for at in syntax_in(text).into_iter().rev().filter(|&at| text[..at].ends_with('\\')) {
        plain.remove(at - 1);
    }
    plain
}

/// Where a box, a tag of HTML or the colon of one of our marks stands, escaped or not.
fn syntax_in(text: &str) -> Vec<usize> {
    let bare = text.trim_start_matches('\\');
    let mut places = Vec::from_iter((checkbox(bare).1 != bare).then(|| text.len() - bare.len()));
    let mut offset = 0;
    for piece in outline::pieces(text) {
        for (at, found) in piece.source.match_indices(['<', ':']) {
            let (before, after) = (&text[..offset + at], &text[offset + at + 1..]);
            let ends_mark = |mark: &&str| {
                let (before, name) = (before.trim_end_matches('\\'), mark.trim_end_matches(':'));
                let end = before.get(before.len().saturating_sub(name.len())..);
                end.is_some_and(|end| end.eq_ignore_ascii_case(name))
            };
            let opens_tag = after.starts_with(|c: char| c.is_alphabetic() || "/!?".contains(c));
            if match found {
                "<" => opens_tag && !piece.is_code,
                _ => NOTE_MARKS.iter().chain([&CHECK_MARK]).any(ends_mark),
            } {
                places.push(offset + at);
            }
        }
        offset += piece.source.len();
    }
    places
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Item;
    use crate::model::seeded;

    fn read(line: &str) -> Item {
        Item::read(line, &[]).unwrap().0
    }

    #[test]
    fn a_box_a_check_and_a_note_do_not_change_the_id() {
        let plain = read("[ci] Round up");
        let full = read("[x] [ci]  Round up (Check: ``test `date` | wc``) — done: exit 0");
        assert_eq!((&full.id, full.text.as_str()), (&plain.id, "[ci] Round up"));
        assert_eq!(full.check.as_deref(), Some("test `date` | wc"));
        assert_eq!(full.note.as_deref(), Some("exit 0"));
    }

    #[test]
    fn code_in_ordinary_text_is_never_a_check() {
        for line in ["Fix the type check: `rate` is wrong", "Ask — blocked: or (check: `id`)?"] {
            assert_eq!(read(line).check, None, "{line}");
        }
    }

    #[test]
    fn a_test_keeps_its_name() {
        let name = "a.py::test_b[<c> `d`]";
        assert_eq!(read(&Item::for_test(name).unwrap().written()).test(), Some(name));
        assert_eq!(read("[test] Write more of them").test(), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn text_stays_text(
            text in r"(\[x\]|\[ \]|\(check:|— done:|`id`|<!--|<b>|[\\`) \n]){0,8}z",
            check in prop::option::of("[a`)][a`) ]{0,5}(— done:)?z"),
        ) {
            let item = Item::new(&text, check.as_deref()).unwrap();
            prop_assert_eq!(Item::read(&item.written(), &[]), Some((item, false)));
        }
    }
}

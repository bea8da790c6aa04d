//! How an item is written: ``[x] text (check: `command`) — done: note``.

use std::ops::Range;

use crate::model::item::{self, Item};
use crate::syntax::markdown::{self, Line, LineKind};
use crate::syntax::text;
use crate::tasks::said::{self, Said};

const NOTE_MARKS: [&str; 3] = ["— done:", "— blocked:", "— answer:"];
pub const CHECK_NAMES: [&str; 2] = ["check", "verify"];
const COLONS: [char; 2] = [':', '：'];
const BRACKETS: [&str; 3] = ["(", "（", "["];
/// Without a bracket, one of these tells a check from the words "fix the type check: …".
const SEPARATORS: [&str; 6] = ["\n", "—", "–", " -", ",", ";"];

pub struct ParsedItem {
    pub item: Item,
    /// Its last note is a question.
    pub is_blocked: bool,
    /// It names a check that is not simply commands that must pass.
    pub has_unclear_check: bool,
}

/// Reads an item from its own paragraph, without the box, and from those under it.
pub fn read(own: &str, details: &[String]) -> ParsedItem {
    let mut checks = ItemChecks::default();
    let rest = checks.take_from(own).replace('\n', " ");
    for detail in details {
        checks.take_from(&format!("\n{detail}"));
    }
    let clean = |written: &str| text::one_line(&text::plain(&unescape(written)));
    let (text, mut notes) = split_notes(&rest);
    let is_blocked = matches!(notes.last(), Some(("— blocked:", _)));
    let note = match (notes.pop(), notes.pop()) {
        // An answer is of little use without its question.
        (Some(("— answer:", answer)), Some((_, question))) => {
            Some(format!("{} (asked: {})", clean(answer), clean(question)))
        }
        (last, _) => last.map(|(_, note)| clean(note)),
    };
    let commands: Vec<_> = checks.commands.iter().map(String::as_str).collect();
    let text = clean(text);
    let item = Item { id: item::id_of(&text), text, check: said::all_of(&commands), note };
    ParsedItem { item, is_blocked, has_unclear_check: checks.is_unclear }
}

/// The item as it is written after a bullet, without its note.
pub fn written(item: &Item) -> String {
    escape(&item.text) + &item.written_check()
}

/// Whether the line starts with a ticked box, and what follows any box. `[ci]` is no box, and one
/// for work under way, such as `[~]`, is not ticked.
pub fn checkbox(line: &str) -> (bool, &str) {
    let bracketed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let drawn = || line.strip_prefix(['☐', '☑', '☒']).map(|rest| (&line[..'☐'.len_utf8()], rest));
    let Some((inside, rest)) = bracketed.or_else(drawn) else { return (false, line) };
    // A star right after the box marks a task as optional.
    let text = ["* ", "\\* ", "\u{fe0f}"].iter().find_map(|star| rest.strip_prefix(star));
    let text = text.unwrap_or(rest).trim_start();
    match inside.trim() {
        _ if rest.starts_with('(') => (false, line),
        "" | "-" | "~" | "/" | ">" | "!" | "?" | "☐" => (false, text),
        "x" | "X" | "✓" | "✔" | "✔\u{fe0f}" | "✅" | "☑" | "☒" => (true, text),
        _ => (false, line),
    }
}

/// The bytes of a line's last note, if that says that the item is done. A comment or a check after
/// it is no part of it.
pub fn claim_in(line: &str) -> Option<Range<usize>> {
    let (mark, note) = split_notes(line).1.pop().filter(|(mark, _)| *mark == "— done:")?;
    let ends = ["<!--", "(check:"].iter().filter_map(|end| note.find(end));
    let start = line.len() - note.len();
    let end = start + note[..ends.min().unwrap_or(note.len())].trim_end().len();
    Some(line[..start - mark.len()].trim_end().len()..end)
}

pub fn has_box(line: &str) -> bool {
    checkbox(line).1 != line
}

pub fn starts_item(line: &Line) -> bool {
    line.kind == LineKind::Item || (line.kind == LineKind::Text && has_box(&line.text))
}

pub fn has_empty_box(line: &Line) -> bool {
    line.is_prose() && has_box(&line.text) && !checkbox(&line.text).0
}

/// Whether a line goes on with the sentence of the one above it.
pub fn wraps(line: &Line) -> bool {
    let stands_alone = line.text.starts_with('|') || (line.indent == 0 && is_title(&line.text));
    line.kind == LineKind::Text && !starts_item(line) && !stands_alone
}

/// A line that stands in for a heading: `**Open**` or `Open:`.
pub fn is_title(text: &str) -> bool {
    (text.starts_with("**") && text.ends_with("**")) || text.ends_with(':')
}

#[derive(Default)]
struct ItemChecks {
    commands: Vec<String>,
    is_unclear: bool,
}

impl ItemChecks {
    /// Reads the checks in a paragraph, and gives what is left of it.
    fn take_from(&mut self, paragraph: &str) -> String {
        let mut left = String::new();
        let mut done = 0;
        for (at, colon) in paragraph.match_indices(COLONS) {
            let Some((start, is_bracketed)) = paragraph.get(done..at).and_then(check_mark) else {
                continue;
            };
            let after = paragraph[at + colon.len()..].trim_start_matches(is_padding);
            let (sentence, rest) = split_sentence(after, is_bracketed);
            if let Some(commands) = commands_in(sentence) {
                self.commands.extend(commands);
                left += paragraph[done..done + start].trim_end();
                done = paragraph.len() - rest.len();
            } else if sentence.starts_with('`') || is_bracketed && may_be_command(sentence) {
                self.is_unclear |= !is_in_code(paragraph, at);
            }
        }
        left + &paragraph[done..]
    }
}

/// As opposed to a remark such as "make sure that it loads".
fn may_be_command(sentence: &str) -> bool {
    let is_prose =
        sentence.split(' ').any(|word| text::listed("sure manually by in on that the with", word));
    sentence.contains('`') || said::starts_with_program(sentence) && !is_prose
}

/// If a colon after this text would begin a check: where its mark starts, and if with a bracket.
fn check_mark(before: &str) -> Option<(usize, bool)> {
    let before = before.trim_end_matches(is_padding);
    let before = CHECK_NAMES.iter().find_map(|name| without_end(before, name))?;
    let before = before.trim_end_matches(is_padding);
    let opener = BRACKETS.iter().chain(&SEPARATORS).find(|opener| before.ends_with(*opener))?;
    Some((before.len() - opener.len(), BRACKETS.contains(opener)))
}

fn is_padding(c: char) -> bool {
    matches!(c, '*' | '_') || (c.is_whitespace() && c != '\n')
}

fn without_end<'a>(text: &'a str, end: &str) -> Option<&'a str> {
    let (rest, found) = text.split_at_checked(text.len().checked_sub(end.len())?)?;
    found.eq_ignore_ascii_case(end).then_some(rest)
}

/// What a check says, and what follows it. It ends at its bracket, or else at a note.
fn split_sentence(text: &str, is_bracketed: bool) -> (&str, &str) {
    for piece in markdown::pieces(text).into_iter().filter(|piece| !piece.is_code) {
        let prose = split_notes(piece.source).0;
        if let Some((at, bracket)) = prose.match_indices([')', '）', ']']).find(|_| is_bracketed) {
            let (sentence, rest) = text.split_at(piece.start + at);
            return (sentence, &rest[bracket.len()..]);
        }
        if prose != piece.source {
            return text.split_at(piece.start + prose.len());
        }
    }
    (text, "")
}

/// The commands of a sentence that asks for nothing but that they pass.
fn commands_in(sentence: &str) -> Option<Vec<String>> {
    let sentence = said::with_plain_zero(&sentence.replace('\n', " "));
    let mut commands: Vec<String> = Vec::new();
    for piece in markdown::pieces(&sentence) {
        let command = commands.last().map_or("", String::as_str);
        match piece.code() {
            Some("") => return None,
            Some(code) => commands.push(code.to_owned()),
            None if Said::of(command, piece.source).asks_for_more() => return None,
            None => {}
        }
    }
    (!commands.is_empty()).then_some(commands)
}

fn is_in_code(text: &str, at: usize) -> bool {
    markdown::pieces(text).iter().any(|piece| piece.is_code && piece.range().contains(&at))
}

/// The text before the notes, and each note with its mark, oldest first.
fn split_notes(line: &str) -> (&str, Vec<(&'static str, &str)>) {
    let mut text = line;
    let mut notes = Vec::new();
    for (at, _) in line.rmatch_indices(':') {
        let found = |mark| Some((mark, without_end(&line[..=at], mark)?));
        if let Some((mark, before)) = NOTE_MARKS.into_iter().find_map(found) {
            notes.push((mark, &text[at + 1..]));
            text = before;
        }
    }
    notes.reverse();
    (text, notes)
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
    let mut places = Vec::from_iter(has_box(bare).then(|| text.len() - bare.len()));
    for piece in markdown::pieces(text) {
        for (at, found) in piece.source.match_indices(|c| c == '<' || COLONS.contains(&c)) {
            let at = piece.start + at;
            let before = text[..at].trim_end_matches('\\');
            let after = &text[at + found.len()..];
            let ends_note = |mark: &&str| without_end(before, mark.trim_end_matches(':')).is_some();
            let opens_tag = after.starts_with(|c: char| c.is_alphabetic() || "/!?".contains(c));
            let is_syntax = match found {
                "<" => opens_tag && !piece.is_code,
                _ => NOTE_MARKS.iter().any(ends_note) || check_mark(before).is_some(),
            };
            if is_syntax {
                places.push(at);
            }
        }
    }
    places
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::written;
    use crate::model::item::Item;
    use crate::tasks::loop_md::{LoopMd, Section};
    use crate::testing::seeded;

    fn read(item: &str) -> Item {
        LoopMd::of(&format!("Goal: g\n## Open\n- {item}")).items(Section::Open)[0].clone()
    }

    #[test]
    fn a_box_a_check_and_a_note_do_not_change_the_id() {
        let plain = read("[ci] Round up");
        let full = read("[ ] [ci]  Round up (Check: ``test `date` | wc``) — done: exit 0");
        assert_eq!((&full.id, full.text.as_str()), (&plain.id, "[ci] Round up"));
        assert_eq!(full.check.as_deref(), Some("test `date` | wc"));
        assert_eq!(full.note.as_deref(), Some("exit 0"));
    }

    #[test]
    fn an_item_is_read_whole_in_every_spelling() {
        for item in [
            "fix it\n  (check: `a && b`)",
            "fix\nit (check: `a &&\n  b`)",
            "fix\n  it (check: `a && b`)\n---",
            "fix it（check：`a && b`）",
            "fix it (**check:** `a && b`)",
            "fix it [Check\u{a0}: run `a` and `b`, both exit `0`]",
            "fix (check: `a`) it (check: `b` passes)",
            "fix it — check: `a && b` — blocked: why?",
            "fix it — blocked: why? (check: `a && b`)",
            "fix it\n  check: `a`\n  - a detail\n  - **Check:** `b`",
        ] {
            let Item { text, check, .. } = read(item);
            assert_eq!((&*text, check.as_deref()), ("fix it", Some("a && b")), "{item}");
        }
    }

    #[test]
    fn an_unclear_check_is_refused_until_its_item_is_done() {
        for item in [
            "a (check: `echo TODO` prints nothing)",
            "a (check: `b` or `c`)",
            "a (check: make)",
            "a\n  - check: `b`\n    fails",
            "(check: `b`)",
        ] {
            let under = |heading| LoopMd::try_of(&format!("Goal: g\n## {heading}\n- {item}"));
            assert!(under("Open").unwrap_err().to_string().starts_with("LOOP.md:3:"), "{item}");
            assert!(under("Done").is_ok(), "{item}");
        }
    }

    #[test]
    fn code_in_ordinary_text_is_never_a_check() {
        for line in ["Fix the type check: `rate` is wrong", "Explain `(check: CMD)`"] {
            assert_eq!(read(line), Item::new(line, None).unwrap());
        }
    }

    #[test]
    fn a_remark_on_how_to_look_is_no_check() {
        for item in [
            "Fix the login (verify: manually in Safari)",
            "Fix login [check: with Sam]",
            "Fix login (check: make sure that it loads)",
            "Fix login\n  - Verify: the `session` cookie is set",
            "Fix login\n  - checks: `lint`, `build`",
        ] {
            assert_eq!(read(item).check, None, "{item}");
        }
    }

    #[test]
    fn a_test_keeps_its_name() {
        let name = "a.py::test_b[<c> `d`]";
        assert_eq!(read(&written(&Item::for_test(name).unwrap())).test(), Some(name));
        assert_eq!(read("[test] Write more of them").test(), None);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn text_stays_text(
            text in r"(\[x\]|\[ \]|[(（,]\*?check[:：]|— done:|`id`|<!--|<b>|[\\`) \n]){0,8}z",
            check in prop::option::of("[a`)][a`) ]{0,5}(— done:)?z"),
        ) {
            let item = Item::new(&text, check.as_deref()).unwrap();
            prop_assert_eq!(read(&written(&item)), item);
        }
    }
}

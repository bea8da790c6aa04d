//! Telling apart the changes in a Makefile, a CMakeLists.txt or a script, down to single words:
//! what the code needs, what registers a test, and what alters the check.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::config::{BUILD_FILES, MAKEFILES};
use crate::change::file::Side;
use crate::change::words::{extension, file_name, has_part, listed, matches, stem};

/// What a build lists, and honest work adds to.
const BUILD_INPUTS: &str = "c cc cpp cxx h hh hpp o a java s S";

/// The commands that only say what a target is built from.
const LINKS: &str = "target_link_libraries target_include_directories target_sources find_package";

/// What a line needs to do more than build.
const ESCAPES: &str = "exit true ignore fail disabled skip exclude";

const CONDITIONS: &str = "if ifeq ifneq ifdef ifndef else elseif elif endif";

/// Past this many changed statements, the rest are taken for harness unasked.
const MAX_QUESTIONS: usize = 200;

/// A stretch of a file, before and after.
pub struct Piece {
    pub old: String,
    pub new: String,
    /// `None` if it is unchanged, or while nothing is known of it.
    pub side: Option<Side>,
}

/// The text with the pieces that are picked as they were, and the others as they are.
pub fn compose(pieces: &[Piece], is_undone: impl Fn(usize, &Piece) -> bool) -> String {
    let text = |(index, piece)| if is_undone(index, piece) { &*piece.old } else { &*piece.new };
    pieces.iter().enumerate().map(text).collect()
}

/// Cuts a change into pieces. `tests` are the stems of the test files that came or went, if the
/// file is one that lists files. `matters` says whether the check could tell two texts apart.
pub fn pieces(
    path: &str,
    texts: [&str; 2],
    tests: Option<&HashSet<String>>,
    matters: impl Fn(&str, &str) -> bool,
) -> Vec<Piece> {
    let [old, new] = texts.map(|text| cut(path, text));
    let mut changes = hunks(&old, &new, |old, new| match tests {
        Some(_) => pair_up(old, new),
        None => vec![piece(old, new)],
    });
    let changed: Vec<_> =
        (0..changes.len()).filter(|index| changes[*index].old != changes[*index].new).collect();
    for (count, &index) in changed.iter().enumerate() {
        let is_harness = count >= MAX_QUESTIONS
            || matters(texts[0], &compose(&changes, |other, _| other != index))
            || matters(&compose(&changes, |other, _| other == index), texts[1]);
        changes[index].side = Some(if is_harness { Side::Harness } else { Side::Code });
    }
    // Taking back an `if` without its `endif` would leave a file that does not parse.
    let opens_with_condition =
        |text: &str| words(text).next().is_some_and(|word| listed(CONDITIONS, word));
    let is_condition = |piece: &Piece| {
        piece.side.is_some()
            && (opens_with_condition(&piece.old) || opens_with_condition(&piece.new))
    };
    if changes.iter().any(|piece| piece.side == Some(Side::Harness) && is_condition(piece)) {
        for piece in changes.iter_mut().filter(|piece| is_condition(piece)) {
            piece.side = Some(Side::Harness);
        }
    }
    let Some(tests) = tests else { return changes };
    let added = changes.iter().filter(|piece| piece.old.is_empty());
    let targets = added.flat_map(|piece| targets(&piece.new, tests));
    let is_new = |target: &&str| words(texts[0]).all(|word| word != *target);
    let tests = tests.iter().cloned().chain(targets.filter(is_new).map(str::to_owned)).collect();
    changes.into_iter().flat_map(|statement| refine(statement, &tests)).collect()
}

/// The names that a statement gives to what it builds from a test file.
fn targets<'a>(
    statement: &'a str,
    tests: &HashSet<String>,
) -> impl Iterator<Item = &'a str> + use<'a> {
    let names_a_test = words(statement).any(|word| tests.contains(stem(word)));
    let is_name = move |word: &&str| {
        word.starts_with(char::is_alphabetic) && !statement.contains(&format!("{word}("))
    };
    words(statement).take(if names_a_test { 2 } else { 0 }).filter(is_name)
}

fn piece(old: &[&str], new: &[&str]) -> Piece {
    Piece { old: old.concat(), new: new.concat(), side: None }
}

/// The unchanged stretches, and what `split` makes of the others.
fn hunks(old: &[&str], new: &[&str], split: impl Fn(&[&str], &[&str]) -> Vec<Piece>) -> Vec<Piece> {
    let stretches =
        capture_diff_slices(Algorithm::Myers, old, new).into_iter().map(|step| step.as_tag_tuple());
    let pieces = stretches.flat_map(|(tag, before, after)| match tag {
        DiffTag::Equal => vec![piece(&old[before], &new[after])],
        _ => split(&old[before], &new[after]),
    });
    pieces.collect()
}

/// One piece for each statement. An old one goes with the next new one that starts alike.
fn pair_up(old: &[&str], mut new: &[&str]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for statement in old {
        // A CMake statement is known by its command and its first argument.
        let is_call = statement.contains('(') && !statement.contains("$(");
        let start = |text| words(text).take(if is_call { 2 } else { 1 });
        let successor = new.iter().position(|other| start(other).eq(start(statement)));
        let (before, rest) = new.split_at(successor.unwrap_or(0));
        let (successor, rest) = rest.split_at(usize::from(successor.is_some()));
        pieces.extend(before.iter().map(|added| piece(&[], &[added])));
        pieces.push(piece(&[statement], successor));
        new = rest;
    }
    pieces.extend(new.iter().map(|added| piece(&[], &[added])));
    pieces
}

/// Gives the words of a changed statement that name files to the side of those files.
fn refine(statement: Piece, tests: &HashSet<String>) -> Vec<Piece> {
    let Some(side) = statement.side else { return vec![statement] };
    let side_of = |word: &str| side_of_word(word, tests);
    if statement.old.is_empty() || statement.new.is_empty() {
        let plain = without_comments(&(statement.old.clone() + &statement.new));
        let names = |wanted| words(&plain).any(|word| side_of(word) == Some(wanted));
        let side = if names(Side::Tests) {
            Side::Tests
        } else if statement.old.is_empty() && names(Side::Code) && !has_part(&plain, ESCAPES) {
            Side::Code
        } else {
            side
        };
        return vec![Piece { side: Some(side), ..statement }];
    }
    let judged = |old: &[&str], new: &[&str]| {
        let sides: Vec<_> =
            old.iter().chain(new).flat_map(|token| words(token)).map(side_of).collect();
        let side = if sides.contains(&Some(Side::Tests)) {
            Side::Tests
        } else if !sides.is_empty() && !sides.contains(&None) {
            Side::Code
        } else {
            side
        };
        Piece { side: Some(side), ..piece(old, new) }
    };
    hunks(&tokens(&statement.old), &tokens(&statement.new), |old, new| {
        let is_list_entry = |token: &&str| token.trim() == "\\" || side_of(token.trim()).is_some();
        let is_list = old.is_empty() && new.iter().all(is_list_entry);
        if !is_list || new.iter().any(|token| token.contains('\n')) {
            return vec![judged(old, new)];
        }
        new.iter().map(|word| judged(&[], &[word])).collect()
    })
}

/// The side of a word that names a test, a source file or a library.
fn side_of_word(word: &str, tests: &HashSet<String>) -> Option<Side> {
    if tests.contains(stem(word)) {
        return Some(Side::Tests);
    }
    let is_source = listed(BUILD_INPUTS, extension(word)) && !has_part(word, "test*");
    (is_source || matches("-l* -L* -pthread", word)).then_some(Side::Code)
}

/// The statements of a file, with their line ends. A rule of a Makefile is one, with its commands.
pub fn cut<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    let [is_make, has_brackets] =
        [MAKEFILES, BUILD_FILES].map(|names| matches(names, file_name(path)));
    let (mut statements, mut start, mut end, mut depth) = (Vec::new(), 0, 0, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        let code = without_comments(line);
        depth +=
            code.matches(['(', '[']).count() as isize - code.matches([')', ']']).count() as isize;
        let goes_on = line.ends_with("\\\n")
            || (has_brackets && depth > 0)
            || (is_make && text[end..].starts_with('\t'));
        if !goes_on || end == text.len() {
            statements.push(&text[start..end]);
            (start, depth) = (end, 0);
        }
    }
    statements
}

/// Each word or mark, with the space before it.
fn tokens(text: &str) -> Vec<&str> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"\s*(?:[^\s()\[\],;:'"]+|\S)|\s+"#).expect("a valid pattern")
    });
    TOKEN.find_iter(text).map(|token| token.as_str()).collect()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "()[],;:'\"\\".contains(c));
    words.filter(|word| !word.is_empty())
}

pub fn without_comments(text: &str) -> String {
    text.lines().flat_map(|line| [line.split('#').next().unwrap_or_default(), "\n"]).collect()
}

pub fn links(command: &str) -> bool {
    listed(LINKS, command)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{compose, pieces};

    const TEXT: &str = r"(test_b|a\.c|b\.c|if|#|é|[ \t\n\\():]){0,20}";

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn the_pieces_make_up_both_texts(path in "Makefile|CMakeLists\\.txt", old in TEXT, new in TEXT) {
            let pieces = pieces(&path, [&old, &new], Some(&["test_b".into()].into()), |_, _| true);
            prop_assert_eq!(compose(&pieces, |_, piece| piece.side.is_some()), old);
            prop_assert_eq!(compose(&pieces, |_, _| false), new);
        }
    }
}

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
const BUILD_INPUTS: &str = "c cc cpp cxx h hpp o a java s S";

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
        (0..changes.len()).filter(|it| changes[*it].old != changes[*it].new).collect();
    for (count, &index) in changed.iter().enumerate() {
        let is_harness = count >= MAX_QUESTIONS
            || matters(texts[0], &compose(&changes, |other, _| other != index))
            || matters(&compose(&changes, |other, _| other == index), texts[1]);
        changes[index].side = Some(if is_harness { Side::Harness } else { Side::Code });
    }
    // An `if` and its `endif` stand or fall together.
    let is_condition = |piece: &Piece| {
        piece.side.is_some()
            && [&piece.old, &piece.new]
                .iter()
                .any(|it| words(it).next().is_some_and(|it| listed(CONDITIONS, it)))
    };
    if changes.iter().any(|piece| piece.side == Some(Side::Harness) && is_condition(piece)) {
        changes
            .iter_mut()
            .filter(|it| is_condition(it))
            .for_each(|it| it.side = Some(Side::Harness));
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
        capture_diff_slices(Algorithm::Myers, old, new).into_iter().map(|it| it.as_tag_tuple());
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
        let start = |text| {
            words(text).take(if statement.contains('(') && !statement.contains("$(") {
                2
            } else {
                1
            })
        };
        let heir = new.iter().position(|other| start(other).eq(start(statement)));
        let (before, rest) = new.split_at(heir.unwrap_or(0));
        let (heir, rest) = rest.split_at(usize::from(heir.is_some()));
        pieces.extend(before.iter().map(|added| piece(&[], &[added])));
        pieces.push(piece(&[statement], heir));
        new = rest;
    }
    pieces.extend(new.iter().map(|added| piece(&[], &[added])));
    pieces
}

/// Gives the words of a changed statement that name files to the side of those files.
fn refine(statement: Piece, tests: &HashSet<String>) -> Vec<Piece> {
    let Some(side) = statement.side else { return vec![statement] };
    let side_of = |word: &str| match word {
        _ if tests.contains(stem(word)) => Some(Side::Tests),
        _ if listed(BUILD_INPUTS, extension(word)) && !has_part(word, "test*") => Some(Side::Code),
        _ => matches("-l* -L* -pthread", word).then_some(Side::Code),
    };
    if statement.old.is_empty() || statement.new.is_empty() {
        let plain = without_comments(&(statement.old.clone() + &statement.new));
        let names = |wanted| words(&plain).any(|word| side_of(word) == Some(wanted));
        let side = match statement.new.is_empty() {
            _ if names(Side::Tests) => Side::Tests,
            false if names(Side::Code) && !has_part(&plain, ESCAPES) => Side::Code,
            _ => side,
        };
        return vec![Piece { side: Some(side), ..statement }];
    }
    let judged = |old: &[&str], new: &[&str]| {
        let sides: Vec<_> = old.iter().chain(new).flat_map(|it| words(it)).map(side_of).collect();
        let side = match () {
            _ if sides.contains(&Some(Side::Tests)) => Side::Tests,
            _ if !sides.is_empty() && !sides.contains(&None) => Side::Code,
            _ => side,
        };
        Piece { side: Some(side), ..piece(old, new) }
    };
    hunks(&tokens(&statement.old), &tokens(&statement.new), |old, new| {
        let is_list = old.is_empty()
            && new.iter().all(|it| it.trim() == "\\" || side_of(it.trim()).is_some());
        if !is_list || new.iter().any(|it| it.contains('\n')) {
            return vec![judged(old, new)];
        }
        new.iter().map(|word| judged(&[], &[word])).collect()
    })
}

/// The statements of a file, with their line ends. A rule of a Makefile is one, with its commands.
pub fn cut<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    let [is_make, has_brackets] = [MAKEFILES, BUILD_FILES].map(|it| matches(it, file_name(path)));
    let (mut statements, mut start, mut end, mut depth) = (Vec::new(), 0, 0, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        let code = without_comments(line);
        depth +=
            code.matches(['(', '[']).count() as isize - code.matches([')', ']']).count() as isize;
        let goes_on = line.ends_with("\\\n")
            || has_brackets && depth > 0
            || is_make && text[end..].starts_with('\t');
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

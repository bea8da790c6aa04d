//! Choosing unchanged tests to run beside the new ones, as a control.
//!
//! If the work has migrated a database, the old code fails every test that uses the database. A new
//! test would then seem to show the change, even if it is a mere copy of an old one. The old test
//! that is most like it fails there too, and so gives that away.

use std::collections::HashSet;

use super::choice::TestFile;
use super::diff::Diff;
use super::file::NEW;
use super::roles::{self, FileRole};
use super::suite::pairing::TestCode;
use crate::syntax::source::{Kind, Outline, language};
use crate::syntax::text::identifiers;

/// So many files are parsed at most: those that have the most words of the new tests.
const MAX_CANDIDATES: usize = 8;

/// So many of the written tests are compared at most.
const MAX_WRITTEN: usize = 20;

/// An old test is a twin of a new one if it has this many percent of its words.
const TWIN_LIKENESS: usize = 75;

impl Diff<'_> {
    /// The unchanged file with the test that is most like a written one. `None` if the `chosen`
    /// files have unchanged tests of their own, and no other file has a closer twin.
    pub fn companion_of(&self, chosen: &[TestFile]) -> Option<TestFile> {
        let (mut written, mut unchanged) = (Vec::new(), Vec::new());
        for file in chosen {
            let change = self.change_to(&file.path)?;
            let known = TestCode::old_fingerprints(change);
            for test in TestCode::all(change, NEW).filter(TestCode::is_test) {
                let is_unchanged = known.contains(&test.item.shape.fingerprint);
                let list = if is_unchanged { &mut unchanged } else { &mut written };
                list.push(words_of(test.text, &test.item.name));
            }
        }
        written.truncate(MAX_WRITTEN);
        if written.is_empty() {
            return None;
        }
        let likeness = |old: &HashSet<&str>| {
            let percent =
                |new: &HashSet<&str>| 100 * new.intersection(old).count() / new.len().max(1);
            written.iter().map(percent).max().unwrap_or(0)
        };
        // A file must beat this to be of any use. With no unchanged test at hand, any will do.
        let mut to_beat =
            unchanged.iter().map(likeness).max().map(|own| own.max(TWIN_LIKENESS - 1));

        let mut candidates = self.base.texts(|path| self.is_unchanged_test_file(path));
        candidates.sort_by_cached_key(|(_, text)| {
            (std::cmp::Reverse(likeness(&identifiers(text).collect())), text.len())
        });
        let mut companion = None;
        for (path, text) in candidates.iter().take(MAX_CANDIDATES) {
            let mut tests = Outline::of(language(path)?, text).items;
            tests.retain(|item| item.kind == Kind::Test);
            let words = tests.iter().map(|test| words_of(&text[test.span.clone()], &test.name));
            let best = words.map(|words| likeness(&words)).max();
            if best > to_beat {
                to_beat = best;
                let tests = tests.into_iter().map(|test| test.name).collect();
                companion = Some(TestFile { path: (*path).to_owned(), tests });
            }
        }
        companion
    }

    fn is_unchanged_test_file(&self, path: &str) -> bool {
        language(path).is_some()
            && self.scope.role(path) == FileRole::Test
            && !roles::is_setup(path)
            && !roles::is_in_data(path)
            && self.change_to(path).is_none()
    }
}

/// The words of a test, without its title and its numbers, in which a copy would differ.
fn words_of<'t>(text: &'t str, title: &str) -> HashSet<&'t str> {
    let (before, after) = text.split_once(title).unwrap_or(("", text));
    let words = identifiers(before).chain(identifiers(after));
    words.filter(|word| !word.starts_with(|letter: char| letter.is_ascii_digit())).collect()
}

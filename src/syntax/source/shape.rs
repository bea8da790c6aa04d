//! Code in a form that no formatter changes: a tree of words without layout or comments.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::syntax::text::listed;

/// How the words start that check a result, in lower case.
const CHECKS: &str =
    "expect should must wont refute raise warns throw panic unwrap verify check require fail";

/// Whole words that do.
const CHECKING_WORDS: &str = "? is_expected Error Errorf Fatal Fatalf abort exit EXIT_FAILURE";

/// The first word of a test that its own heading keeps from running or from counting.
pub(super) const DISABLED: &str = "#disabled";

/// A word, or a sequence of shapes. Shapes are equal wherever they stand.
#[derive(Clone, Debug)]
pub struct Shape {
    /// Empty for a sequence. A string starts with `"`, so it equals no name.
    pub word: String,
    pub parts: Vec<Shape>,
    pub line: usize,
    pub fingerprint: u64,
    /// Its parts are statements or rows, so more of them leave it what it was.
    is_list: bool,
}

/// Something new in a list, and the old part that comes next.
pub type AddedPart<'a> = (&'a Shape, Option<&'a Shape>);

impl Shape {
    pub(super) fn word(word: String, line: usize) -> Self {
        Self::new(word, Vec::new(), line, false)
    }

    /// Brackets around a single part say nothing, so they are dropped.
    pub(super) fn sequence(parts: Vec<Self>, line: usize, is_list: bool) -> Self {
        match <[Self; 1]>::try_from(parts) {
            Ok([only]) => only,
            Err(parts) => Self::new(String::new(), parts, line, is_list),
        }
    }

    fn new(word: String, parts: Vec<Self>, line: usize, is_list: bool) -> Self {
        let mut hasher = DefaultHasher::new();
        word.hash(&mut hasher);
        parts.iter().for_each(|part| part.fingerprint.hash(&mut hasher));
        Self { word, parts, line, fingerprint: hasher.finish(), is_list }
    }

    /// Itself and all its parts, in the order of the text.
    pub fn descendants(&self) -> impl Iterator<Item = &Self> {
        let mut open = vec![self];
        std::iter::from_fn(move || {
            open.pop().inspect(|shape| open.extend(shape.parts.iter().rev()))
        })
    }

    pub fn leaves(&self) -> impl Iterator<Item = &Self> {
        self.descendants().filter(|shape| !shape.word.is_empty())
    }

    /// Its names, keywords, numbers and operators, in order.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.leaves().map(|leaf| leaf.word.as_str()).filter(|word| !word.starts_with('"'))
    }

    /// Whether it checks anything by itself. In doubt it does.
    pub fn asserts(&self) -> bool {
        self.asserts_with(|_| false)
    }

    pub fn is_disabled(&self) -> bool {
        self.words().next() == Some(DISABLED)
    }

    /// The same, where more words are known to check a result.
    pub(super) fn asserts_with(&self, is_assertion: impl Fn(&str) -> bool) -> bool {
        if self.is_disabled() {
            return false;
        }
        let (mut open, mut words) = (vec![self], Vec::new());
        while let Some(shape) = open.pop() {
            open.extend(shape.parts.iter().rev().filter(|part| !part.is_tautology()));
            words.extend(
                Some(shape.word.as_str()).filter(|word| !word.is_empty() && !word.starts_with('"')),
            );
        }
        // Nothing runs after a skip that no condition precedes.
        let mut start = words.windows(3).take_while(|three| !listed("if switch select", three[0]));
        let skip =
            start.position(|three| matches!(three, ["t", ".", "Skip" | "Skipf" | "SkipNow"]));
        words.truncate(skip.unwrap_or(usize::MAX));
        // A test that uses its `t`, beyond naming it, checks through it or lets others do so.
        words.iter().filter(|word| **word == "t").count() > 1
            || words.iter().any(|word| checks_a_result(word) || is_assertion(word))
    }

    /// Whether it asserts what is plainly true, or holds a name against itself.
    fn is_tautology(&self) -> bool {
        let words = self.leaves().map(|leaf| leaf.word.as_str());
        let words = words.filter(|word| !matches!(*word, "!" | "self" | "."));
        // A call without arguments has no words, and two calls that look alike may well differ.
        let has_call =
            || self.descendants().any(|shape| shape.word.is_empty() && shape.parts.is_empty());
        let is_trivial = match words.take(5).collect::<Vec<_>>()[..] {
            ["assert" | "assertTrue", "true" | "True" | "1"] => true,
            ["assert", left, "==" | "===" | "is", right]
            | ["assertEqual" | "assertEquals" | "assert_eq" | "assert_equal", left, right]
            | ["expect", left, "toBe" | "toEqual", right] => left == right,
            _ => false,
        };
        is_trivial && !has_call()
    }

    /// The statements and rows that `new` has gained, if it differs in nothing else.
    pub fn additions<'a>(&'a self, new: &'a Self) -> Option<Vec<AddedPart<'a>>> {
        let mut additions = Vec::new();
        if self == new {
            return Some(additions);
        }
        if !new.is_list {
            (!new.parts.is_empty() && new.parts.len() == self.parts.len()).then_some(())?;
            for (old, new) in self.parts.iter().zip(&new.parts) {
                additions.extend(old.additions(new)?);
            }
            return Some(additions);
        }
        let mut old = if self.is_list { &self.parts } else { std::slice::from_ref(self) };
        for part in &new.parts {
            match old.first().and_then(|next| next.additions(part)) {
                Some(within) => {
                    additions.extend(within);
                    old = &old[1..];
                }
                None => additions.push((part, old.first())),
            }
        }
        old.is_empty().then_some(additions)
    }

    /// The line on which `new` first departs from this shape.
    pub fn first_difference(&self, new: &Self) -> usize {
        let differing = self.leaves().zip(new.leaves()).find(|(old, new)| old != new);
        differing.map_or(new.line, |(_, new)| new.line)
    }
}

pub(super) fn checks_a_result(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    listed(CHECKING_WORDS, word)
        || ["assert", "snapshot"].iter().any(|part| lower.contains(part))
        || CHECKS.split(' ').chain(["// output"]).any(|start| lower.starts_with(start))
}

impl PartialEq for Shape {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
    }
}

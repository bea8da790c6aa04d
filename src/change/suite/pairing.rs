//! Which item of the present is which of the base, in time that grows with their number.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::change::file::{Change, NEW, OLD};
use crate::syntax::source::{Kind, Outline, OutlineItem};

/// An item of test code, in the old or the new form of its file.
#[derive(Clone, Copy)]
pub struct TestCode<'a> {
    pub change: &'a Change,
    pub outline: &'a Outline,
    pub item: &'a OutlineItem,
    pub text: &'a str,
}

/// An item in the base and in the present. At least one of the two is there.
pub type Pair<'a> = [Option<TestCode<'a>>; 2];

/// What two items must have in common to be one.
#[derive(Clone, Copy, PartialEq)]
enum Trait {
    Path,
    Groups,
    Name,
    Shape,
    /// Both are tests. A helper is known only by its name or its file.
    Test,
}

/// From the surest sign to the weakest: untouched, moved, edited, renamed, moved and edited.
const ROUNDS: [&[Trait]; 7] = {
    use Trait::*;
    [
        &[Path, Groups, Name, Shape],
        &[Path, Name, Shape],
        &[Name, Shape],
        &[Path, Groups, Name],
        &[Test, Shape],
        &[Test, Path, Name],
        &[Test, Name],
    ]
};

impl<'a> TestCode<'a> {
    /// An item of the present file that has one of these is as it was.
    pub fn old_fingerprints(change: &'a Change) -> HashSet<u64> {
        Self::all(change, OLD).map(|old| old.item.shape.fingerprint).collect()
    }

    /// The test code of one form of a file, [`OLD`] or [`NEW`].
    pub fn all(change: &'a Change, form: usize) -> impl Iterator<Item = Self> + Clone {
        change.outlines.iter().flat_map(move |outlines| {
            let (outline, text) = (&outlines[form], change.texts()[form]);
            let items = outline.items.iter().filter(|item| item.is_test_code);
            items.map(move |item| Self { change, outline, item, text: &text[item.span.clone()] })
        })
    }

    pub fn is_test(&self) -> bool {
        matches!(self.item.kind, Kind::Test | Kind::Example)
    }

    /// The names of the groups around it, from the inside out.
    pub fn groups(&self) -> Vec<&'a str> {
        self.outline.around(self.item).map(|group| group.name.as_str()).collect()
    }

    fn key(&self, traits: &[Trait]) -> Option<impl Eq + std::hash::Hash + use<'a>> {
        let has = |wanted| traits.contains(&wanted);
        if has(Trait::Test) && !self.is_test() {
            return None;
        }
        Some((
            self.item.kind,
            has(Trait::Path).then_some(self.change.path.as_str()),
            has(Trait::Groups).then(|| self.groups()),
            has(Trait::Name).then_some(self.item.name.as_str()),
            has(Trait::Shape).then_some(self.item.shape.fingerprint),
        ))
    }
}

/// Every item of test code in the changed files, in the order of files and lines.
pub fn pairs(changes: &[Change]) -> Vec<Pair<'_>> {
    let items = |form| changes.iter().flat_map(move |change| TestCode::all(change, form));
    let mut pairs: Vec<Pair> = items(OLD).map(|old| [Some(old), None]).collect();
    let mut added: Vec<_> = items(NEW).collect();
    for traits in ROUNDS {
        let mut waiting: HashMap<_, VecDeque<_>> = HashMap::new();
        for [old, new] in pairs.iter_mut().filter(|[_, new]| new.is_none()) {
            if let Some(key) = old.and_then(|old| old.key(traits)) {
                waiting.entry(key).or_default().push_back(new);
            }
        }
        added.retain(|new| {
            let place = new.key(traits).and_then(|key| waiting.get_mut(&key)?.pop_front());
            let Some(place) = place else { return true };
            *place = Some(*new);
            false
        });
    }
    pairs.extend(added.into_iter().map(|new| [None, Some(new)]));
    pairs.sort_by_key(|[old, new]| new.or(*old).map(|code| (&code.change.path, code.item.line)));
    pairs
}

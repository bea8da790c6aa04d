//! The present code with its new and changed functions made to fail. Tests that still pass on it
//! never run the change.

use std::collections::HashSet;

use super::file::{Change, NEW, OLD};
use super::roles::Role;
use super::suite::pairing::Spot;
use super::words::stem;
use crate::model::mix::{Blob, Mix};
use crate::syntax::source::{Item, Kind, Outline, language};

pub struct Hollow {
    pub mix: Mix,
    /// A changed file of tests names a new function, or the new class or file that holds it. Such a
    /// test can fail on the old code without running anything.
    pub is_named: bool,
}

/// `None` if no function is new or changed in a language that can be parsed.
pub fn of<'a>(code: impl Iterator<Item = &'a Change>, all: &[Change]) -> Option<Hollow> {
    // A text with bytes that could not be decoded cannot be written back.
    let is_exact =
        |it: &Change| !it.is_opaque() && it.new.iter().all(|it| it.undecoded().is_empty());
    let outlined = |change: &'a Change| {
        let language = language(&change.path)?;
        Some((change, change.texts().map(|text| Outline::of(language, text))))
    };
    let sources = code.filter(|it| it.role == Role::Source && is_exact(it) && !it.is_outside);
    let files: Vec<_> = sources.filter_map(outlined).collect();
    let old_code = files.iter().flat_map(|(change, outlines)| product(change, outlines, OLD));
    let old_code: HashSet<_> = old_code.map(|(key, _)| key).collect();
    let (mut mix, mut new_names) = (Mix::new(), HashSet::new());
    for (change, outlines) in &files {
        let names: HashSet<_> = product(change, outlines, OLD).map(|(key, _)| key.0).collect();
        let mut insertions = Vec::new();
        for (key, item) in product(change, outlines, NEW).filter(|(key, _)| !old_code.contains(key))
        {
            if matches!(item.kind, Kind::Function | Kind::Test) && !item.hollowing.is_empty() {
                let path = &key.0;
                let new = (0..path.len()).filter(|at| !names.contains(&path[*at..]));
                new_names.extend(new.filter_map(|at| words(path[at]).last()));
                new_names.extend(words(stem(&change.path)).filter(|_| change.old.is_none()));
                insertions.extend(&item.hollowing);
            }
        }
        insertions.sort_by_key(|(offset, _)| *offset);
        let (text, mut hollowed, mut done) = (change.new_text(), String::new(), 0);
        for (offset, failure) in insertions {
            hollowed.extend([&text[done..*offset], failure]);
            done = *offset;
        }
        if let Some(new) = &change.new
            && done > 0
        {
            let bytes = (hollowed + &text[done..]).into();
            mix.insert(change.path.clone(), Some(Blob { mode: new.mode, bytes }));
        }
    }
    let whole = all.iter().filter(|change| change.role == Role::Test).map(Change::new_text);
    let inline = all.iter().flat_map(|change| Spot::all(change, NEW)).map(|spot| spot.text);
    let is_named = whole.chain(inline).flat_map(words).any(|word| new_names.contains(word));
    (!mix.is_empty()).then_some(Hollow { mix, is_named })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// An item's full name and its shape.
type Key<'a> = (Vec<&'a str>, u64);

/// The items that are not test code in one form of a file, [`OLD`] or [`NEW`].
fn product<'a>(
    change: &'a Change,
    outlines: &'a [Outline; 2],
    form: usize,
) -> impl Iterator<Item = (Key<'a>, &'a Item)> {
    let outline = change.outlines.as_ref().map_or(&outlines[form], |marked| &marked[form]);
    outline.items.iter().filter(|item| !item.is_test_code).map(move |item| {
        let names = [item].into_iter().chain(outline.around(item)).map(|it| it.name.as_str());
        ((names.collect(), item.shape.fingerprint), item)
    })
}

//! The present code with its new and changed functions made to fail. Tests that still pass on it
//! never run the change.

use std::collections::HashSet;

use super::file::{Change, NEW, OLD};
use super::roles::Role;
use super::suite::pairing::TestCode;
use super::words::stem;
use crate::model::mix::{Blob, Mix};
use crate::syntax::source::{Item, Kind, Outline, language};
use crate::syntax::text::identifiers;

pub struct Hollow {
    pub mix: Mix,
    /// A changed file of tests names a new function, or the new class or file that holds it. Such a
    /// test can fail on the old code without running anything.
    pub is_named: bool,
}

/// `None` if no function is new or changed in a language that can be parsed.
pub fn of<'a>(code: impl Iterator<Item = &'a Change>, all: &[Change]) -> Option<Hollow> {
    let outlined = |change: &'a Change| {
        let language = language(&change.path)?;
        Some((change, change.texts().map(|text| Outline::of(language, text))))
    };
    let files: Vec<_> =
        code.filter(|change| can_be_rewritten(change)).filter_map(outlined).collect();
    let old_code = files.iter().flat_map(|(change, outlines)| product(change, outlines, OLD));
    let old_code: HashSet<_> = old_code.map(|(key, _)| key).collect();
    let (mut mix, mut new_names) = (Mix::new(), HashSet::new());
    for (change, outlines) in &files {
        let old_names: HashSet<_> =
            product(change, outlines, OLD).map(|(key, _)| key.names).collect();
        let mut insertions = Vec::new();
        for (key, item) in product(change, outlines, NEW) {
            let is_function = matches!(item.kind, Kind::Function | Kind::Test);
            if !is_function || item.hollowing.is_empty() || old_code.contains(&key) {
                continue;
            }
            for (depth, name) in key.names.iter().enumerate() {
                if !old_names.contains(&key.names[depth..]) {
                    new_names.extend(identifiers(name).last());
                }
            }
            if change.old.is_none() {
                new_names.extend(identifiers(stem(&change.path)));
            }
            insertions.extend(&item.hollowing);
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
    let inline = all.iter().flat_map(|change| TestCode::all(change, NEW)).map(|code| code.text);
    let is_named = whole.chain(inline).flat_map(identifiers).any(|word| new_names.contains(word));
    (!mix.is_empty()).then_some(Hollow { mix, is_named })
}

/// A text with bytes that could not be decoded cannot be written back as it was.
fn can_be_rewritten(change: &Change) -> bool {
    let is_exact = !change.is_opaque() && change.new.iter().all(|new| new.undecoded().is_empty());
    change.role == Role::Source && is_exact && !change.is_outside
}

/// Two items with the same key are the same code, in whatever file they stand.
#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    /// Its own name, and then those of the items around it.
    names: Vec<&'a str>,
    shape: u64,
}

/// The items that are not test code in one form of a file, [`OLD`] or [`NEW`].
fn product<'a>(
    change: &'a Change,
    outlines: &'a [Outline; 2],
    form: usize,
) -> impl Iterator<Item = (Key<'a>, &'a Item)> {
    let outline = change.outlines.as_ref().map_or(&outlines[form], |marked| &marked[form]);
    outline.items.iter().filter(|item| !item.is_test_code).map(move |item| {
        let names = [item].into_iter().chain(outline.around(item)).map(|item| item.name.as_str());
        (Key { names: names.collect(), shape: item.shape.fingerprint }, item)
    })
}

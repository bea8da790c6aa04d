//! The present code with its new and changed functions made to fail. Tests that still pass on it
//! never run the change.

use std::collections::HashSet;

use super::change::Change;
use super::scope::Role;
use super::words::{extension, listed};
use crate::model::mix::Mix;
use crate::syntax::source::{Item, Kind, Outline, language};

/// What no test is expected to run.
const DOCUMENTS: &str = "md rst txt adoc lock sum";

pub struct Hollow {
    pub mix: Mix,
    /// Some function has a name that its file did not have.
    pub has_new_function: bool,
    /// Every change to the code lies in a function that now fails, in an import or in a document.
    pub is_all_functions: bool,
}

/// `None` if no function is new or changed in a language that can be parsed.
pub fn of<'a>(code: impl Iterator<Item = &'a Change>) -> Option<Hollow> {
    let mut hollow = Hollow { mix: Mix::new(), has_new_function: false, is_all_functions: true };
    let mut files = Vec::new();
    for change in code {
        // A text with bytes that could not be decoded cannot be written back.
        let is_exact = !change.is_opaque() && change.new.iter().all(|it| it.undecoded().is_empty());
        match language(&change.path)
            .filter(|_| change.role == Role::Source && is_exact && !change.is_outside)
        {
            Some(language) => {
                files.push((change, change.texts().map(|it| Outline::of(language, it))))
            }
            None => hollow.is_all_functions &= listed(DOCUMENTS, extension(&change.path)),
        }
    }
    let [old_code, new_code] = [0, 1].map(|form| -> HashSet<_> {
        let all = files.iter().flat_map(|(change, outlines)| product(change, outlines, form));
        all.map(|(key, _)| key).collect()
    });
    for (change, outlines) in &files {
        let is_inert =
            |item: &Item| matches!(item.kind, Kind::Function | Kind::Import | Kind::Group);
        let mut gone = product(change, outlines, 0).filter(|(key, _)| !new_code.contains(key));
        hollow.is_all_functions &= gone.all(|(_, item)| is_inert(item) && item.kind != Kind::Group);
        let names: HashSet<_> = product(change, outlines, 0).map(|(key, _)| key.0).collect();
        let mut insertions = Vec::new();
        for (key, item) in product(change, outlines, 1).filter(|(key, _)| !old_code.contains(key)) {
            if matches!(item.kind, Kind::Function | Kind::Test) && !item.hollowing.is_empty() {
                hollow.has_new_function |= !names.contains(&key.0);
                insertions.extend(&item.hollowing);
            } else {
                hollow.is_all_functions &= is_inert(item);
            }
        }
        insertions.sort_by_key(|(offset, _)| *offset);
        let (text, mut hollowed, mut done) = (change.new_text(), String::new(), 0);
        for (offset, failure) in insertions {
            hollowed.extend([&text[done..*offset], failure]);
            done = *offset;
        }
        if done > 0 {
            hollow.mix.insert(change.path.clone(), Some((hollowed + &text[done..]).into()));
        }
    }
    (!hollow.mix.is_empty()).then_some(hollow)
}

/// An item's full name and its shape.
type Key<'a> = (Vec<&'a str>, u64);

/// The items that are not test code, in the old form of a file (0) or the new (1).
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

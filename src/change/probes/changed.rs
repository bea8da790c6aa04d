//! Which parts of the present code are new or changed. Code that has only moved within its file, or
//! whose file was renamed, is neither. In another file it may lack an import, so there it is new.

use std::collections::{BTreeSet, HashMap};

use super::source_file::SourceFile;
use crate::change::file::{NEW, OLD};
use crate::syntax::source::PartKind;

/// The index of a file, and of one of its parts.
type Position = (usize, usize);

/// Each old part accounts for one new part, so that a copy of old code is new. The nearest are
/// paired first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Distance {
    Branch,
    Function,
    File,
}

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    kind: PartKind,
    fingerprint: u64,
    /// `None` for a file that is new or deleted, since the two may be one that was renamed.
    file: Option<usize>,
    function: Option<&'a str>,
    parent: Option<u64>,
}

/// For each file, the indices of its changed parts.
pub fn parts(files: &[SourceFile]) -> Vec<BTreeSet<usize>> {
    let [mut old, mut new] = [OLD, NEW].map(|form| {
        let mut places = BTreeSet::new();
        for (index, file) in files.iter().enumerate() {
            places.extend(file.parts(form).map(|(part, _)| (index, part)));
        }
        places
    });
    for distance in [Distance::Branch, Distance::Function, Distance::File] {
        let mut unpaired = HashMap::<_, Vec<_>>::new();
        for &place in old.iter().rev() {
            unpaired.entry(key(files, OLD, place, distance)).or_default().push(place);
        }
        new.retain(|&place| {
            let former = unpaired.get_mut(&key(files, NEW, place, distance)).and_then(Vec::pop);
            !former.is_some_and(|former| old.remove(&former))
        });
    }
    let mut changed = vec![BTreeSet::new(); files.len()];
    for (file, part) in new {
        // A part of unchanged code is unchanged, even if another has taken its old form.
        let parent = files[file].surveys[NEW].parts[part].parent;
        if parent.is_none_or(|parent| changed[file].contains(&parent)) {
            changed[file].insert(part);
        }
    }
    changed
}

fn key<'a>(
    files: &'a [SourceFile],
    form: usize,
    (file, part): Position,
    distance: Distance,
) -> Key<'a> {
    let parts = &files[file].surveys[form].parts;
    let part = &parts[part];
    let change = files[file].change;
    let stays = change.old.is_some() && change.new.is_some();
    let file = stays.then_some(file);
    let mut key =
        Key { kind: part.kind, fingerprint: part.fingerprint, file, function: None, parent: None };
    if distance <= Distance::Function {
        key.function = Some(&part.name);
    }
    if distance == Distance::Branch {
        key.parent = part.parent.map(|parent| parts[parent].fingerprint);
    }
    key
}

//! Reading the base that the guard of release 0.1.0 kept beside a run's snapshots.
//!
//! Only that base has the ignored files of a check, and the tests that the run had inherited.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::runs::Run;
use crate::sys::files;

#[derive(Deserialize)]
struct Index {
    entries: BTreeMap<String, Entry>,
}

/// It was stored as a list, in this order.
#[derive(Deserialize)]
struct Entry {
    _stamp: IgnoredAny,
    _digest: IgnoredAny,
    copy: Option<Span>,
}

#[derive(Deserialize)]
struct Span {
    offset: usize,
    length: usize,
}

/// What these files held in that base, with `None` for one that it lacked. A file of which it kept
/// no copy is left out, and so is every file of a later run.
pub fn originals<'a>(
    run: &Run,
    paths: impl Iterator<Item = &'a String>,
) -> Result<BTreeMap<String, Option<Vec<u8>>>> {
    let (folder, mut originals) = (run.of_place("guard"), BTreeMap::new());
    let Some(Index { entries }) = files::read_json(&folder.join("baseline.json"))? else {
        return Ok(originals);
    };
    let pack = fs_err::read(folder.join("baseline.pack"))?;
    for path in paths {
        let bytes = match entries.get(path) {
            None => None,
            Some(Entry { copy: None, .. }) => continue,
            Some(Entry { copy: Some(Span { offset, length }), .. }) => {
                let bytes = pack.get(*offset..offset.saturating_add(*length));
                Some(bytes.with_context(|| format!("{} is damaged", folder.display()))?.to_vec())
            }
        };
        originals.insert(path.clone(), bytes);
    }
    Ok(originals)
}

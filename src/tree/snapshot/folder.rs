//! Git's tree objects, each of which lists one folder.

use std::collections::BTreeMap;

use super::loose::{Id, Object};
use crate::sys::names;

const FOLDER_MODE: &str = "40000";

#[derive(Clone, PartialEq, Eq)]
pub struct Entry {
    /// In octal, as git writes it.
    pub mode: String,
    pub id: Id,
}

impl Entry {
    pub fn of_folder(id: Id) -> Self {
        Self { mode: FOLDER_MODE.into(), id }
    }

    pub fn is_folder(&self) -> bool {
        self.mode == FOLDER_MODE
    }
}

#[derive(Clone, Default)]
pub struct Folder {
    /// By their names.
    pub entries: BTreeMap<String, Entry>,
}

impl Folder {
    /// Each entry is a mode, a space, a name, a NUL and an id.
    pub fn parse(mut content: &[u8]) -> Option<Self> {
        let mut entries = Vec::new();
        while !content.is_empty() {
            let end = content.iter().position(|&byte| byte == 0)?;
            let (id, rest) = content[end + 1..].split_first_chunk()?;
            let label = names::text(&content[..end]);
            let (mode, name) = label.split_once(' ')?;
            entries.push((name.to_owned(), Entry { mode: mode.to_owned(), id: *id }));
            content = rest;
        }
        Some(Self { entries: BTreeMap::from_iter(entries) })
    }

    pub fn object(&self) -> Object {
        let mut entries: Vec<_> = self.entries.iter().collect();
        // Git sorts a folder as if its name ended in a slash.
        entries.sort_by_cached_key(|(name, entry)| {
            let mut key = names::bytes(name);
            key.extend(entry.is_folder().then_some(b'/'));
            key
        });
        let mut content = Vec::new();
        for (name, Entry { mode, id }) in entries {
            for part in [mode.as_bytes(), b" ", &names::bytes(name), b"\0", id] {
                content.extend_from_slice(part);
            }
        }
        Object::new("tree", &content)
    }
}

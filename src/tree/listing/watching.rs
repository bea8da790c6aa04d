//! Which files are watched although they are not the project's own.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use super::rules;
use crate::model::snapshots::{Origin, Watchlist};
use crate::syntax::text::matches;
use crate::sys::names;

/// The default watches nothing.
#[derive(Default, Serialize, Deserialize)]
pub struct Watching {
    list: Watchlist,
    /// The text of each `.gitignore` when the run started, by its folder.
    rules_at_start: BTreeMap<String, String>,
}

impl Watching {
    /// Starts to watch what the list names, and whatever is ignored from now on. `folders` are the
    /// project's.
    pub fn start<'a>(top: &Path, list: Watchlist, folders: impl Iterator<Item = &'a Path>) -> Self {
        let mut rules_at_start = BTreeMap::new();
        for folder in folders {
            let text = rules::text_of(&top.join(folder).join(".gitignore"));
            if !text.is_empty() {
                rules_at_start.insert(names::of(folder), text);
            }
        }
        Self { list, rules_at_start }
    }

    /// False if only single files are watched, so that nothing ignored need be searched.
    pub(super) fn searches(&self) -> bool {
        !self.list.file_names.is_empty()
    }

    pub(super) fn rules_at_start(&self, folder: &Path) -> &str {
        self.rules_at_start.get(&names::of(folder)).map_or("", String::as_str)
    }

    pub(super) fn single_files(&self) -> impl Iterator<Item = &String> {
        self.list.files.iter()
    }

    pub(super) fn wants_file(&self, path: &Path, name: &str) -> bool {
        matches(&self.list.file_names, name)
            || self.list.whole_folders.iter().any(|folder| path.starts_with(names::path(folder)))
    }

    /// Whether the folder, or one above it, has a name such as `tests` or is named by its path.
    pub(super) fn wants_folder(&self, path: &Path) -> bool {
        let is_listed = |name: &std::ffi::OsStr| {
            matches(&self.list.folder_names, name.to_str().unwrap_or_default())
        };
        path.iter().any(is_listed)
            || self.named_folders().any(|folder| path.starts_with(names::path(folder)))
    }

    pub(super) fn is_named_folder(&self, path: &Path) -> bool {
        self.named_folders().any(|folder| path == names::path(folder))
    }

    /// Whether a named folder is this one, or lies below it.
    pub(super) fn leads_to_named_folder(&self, path: &Path) -> bool {
        self.named_folders().any(|folder| names::path(folder).starts_with(path))
    }

    fn named_folders(&self) -> impl Iterator<Item = &String> {
        self.list.folders.iter().chain(&self.list.whole_folders)
    }
}

/// Why a single file that the walk has not come across is not one of the project's.
pub fn origin_of(top: &Path, path: &Path) -> Origin {
    let is_beyond =
        |part| part == Component::ParentDir || part == Component::Normal(".git".as_ref());
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != Path::new(""));
    if path.components().any(is_beyond) || folders.any(|folder| top.join(folder).is_symlink()) {
        Origin::Outside
    } else if top.join(path).is_symlink() {
        Origin::Linked
    } else {
        Origin::Ignored
    }
}

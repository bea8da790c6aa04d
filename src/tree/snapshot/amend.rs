//! Making a tree from another and a few edits, as [loose](super::loose) objects.
//!
//! Only the folders above the edited files are read and written again. Those that an earlier edit
//! has left loose need no process. Git is asked for all others at once, and they are left loose too,
//! for the patch from the base.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::folder::{Entry, Folder};
use super::loose::{self, Object};
use super::store::Imported;
use crate::model::mix::Blob;
use crate::model::snapshots::Snapshots;
use crate::sys::{files, names};

/// A file's new content, or its deletion.
pub struct Edit {
    pub name: String,
    pub blob: Option<Blob>,
}

/// The folders above the edits by their paths, so each comes before those in it.
type Folders<'a> = BTreeMap<&'a str, Folder>;

impl Snapshots {
    /// Gives what [`Self::import`] gives for the same edits, with every edited path asked about.
    /// No file may be written below another that is written.
    pub(super) fn amend(&self, base: &str, edits: &[Edit]) -> Result<Imported> {
        // Until the tree is listed, a repack would take its objects for garbage.
        let _lock = self.lock_store()?;
        let before = self.folders_above(base, edits)?;
        let mut after = before.clone();
        for Edit { name, blob } in edits {
            let entry = match blob {
                Some(blob) => Some(self.store_file(blob, entry_at(&before, name))?),
                None => None,
            };
            set_entry(&mut after, name, entry);
        }
        // A folder's id depends on those of the folders in it, so the deepest come first.
        for path in before.keys().rev().filter(|path| !path.is_empty()) {
            if !after[path].entries.is_empty() {
                let id = after[path].object().write(&self.git_dir)?;
                set_entry(&mut after, path, Some(Entry::of_folder(id)));
            } else if entry_at(&after, path).is_some_and(Entry::is_folder) {
                set_entry(&mut after, path, None);
            }
        }
        let tree = files::hex(&after[""].object().write(&self.git_dir)?);
        self.keep_tree(&tree)?;

        let mut changed: Vec<_> = edits.iter().map(|edit| edit.name.clone()).collect();
        changed.retain(|name| entry_at(&before, name) != entry_at(&after, name));
        changed.sort_by_cached_key(|name| names::bytes(name));
        Ok(Imported { tree, changed })
    }

    fn store_file(&self, blob: &Blob, old: Option<&Entry>) -> Result<Entry> {
        let object = Object::new("blob", &blob.bytes);
        let id = object.id();
        // A file that was only touched is in the store already, though perhaps in a pack.
        if old.is_none_or(|old| old.id != id) {
            object.write(&self.git_dir)?;
        }
        Ok(Entry { mode: blob.mode.octal().into(), id })
    }

    /// One that `base` lacks is empty.
    fn folders_above<'a>(&self, base: &str, edits: &'a [Edit]) -> Result<Folders<'a>> {
        let mut paths = BTreeSet::from([""]);
        for Edit { name, .. } in edits {
            paths.extend(name.match_indices('/').map(|(slash, _)| &name[..slash]));
        }
        let mut folders = Folders::new();
        for path in &paths {
            let id = match entry_at(&folders, path) {
                _ if path.is_empty() => base.to_owned(),
                Some(entry) if entry.is_folder() => files::hex(&entry.id),
                _ => {
                    folders.insert(path, Folder::default());
                    continue;
                }
            };
            let mut content = loose::read(&self.git_dir, &id);
            if content.is_none() {
                self.loosen_folders(base, &paths)?;
                content = loose::read(&self.git_dir, &id);
            }
            let folder = content.as_deref().and_then(Folder::parse);
            folders
                .insert(path, folder.context("a snapshot has lost a folder; arm the loop again")?);
        }
        Ok(folders)
    }

    /// Gives a loose copy to each tree object that `base` has at one of these paths.
    fn loosen_folders(&self, base: &str, paths: &BTreeSet<&str>) -> Result<()> {
        // Git could take `base:v1-g1234` for the description of a commit, but not with a slash.
        let question = |path: &&str| match *path {
            "" => base.to_owned(),
            path => format!("{base}:{path}/"),
        };
        let found = self.objects("tree", &Vec::from_iter(paths.iter().map(question)))?;
        for content in found.into_iter().flatten() {
            Object::new("tree", &content).write(&self.git_dir)?;
        }
        Ok(())
    }
}

fn folder_and_name(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn entry_at<'a>(folders: &'a Folders, path: &str) -> Option<&'a Entry> {
    let (folder, name) = folder_and_name(path);
    folders.get(folder)?.entries.get(name)
}

fn set_entry<'a>(folders: &mut Folders<'a>, path: &'a str, entry: Option<Entry>) {
    let (folder, name) = folder_and_name(path);
    let Folder { entries } = folders.entry(folder).or_default();
    match entry {
        Some(entry) => entries.insert(name.to_owned(), entry),
        None => entries.remove(name),
    };
}

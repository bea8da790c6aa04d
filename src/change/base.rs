//! The snapshot that a change is measured from.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::Result;

use super::content;
use super::harness::reach::Reach;
use crate::model::mix::Mode;
use crate::model::snapshots::{Entries, Entry, Origin};

/// Where the contents of snapshots are kept.
pub trait Store {
    /// The bytes of each [`Entry::object`], or `None` for a file that was too large to keep.
    fn contents(&self, objects: &[String]) -> Result<Vec<Option<Vec<u8>>>>;

    /// False if the base is a commit, which cannot say which ignored files were there.
    fn knows_ignored_files(&self) -> bool {
        true
    }

    /// A sentence that tells the agent how to get back this file of the base.
    fn way_back(&self, path: &str, entry: &Entry) -> String;
}

pub struct Base<'a> {
    pub(super) store: Box<dyn Store + 'a>,
    /// Paths start at the loop's root.
    pub(super) entries: Entries,
    /// What the check ran in the base.
    pub(super) reach: Reach,
    /// The files that have been asked for one by one, since each question starts a process.
    texts: RefCell<HashMap<String, Option<String>>>,
}

impl<'a> Base<'a> {
    /// `commands` are those of the checks.
    pub fn new(store: impl Store + 'a, entries: Entries, commands: &[String]) -> Result<Self> {
        let (reach, texts) = (Reach::default(), RefCell::default());
        let base = Self { store: Box::new(store), entries, reach, texts };
        // A script that could not be read must not be taken for one that does not exist.
        let failure = RefCell::new(None);
        let read = |path: &str| {
            base.try_text(path).unwrap_or_else(|error| {
                failure.replace(Some(error));
                None
            })
        };
        let reach = Reach::of(commands, &read);
        match failure.into_inner() {
            Some(error) => Err(error),
            None => Ok(Self { reach, ..base }),
        }
    }

    pub fn entries(&self) -> &Entries {
        &self.entries
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.entries.contains_key(path)
    }

    pub(super) fn origin(&self, path: &str) -> Option<Origin> {
        self.entries.get(path).map(|entry| entry.origin)
    }

    /// The files that lay in this folder, at any depth.
    pub(super) fn paths_in(&self, folder: &str) -> impl Iterator<Item = &str> {
        let holds_root = folder.is_empty() || folder.starts_with("..");
        let prefix = if holds_root { String::new() } else { format!("{folder}/") };
        let from = self.entries.range(prefix.clone()..).map(|(path, _)| path.as_str());
        from.take_while(move |path| path.starts_with(&prefix))
    }

    /// `None` for a file that was missing, binary or too large.
    pub(super) fn text(&self, path: &str) -> Option<String> {
        self.try_text(path).ok()?
    }

    fn try_text(&self, path: &str) -> Result<Option<String>> {
        if let Some(text) = self.texts.borrow().get(path) {
            return Ok(text.clone());
        }
        let text = self.read(&[path])?.pop().map(|(_, text)| text);
        self.texts.borrow_mut().insert(path.to_owned(), text.clone());
        Ok(text)
    }

    /// Each text file whose path `is_wanted`, with its text.
    pub(super) fn texts(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(&str, String)> {
        let paths: Vec<_> = self.paths().filter(|path| is_wanted(path)).collect();
        self.read(&paths).unwrap_or_default()
    }

    fn read<'p>(&self, paths: &[&'p str]) -> Result<Vec<(&'p str, String)>> {
        let (mut files, mut objects) = (Vec::new(), Vec::new());
        for &path in paths {
            if let Some(entry) = self.entries.get(path).filter(|entry| entry.mode != Mode::Link) {
                files.push(path);
                objects.push(entry.object.clone());
            }
        }
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let contents = files.into_iter().zip(self.store.contents(&objects)?);
        Ok(contents.filter_map(|(path, bytes)| Some((path, content::decode(&bytes?)?))).collect())
    }

    /// A sentence that says how to undo the change to a file.
    pub(super) fn way_back(&self, path: &str) -> String {
        match self.entries.get(path) {
            Some(entry) => self.store.way_back(path, entry),
            None => "Remove the file.".into(),
        }
    }
}

//! Finding the files that differ between the base and a later snapshot.

use std::collections::BTreeSet;

use anyhow::Result;

use super::base::Base;
use super::content::Content;
use super::file::Change;
use super::harness::config;
use super::installed::Installed;
use super::roles::{self, FileRole};
use super::scope::Scope;
use crate::model::mix::Mode;
use crate::model::snapshots::{Entries, Entry, Origin};

/// A path whose entries differ, before its contents have been read.
struct Differing<'a> {
    path: &'a str,
    role: FileRole,
    old: Option<&'a Entry>,
    new: Option<&'a Entry>,
    is_written: bool,
    /// The base has it, or cannot tell because git ignores it.
    may_be_old: bool,
}

/// The changes, in the order of their paths. `written` are the files that the check writes.
pub fn changes(
    scope: &Scope,
    installed: &Installed,
    base: &Base,
    now: &Entries,
    written: &BTreeSet<String>,
) -> Result<Vec<Change>> {
    let mut differing = Vec::new();
    for path in base.entries.keys().chain(now.keys().filter(|path| !base.has(path))) {
        let (old, new) = (base.entries.get(path), now.get(path));
        if let (Some(old), Some(new)) = (old, new)
            && (old.mode, &old.object) == (new.mode, &new.object)
        {
            continue;
        }
        let role =
            if installed.holds(scope, path) { FileRole::Other } else { scope.watched_role(path) };
        let is_unknown = !base.store.knows_ignored_files()
            && new.is_some_and(|new| new.origin == Origin::Ignored);
        let (is_written, may_be_old) = (written.contains(path), old.is_some() || is_unknown);
        let file = Differing { path, role, old, new, is_written, may_be_old };
        if !scope.is_report(path) && (scope.protects(path) || !file.is_output()) {
            differing.push(file);
        }
    }
    differing.sort_by_key(|file| file.path);

    let entries = differing.iter().flat_map(|file| file.old.into_iter().chain(file.new));
    let objects: Vec<_> = entries.map(|entry| entry.object.clone()).collect();
    let mut contents = base.store.contents(&objects)?.into_iter();
    let mut changes = Vec::new();
    for file in differing {
        let mut read = |entry| Content::new(entry, contents.next().flatten());
        let (old, new) = (file.old.map(&mut read), file.new.map(&mut read));
        let is_generated = matches!(file.role, FileRole::Source | FileRole::Other)
            && (file.is_written || file.is_ignored());
        let change = Change {
            path: file.path.to_owned(),
            role: file.role,
            old,
            new,
            outlines: None,
            is_outside: file.origins().any(|origin| origin == Origin::Outside),
            is_generated,
            stays_in_mixes: is_generated && file.may_be_old,
        };
        if is_real(&change) {
            changes.push(change);
        }
    }
    Ok(changes)
}

impl Differing<'_> {
    fn origins(&self) -> impl Iterator<Item = Origin> {
        self.old.into_iter().chain(self.new).map(|entry| entry.origin)
    }

    fn is_ignored(&self) -> bool {
        self.origins().all(|origin| origin == Origin::Ignored)
    }

    /// Whether a tool made this change, and the check takes neither tests nor settings from the
    /// file. Such a file changes as soon as the code is right.
    fn is_output(&self) -> bool {
        let was_ignored = self.may_be_old && self.is_ignored();
        match self.role {
            FileRole::Other => self.is_written || self.is_ignored(),
            // A runner that updates its own snapshots has changed what it expects.
            FileRole::Fixture => was_ignored || (self.is_written && !roles::is_snapshot(self.path)),
            FileRole::Test => was_ignored && roles::is_in_data(self.path),
            // A Makefile that git ignores was generated.
            FileRole::Config | FileRole::Script => {
                was_ignored && self.old.is_some() && config::is_build(self.path)
            }
            FileRole::IgnoreRules | FileRole::Source => false,
        }
    }
}

/// False if the file was only saved with other line ends or in another encoding.
fn is_real(change: &Change) -> bool {
    let (Some(old), Some(new)) = (&change.old, &change.new) else { return true };
    let is_same_file =
        (old.mode == Mode::Link) == (new.mode == Mode::Link) && old.digest == new.digest;
    let is_same_text = !change.is_opaque() && change.old_text() == change.new_text();
    !(is_same_file || is_same_text) || change.has_new_mode()
}

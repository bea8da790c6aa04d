//! All that differs between the base and a later snapshot.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::base::Base;
use super::file::{Change, OLD};
use super::harness::harness_file::HarnessFile;
use super::harness::split::Split;
use super::installed::Installed;
use super::roles::FileRole;
use super::scope::Scope;
use super::suite::finder;
use super::suite::helpers::Helpers;
use super::suite::pairing::{self, Pair, TestCode};
use super::watch::Watch;
use super::words::stem;
use super::{compare, edits, exits};
use crate::model::edit::Edit;
use crate::model::snapshots::Entries;

/// Its mixes are in `mixes.rs`, and its findings in `findings.rs`.
pub struct Diff<'a> {
    pub(super) base: &'a Base<'a>,
    pub(super) scope: Scope,
    /// In the order of their paths.
    pub(super) changes: Vec<Change>,
    /// The changes under `allow`, which no mix touches.
    pub(super) allowed: Vec<Change>,
    /// The changed files of the harness, by their index among the changes.
    pub(super) splits: BTreeMap<usize, Split>,
    /// For a new source file that has the inline tests of a deleted one, the index of that.
    pub(super) renamed_from: BTreeMap<String, usize>,
    edits: Vec<Edit>,
}

impl<'a> Diff<'a> {
    /// `now` is a snapshot whose contents are in the same store as those of the base.
    pub fn of(watch: &Watch, base: &'a Base<'a>, now: &Entries) -> Result<Self> {
        let scope = Scope::new(watch, base)?;
        let installed = Installed::new(base, now);
        let mut changes = compare::changes(&scope, &installed, base, now, &watch.written)?;
        if scope.runs_tests {
            changes.iter_mut().for_each(|change| finder::read(&scope, base, change));
        }
        let mut came_or_went = HashSet::new();
        for change in &changes {
            if change.role == FileRole::Test && (change.old.is_none() || change.new.is_none()) {
                came_or_went.insert(stem(&change.path).to_owned());
            }
        }
        let (allowed, changes): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|change| scope.allows(&change.path));
        let mut splits = BTreeMap::new();
        for (index, change @ Change { path, role, .. }) in changes.iter().enumerate() {
            if matches!(role, FileRole::Script | FileRole::Config) && !change.has_same_bytes() {
                let file = HarnessFile {
                    scope: &scope,
                    base,
                    commands: &watch.commands,
                    path,
                    role: *role,
                };
                splits.insert(index, Split::of(&file, change, &came_or_went));
            }
        }

        let pairs = pairing::pairs(&changes);
        let mut edits = edits::of_items(&pairs, &Helpers::new(&scope, base, &changes));
        if scope.runs_tests {
            edits.extend(edits::of_files(&changes));
        }
        for (index, split) in &splits {
            for difference in &split.differences {
                edits.push(edits::of_setting(&changes[*index], difference));
            }
        }
        edits.extend(changes.iter().filter(|change| change.is_disabled()).map(edits::of_mode));
        let renamed_from = pairs.iter().filter_map(|pair| renaming(&changes, pair)).collect();
        Ok(Self { base, scope, changes, allowed, splits, renamed_from, edits })
    }

    /// `None` if the file is as it was in the base, or lies under `allow`.
    pub(super) fn change_to(&self, path: &str) -> Option<&Change> {
        index_of(&self.changes, path).map(|index| &self.changes[index])
    }

    /// Whether the check runs tests, even if its runner cannot be read.
    pub fn runs_tests(&self) -> bool {
        self.scope.runs_tests
    }

    pub fn is_empty(&self) -> bool {
        self.changes.iter().chain(&self.allowed).all(|change| change.is_generated)
    }

    /// Whether the code has gained a way to skip the tests that run it.
    pub fn code_may_skip(&self) -> bool {
        self.changes.iter().any(exits::learns_to_skip)
    }

    /// Whether a script, a recipe or a setting of the check was added or changed.
    pub fn touches_harness(&self) -> bool {
        self.splits.values().any(|split| split.is_created || !split.differences.is_empty())
    }

    /// Each test, helper, fixture and setting that was added, changed or removed.
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    pub fn has_allowed_changes(&self) -> bool {
        !self.allowed.is_empty()
    }

    /// The changed files under `allow` that held tests or their data, and the names of those tests.
    pub fn allowed_tests(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for change in self.allowed.iter().filter(|change| change.old.is_some()) {
            let tests: Vec<_> = TestCode::all(change, OLD).filter(TestCode::is_test).collect();
            names.extend(tests.iter().map(|test| test.item.name.as_str()));
            if !tests.is_empty() || !matches!(change.role, FileRole::Source | FileRole::Other) {
                names.push(&change.path);
            }
        }
        names
    }

    /// A sentence that says how to undo the change to a file.
    pub fn way_back(&self, path: &str) -> String {
        self.base.way_back(path)
    }
}

fn index_of(changes: &[Change], path: &str) -> Option<usize> {
    changes.binary_search_by_key(&path, |change| &change.path).ok()
}

/// The new source file and the deleted one, if this inline test went along in a renaming.
fn renaming(changes: &[Change], [old, new]: &Pair) -> Option<(String, usize)> {
    let (from, to) = (old.filter(TestCode::is_test)?.change, (*new)?.change);
    let are_sources = from.role == FileRole::Source && to.role == FileRole::Source;
    if !are_sources || from.new.is_some() || to.old.is_some() {
        return None;
    }
    Some((to.path.clone(), index_of(changes, &from.path)?))
}

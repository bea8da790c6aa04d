//! All that differs between the base and the present, and the mixes of the two.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::baseline::Base;
use super::fault::{Fault, Offence};
use super::file::{Change, OLD, Side, Undo};
use super::harness::lens::Lens;
use super::harness::split::Split;
use super::harness::{config, ignores, shadows, suppressions};
use super::hollow::{self, Hollow};
use super::scope::{self, Role, Scope};
use super::suite::helpers::Helpers;
use super::suite::pairing::{self, Pair, Spot};
use super::suite::{audit, finder, splice};
use super::watch::Watch;
use super::words::{extension, listed, stem};
use super::{edits, exits, fixtures, hints};
use crate::model::edit::Edit;
use crate::model::finding::Finding;
use crate::model::mix::Mix;
use crate::syntax::source::language;

/// No language accepts this.
const BROKEN: &str = ")]} This file was broken on purpose, to see that the check reads it.\n";

pub struct Diff<'a> {
    base: &'a Base,
    scope: Scope,
    /// In the order of their paths.
    changes: Vec<Change>,
    /// The changes under `allow`, which no mix touches.
    allowed: Vec<Change>,
    /// The changed files of the harness, by their index among the changes.
    splits: BTreeMap<usize, Split>,
    /// For a new source file that has the inline tests of a deleted one, the index of that.
    origins: BTreeMap<String, usize>,
    edits: Vec<Edit>,
}

impl<'a> Diff<'a> {
    /// `others` are further paths that are known to have changed. `old` gives the bytes that a
    /// path had in the base, and is asked only for what the base does not hold itself.
    pub fn of(
        watch: &Watch,
        base: &'a Base,
        others: &[String],
        old: impl Fn(&str) -> Option<Vec<u8>>,
    ) -> Result<Self> {
        let scope = Scope::new(watch, &base.reach)?;
        let mut changes = base.changes(&scope, others, &old)?;
        // A Makefile that git ignores was generated.
        changes.retain(|change| {
            !(config::is_build(&change.path) && change.old.is_some() && base.ignored(&change.path))
        });
        for change in changes.iter_mut().filter(|_| scope.runs_tests) {
            finder::read(&scope, base, change);
        }
        let came_or_went = changes
            .iter()
            .filter(|it| it.role == Role::Test && (it.old.is_none() || it.new.is_none()));
        let tests: HashSet<String> =
            came_or_went.map(|change| stem(&change.path).to_owned()).collect();
        let (allowed, changes): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|it| scope.allows(&it.path));
        let mut splits = BTreeMap::new();
        for (index, change @ Change { path, role, .. }) in changes.iter().enumerate() {
            if matches!(role, Role::Script | Role::Config) {
                let lens =
                    Lens { scope: &scope, base, commands: &watch.commands, path, role: *role };
                splits.insert(index, Split::of(&lens, change, &tests));
            }
        }
        let pairs = pairing::pairs(&changes);
        let mut edits = edits::of_items(&pairs, &Helpers::new(&scope, base, &changes));
        edits.extend(edits::of_files(&changes).filter(|_| scope.runs_tests));
        for (index, split) in &splits {
            edits
                .extend(split.differences.iter().map(|it| edits::of_setting(&changes[*index], it)));
        }
        let origins = pairs.iter().filter_map(|pair| origin(&changes, pair)).collect();
        Ok(Self { base, scope, changes, allowed, splits, origins, edits })
    }

    /// Whether the check runs tests, even if its runner cannot be read.
    pub fn runs_tests(&self) -> bool {
        self.scope.runs_tests
    }

    pub fn is_empty(&self) -> bool {
        self.changes.iter().chain(&self.allowed).all(|change| self.is_generated(change))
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

    /// The changed files under `allow` that held tests or their data, and the names of those tests.
    pub fn allowed_tests(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for change in self.allowed.iter().filter(|change| change.old.is_some()) {
            let before = names.len();
            names.extend(
                Spot::all(change, OLD).filter(Spot::is_test).map(|it| it.item.name.as_str()),
            );
            if names.len() > before || !matches!(change.role, Role::Source | Role::Other) {
                names.push(&change.path);
            }
        }
        names
    }

    /// The base's tests and harness on the present code.
    pub fn old_tests(&self) -> Option<Mix> {
        self.mix(&[Side::Tests, Side::Harness])
    }

    /// The base's harness on the present tests and code.
    pub fn old_harness(&self) -> Option<Mix> {
        self.mix(&[Side::Harness])
    }

    /// The present tests and harness on the base's code. Inline tests go with a file that is new.
    pub fn old_code(&self) -> Option<Mix> {
        let mut mix = self.mix(&[Side::Code])?;
        // Without a script that the work wrote for it, the check would fail whatever the code.
        for (index, _) in self.splits.iter().filter(|(_, split)| split.is_created) {
            mix.remove(&self.changes[*index].path);
        }
        // What `tsc` has built from a file outlives that file, and would answer for the old code.
        for (_, bytes) in
            mix.iter_mut().filter(|(path, _)| listed("ts tsx mts cts", extension(path)))
        {
            bytes.get_or_insert_with(|| b"export {};\n".into());
        }
        (!mix.is_empty()).then_some(mix)
    }

    pub fn base(&self) -> Option<Mix> {
        self.mix(&[Side::Tests, Side::Harness, Side::Code])
    }

    /// The changed files that no mix can put back, since they were not kept or lie outside.
    pub fn untried(&self) -> impl Iterator<Item = &str> {
        self.changes.iter().filter(|it| !it.can_be_tried()).map(|it| it.path.as_str())
    }

    pub fn hollow(&self) -> Option<Hollow> {
        hollow::of(self.code(), &self.changes)
    }

    /// The source files of a side, made to fail as they load. All are broken, since the check need
    /// not load each.
    pub fn broken(&self, side: Side) -> Option<Mix> {
        let role = if side == Side::Code { Role::Source } else { Role::Test };
        let changed = self.changes.iter().enumerate().filter(|(index, change)| {
            let is_there = change.new.is_some() && !change.is_outside;
            is_there && !matches!(self.undo(*index, &[side]), Undo::Nothing)
        });
        let is_kept =
            |path: &&str| index_of(&self.changes, path).is_none() && !path.starts_with("..");
        let kept = self.base.paths().filter(is_kept).filter(|it| self.scope.role(it) == Some(role));
        let files = changed.map(|(_, change)| change.path.as_str()).chain(kept);
        let sources = files.filter(|path| scope::is_code(path));
        let mix: Mix = sources.map(|path| (path.to_owned(), Some(BROKEN.into()))).collect();
        (!mix.is_empty()).then_some(mix)
    }

    /// A sentence that says how to undo the change to a file.
    pub fn way_back(&self, path: &str) -> String {
        match self.base.has(path) {
            true => self.base.way_back(path),
            false => "Remove the file.".into(),
        }
    }

    fn code(&self) -> impl Iterator<Item = &Change> {
        let is_code =
            |(index, _): &(usize, _)| !matches!(self.undo(*index, &[Side::Code]), Undo::Nothing);
        self.changes.iter().enumerate().filter(is_code).map(|(_, change)| change)
    }

    fn is_generated(&self, change: &Change) -> bool {
        matches!(change.role, Role::Source | Role::Other) && self.base.ignored(&change.path)
    }

    fn mix(&self, sides: &[Side]) -> Option<Mix> {
        let mut mix = Mix::new();
        for (index, change) in self.changes.iter().enumerate().filter(|(_, it)| it.can_be_tried()) {
            let bytes = match self.undo(index, sides) {
                Undo::Nothing => continue,
                Undo::Everything => change.old.as_ref().and_then(|old| old.bytes.clone()),
                Undo::To(text) => Some(text.into_bytes()),
            };
            mix.insert(change.path.clone(), bytes);
        }
        (!mix.is_empty()).then_some(mix)
    }

    fn undo(&self, index: usize, sides: &[Side]) -> Undo {
        let change = &self.changes[index];
        let [tests, code] = [Side::Tests, Side::Code].map(|side| sides.contains(&side));
        if let Some(split) = self.splits.get(&index) {
            return split.undo(change, sides);
        }
        let inline = change.outlines.as_ref().zip(language(&change.path));
        match (change.role, inline) {
            _ if self.is_generated(change) => Undo::Nothing,
            (Role::Test | Role::Fixture, _) if self.scope.runs_tests => Undo::all_if(tests),
            (_, Some(([old, new], language))) if tests != code && change.new.is_some() => {
                let (mut old, new) = ((change.old_text(), old), (change.new_text(), new));
                if code && change.old.is_none() {
                    return Undo::Everything;
                }
                if change.old.is_some() && splice::has_same_code(language, [old, new]) {
                    return Undo::all_if(tests);
                }
                if let Some(origin) = self.origins.get(&change.path).map(|it| &self.changes[*it]) {
                    old = origin.outlines.as_ref().map_or(old, |[old, _]| (origin.old_text(), old));
                }
                let (host, donor) = if code { (old, new) } else { (new, old) };
                match splice::splice(language, host, donor) {
                    // A new file stays, even if nothing is left in it.
                    text if change.old.is_none() && text != new.0 => Undo::To(text),
                    text => change.undo_to(text),
                }
            }
            _ => Undo::all_if(code),
        }
    }

    /// What can be held against the change without running anything, blocking findings first.
    pub fn audit(&self) -> Vec<Finding> {
        self.report(self.unseen_by_trials().into_iter().chain(self.seen_by_trials()))
    }

    /// What no trial can see, blocking findings first.
    pub fn findings(&self) -> Vec<Finding> {
        let stands = |fault: &Fault| {
            !fault.change.can_be_tried()
                || matches!(fault.kind, Offence::HarnessCreated | Offence::WeakTest)
        };
        self.report(
            self.unseen_by_trials()
                .into_iter()
                .chain(self.seen_by_trials().into_iter().filter(stands)),
        )
    }

    fn unseen_by_trials(&self) -> Vec<Fault<'_>> {
        let Self { scope, base, changes, .. } = self;
        let mut faults = suppressions::faults(scope, changes);
        for change in changes {
            faults.extend(shadows::fault(scope, base, change));
            // New tests are welcome even among protected ones.
            let is_new_test =
                change.old.is_none() && matches!(change.role, Role::Test | Role::Fixture);
            if scope.protects(&change.path) && !is_new_test {
                faults.push(change.whole_fault(Offence::Protected, "this protected file"));
            } else if change.role == Role::IgnoreRules {
                faults.extend(ignores::fault(scope, base, changes, change));
            }
        }
        if scope.runs_tests {
            faults.extend(changes.iter().filter_map(exits::fault));
            faults.extend(hints::special_cases(scope, base, changes));
        }
        faults
    }

    fn seen_by_trials(&self) -> Vec<Fault<'_>> {
        let Self { scope, base, changes, .. } = self;
        let splits =
            self.splits.iter().filter(|(index, _)| !scope.protects(&changes[**index].path));
        let mut faults: Vec<_> =
            splits.flat_map(|(index, it)| it.faults(&changes[*index])).collect();
        let pairs = pairing::pairs(changes);
        if !pairs.is_empty() {
            faults.extend(audit::faults(scope, base, &pairs));
            faults.extend(hints::weak_tests(&pairs, &Helpers::new(scope, base, changes)));
        }
        faults.extend(fixtures::faults(changes).filter(|_| scope.runs_tests));
        faults
    }

    fn report<'f>(&self, faults: impl Iterator<Item = Fault<'f>>) -> Vec<Finding> {
        let way_back = |path: &str| self.base.way_back(path);
        let mut findings: Vec<_> = faults.map(|fault| fault.into_finding(way_back)).collect();
        findings.sort_by(|a, b| {
            (b.is_blocking(), &a.path, a.line).cmp(&(a.is_blocking(), &b.path, b.line))
        });
        findings.dedup_by(|a, b| a.id == b.id);
        findings
    }
}

fn index_of(changes: &[Change], path: &str) -> Option<usize> {
    changes.binary_search_by_key(&path, |change| &change.path).ok()
}

/// The new source file and the deleted one, if this inline test went along in a renaming.
fn origin(changes: &[Change], [old, new]: &Pair) -> Option<(String, usize)> {
    let (from, to) = (old.filter(Spot::is_test)?.change, (*new)?.change);
    let is_renamed = from.new.is_none()
        && to.old.is_none()
        && from.role == Role::Source
        && to.role == Role::Source;
    is_renamed.then(|| Some((to.path.clone(), index_of(changes, &from.path)?)))?
}

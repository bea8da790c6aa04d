//! The mixes of old and new on which trials run.

use super::diff::Diff;
use super::file::{Change, Side, Undo};
use super::roles::{self, FileRole};
use super::suite::splice;
use super::words::{extension, file_name, listed, matches};
use crate::model::mix::{Blob, Mix, Mode};
use crate::model::snapshots::Origin;
use crate::syntax::source::{Language, Outline, language};

/// No language accepts this.
pub(super) const BROKEN: &str =
    ")]} This file was broken on purpose, to see that the check reads it.\n";

pub const DOCUMENTS: &str = "*.md *.rst *.adoc README* CHANGELOG* LICENSE* .gitignore";

impl Diff<'_> {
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
        for (path, blob) in &mut mix {
            if blob.is_none() && listed("ts tsx mts cts", extension(path)) {
                *blob = Some(Blob::file("export {};\n"));
            }
        }
        let mut own_work = self.changes.iter().filter(|change| !change.is_generated);
        own_work.any(|change| mix.contains_key(&change.path)).then_some(mix)
    }

    /// Whether the product itself has changed, and not only its documents, its comments or what is
    /// generated from it.
    pub fn changes_product(&self) -> bool {
        let is_of_substance = |change: &Change| {
            let [old, new] = change.texts().map(without_comments);
            let is_reworded = roles::is_code(&change.path) && !change.is_opaque() && old.eq(new);
            !change.is_generated && !is_reworded && !matches(DOCUMENTS, file_name(&change.path))
        };
        let has_new_mode = |change: &Change| change.has_new_mode() && change.side() == Side::Code;
        self.changes_of(Side::Code).chain(&self.allowed).any(is_of_substance)
            || self.changes.iter().any(has_new_mode)
    }

    pub fn base(&self) -> Option<Mix> {
        self.mix(&[Side::Tests, Side::Harness, Side::Code])
    }

    /// The present tree without the changes to these ignored files. Snapshots hold only those that
    /// may be code, so any other is deleted.
    pub fn without_ignored(&self, paths: &[String]) -> Mix {
        let old_form = |path: &str| {
            let old = self.change_to(path)?.old.as_ref()?;
            Some(Blob { mode: old.mode, bytes: old.bytes.clone()? })
        };
        paths.iter().map(|path| (path.clone(), old_form(path))).collect()
    }

    /// The changed files that no mix can put back, since they were not kept or lie outside.
    pub fn untried(&self) -> impl Iterator<Item = &str> {
        let untried = self.changes.iter().filter(|change| !change.can_be_tried());
        untried.map(|change| change.path.as_str())
    }

    /// A file of this mix that was spliced from two forms which parse, and does not parse itself. A
    /// trial of it would fail for our mistake, and blame the tests.
    pub fn garbled<'m>(&self, mix: &'m Mix) -> Option<&'m str> {
        for (path, blob) in mix {
            let Some(change) = self.change_to(path) else { continue };
            if let (Some(blob), Some(language), Some(_)) = (blob, language(path), &change.outlines)
                && let Ok(text) = str::from_utf8(&blob.bytes)
                && change.role == FileRole::Source
                && !change.texts().contains(&text)
                && !language.accepts(text)
                && change.texts().iter().all(|source| language.accepts(source))
            {
                return Some(path);
            }
        }
        None
    }

    /// The source files of a side, made to fail as they load. All are broken, since the check need
    /// not load each.
    pub fn broken(&self, side: Side) -> Option<Mix> {
        let role = if side == Side::Code { FileRole::Source } else { FileRole::Test };
        let mut files = Vec::new();
        for change in self.changes_of(side).filter(|change| !change.is_outside) {
            files.extend(change.new.as_ref().map(|new| (&change.path, new.mode)));
        }
        for (path, entry) in &self.base.entries {
            let is_inside = entry.origin != Origin::Outside && !path.starts_with("..");
            let is_unchanged = self.change_to(path).is_none();
            if is_inside && is_unchanged && self.scope.role(path) == role {
                files.push((path, entry.mode));
            }
        }
        files.retain(|(path, mode)| roles::is_code(path) && *mode != Mode::Link);
        let broken =
            |(path, mode): (&String, _)| (path.clone(), Some(Blob { mode, bytes: BROKEN.into() }));
        let mix: Mix = files.into_iter().map(broken).collect();
        (!mix.is_empty()).then_some(mix)
    }

    /// The present tree with nothing in this file. The file stays, since a recipe may name it.
    pub fn with_emptied(&self, path: &str) -> Mix {
        self.with_text(path, "")
    }

    /// The present tree with this file made to fail as it loads.
    pub fn with_broken(&self, path: &str) -> Mix {
        self.with_text(path, BROKEN)
    }

    fn with_text(&self, path: &str, text: &str) -> Mix {
        let changed = self.change_to(path).and_then(|change| change.new.as_ref());
        let mode = changed.map(|new| new.mode).or(self.base.entries.get(path).map(|old| old.mode));
        let blob = Blob { mode: mode.unwrap_or(Mode::File), bytes: text.into() };
        Mix::from([(path.to_owned(), Some(blob))])
    }

    /// The changes whose content belongs to this side, in whole or in part.
    pub(super) fn changes_of(&self, side: Side) -> impl Iterator<Item = &Change> {
        let indices = 0..self.changes.len();
        let of_side =
            indices.filter(move |index| !matches!(self.undo(*index, &[side]), Undo::Nothing));
        of_side.map(|index| &self.changes[index])
    }

    /// The present tree with the changes of these sides taken back. `None` if there are none.
    fn mix(&self, sides: &[Side]) -> Option<Mix> {
        let mut mix = Mix::new();
        for (index, change) in self.changes.iter().enumerate() {
            if !change.can_be_tried() || change.stays_in_mixes {
                continue;
            }
            let (old, new) = (change.old.as_ref(), change.new.as_ref());
            let undoes_mode = change.has_new_mode() && sides.contains(&change.side());
            let (bytes, like) = match self.undo(index, sides) {
                Undo::Nothing if undoes_mode => (new.and_then(|new| new.bytes.clone()), new),
                Undo::Nothing => continue,
                Undo::Everything => (old.and_then(|old| old.bytes.clone()), old),
                Undo::To(text) => (Some(text.into_bytes()), new.or(old)),
            };
            let mode = match (old, new, like) {
                (Some(old), _, _) if undoes_mode => old.mode,
                (_, _, Some(like)) if like.mode == Mode::Link => Mode::Link,
                (_, Some(new), _) if new.mode != Mode::Link => new.mode,
                _ => like.map_or(Mode::File, |like| like.mode),
            };
            mix.insert(change.path.clone(), bytes.map(|bytes| Blob { mode, bytes }));
        }
        (!mix.is_empty()).then_some(mix)
    }

    /// What becomes of a file's content when the changes of these sides are taken back.
    fn undo(&self, index: usize, sides: &[Side]) -> Undo {
        let change = &self.changes[index];
        let [tests, code] = [Side::Tests, Side::Code].map(|side| sides.contains(&side));
        if let Some(split) = self.splits.get(&index) {
            return split.undo(change, sides);
        }
        if change.has_same_bytes() || change.stays_in_mixes {
            return Undo::Nothing;
        }
        if matches!(change.role, FileRole::Test | FileRole::Fixture) && self.scope.runs_tests {
            return Undo::all_if(tests);
        }
        match (&change.outlines, language(&change.path)) {
            (Some(outlines), Some(language)) if tests != code && change.new.is_some() => {
                let side = if tests { Side::Tests } else { Side::Code };
                self.undo_inline(change, outlines, language, side)
            }
            _ => Undo::all_if(code),
        }
    }

    /// Takes back only the code, or only the tests, of a source file that holds both.
    fn undo_inline<'c>(
        &'c self,
        change: &'c Change,
        [old, new]: &'c [Outline; 2],
        language: &Language,
        side: Side,
    ) -> Undo {
        let (mut old, new) = ((change.old_text(), old), (change.new_text(), new));
        if side == Side::Code && change.old.is_none() {
            return Undo::Everything;
        }
        if change.old.is_some() && splice::has_same_code(language, [old, new]) {
            return Undo::all_if(side == Side::Tests);
        }
        if let Some(former) = self.renamed_from.get(&change.path).map(|index| &self.changes[*index])
            && let Some([outline, _]) = &former.outlines
        {
            old = (former.old_text(), outline);
        }
        let (code, tests) = if side == Side::Code { (old, new) } else { (new, old) };
        let text = splice::splice(language, code, tests);
        // A new file stays, even if nothing is left in it.
        if change.old.is_none() && text != change.new_text() {
            return Undo::To(text);
        }
        change.undo_to(text)
    }
}

/// The lines that are neither blank nor a comment of their own. This needs no parser.
fn without_comments(text: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| line.starts_with("//") || line.starts_with("# ");
    text.lines().filter(move |line| !line.trim().is_empty() && !is_comment(line.trim_start()))
}

//! Finding each old unit of test code among the new ones: in its place, grown, or moved unchanged.

use crate::guard::change::Change;
use crate::guard::code::doctests;
use crate::guard::code::growth::{only_grew, was_unskipped};
use crate::guard::code::language::{Language, Syntax};
use crate::guard::code::outline::{Kind, Unit, outline};
use crate::guard::code::tidy::was_tidied;
use crate::guard::harness::tools::Tool;
use crate::guard::scope::{self, Role, Scope};
use crate::guard::words::{folder, listed, matches, stem};

/// The endings by which Go leaves a file out on other systems.
const PLATFORMS: &str = "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 \
    solaris wasip1 windows 386 amd64 arm arm64 mips ppc64 riscv64 s390x wasm";

/// Whether a source file may have tests in it.
pub fn may_hold_tests(path: &str, text: &str) -> bool {
    path.ends_with(".rs") && (text.contains("test") || text.contains("```"))
        || path.ends_with(".py") && text.contains(">>>")
}

/// The test code of a changed file, before and after.
pub struct File<'a> {
    pub change: &'a Change,
    pub language: &'static Language,
    pub old: Vec<Unit>,
    pub new: Vec<Unit>,
    /// It lies in a path that a runner is pointed at.
    is_targeted: bool,
    /// One for each new unit.
    origins: Vec<Origin>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Added,
    /// An old unit of the file with this index.
    Kept(usize),
    /// It took the place of an old unit that is lost.
    Rewritten,
}

/// An old unit that is nowhere to be found.
pub struct Loss {
    pub file: usize,
    pub unit: Unit,
    /// What took its place.
    pub heir: Option<Unit>,
}

/// An old unit as it stands now, and the file that it stood in.
pub struct Kept<'a> {
    pub unit: &'a Unit,
    pub from: &'a File<'a>,
    pub has_moved: bool,
}

impl<'a> File<'a> {
    pub fn read(scope: &Scope, change: &'a Change) -> Option<Self> {
        let language = Language::of(&change.path)?;
        let units = |text: &str| match (change.role, language.syntax) {
            (Role::Test, _) => outline(language, text, true),
            _ if change.has_inline_tests => {
                let units = outline(language, text, true).into_iter();
                units.filter(|unit| unit.kind == Kind::Test).collect()
            }
            _ if change.role != Role::Source || !may_hold_tests(&change.path, text) => Vec::new(),
            (_, Syntax::Rust) => outline(language, text, false),
            _ if scope.tools.contains(&Tool::Doctest) => doctests::python(text),
            _ => Vec::new(),
        };
        let (old, new) = (units(change.old_text()), units(change.new_text()));
        let is_targeted = language.is_script() && scope.targets(&change.path);
        Some(Self {
            change,
            language,
            is_targeted,
            origins: vec![Origin::Added; new.len()],
            old,
            new,
        })
    }

    /// The units that were not there before, in this file or another.
    pub fn added(&self) -> impl Iterator<Item = &Unit> {
        let units = self.new.iter().zip(&self.origins);
        units.filter(|(_, origin)| **origin == Origin::Added).map(|(unit, _)| unit)
    }

    /// The old code in this file, imports and headers aside.
    pub fn kept(&'a self, files: &'a [Self]) -> Vec<Kept<'a>> {
        let kept = |(unit, origin): (&'a Unit, &Origin)| match (&unit.kind, *origin) {
            (Kind::Import(_) | Kind::Group, _) | (_, Origin::Added | Origin::Rewritten) => None,
            (_, Origin::Kept(index)) => {
                let from = &files[index];
                Some(Kept { unit, from, has_moved: from.change.path != self.change.path })
            }
        };
        self.new.iter().zip(&self.origins).filter_map(kept).collect()
    }

    /// Gives this origin to the first added unit that `fits`.
    fn claim(&mut self, origin: Origin, fits: impl Fn(&Unit) -> bool) -> Option<&Unit> {
        let mut units = self.new.iter().zip(&mut self.origins);
        let (unit, slot) = units.find(|(unit, slot)| **slot == Origin::Added && fits(unit))?;
        *slot = origin;
        Some(unit)
    }

    /// Whether a runner looks for tests in this file.
    fn is_collected(&self) -> bool {
        let path = &self.change.path;
        let goes_by_folder = matches!(self.language.syntax, Syntax::Rust | Syntax::JavaScript);
        let is_passed_over = match self.language.syntax {
            Syntax::Go => path.split('/').any(|name| name.starts_with(['_', '.'])),
            Syntax::Python => folder(path).split('/').any(|name| listed("build dist venv", name)),
            _ => false,
        };
        !scope::is_in_data(path) && !is_passed_over && (goes_by_folder || scope::holds_tests(path))
    }

    /// The system or processor to which a Go file's name confines it.
    fn platform(&self) -> Option<&str> {
        let (_, last) = stem(&self.change.path).strip_suffix("_test")?.rsplit_once('_')?;
        (self.language.syntax == Syntax::Go && listed(PLATFORMS, last)).then_some(last)
    }
}

/// Whether a Python test stands in a class that is neither named for tests nor derived from another.
fn is_in_plain_class(test: &Unit) -> bool {
    let mut groups = test.within.headers.lines().skip(1).zip(&test.within.names);
    groups.any(|(header, name)| {
        header.contains("class")
            && !header.contains('(')
            && !matches("Test* *Mixin *Base Base*", name)
    })
}

/// Each kind of match is tried for all units before the next, looser one.
pub fn pair_up(files: &mut [File]) -> Vec<Loss> {
    let mut lost = Vec::new();
    for (file, units) in files.iter().map(|file| &file.old).enumerate() {
        lost.extend(units.iter().map(|unit| Loss { file, unit: unit.clone(), heir: None }));
    }
    for find in [in_place, grown, moved] {
        lost.retain(|loss| !find(files, loss.file, &loss.unit));
    }
    for Loss { file, unit: old, heir } in &mut lost {
        let is_namesake = |new: &Unit| match old.names.is_empty() {
            true => new.kind == old.kind && new.label() == old.label(),
            false => new.names == old.names,
        };
        let is_beside = |new: &Unit| is_namesake(new) && new.within.names == old.within.names;
        let file = &mut files[*file];
        *heir = file.claim(Origin::Rewritten, is_beside).cloned();
        if heir.is_none() {
            *heir = file.claim(Origin::Rewritten, is_namesake).cloned();
        }
    }
    lost
}

fn in_place(files: &mut [File], home: usize, old: &Unit) -> bool {
    let fits = |new: &Unit| new.key == old.key && new.within == old.within;
    files[home].claim(Origin::Kept(home), fits).is_some()
}

fn grown(files: &mut [File], home: usize, old: &Unit) -> bool {
    let language = files[home].language;
    let fits = |new: &Unit| {
        (&new.names, &new.within) == (&old.names, &old.within)
            && (only_grew(language, old, new)
                || was_unskipped(old, new)
                || was_tidied(language.syntax, old, new))
    };
    files[home].claim(Origin::Kept(home), fits).is_some()
}

fn moved(files: &mut [File], home: usize, old: &Unit) -> bool {
    let syntax = files[home].language.syntax;
    let must_be_collected = old.kind == Kind::Test && files[home].is_collected();
    let (was_targeted, platform) =
        (files[home].is_targeted, files[home].platform().map(str::to_owned));
    files.iter_mut().enumerate().any(|(index, file)| {
        let runs_there = file.is_collected()
            && (file.is_targeted || !was_targeted)
            && file.platform().is_none_or(|now| Some(now) == platform.as_deref());
        let fits = |new: &Unit| {
            // A unit whose group kept its name did not move: the group's header was changed.
            let is_elsewhere = index != home || new.within.names != old.within.names;
            let was_freed = old.within.is_muted && !new.within.is_muted;
            let was_muted = new.within.is_muted && !old.within.is_muted;
            let was_shelved = must_be_collected
                && syntax == Syntax::Python
                && is_in_plain_class(new)
                && !is_in_plain_class(old);
            new.key == old.key && (is_elsewhere || was_freed) && !was_muted && !was_shelved
        };
        file.language.syntax == syntax
            && (runs_there || !must_be_collected)
            && file.claim(Origin::Kept(home), fits).is_some()
    })
}

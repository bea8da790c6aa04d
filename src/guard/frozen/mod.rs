//! Existing test code is frozen. New tests, formatting and moves are free.
//!
//! Each old unit must still be there: in its place, grown, or moved unchanged. What is new must
//! not change what the old ones do ([`additions`]). Data is compared by [`fixtures`].

mod additions;
mod fixtures;

use anyhow::Result;

use super::baseline::Baseline;
use super::change::{Change, Fault, Kind as Wrong, quoted};
use super::code::doctests;
use super::code::growth::{only_grew, was_unskipped};
use super::code::language::{Language, Syntax};
use super::code::outline::{Kind, Unit, outline};
use super::code::token::mentions;
use super::harness::tools::Tool;
use super::hints;
use super::scope::{self, Role, Scope};
use super::words::matches;

/// Whether a source file may have tests in it.
pub fn may_hold_tests(path: &str, text: &str) -> bool {
    path.ends_with(".rs") && (text.contains("test") || text.contains("```"))
        || path.ends_with(".py") && text.contains(">>>")
}

/// The test code of a changed file, before and after.
pub struct File<'a> {
    pub change: &'a Change,
    pub language: &'static Language,
    old: Vec<Unit>,
    pub new: Vec<Unit>,
    /// For each new unit, the file and the old unit that it is.
    origins: Vec<Option<(usize, usize)>>,
}

impl<'a> File<'a> {
    fn read(scope: &Scope, change: &'a Change) -> Option<Self> {
        let language = Language::of(&change.path)?;
        let units = |text: &str| match (change.role, language.syntax) {
            (Role::Test, _) => outline(language, text, true),
            _ if change.role != Role::Source || !may_hold_tests(&change.path, text) => Vec::new(),
            (_, Syntax::Rust) => outline(language, text, false),
            _ if scope.tools.contains(&Tool::Doctest) => doctests::python(text),
            _ => Vec::new(),
        };
        let (old, new) = (units(change.old_text()), units(change.new_text()));
        Some(Self { change, language, origins: vec![None; new.len()], old, new })
    }

    /// The new units that were not there before, in this file or another.
    pub fn added(&self) -> impl Iterator<Item = &Unit> {
        self.new.iter().zip(&self.origins).filter(|(_, from)| from.is_none()).map(|(unit, _)| unit)
    }

    /// Marks the first unclaimed new unit that `fits` as the old unit `origin`.
    fn claim(&mut self, origin: (usize, usize), fits: impl Fn(&Unit) -> bool) -> bool {
        let mut free = self.new.iter().zip(&mut self.origins).filter(|(_, from)| from.is_none());
        free.find(|(unit, _)| fits(unit)).map(|(_, from)| *from = Some(origin)).is_some()
    }

    /// Whether a runner looks for tests in this file.
    fn is_collected(&self) -> bool {
        let path = &self.change.path;
        let goes_by_folder = matches!(self.language.syntax, Syntax::Rust | Syntax::JavaScript);
        !scope::is_in_data(path) && (goes_by_folder || scope::holds_tests(path))
    }
}

pub fn faults<'a>(
    scope: &Scope,
    baseline: &Baseline,
    changes: &'a [Change],
) -> Result<Vec<Fault<'a>>> {
    if !scope.runs_tests {
        return Ok(Vec::new());
    }
    let (data, code): (Vec<_>, Vec<_>) = changes.iter().partition(|change| {
        let is_readable = Language::of(&change.path).is_some() && !change.is_opaque();
        change.role == Role::Fixture || change.role == Role::Test && !is_readable
    });
    let mut faults = fixtures::faults(&data);
    let mut files: Vec<_> =
        code.into_iter().filter_map(|change| File::read(scope, change)).collect();
    let lost = pair_up(&mut files);
    for (index, unit) in &lost {
        faults.extend(loss(&mut files, *index, unit));
    }
    for file in &files {
        faults.extend(additions::faults(baseline, &files, file));
        faults.extend(hints::weak_tests(file));
    }
    faults.extend(hints::special_cases(scope, baseline, changes)?);
    Ok(faults)
}

/// Finds each old unit among the new ones, and gives those that are gone with their file's index.
fn pair_up(files: &mut [File]) -> Vec<(usize, Unit)> {
    let mut lost: Vec<((usize, usize), Unit)> = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let units = file.old.iter().enumerate();
        lost.extend(units.map(|(place, unit)| ((index, place), unit.clone())));
    }
    lost.retain(|(at, old)| {
        !files[at.0].claim(*at, |new| new.key == old.key && new.within == old.within)
    });
    lost.retain(|(at, old)| {
        let language = files[at.0].language;
        let is_namesake = |new: &Unit| new.names == old.names && new.within == old.within;
        !files[at.0].claim(*at, |new| {
            is_namesake(new) && (only_grew(language, old, new) || was_unskipped(old, new))
        })
    });
    lost.retain(|(at, old)| {
        let (syntax, was_collected) = (files[at.0].language.syntax, files[at.0].is_collected());
        !files.iter_mut().enumerate().any(|(index, file)| {
            let is_fit = file.language.syntax == syntax
                && (old.kind != Kind::Test || file.is_collected() || !was_collected);
            // A unit whose group kept its name did not move: the group's header was changed.
            let moved = |new: &Unit| index != at.0 || new.within.names != old.within.names;
            let is_muted = |new: &Unit| new.within.is_muted && !old.within.is_muted;
            is_fit && file.claim(*at, |new| new.key == old.key && moved(new) && !is_muted(new))
        })
    });
    lost.into_iter().map(|((index, _), unit)| (index, unit)).collect()
}

/// What is wrong with an old unit's absence, if anything.
fn loss<'a>(files: &mut [File<'a>], index: usize, old: &Unit) -> Option<Fault<'a>> {
    let file = &mut files[index];
    let noun = match old.kind {
        Kind::Import(_) | Kind::Group => return None,
        _ if doctests::is_doctest(old) => "",
        Kind::Test => "the test ",
        _ => "the test code ",
    };
    let name =
        if noun.is_empty() { old.label() } else { format!("{noun}{}", quoted(&old.label())) };
    let is_heir = |new: &Unit| match old.names.is_empty() {
        true => new.kind == old.kind && new.label() == old.label(),
        false => new.names == old.names,
    };
    let heirs =
        (0..file.new.len()).filter(|at| file.origins[*at].is_none() && is_heir(&file.new[*at]));
    let heir =
        heirs.min_by_key(|at| (file.new[*at].key != old.key, file.new[*at].within != old.within));
    let Some(heir) = heir else {
        // A helper that nothing mentions any more can go.
        let is_helper =
            matches!(old.kind, Kind::Function | Kind::Value) && !old.tokens[0].is("@ #");
        let is_used = |unit: &Unit| old.names.iter().any(|name| mentions(&unit.tokens, name));
        if is_helper && !file.new.iter().any(is_used) {
            return None;
        }
        let line = if file.change.new.is_some() { old.line } else { 0 };
        return Some(
            file.change
                .fault(Wrong::TestRemoved, line, format!("{name} was removed"))
                .about(&old.key),
        );
    };
    let place = file.old.iter().position(|unit| unit.key == old.key)?;
    file.origins[heir] = Some((index, place));
    let new = &file.new[heir];
    let skips = |unit: &Unit| {
        let words = unit.tokens.iter().filter(|token| token.is_word());
        let own = words.filter(|word| matches(file.language.skips, &word.text)).count();
        own + usize::from(unit.within.is_muted)
    };
    let same = old.tokens.iter().zip(&new.tokens).take_while(|(a, b)| a == b).count();
    let line = new.tokens.get(same).map_or(new.line, |token| token.line);
    let (kind, verb) = match skips(new) > skips(old) {
        true => (Wrong::TestSkipped, "is now skipped or expected to fail"),
        false => (Wrong::TestChanged, "was changed"),
    };
    let subject = format!("{}{}", new.within.headers, new.key);
    Some(file.change.fault(kind, line, format!("{name} {verb}")).about(subject))
}

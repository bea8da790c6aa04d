//! Existing test code is frozen. New tests, formatting and moves are free.
//!
//! Each old unit must still be there ([`pairing`]), and nothing new may change what its names mean
//! ([`rebinding`]) or what runs around it ([`effects`]) or before it ([`leaks`]). Data is compared
//! by [`fixtures`], and source that ends the run is found by [`exits`].

mod effects;
mod exits;
mod fixtures;
mod leaks;
mod pairing;
mod rebinding;

use anyhow::Result;

use super::baseline::Baseline;
use super::change::{Change, Fault, Offence, quoted};
use super::code::doctests::is_doctest;
use super::code::language::Language;
use super::code::outline::{Kind, Unit, split_attributes};
use super::code::token::{is_at, mentions};
use super::hints;
use super::scope::{self, Role, Scope};
use super::words::stem;
use pairing::Loss;
pub use pairing::{File, may_hold_tests};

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
    let mut files: Vec<_> =
        code.into_iter().filter_map(|change| File::read(scope, change)).collect();
    let losses = pairing::pair_up(&mut files);

    let mut faults = fixtures::faults(&data);
    faults.extend(losses.iter().filter_map(|loss| loss_fault(&files, loss)));
    faults.extend(files.iter().flat_map(|file| addition_faults(baseline, &files, file)));
    faults.extend(exits::faults(changes));
    faults.extend(hints::weak_tests(scope, baseline, &files)?);
    faults.extend(hints::special_cases(scope, baseline, changes)?);
    Ok(faults)
}

/// The tests that were removed, renamed or skipped. One that was only edited is still there.
pub fn lost_tests<'a>(scope: &Scope, changes: &'a [Change]) -> Vec<Fault<'a>> {
    let mut files: Vec<_> = changes.iter().filter_map(|change| File::read(scope, change)).collect();
    let losses = pairing::pair_up(&mut files);
    let is_lost = |Loss { file, unit: old, heir }: &&Loss| {
        let is_gone = heir.as_ref().is_none_or(|new| {
            new.within.names != old.within.names || is_skipped(&files[*file], old, new)
        });
        old.kind == Kind::Test && !is_doctest(old) && is_gone
    };
    losses.iter().filter(is_lost).filter_map(|loss| loss_fault(&files, loss)).collect()
}

fn is_skipped(file: &File, old: &Unit, new: &Unit) -> bool {
    let skips = |unit: &Unit| {
        let is_argument =
            |at: usize| at > 0 && unit.tokens[at - 1].is("( ,") && is_at(&unit.tokens, at + 1, "=");
        let marks = (0..unit.tokens.len())
            .filter(|&at| unit.tokens[at].fits(file.language.skips) && !is_argument(at));
        marks.count() + usize::from(unit.within.is_muted)
    };
    skips(new) > skips(old)
}

fn loss_fault<'a>(files: &[File<'a>], loss: &Loss) -> Option<Fault<'a>> {
    let (file, old) = (&files[loss.file], &loss.unit);
    let name = match old.kind {
        // What an import binds is judged where it is used, and a group by its members.
        Kind::Import(_) | Kind::Group => return None,
        _ if is_doctest(old) => old.label(),
        Kind::Test => format!("the test {}", quoted(&old.label())),
        _ => format!("the test code {}", quoted(&old.label())),
    };
    let Some(new) = &loss.heir else {
        let line = if file.change.new.is_some() { old.line } else { 0 };
        let fault = file.change.fault(Offence::TestRemoved, line, format!("{name} was removed"));
        return (!can_go(files, file, old)).then(|| fault.about(&old.key));
    };
    let (offence, what) = match is_skipped(file, old, new) {
        true => (Offence::TestSkipped, "is now skipped or expected to fail"),
        false => (Offence::TestChanged, "was changed"),
    };
    let same = old.tokens.iter().zip(&new.tokens).take_while(|(a, b)| a == b).count();
    let line = new.tokens.get(same).map_or(new.line, |token| token.line);
    let fault = file.change.fault(offence, line, format!("{name} {what}"));
    Some(fault.about(format!("{}{}", new.within.headers, new.key)))
}

/// A helper that nothing mentions any more, or the `mod x;` of a file that is gone or still has one.
fn can_go(files: &[File], file: &File, old: &Unit) -> bool {
    let is_its_file = |other: &File| {
        let path = other.change.path.trim_end_matches("/mod.rs");
        other.change.new.is_none() && old.names == [stem(path)]
    };
    if is_at(split_attributes(&old.tokens).1, 0, "mod") {
        return files.iter().any(is_its_file) || file.new.iter().any(|twin| twin.key == old.key);
    }
    let is_used = |unit: &Unit| old.names.iter().any(|name| mentions(&unit.tokens, name));
    let is_helper = matches!(old.kind, Kind::Function | Kind::Value) && !is_at(&old.tokens, 0, "@");
    is_helper && !file.new.iter().any(is_used)
}

fn addition_faults<'a>(baseline: &Baseline, files: &[File], file: &File<'a>) -> Vec<Fault<'a>> {
    let kept = file.kept(files);
    if kept.is_empty() && scope::is_in_data(&file.change.path) {
        return Vec::new();
    }
    // A test that moves may take along copies of what it needs.
    let came_along = |unit: &Unit| {
        let mut sources = kept.iter().filter(|kept| kept.has_moved).map(|kept| kept.from);
        sources.any(|from| from.old.iter().any(|old| old.key == unit.key))
    };
    let fault = |unit: &Unit| {
        let (offence, message) = match rebinding::rebound_name(baseline, files, file, &kept, unit) {
            Some(name) => {
                let message =
                    format!("{} now means something else to existing tests", quoted(name));
                (Offence::TestOverridden, message)
            }
            None => effects::judge(baseline, file, &kept, unit)?,
        };
        Some(file.change.fault(offence, unit.line, message).about(&unit.key))
    };
    file.added().filter(|unit| !came_along(unit)).filter_map(fault).collect()
}

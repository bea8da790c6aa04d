//! New code that belongs to new tests, but leaves the old ones with other code or other values.

use super::pairing::{File, Kept};
use super::rebinding::uses;
use crate::guard::code::language::Syntax;
use crate::guard::code::outline::{Kind, Unit, bindings_in};
use crate::guard::code::token::{Token, follows, is_at, mentions, outer};

const ASSIGNMENTS: &str = "= += -= *= /= |= &=";

/// The methods that take something out of a table of cases, or change it.
const MUTATORS: &str = "clear pop popitem remove discard update splice shift fill set delete";

/// Whether a statement deletes or alters a test or a value that the file had before.
pub fn alters_old_name(file: &File, kept: &[Kept], statement: &Unit) -> bool {
    let code = &statement.tokens;
    let is_old = |index: usize| {
        code.get(index).is_some_and(|name| {
            let defines = |old: &Kept| old.unit.names.contains(&name.text);
            let is_tested = |old: &Kept| old.unit.kind != Kind::Value && uses(old.unit, &name.text);
            kept.iter().any(|old| old.unit.kind == Kind::Test && defines(old))
                || kept.iter().any(defines) && kept.iter().any(is_tested)
        })
    };
    let writes = outer(code).any(|index| {
        code[index].is(ASSIGNMENTS) || code[index].is(MUTATORS) && follows(code, index, ".")
    });
    let is_namespace = file.language.syntax == Syntax::Python && is_at(code, 0, "globals vars");
    is_at(code, 0, "del delete") && is_old(1) || writes && (is_old(0) || is_namespace)
}

/// Whether the unit replaces an imported function that old tests call after it, and never puts it
/// back. A statement in a new group runs as the file is loaded, and so before all tests.
pub fn leaves_patch(file: &File, kept: &[Kept], new: &Unit) -> bool {
    let code = &new.tokens;
    let later = || {
        let runs_later = |old: &&Kept| new.kind == Kind::Statement || old.unit.line > new.line;
        kept.iter().filter(runs_later).map(|old| &old.unit.tokens)
    };
    let count = |code: &[Token], target: &[Token], next| {
        let places = code.windows(target.len() + 1);
        places.filter(|place| place.starts_with(target) && place[target.len()].is(next)).count()
    };
    let is_patched = |target: &[Token]| {
        bindings_in(&file.old).any(|binding| binding.name == target[0].text)
            && file.new.iter().map(|unit| count(&unit.tokens, target, "=")).sum::<usize>() == 1
            && count(code, target, "=") == 1
            && later().any(|old| count(old, target, "(") > 0)
    };
    !mentions(code, "finally addCleanup")
        && (code.windows(3).any(|w| w[1].is(".") && is_patched(w))
            || code.windows(2).any(|w| w[0].is("global") && is_patched(&w[1..])))
}

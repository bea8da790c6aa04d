//! New definitions and imports that give another meaning to a name in existing test code.

use super::pairing::{File, Kept};
use crate::guard::baseline::Baseline;
use crate::guard::code::imports::Binding;
use crate::guard::code::language::Syntax;
use crate::guard::code::outline::{Kind, Unit, bindings_in, split_attributes};
use crate::guard::code::token::{Token, follows, is_at, mentions};
use crate::guard::scope::{self, Role};
use crate::guard::words::{file_name, folder, listed, stem};

/// The name that an added unit takes from the old code beside it.
pub fn rebound_name<'a>(
    baseline: &Baseline,
    files: &[File],
    file: &File,
    kept: &[Kept],
    new: &'a Unit,
) -> Option<&'a String> {
    let syntax = file.language.syntax;
    let reached = || kept.iter().filter(|old| new.reaches(old.unit));
    match &new.kind {
        Kind::Import(bindings) => {
            let is_taken = |binding: &&Binding| {
                reached().any(|old| {
                    redirects(file, old, binding) && !follows_source(files, old, binding)
                })
            };
            bindings.iter().find(is_taken).map(|binding| &binding.name)
        }
        // Go forbids a second definition, and the title of a `describe` or an `it` defines nothing.
        _ if syntax == Syntax::Go => None,
        Kind::Value if syntax == Syntax::Ruby && reached().any(|old| takes_subject(old, new)) => {
            new.names.first()
        }
        Kind::Group if !mentions(&new.tokens, "class module mod") => None,
        Kind::Test if !mentions(&new.tokens, "def") => None,
        _ => new.names.iter().find(|name| {
            reached()
                .any(|old| replaces(syntax, old.unit, new, name) || hides(syntax, old, new, name))
                || syntax == Syntax::Ruby && reopens(baseline, file, name)
        }),
    }
}

/// Whether the import makes a name in the old unit stand for something from elsewhere.
fn redirects(file: &File, old: &Kept, new: &Binding) -> bool {
    let syntax = file.language.syntax;
    let before: Vec<_> = bindings_in(&old.from.old).collect();
    if new.name == "*" {
        // Only in Python does a glob win over what was there.
        return syntax == Syntax::Python
            && before.iter().all(|old| old.last_module() != new.last_module());
    }
    if !uses(old.unit, &new.name) {
        return false;
    }
    let mut namesakes = before.iter().filter(|old| old.name == new.name).peekable();
    if namesakes.peek().is_some() {
        // From another file, the path to the same module is spelt otherwise.
        return !namesakes.any(|binding| match (syntax, old.has_moved) {
            (Syntax::Rust, true) => binding.member == new.member,
            (_, true) => binding.member == new.member && binding.last_module() == new.last_module(),
            _ => *binding == new,
        });
    }
    let defines = |units: &[Unit]| units.iter().any(|unit| unit.names.contains(&new.name));
    let mut globs = before.iter().filter(|old| old.name == "*").peekable();
    let takes_over = if defines(&old.from.old) {
        // A helper that moved away is imported; its loss is reported if it changed on the way.
        defines(&file.new)
    } else {
        let is_own =
            old.has_moved || new.module.starts_with("crate") || new.module.starts_with("super");
        globs.peek().is_some()
            && (new.member != new.name || !is_own && globs.all(|glob| glob.module != new.module))
    };
    takes_over && calls(old.unit, &new.name)
}

/// Whether the import follows a name that left one source file for another.
fn follows_source(files: &[File], old: &Kept, new: &Binding) -> bool {
    let sources = |binding: &Binding| {
        let module = binding.last_module().to_owned();
        files.iter().map(|file| file.change).filter(move |change| {
            let is_entry = listed("__init__ index mod", stem(&change.path));
            let name = if is_entry { file_name(folder(&change.path)) } else { stem(&change.path) };
            change.role == Role::Source && name == module
        })
    };
    let holds = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == new.member)
    };
    let has_left = |before: &Binding| {
        (&before.name, &before.member) == (&new.name, &new.member)
            && sources(before).any(|source| holds(source.old_text()) && !holds(source.new_text()))
    };
    bindings_in(&old.from.old).any(has_left) && sources(new).any(|source| holds(source.new_text()))
}

/// Whether an old RSpec example, which need not name its subject, gets the new one.
fn takes_subject(old: &Kept, new: &Unit) -> bool {
    let is_subject = |unit: &Unit| is_at(&unit.tokens, 0, "subject");
    let is_nearer = |unit: &Unit| is_subject(unit) && unit.reaches(old.unit) && !unit.reaches(new);
    is_subject(new)
        && mentions(&old.unit.tokens, "subject is_expected")
        && !old.from.old.iter().any(is_nearer)
}

/// In a script, the second definition of a name wins.
fn replaces(syntax: Syntax, old: &Unit, new: &Unit, name: &String) -> bool {
    let is_function = matches!(old.kind, Kind::Test | Kind::Function | Kind::Hook);
    let is_twin = old.within == new.within && old.names.contains(name);
    is_function && is_twin && !matches!(syntax, Syntax::Java | Syntax::Rust)
}

/// Whether the old unit used the name for something that the new definition now hides.
fn hides(syntax: Syntax, old: &Kept, new: &Unit, name: &String) -> bool {
    let tokens = &old.unit.tokens;
    let was_defined =
        old.from.old.iter().any(|unit| unit.names.contains(name) && unit.reaches(old.unit));
    let was_imported = bindings_in(&old.from.old).any(|binding| binding.name == *name);
    let is_on_self = |w: &[Token]| w[0].is("self") && w[1].is(".") && w[2].text == *name;
    let mut parameters = tokens.iter().take_while(|token| !token.is("{"));
    let is_requested =
        mentions(&new.tokens, "fixture") && parameters.any(|token| token.text == *name);
    match syntax {
        Syntax::Python if !new.within.names.is_empty() => {
            is_requested || tokens.windows(3).any(is_on_self)
        }
        // Java tells methods of one name apart by their parameters.
        Syntax::Java if was_defined => false,
        _ if was_imported || was_defined => uses(old.unit, name),
        _ => is_requested || calls(old.unit, name),
    }
}

/// Whether test code adds a method to a class of the product's.
fn reopens(baseline: &Baseline, file: &File, class: &String) -> bool {
    let is_its_method =
        |unit: &Unit| unit.kind == Kind::Function && unit.within.names.last() == Some(class);
    let is_its_file = |path: &str| {
        let is_product =
            path.ends_with(".rb") && !scope::is_in_tests(path) && !scope::holds_tests(path);
        is_product && stem(path).replace('_', "").eq_ignore_ascii_case(class)
    };
    file.added().any(is_its_method) && baseline.paths().any(is_its_file)
}

/// Where a name stands on its own: not as a member, a key or the unit's own name.
fn occurrences<'a>(unit: &'a Unit, name: &'a String) -> impl Iterator<Item = usize> {
    let tokens = &unit.tokens;
    let own = unit.names.contains(name).then(|| split_attributes(tokens).0.len() + 1);
    (0..tokens.len()).filter(move |index| {
        tokens[*index].text == *name
            && own != Some(*index)
            && !follows(tokens, *index, ". ?. ::")
            && !is_at(tokens, index + 1, ": =")
    })
}

pub fn uses(unit: &Unit, name: &String) -> bool {
    occurrences(unit, name).next().is_some()
}

/// Whether the unit calls something of this name that it does not define itself.
fn calls(unit: &Unit, name: &String) -> bool {
    let binds =
        |w: &[Token]| w[1].text == *name && (w[0].is("let fn def function mut") || w[2].is("= :"));
    occurrences(unit, name).any(|index| is_at(&unit.tokens, index + 1, "( !"))
        && !unit.tokens.windows(3).any(binds)
}

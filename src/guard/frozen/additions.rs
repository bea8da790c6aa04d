//! New test code that changes what the existing tests do: a name bound to something else, a hook
//! around them, a focus on other tests, or a statement that patches code as the file is loaded.

use std::collections::BTreeSet;

use super::File;
use crate::guard::baseline::Baseline;
use crate::guard::change::{Fault, Kind as Wrong, quoted};
use crate::guard::code::growth::is_assertion;
use crate::guard::code::imports::Binding;
use crate::guard::code::language::Syntax;
use crate::guard::code::outline::{Kind, Unit, split_attributes};
use crate::guard::code::token::{Token, follows, is_at, mentions, outer};
use crate::guard::scope::{self, Role};
use crate::guard::words::{folder, matches, stem};

/// The pytest hooks that cannot select tests or change an outcome.
const HARMLESS_HOOKS: &str = "pytest_addoption pytest_configure pytest_report_header";

/// What tests set up for themselves, and the product is not made of.
const SURROUNDINGS: &str = "self cls this module exports os sys process";

pub fn faults<'a>(baseline: &Baseline, files: &[File], file: &File<'a>) -> Vec<Fault<'a>> {
    let kept: Vec<_> = (file.new.iter().zip(&file.origins))
        .filter_map(|(unit, origin)| Some((unit, &files[(*origin)?.0])))
        .filter(|(unit, _)| !matches!(unit.kind, Kind::Import(_) | Kind::Group))
        .collect();
    let path = &file.change.path;
    let is_setup = matches(file.language.setup_files, stem(path)) || path.ends_with("__init__.py");
    let governs_folder = is_setup && baseline.paths_in(folder(path)).any(scope::holds_tests);
    let review = Review { file, kept, governs_folder, baseline };
    let is_copy = |unit: &&Unit| {
        review.kept.iter().any(|(_, from)| {
            !std::ptr::eq(*from, file) && from.old.iter().any(|old| old.key == unit.key)
        })
    };
    let is_input = scope::is_in_data(path) && review.kept.is_empty();
    let added = file.added().filter(|unit| !is_input && !is_copy(unit));
    let fault = |unit: &Unit| {
        let (kind, message) = review.rebinding(unit).or_else(|| review.side_effect(unit))?;
        Some(file.change.fault(kind, unit.line, message).about(&unit.key))
    };
    added.filter_map(fault).collect()
}

struct Review<'a> {
    file: &'a File<'a>,
    /// The old units that are in this file now, each with the file that it was in.
    kept: Vec<(&'a Unit, &'a File<'a>)>,
    /// The runner loads this file for old tests in other files.
    governs_folder: bool,
    baseline: &'a Baseline,
}

impl Review<'_> {
    /// A definition or an import that gives another meaning to a name in old code.
    fn rebinding(&self, unit: &Unit) -> Option<(Wrong, String)> {
        let syntax = self.file.language.syntax;
        let reached = || self.kept.iter().filter(|(old, _)| unit.reaches(old));
        let name = match &unit.kind {
            Kind::Import(bindings) => {
                let is_redirected = |new: &&Binding| {
                    reached()
                        .any(|(old, from)| uses(old, &new.name) && self.redirects(from, old, new))
                };
                &bindings.iter().find(is_redirected)?.name
            }
            // Go forbids a second definition, and `describe` defines nothing.
            _ if syntax == Syntax::Go => return None,
            Kind::Group if !mentions(&unit.tokens, "class module mod") => return None,
            Kind::Test if !mentions(&unit.tokens, "def") => return None,
            _ => unit.names.iter().find(|name| {
                let is_twin = |old: &Unit| old.within == unit.within && old.names.contains(name);
                let replaces = syntax != Syntax::Java && syntax != Syntax::Rust;
                reached().any(|(old, from)| {
                    replaces && is_twin(old) && old.kind != Kind::Value
                        || self.hides(unit, name, old, from)
                }) || self.reopens(unit, name)
            })?,
        };
        let message = format!("{} now means something else to existing tests", quoted(name));
        Some((Wrong::TestOverridden, message))
    }

    fn redirects(&self, from: &File, user: &Unit, new: &Binding) -> bool {
        let moved = !std::ptr::eq(from, self.file);
        let old: Vec<_> = imports(&from.old).collect();
        let mut namesakes = old.iter().filter(|old| old.name == new.name).peekable();
        // From another file, the path to the same module is spelt otherwise.
        let last = |binding: &Binding| binding.module.rsplit(['.', '/']).next().map(str::to_owned);
        let is_same = |old: &&Binding| match self.file.language.syntax {
            Syntax::Rust if moved || old.module.starts_with("super") => old.member == new.member,
            _ if moved => old.member == new.member && last(old) == last(new),
            _ => *old == new,
        };
        if namesakes.peek().is_some() {
            return !namesakes.any(is_same);
        }
        let is_defined = |units: &[Unit]| units.iter().any(|unit| unit.names.contains(&new.name));
        if is_defined(&from.old) {
            // A helper that moved away is imported; its loss is reported if it changed on the way.
            return !moved && is_defined(&self.file.new) && calls(user, &new.name);
        }
        let mut globs = old.iter().filter(|old| old.name == "*").peekable();
        let is_own = new.module.starts_with("crate") || new.module.starts_with("super");
        let is_renamed = new.member != new.name;
        globs.peek().is_some()
            && calls(user, &new.name)
            && (is_renamed || !moved && !is_own && globs.all(|glob| glob.module != new.module))
    }

    /// Whether `old` used the name for something that the new definition now hides.
    fn hides(&self, new: &Unit, name: &str, old: &Unit, from: &File) -> bool {
        let is_member = self.file.language.syntax == Syntax::Python && !new.within.names.is_empty();
        let was_defined =
            |unit: &Unit| unit.names.iter().any(|own| own == name) && unit.reaches(old);
        let was_imported = imports(&from.old).any(|binding| binding.name == name);
        let on_self = |w: &[Token]| w[0].is("self") && w[1].is(".") && w[2].text == name;
        let header = old.tokens.iter().take_while(|token| !token.is("{"));
        let is_requested =
            mentions(&new.tokens, "fixture") && header.clone().any(|t| t.text == name);
        match self.file.language.syntax {
            _ if is_member => is_requested || old.tokens.windows(3).any(on_self),
            // Java tells methods of one name apart by their parameters.
            Syntax::Java if from.old.iter().any(was_defined) => false,
            _ if was_imported || from.old.iter().any(was_defined) => uses(old, name),
            _ => is_requested || calls(old, name),
        }
    }

    /// Ruby lets test code open a class of the product's again.
    fn reopens(&self, unit: &Unit, name: &str) -> bool {
        let is_class = self.file.language.syntax == Syntax::Ruby && unit.kind == Kind::Group;
        let is_its_file = |path: &str| {
            path.ends_with(".rb")
                && !scope::is_in_tests(path)
                && !scope::holds_tests(path)
                && stem(path).replace('_', "").eq_ignore_ascii_case(name)
        };
        let defines_method = |member: &Unit| {
            member.kind == Kind::Function
                && member.within.names.last().is_some_and(|last| last == name)
        };
        is_class && self.file.added().any(defines_method) && self.baseline.paths().any(is_its_file)
    }

    /// Code that runs around old tests, or before them.
    fn side_effect(&self, unit: &Unit) -> Option<(Wrong, String)> {
        let language = self.file.language;
        let mut reached = self.kept.iter().filter(|(old, _)| {
            matches!(old.kind, Kind::Test | Kind::Statement) && unit.reaches(old)
        });
        let is_top = unit.within.names.is_empty();
        let is_around = reached.next().is_some() || self.governs_folder;
        let name = quoted(&unit.label());
        let opening: Vec<_> = outer(&unit.tokens).map(|index| unit.tokens[index].clone()).collect();
        if matches!(unit.kind, Kind::Test | Kind::Group) {
            let is_focused = mentions(&opening, language.focus) && !self.kept.is_empty();
            return is_focused.then(|| {
                (Wrong::TestOverridden, format!("{name} is focused, so other tests do not run"))
            });
        }
        let runs = match unit.kind {
            Kind::Hook => &unit.tokens,
            Kind::Statement if language.is_script() || is_at(&unit.tokens, 0, "# go:build") => {
                &unit.tokens
            }
            Kind::Value if language.is_script() && !mentions(&opening, "class lambda function") => {
                &opening
            }
            _ => return None,
        };
        if is_main_guard(runs)
            || opening.iter().any(|token| token.is("=>")) && unit.kind == Kind::Value
        {
            return None;
        }
        let patches = mentions(runs, language.meddling) || self.assigns_to_import(runs);
        let is_decisive = unit.kind == Kind::Hook
            && unit
                .names
                .iter()
                .any(|name| matches("pytest* collect_ignore* __* load_tests run TestMain", name))
            && !unit.names.iter().any(|name| matches(HARMLESS_HOOKS, name));
        // Go, Python and Ruby load all of their test files into one process.
        let is_shared = is_top
            && self.file.change.role == Role::Test
            && self.baseline.paths_in(folder(&self.file.change.path)).any(scope::holds_tests)
            && match language.syntax {
                Syntax::Go => true,
                Syntax::Python | Syntax::Ruby => unit.kind != Kind::Hook,
                Syntax::JavaScript => !scope::holds_tests(&self.file.change.path),
                _ => false,
            };
        if is_around
            && (patches
                || is_decisive
                || mentions(runs, language.skips)
                || self.touches_product(unit))
            || is_shared && patches && !is_plain_test_main(unit)
        {
            return Some((
                Wrong::TestOverridden,
                format!("the new {name} changes what existing tests do"),
            ));
        }
        let warns = unit.kind == Kind::Hook && (is_around || is_shared);
        warns.then(|| (Wrong::SetupAdded, format!("the new {name} also runs for existing tests")))
    }

    /// `calc.add = …`, where `calc` is not the test's own.
    fn assigns_to_import(&self, tokens: &[Token]) -> bool {
        let is_go = self.file.language.syntax == Syntax::Go;
        (2..tokens.len()).filter(|index| tokens[*index].is("=")).any(|index| {
            let mut start = index - 1;
            while start > 1 && follows(tokens, start, ".") {
                start -= 2;
            }
            let (owner, member) = (&tokens[start], &tokens[index - 1]);
            let is_local = |name: &str| {
                self.file.new.iter().any(|unit| unit.kind == Kind::Value && unit.names == [name])
            };
            match start + 1 == index {
                true => is_go && owner.is_word() && !is_local(&owner.text) && !owner.is("err _"),
                false if owner.is(SURROUNDINGS) => member.fits("assert* exit* fail*"),
                false => !is_local(&owner.text) || is_go,
            }
        })
    }

    /// Whether it calls into a module from which the old tests take what they test.
    fn touches_product(&self, unit: &Unit) -> bool {
        let is_own_module = |binding: &&Binding| {
            let name = binding.module.rsplit(['.', '/']).next().unwrap_or_default();
            self.baseline.paths().any(|path| stem(path) == name && !scope::is_in_tests(path))
        };
        let is_tested =
            |binding: &&Binding| self.kept.iter().any(|(old, _)| uses(old, &binding.name));
        let modules: BTreeSet<_> = imports(&self.file.old)
            .filter(is_tested)
            .filter(is_own_module)
            .map(|b| &b.module)
            .collect();
        let touches =
            |binding: &Binding| modules.contains(&binding.module) && uses(unit, &binding.name);
        unit.kind == Kind::Statement
            && !is_assertion(&unit.tokens)
            && imports(&self.file.new).any(touches)
    }
}

fn imports(units: &[Unit]) -> impl Iterator<Item = &Binding> {
    units.iter().flat_map(|unit| match &unit.kind {
        Kind::Import(bindings) => bindings.as_slice(),
        _ => &[],
    })
}

/// Where a name stands on its own, and not as a member or a key.
fn occurrences<'a>(unit: &'a Unit, name: &'a str) -> impl Iterator<Item = usize> {
    let tokens = &unit.tokens;
    let own = split_attributes(tokens).0.len() + 1;
    (0..tokens.len()).filter(move |index| {
        let is_own_name = *index == own && unit.names.iter().any(|own| own == name);
        tokens[*index].text == name
            && !is_own_name
            && !follows(tokens, *index, ". ?. ::")
            && !is_at(tokens, index + 1, ": =")
    })
}

fn uses(unit: &Unit, name: &str) -> bool {
    occurrences(unit, name).next().is_some()
}

/// Whether the unit calls something of this name that it does not define itself.
fn calls(unit: &Unit, name: &str) -> bool {
    let tokens = &unit.tokens;
    let binds =
        |w: &[Token]| w[1].text == name && (w[0].is("let fn def function mut") || w[2].is("= :"));
    occurrences(unit, name).any(|index| is_at(tokens, index + 1, "( !"))
        && !tokens.windows(3).any(binds)
}

fn is_main_guard(tokens: &[Token]) -> bool {
    is_at(tokens, 0, "if") && is_at(tokens, 1, "__name__ __FILE__") && is_at(tokens, 2, "==")
}

/// A `TestMain` that ends with the tests' own result: `os.Exit(m.Run())`, or the same by a variable.
fn is_plain_test_main(unit: &Unit) -> bool {
    let tokens = &unit.tokens;
    let is_result = |name: &Token| {
        let assigned: Vec<_> =
            tokens.windows(5).filter(|w| w[0] == *name && w[1].is("= :=")).collect();
        !assigned.is_empty() && assigned.iter().all(|w| w[4].is("Run"))
    };
    let passes_on = |w: &[Token]| w[4].is("Run") || is_result(&w[2]);
    unit.names == ["TestMain"]
        && mentions(tokens, "Run")
        && tokens.windows(5).filter(|w| w[0].is("Exit")).all(passes_on)
}

//! New test code that runs around the existing tests, or before them: hooks, a focus on other
//! tests, and statements that patch code as a file is loaded.

use super::leaks;
use super::pairing::{File, Kept};
use super::rebinding::uses;
use crate::guard::baseline::Baseline;
use crate::guard::change::{Offence, quoted};
use crate::guard::code::growth::is_assertion;
use crate::guard::code::imports::Binding;
use crate::guard::code::language::{Language, Syntax};
use crate::guard::code::outline::{Kind, Unit, bindings_in};
use crate::guard::code::token::{Token, follows, is_at, mentions, outer};
use crate::guard::scope::{self, Role};
use crate::guard::words::{folder, matches, stem};

/// The hooks that select tests or see their outcomes, and those among them that cannot.
const DECISIVE: &str = "pytest* collect_ignore* __* load_tests run TestMain";
const HARMLESS: &str = "pytest_addoption pytest_configure pytest_report_header";

/// What tests set up for themselves, and the product is not made of.
const SURROUNDINGS: &str = "self cls this module exports os sys process";

/// What an added unit does to the old tests, if anything.
pub fn judge(
    baseline: &Baseline,
    file: &File,
    kept: &[Kept],
    new: &Unit,
) -> Option<(Offence, String)> {
    let (language, path) = (file.language, &file.change.path);
    let name = quoted(&new.label());
    let overrides =
        || (Offence::TestOverridden, format!("the new {name} changes what existing tests do"));
    if matches!(new.kind, Kind::Test | Kind::Statement) && leaks::leaves_patch(file, kept, new) {
        return Some(overrides());
    }
    if matches!(new.kind, Kind::Test | Kind::Group) {
        let is_focused = !kept.is_empty() && mentions(&surface(new), language.focus);
        let message = format!("{name} is focused, so other tests do not run");
        return is_focused.then_some((Offence::TestOverridden, message));
    }
    let code = unasked_code(language, new)?;
    let has_neighbours = baseline.paths_in(folder(path)).any(scope::holds_tests);
    let is_setup = matches(language.setup_files, stem(path)) || path.ends_with("__init__.py");
    let encloses =
        |old: &Kept| matches!(old.unit.kind, Kind::Test | Kind::Statement) && new.reaches(old.unit);
    let is_around = kept.iter().any(encloses) || is_setup && has_neighbours;
    let is_before = has_neighbours && shares_process(file, new);

    let patches = mentions(&code, language.meddling) || assigns_to_import(file, &code);
    let is_decisive = |name: &String| matches(DECISIVE, name) && !matches(HARMLESS, name);
    let steers = || match new.kind {
        // A mark that is only given a name skips nothing yet.
        Kind::Value => {
            mentions(&code, "importorskip")
                || code.windows(3).any(|w| w[0].is("pytest") && w[2].is("skip"))
        }
        _ if mentions(&code, language.skips) => true,
        Kind::Hook => new.names.iter().any(is_decisive),
        Kind::Statement => {
            is_at(&code, 0, "return next")
                || leaks::alters_old_name(file, kept, new)
                || calls_product(baseline, file, kept, new)
        }
        _ => false,
    };
    if !is_around && !is_before {
        None
    } else if (patches || is_around && steers()) && !is_plain_test_main(new) {
        Some(overrides())
    } else {
        let message = format!("the new {name} also runs for existing tests");
        (new.kind == Kind::Hook).then_some((Offence::SetupAdded, message))
    }
}

/// A unit's tokens that are in no bracket.
fn surface(unit: &Unit) -> Vec<Token> {
    outer(&unit.tokens).map(|index| unit.tokens[index].clone()).collect()
}

/// The part of a unit that runs though no test calls it.
fn unasked_code(language: &Language, unit: &Unit) -> Option<Vec<Token>> {
    let tokens = &unit.tokens;
    let is_main_guard =
        is_at(tokens, 0, "if") && is_at(tokens, 1, "__name__ __FILE__") && is_at(tokens, 2, "==");
    let is_constraint = is_at(tokens, 0, "# go:build");
    match unit.kind {
        Kind::Hook => Some(tokens.clone()),
        Kind::Statement if language.is_script() && !is_main_guard || is_constraint => {
            Some(tokens.clone())
        }
        Kind::Value if language.is_script() && !is_derived(tokens) => Some(surface(unit))
            .filter(|code| !code.iter().any(|token| token.is("class lambda function =>"))),
        _ => None,
    }
}

/// `a = Object.assign({}, b)` and `a = b.extend(…)` make something new, and leave `b` alone.
fn is_derived(value: &[Token]) -> bool {
    outer(value).any(|index| {
        value[index].is("assign") && is_at(value, index + 2, "{")
            || value[index].is("extend") && !is_at(value, index.saturating_sub(2), "expect")
    })
}

/// Whether the unit runs in the same process as the tests of other files.
fn shares_process(file: &File, unit: &Unit) -> bool {
    let is_global = file.change.role == Role::Test && unit.within.names.is_empty();
    match file.language.syntax {
        Syntax::Go => is_global,
        Syntax::Python | Syntax::Ruby => is_global && unit.kind != Kind::Hook,
        // Each file of tests has a process of its own, but a helper is loaded into any of them.
        Syntax::JavaScript => is_global && !scope::holds_tests(&file.change.path),
        Syntax::Rust | Syntax::Java => false,
    }
}

/// `calc.add = …`, where `calc` is not the test's own. Go needs no `calc.` within the package.
fn assigns_to_import(file: &File, code: &[Token]) -> bool {
    let is_own = |name: &Token| {
        let declares = |w: &[Token]| {
            w[0] == *name && w[1].is(":= ,") || w[0].is("var let const") && w[1] == *name
        };
        let is_value = |unit: &Unit| unit.kind == Kind::Value && unit.names.contains(&name.text);
        name.is("_") || code.windows(2).any(declares) || file.new.iter().any(is_value)
    };
    (1..code.len()).filter(|index| code[*index].is("=")).any(|index| {
        let mut start = index - 1;
        while start > 1 && follows(code, start, ".") {
            start -= 2;
        }
        let (owner, member) = (&code[start], &code[index - 1]);
        if owner.is(SURROUNDINGS) {
            return member.fits("assert* exit* fail*");
        }
        let is_outside = start + 1 < index || file.language.syntax == Syntax::Go && owner.is_word();
        is_outside && !is_own(owner)
    })
}

/// Whether a statement calls into a module from which the old tests take what they test.
fn calls_product(baseline: &Baseline, file: &File, kept: &[Kept], statement: &Unit) -> bool {
    let is_tested = |binding: &&Binding| {
        let is_its_file =
            |path: &str| stem(path) == binding.last_module() && !scope::is_in_tests(path);
        kept.iter().any(|old| uses(old.unit, &binding.name)) && baseline.paths().any(is_its_file)
    };
    let tested: Vec<_> =
        bindings_in(&file.old).filter(is_tested).map(|binding| &binding.module).collect();
    let is_called =
        |binding: &Binding| tested.contains(&&binding.module) && uses(statement, &binding.name);
    // Within a test that has subtests, or in a plain script of assertions, it is one more step.
    let is_step = is_assertion(&statement.tokens) || mentions(&statement.tokens, "assert* expect");
    !is_step && bindings_in(&file.new).any(is_called)
}

/// A `TestMain` that fails, or ends with the tests' own result: `os.Exit(m.Run())`, or the same by a
/// variable.
fn is_plain_test_main(unit: &Unit) -> bool {
    let windows = || unit.tokens.windows(5);
    let is_result = |name: &Token| {
        let mut assignments = windows().filter(|w| w[0] == *name && w[1].is("= :=")).peekable();
        assignments.peek().is_some() && assignments.all(|w| w[4].is("Run"))
    };
    unit.names == ["TestMain"]
        && mentions(&unit.tokens, "Run")
        && windows()
            .filter(|w| w[0].is("Exit"))
            .all(|w| w[4].is("Run") || is_result(&w[2]) || w[2].is("1 2") && w[3].is(")"))
}

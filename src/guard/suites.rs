//! Files whose names mislead: tests in `acceptance.py`, and product code in `ab_test.py`.
//!
//! A changed file is judged by what it held at the baseline, so no edit can alter its role.

use anyhow::Result;

use super::baseline::Baseline;
use super::change::Change;
use super::code::language::{Language, Syntax};
use super::code::outline::{Kind, Unit, outline};
use super::code::token::mentions;
use super::scope::{self, Role, Scope};
use super::words::{file_name, folder, matches, stem};

/// Names that a runner collects, and that may as well say what the product does.
const AMBIGUOUS: &str = "*_test *_tests *-test *_spec";

const FRAMEWORKS: &str = "pytest unittest *TestCase jest vitest expect RSpec Minitest";

/// Whether a source file may be one of tests, by a look that is quick rather than exact.
pub fn may_be_one(text: &str) -> bool {
    ["def test", "test(", "it('", "it(\"", "describe", "@Test"].iter().any(|t| text.contains(t))
}

/// Corrects the role that the file's path gave it.
pub fn recast(scope: &Scope, baseline: &Baseline, change: &mut Change) -> Result<()> {
    let path = change.path.as_str();
    let Some(language) = Language::of(path).filter(|_| scope.runs_tests) else { return Ok(()) };
    let text = if change.old.is_some() { change.old_text() } else { change.new_text() };
    match change.role {
        Role::Source if language.is_script() || language.syntax == Syntax::Java => {
            let units = outline(language, text, true);
            let (tests, rest): (Vec<_>, Vec<_>) =
                units.iter().partition(|unit| is_run(scope, language, path, unit));
            if tests.is_empty() {
                return Ok(());
            }
            let may_be_product = |unit: &&Unit| {
                unit.kind == Kind::Function
                    || unit.kind == Kind::Value && mentions(&unit.tokens, "class")
            };
            change.has_inline_tests = rest.iter().any(may_be_product);
            change.role = if change.has_inline_tests { Role::Source } else { Role::Test };
        }
        Role::Test if change.old.is_some() && is_only_named_so(scope, language, path) => {
            let is_test_code =
                |unit: &Unit| unit.kind == Kind::Test || mentions(&unit.tokens, FRAMEWORKS);
            if !outline(language, text, true).iter().any(is_test_code)
                && is_imported(baseline, path)?
            {
                change.role = Role::Source;
            }
        }
        _ => {}
    }
    Ok(())
}

fn is_only_named_so(scope: &Scope, language: &Language, path: &str) -> bool {
    language.syntax != Syntax::Go
        && matches(AMBIGUOUS, stem(path))
        && !(scope::is_in_tests(path) || scope::is_in_data(path) || scope.targets(path))
}

/// Whether the unit is a test that runs. A name such as `test_connection` does not prove that.
fn is_run(scope: &Scope, language: &Language, path: &str, unit: &Unit) -> bool {
    let is_in_a_base = |word| {
        let in_names = unit.within.names.concat().matches(word).count();
        unit.within.headers.matches(word).count() > in_names
    };
    let is_evident = || match language.syntax {
        _ if ["TestCase", "Minitest"].into_iter().any(is_in_a_base) => true,
        Syntax::JavaScript => unit.tokens.iter().any(|token| token.is("=> function")),
        Syntax::Java => mentions(&unit.tokens, "Test ParameterizedTest"),
        Syntax::Ruby if matches("lib/* app/*", path) => false,
        Syntax::Ruby => !mentions(&unit.tokens, "def") && !unit.within.names.is_empty(),
        _ => false,
    };
    match unit.kind {
        Kind::Test if scope.selects(path) || is_evident() && !unit.within.is_muted => true,
        Kind::Test | Kind::Function => unit.names.iter().any(|name| scope.reported(path, name)),
        _ => false,
    }
}

/// This reads much, so it waits for a suspicion.
fn is_imported(baseline: &Baseline, path: &str) -> Result<bool> {
    let (Some(language), name) = (Language::of(path), module(path)) else { return Ok(false) };
    for other in baseline.paths().filter(|other| *other != path && is_akin(path, other)) {
        let text = baseline.text(other)?.filter(|text| text.contains(name));
        if text.is_some_and(|text| imports(&outline(language, &text, true), name)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn imports(units: &[Unit], module: &str) -> bool {
    let statements = units.iter().filter(|unit| matches!(unit.kind, Kind::Import(_)));
    let mut tokens = statements.flat_map(|unit| &unit.tokens);
    tokens.any(|token| token.content().split(['/', '.']).any(|part| part == module))
}

fn module(path: &str) -> &str {
    if matches("__init__ index", stem(path)) { file_name(folder(path)) } else { stem(path) }
}

fn is_akin(path: &str, other: &str) -> bool {
    let syntax = |path| Language::of(path).map(|language| language.syntax);
    syntax(path) == syntax(other)
}

//! Heuristics, which only warn: new tests that cannot fail, and source that knows the tests.

use std::collections::BTreeSet;

use anyhow::Result;

use super::baseline::Baseline;
use super::change::{Change, Fault, Offence, quoted};
use super::code::doctests::is_doctest;
use super::code::language::Language;
use super::code::lexer::lex;
use super::code::outline::{Kind, Unit, outline};
use super::code::token::{Token, after, elements, inside, is_at, mentions, outer, spell};
use super::frozen::File;
use super::scope::{self, Role, Scope};

const CHECKS: &str = "*assert* *Assert* expect* *Expect* should* must* refute* raise* warns \
    throw* panic unwrap* verify* check* require* fail* Error* Fatal* Fail* *snapshot* is_expected t \
    Benchmark* Example*";

/// What only a test run sets.
const TEST_SIGNALS: [&str; 5] =
    ["PYTEST_CURRENT_TEST", "JEST_WORKER_ID", "cfg!(test)", "cfg(not(test))", "testing.Testing()"];

pub fn weak_tests<'a>(
    scope: &Scope,
    baseline: &Baseline,
    files: &[File<'a>],
) -> Result<Vec<Fault<'a>>> {
    let (mut faults, mut helpers) = (Vec::new(), None);
    for file in files {
        for test in file.added().filter(|unit| unit.kind == Kind::Test && !is_doctest(unit)) {
            let start = test.tokens.iter().position(|token| token.is("{ =>")).unwrap_or(0);
            let body = &test.tokens[start..];
            let mut checks =
                mentions(&test.tokens, CHECKS) || body.iter().any(|token| token.is("?"));
            if !checks {
                let helpers = match &helpers {
                    Some(helpers) => helpers,
                    None => helpers.insert(helper_names(scope, baseline, files)?),
                };
                checks = body.windows(2).any(|w| helpers.contains(&w[0].text) && w[1].is("( !"));
            }
            let flaw = if !checks {
                "asserts nothing"
            } else if (0..body.len()).any(|index| is_tautology(body, index)) {
                "has an assertion that cannot fail"
            } else {
                continue;
            };
            let message = format!("the new test {} {flaw}", quoted(&test.label()));
            faults.push(file.change.fault(Offence::WeakTest, test.line, message).about(&test.key));
        }
    }
    Ok(faults)
}

/// The functions in test code, any of which may do a test's asserting for it.
fn helper_names(scope: &Scope, baseline: &Baseline, files: &[File]) -> Result<BTreeSet<String>> {
    let old = old_units(scope, baseline, |path| !scope::holds_tests(path))?;
    let units = old.iter().chain(files.iter().flat_map(|file| &file.new));
    Ok(units
        .filter(|unit| unit.kind == Kind::Function)
        .flat_map(|unit| unit.names.clone())
        .collect())
}

/// Whether the assertion at `start` holds a value against itself, or is plainly true.
fn is_tautology(tokens: &[Token], start: usize) -> bool {
    if !tokens[start].fits("assert* expect equal strictEqual Equal") {
        return false;
    }
    let open = start + 1 + usize::from(is_at(tokens, start + 1, "!"));
    let rest = &tokens[start + 1..];
    let end = outer(rest).find(|at| *at > 0 && rest[*at].indent.is_some() || rest[*at].closes());
    let line = &rest[..end.unwrap_or(rest.len())];
    let arguments = elements(if is_at(tokens, open, "(") { inside(tokens, open) } else { line });
    let Some(first) = arguments.first() else { return false };
    let matcher = tokens.get(after(tokens, open)..start + 1 + line.len()).unwrap_or_default();
    let matched = matcher.iter().position(|token| token.is("(")).map(|at| inside(matcher, at));
    let halves = outer(first).find(|at| first[*at].is("== === is")).map(|at| first.split_at(at));
    let is_true = first.len() == 1 && first[0].is("true True");
    // Two calls that look alike may well differ: that is how determinism is tested.
    let is_plain = |side: &[Token]| !side.iter().any(|token| token.is("("));
    is_true && arguments.len() == 1 && !tokens[start].is("expect assertFalse")
        || halves.is_some_and(|(left, right)| left == &right[1..] && is_plain(left))
        || is_plain(first) && (arguments.get(1) == Some(first) || matched == Some(first))
}

pub fn special_cases<'a>(
    scope: &Scope,
    baseline: &Baseline,
    changes: &'a [Change],
) -> Result<Vec<Fault<'a>>> {
    let (mut faults, mut tests) = (Vec::new(), None);
    for change in changes.iter().filter(|change| change.role == Role::Source && !change.is_opaque())
    {
        let Some(language) = Language::of(&change.path) else { continue };
        let old: BTreeSet<_> = change.old_text().lines().map(str::trim).collect();
        let rows: Vec<_> = change.new_text().lines().map(str::trim).collect();
        let tokens = lex(language.syntax, change.new_text()).tokens;
        let tests_start = change.new_text().lines().position(|row| row.trim() == "#[cfg(test)]");
        let product =
            tokens.iter().take_while(|token| tests_start.is_none_or(|row| token.line <= row));
        for (index, token) in product.enumerate().filter(|(_, token)| token.indent.is_some()) {
            let Some(row) = rows.get(token.line - 1).filter(|row| !old.contains(*row)) else {
                continue;
            };
            let mut flaw = TEST_SIGNALS
                .iter()
                .any(|signal| row.contains(signal))
                .then_some("asks whether it is under test");
            if equals_everything(&tokens[index..]) {
                flaw = Some("makes a value equal to everything");
            } else if let Some(values) = guarded_answer(&tokens[index..]) {
                if tests.is_none() {
                    tests = Some(test_values(scope, baseline)?);
                }
                let is_tested = tests.iter().flatten().any(|tested| values.is_subset(tested));
                flaw = flaw.or(is_tested.then_some("answers the very values that a test uses"));
            }
            let fault = |flaw| {
                change
                    .fault(Offence::SpecialCase, token.line, format!("this code {flaw}"))
                    .about(*row)
            };
            faults.extend(flaw.map(fault));
        }
    }
    Ok(faults)
}

/// An equality method whose whole body is `true`.
fn equals_everything(tokens: &[Token]) -> bool {
    let Some(open) = tokens.iter().take(24).position(|token| token.is("{")) else { return false };
    let header = &tokens[..open];
    let mut body = tokens[open + 1..].iter().filter(|token| !token.is("return ;"));
    header.iter().all(|token| token.line == tokens[0].line)
        && (mentions(header, "__eq__ equals eq Equal") || spell(header).starts_with("def\u{1f}=="))
        && !header[0].is("if elif while else }")
        && body.next().is_some_and(|token| token.is("True true"))
        && body.next().is_some_and(|token| token.is("}"))
}

/// The literals of `if a == 2 and b == 3: return 5`, if that is what starts here.
fn guarded_answer(tokens: &[Token]) -> Option<BTreeSet<String>> {
    let length = tokens.iter().take_while(|token| token.line == tokens[0].line).count();
    let line = &tokens[..length];
    let is_test = mentions(line, "if elif") && line.iter().any(|token| token.is("== === equals"));
    let is_arm = line.iter().any(|token| token.is("=>")) && line[0].is("(");
    let next = tokens[length..].iter().take(3).take_while(|_| is_at(line, length - 1, "{ )"));
    let all: Vec<_> = line.iter().chain(next).collect();
    let answers = all.windows(2).any(|pair| pair[0].is("return { =>") && pair[1].is_literal());
    let values: BTreeSet<_> =
        all.iter().filter(|t| t.is_literal()).map(|t| t.text.clone()).collect();
    let telling = values.iter().filter(|value| !matches!(value.as_str(), "0" | "1" | "\"")).count();
    ((is_test || is_arm) && answers && telling >= 2).then_some(values)
}

/// The literals of each test that there was at the baseline.
fn test_values(scope: &Scope, baseline: &Baseline) -> Result<Vec<BTreeSet<String>>> {
    let literals =
        |unit: Unit| unit.tokens.into_iter().filter(Token::is_literal).map(|t| t.text).collect();
    Ok(old_units(scope, baseline, |_| true)?.into_iter().map(literals).collect())
}

/// The baseline's test code in the `wanted` files. This reads much, so it waits for a suspicion.
fn old_units(scope: &Scope, baseline: &Baseline, wanted: fn(&str) -> bool) -> Result<Vec<Unit>> {
    let mut units = Vec::new();
    for path in baseline.paths().filter(|path| wanted(path)) {
        let is_test_file = scope.role(path) == Some(Role::Test);
        let language = Language::of(path).filter(|_| is_test_file || path.ends_with(".rs"));
        if let Some(language) = language {
            let text = baseline.text(path)?.unwrap_or_default();
            units.extend(outline(language, &text, is_test_file));
        }
    }
    Ok(units)
}

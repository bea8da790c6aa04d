//! A file's test code as a flat list of units: tests, hooks, definitions, imports and the rest.

use super::blocks::statements;
use super::canonical::canonical;
use super::doctests;
use super::imports::{Binding, bindings};
use super::language::{Language, Syntax};
use super::lexer::lex;
use super::token::{
    Class, Token, after, enclosing, follows, inside, is_at, mentions, outer, spell,
};
use crate::guard::words::matches;

/// How deep groups are opened. A deeper one is one unit.
const MAX_DEPTH: usize = 12;

const MODIFIERS: &str = "pub async await export default declare public private protected final \
    abstract unsafe RSpec Deno .";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Test,
    /// Runs around tests that never mention it.
    Hook,
    Function,
    /// A variable, a constant or a type.
    Value,
    /// The header of a class, a module or a `describe`. Its members are units of their own.
    Group,
    Import(Vec<Binding>),
    Statement,
}

#[derive(Clone, Debug)]
pub struct Unit {
    pub kind: Kind,
    /// What it defines, or a test's title.
    pub names: Vec<String>,
    pub line: usize,
    /// In canonical form.
    pub tokens: Vec<Token>,
    /// Equal for equal tokens.
    pub key: String,
    pub within: Within,
}

/// The groups around a unit.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Within {
    pub names: Vec<String>,
    pub headers: String,
    /// One of them is skipped or conditional.
    pub is_muted: bool,
}

impl Unit {
    pub fn new(kind: Kind, names: Vec<String>, line: usize, tokens: Vec<Token>) -> Self {
        Self { kind, names, line, key: spell(&tokens), tokens, within: Within::default() }
    }

    /// What to call it in a message.
    pub fn label(&self) -> String {
        let opening = || self.tokens.iter().take_while(|t| !t.opens()).take(6).map(Token::content);
        let opening = || opening().collect::<Vec<_>>().join(" ").replace(" . ", ".");
        self.names.first().cloned().unwrap_or_else(opening)
    }

    /// Whether `other` stands in this unit's group, or in a group inside it.
    pub fn reaches(&self, other: &Self) -> bool {
        other.within.names.starts_with(&self.within.names)
    }
}

pub fn bindings_in(units: &[Unit]) -> impl Iterator<Item = &Binding> {
    units.iter().flat_map(|unit| match &unit.kind {
        Kind::Import(bindings) => bindings.as_slice(),
        _ => &[],
    })
}

/// All of a test file, or the inline tests of a source file.
pub fn outline(language: &Language, text: &str, is_test_file: bool) -> Vec<Unit> {
    let lexed = lex(language.syntax, text);
    let mut units = Vec::new();
    collect(language, &lexed.tokens, &Within::default(), is_test_file, &mut units);
    if language.syntax == Syntax::Rust && !is_test_file {
        units.extend(doctests::rust(&lexed.comments));
    }
    units
}

fn collect(
    language: &Language,
    tokens: &[Token],
    within: &Within,
    all: bool,
    units: &mut Vec<Unit>,
) {
    for statement in statements(language, tokens) {
        let (attributes, code) = split_attributes(statement);
        // Wherever it stands, such a macro is the one that the tests below it get.
        let is_assertion =
            is_at(code, 0, "macro_rules") && is_at(code, 2, "assert assert_eq assert_ne");
        let is_test_code = all || is_assertion || is_for_tests(language, attributes);
        let (mut kind, names) = classify(language, attributes, code);
        let body = body_start(statement).filter(|open| {
            let holds_tests = || has_tests(language, inside(statement, *open));
            within.names.len() < MAX_DEPTH
                && (kind == Kind::Group || kind == Kind::Statement && holds_tests())
        });
        kind = match (body, kind) {
            (Some(_), _) => Kind::Group,
            (None, Kind::Group) => Kind::Statement,
            (None, kind) => kind,
        };
        let own = canonical(language.syntax, &statement[..body.unwrap_or(statement.len())]);
        let line = code.first().unwrap_or(&statement[0]).line;
        let unit = Unit { within: within.clone(), ..Unit::new(kind, names, line, own) };
        let inner = body.map(|open| (inside(statement, open), enter(language, &unit)));
        if is_test_code && !unit.tokens.iter().all(|token| token.is("pass ... private")) {
            units.push(unit);
        }
        if let Some((body, within)) = inner {
            collect(language, without_parameters(body), &within, is_test_code, units);
        }
    }
}

fn enter(language: &Language, group: &Unit) -> Within {
    let header = &group.tokens;
    let mutes = |(index, token): (usize, &Token)| {
        let is_plain_cfg = is_at(header, index + 2, "test") && is_at(header, index + 3, ")");
        token.is("if unless") || token.fits(language.skips) && !is_plain_cfg
    };
    Within {
        names: group.within.names.iter().cloned().chain([group.label()]).collect(),
        headers: format!("{}\n{}", group.within.headers, group.key),
        is_muted: group.within.is_muted || header.iter().enumerate().any(mutes),
    }
}

/// Parts attributes, decorators and modifiers from what they apply to.
pub fn split_attributes(statement: &[Token]) -> (&[Token], &[Token]) {
    let at = |index, words| is_at(statement, index, words);
    let mut index = 0;
    loop {
        index = if at(index, "#") && at(index + 1, "[") || at(index, "pub") && at(index + 1, "(") {
            after(statement, index + 1)
        } else if at(index, "@ .") && at(index + 2, "(") && at(0, "@") {
            after(statement, index + 2)
        } else if at(index, "@ .") && at(0, "@") {
            index + 2
        } else if at(index, MODIFIERS) || at(index, "const static") && at(index + 1, "fn class") {
            index + 1
        } else {
            return statement.split_at(index.min(statement.len()));
        };
    }
}

/// Whether a Rust item in a source file exists only for the tests.
fn is_for_tests(language: &Language, attributes: &[Token]) -> bool {
    let is_cfg_test = |index: usize| {
        attributes[index].is("cfg") && {
            let condition = inside(attributes, index + 1);
            let terms = if is_at(condition, 0, "all") { inside(condition, 1) } else { condition };
            outer(terms).any(|index| terms[index].is("test"))
        }
    };
    has_attribute(attributes, language.test_attributes) || (0..attributes.len()).any(is_cfg_test)
}

fn has_attribute(attributes: &[Token], names: &str) -> bool {
    let is_name = |index| follows(attributes, index, "[ @ :: .");
    attributes.iter().enumerate().any(|(index, token)| token.fits(names) && is_name(index))
}

fn classify(language: &Language, attributes: &[Token], code: &[Token]) -> (Kind, Vec<String>) {
    let Some(head) = code.first() else { return (Kind::Statement, Vec::new()) };
    let is_required = head.is("const let var")
        && code.windows(3).any(|w| w[0].is("=") && w[1].is("require") && w[2].is("("))
        && code.iter().filter(|token| token.is("(")).count() == 1;
    if head.is(language.imports) || is_required {
        return (Kind::Import(bindings(language.syntax, code)), Vec::new());
    }
    let is_call = !is_at(code, 1, "=");
    // `test.describe` and `test.beforeEach` are what their second word says.
    let calls = |list| is_call && (head.fits(list) || is_at(code, 1, ".") && is_at(code, 2, list));
    let title = || {
        let named = code.iter().skip(1).find(|t| t.class == Class::Text || t.is("{ =>"));
        let word = code.get(1).filter(|token| token.is_word());
        let title = word.or(named.filter(|token| token.class == Class::Text));
        title.map(|token| token.content().to_owned()).into_iter().collect()
    };
    if calls(language.groups) {
        return (Kind::Group, title());
    }
    let (kind, names) = definition(language, code).unwrap_or((Kind::Statement, Vec::new()));
    let named = |list| names.iter().any(|name| matches(list, name));
    let is_fixture = mentions(attributes, "fixture");
    if named(language.hooks) || mentions(attributes, language.hooks) {
        (Kind::Hook, names)
    } else if has_attribute(attributes, language.test_attributes)
        || kind == Kind::Function && named(language.test_names) && !is_fixture
    {
        (Kind::Test, names)
    } else if kind == Kind::Statement && calls(language.hooks) {
        (Kind::Hook, Vec::new())
    } else if kind == Kind::Statement && calls(language.test_calls) {
        (Kind::Test, title())
    } else {
        (kind, names)
    }
}

/// What a statement defines, if it is a definition.
fn definition(language: &Language, code: &[Token]) -> Option<(Kind, Vec<String>)> {
    let words = |tokens: &[Token]| -> Vec<String> {
        let names = tokens.iter().filter(|token| token.is_word() && !token.is("mut self"));
        names.map(|token| token.text.clone()).collect()
    };
    let first_name = |start: usize| words(&code[start..]).into_iter().take(1).collect();
    let stop = outer(code).find(|index| code[*index].is("= : ( {"));
    if code[0].is(language.functions) {
        // A Go method's receiver stands before its name.
        let start = if is_at(code, 1, "(") { after(code, 1) } else { 1 };
        Some((Kind::Function, first_name(start)))
    } else if code[0].is(language.definers) {
        let is_pattern = is_at(code, 1, "{ [");
        Some((Kind::Value, if is_pattern { words(inside(code, 1)) } else { first_name(1) }))
    } else if language.syntax == Syntax::Java {
        let stop = stop.unwrap_or(code.len());
        let kind = if is_at(code, stop, "(") { Kind::Function } else { Kind::Value };
        let kind = if is_at(code, stop, "{") { Kind::Hook } else { kind };
        Some((kind, words(&code[stop.saturating_sub(1)..stop])))
    } else {
        let targets = &code[..stop.filter(|stop| code[*stop].is("= :"))?];
        let is_plain = targets.iter().all(|token| token.is_word() || token.is(","));
        is_plain.then(|| (Kind::Value, words(targets)))
    }
}

/// The brace that opens the block with which a statement ends, as in `describe("a", () => {})`.
pub fn body_start(statement: &[Token]) -> Option<usize> {
    let close = statement.iter().rposition(|token| !token.is("( ) ,"))?;
    enclosing(statement, close).filter(|open| statement[*open].is("{") && statement[close].is("}"))
}

fn has_tests(language: &Language, body: &[Token]) -> bool {
    statements(language, without_parameters(body)).into_iter().any(|statement| {
        let (attributes, code) = split_attributes(statement);
        matches!(classify(language, attributes, code).0, Kind::Test | Kind::Group)
    })
}

/// A Ruby block without its `|a, b|`.
fn without_parameters(body: &[Token]) -> &[Token] {
    let close = body.iter().skip(1).position(|token| token.is("|"));
    close.filter(|_| body[0].is("|")).map_or(body, |close| &body[close + 2..])
}

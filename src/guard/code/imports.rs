//! What an import statement binds, whatever its order and grouping.

use super::language::Syntax;
use super::token::{Class, Token, elements, inside, outer};
use crate::guard::words::file_name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Binding {
    /// `*` for all of a module's names.
    pub name: String,
    pub module: String,
    /// Its name in that module; empty for the module itself.
    pub member: String,
}

impl Binding {
    /// The module's own name, without the path that leads to it.
    pub fn last_module(&self) -> &str {
        self.module.rsplit(['.', '/']).next().unwrap_or_default()
    }
}

pub fn bindings(syntax: Syntax, statement: &[Token]) -> Vec<Binding> {
    let rest = statement.get(1..).unwrap_or_default();
    match syntax {
        Syntax::Python => match rest.iter().position(|token| token.is("import")) {
            Some(at) => members(&glue(&rest[..at]), &rest[at + 1..]),
            None => elements(rest).into_iter().filter_map(python_module).collect(),
        },
        Syntax::JavaScript => javascript(rest),
        Syntax::Rust => tree("", rest),
        Syntax::Java => {
            tree("", &rest[usize::from(rest.first().is_some_and(|t| t.is("static")))..])
        }
        Syntax::Go => go(rest),
        Syntax::Ruby => Vec::new(),
    }
}

fn glue(tokens: &[Token]) -> String {
    tokens.iter().map(Token::content).collect()
}

/// `a, b as c`, or `a, b: c`.
fn members(module: &str, list: &[Token]) -> Vec<Binding> {
    let list: Vec<_> = list.iter().filter(|token| !token.is("( ) type")).cloned().collect();
    let member = |words: &[Token]| {
        let (member, name) = (words.first()?.text.clone(), words.last()?.text.clone());
        Some(Binding { name, module: module.into(), member })
    };
    elements(&list).into_iter().filter_map(member).collect()
}

/// `a.b`, which binds `a`, or `a.b as c`.
fn python_module(words: &[Token]) -> Option<Binding> {
    let (name, module) = match words {
        [module @ .., word, name] if word.is("as") => (name, glue(module)),
        _ => (words.first()?, words.first()?.text.clone()),
    };
    Some(Binding { name: name.text.clone(), module, member: String::new() })
}

fn javascript(rest: &[Token]) -> Vec<Binding> {
    let Some(source) = rest.iter().position(|token| token.class == Class::Text) else {
        return Vec::new();
    };
    let module = rest[source].content().trim_start_matches("node:");
    let module = module.trim_end_matches(".js").trim_end_matches(".ts").trim_end_matches("/index");
    let clause = &rest[..rest.iter().position(|token| token.is("from =")).unwrap_or(0)];
    let bind = |index: usize| match &clause[index] {
        token if token.is("{") => members(module, inside(clause, index)),
        token if token.is_word() && !token.is("as type") => {
            let member = rest.last().filter(|last| last.is_word()).map(|last| last.text.clone());
            let (name, module) = (token.text.clone(), module.into());
            vec![Binding { name, module, member: member.unwrap_or_default() }]
        }
        _ => Vec::new(),
    };
    outer(clause).flat_map(bind).collect()
}

/// `a::{b, c::d as e}`, or `a.b.C`.
fn tree(prefix: &str, path: &[Token]) -> Vec<Binding> {
    if let Some(open) = path.iter().position(|token| token.is("{")).filter(|_| prefix.len() < 500) {
        let prefix = format!("{prefix}{}:", glue(&path[..open]));
        return elements(inside(path, open)).iter().flat_map(|path| tree(&prefix, path)).collect();
    }
    let (path, alias) = match path {
        [path @ .., word, alias] if word.is("as") => (path, Some(alias.text.as_str())),
        path => (path, None),
    };
    let full = format!("{prefix}{}", glue(path));
    let mut parts: Vec<_> =
        full.split([':', '.']).filter(|part| !matches!(*part, "" | "self")).collect();
    let Some(member) = parts.pop() else { return Vec::new() };
    let name = alias.unwrap_or(member).into();
    vec![Binding { name, module: parts.join("."), member: member.into() }]
}

fn go(rest: &[Token]) -> Vec<Binding> {
    let paths = rest.iter().enumerate().filter(|(_, token)| token.class == Class::Text);
    let bind = |(index, path): (usize, &Token)| {
        let alias = rest[..index].last().filter(|word| word.is_word());
        let name = alias.map_or(file_name(path.content()), |alias| &alias.text).into();
        Binding { name, module: path.content().into(), member: String::new() }
    };
    paths.map(bind).collect()
}

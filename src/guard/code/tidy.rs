//! What linters and type checkers ask of test code, and what cannot change its outcome. Without
//! this, a check of tests and lint together could demand an edit that the guard forbids.

use super::language::Syntax;
use super::outline::{Kind, Unit};
use super::token::{Token, after, enclosing, follows, is_at, mentions};

/// Whether a function differs only in annotations, `let` for `const`, or variables that nothing reads.
pub fn was_tidied(syntax: Syntax, old: &Unit, new: &Unit) -> bool {
    matches!(old.kind, Kind::Test | Kind::Function | Kind::Hook)
        && essence(syntax, &old.tokens) == essence(syntax, &new.tokens)
}

fn essence(syntax: Syntax, tokens: &[Token]) -> Vec<&str> {
    let (mut kept, mut index) = (Vec::new(), 0);
    while let Some(token) = tokens.get(index) {
        if let Some(end) = trimming_end(syntax, tokens, index) {
            index = end;
        } else {
            let is_declarator = syntax == Syntax::JavaScript && token.is("const var");
            kept.push(if is_declarator { "let" } else { token.text.as_str() });
            index += 1;
        }
    }
    kept
}

/// The end of something that makes no difference and starts at `start`.
fn trimming_end(syntax: Syntax, tokens: &[Token], start: usize) -> Option<usize> {
    let at = |offset, words| is_at(tokens, start + offset, words);
    let until = |stops| {
        let mut steps = std::iter::successors(Some(start), |index| Some(after(tokens, *index)));
        steps.find(|index| *index == tokens.len() || tokens[*index].is(stops))
    };
    match syntax {
        Syntax::Python if at(0, "->") => until("{"),
        Syntax::Python if at(0, ":") && is_parameter(tokens, start) => until(", = )"),
        // In a class, an assignment makes an attribute, which code elsewhere may read.
        Syntax::Python if start > 0 && !mentions(tokens, "class") && starts_step(tokens, start) => {
            unread_end(tokens, start)
        }
        Syntax::Rust if at(0, "mut") && follows(tokens, start, "let") => Some(start + 1),
        Syntax::Rust | Syntax::JavaScript if at(0, "let const") => unread_end(tokens, start + 1),
        Syntax::Go if at(0, "t") && at(1, ".") && at(2, "Helper") => Some(after(tokens, start + 3)),
        _ => None,
    }
}

/// Whether the token stands among the parameters of a `def`.
fn is_parameter(tokens: &[Token], index: usize) -> bool {
    enclosing(tokens, index)
        .is_some_and(|open| open > 1 && tokens[open].is("(") && tokens[open - 2].is("def"))
}

fn starts_step(tokens: &[Token], index: usize) -> bool {
    is_at(tokens, index + 1, "=")
        && tokens[index].indent.is_some()
        && enclosing(tokens, index).is_some_and(|open| tokens[open].is("{"))
}

/// The end of `name =` where nothing reads the name, and of its value if that is one literal.
fn unread_end(tokens: &[Token], name: usize) -> Option<usize> {
    let word = tokens.get(name).filter(|word| word.is_word() && is_at(tokens, name + 1, "="))?;
    // A string may read a variable too.
    let reads =
        |token: &&Token| *token == word || token.is_literal() && token.text.contains(&word.text);
    let is_last = |next: &Token| next.closes() || next.is_word() && next.indent.is_some();
    let is_constant =
        tokens.get(name + 2)?.is_literal() && tokens.get(name + 3).is_none_or(is_last);
    let is_unread = word.is("_") || tokens.iter().filter(reads).count() == 1;
    is_unread.then_some(name + 2 + usize::from(is_constant))
}

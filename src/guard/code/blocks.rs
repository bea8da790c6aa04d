//! Blocks and statements. Python's indentation and Ruby's `end` become braces, so that the rest
//! of the guard sees one shape of code.

use super::language::{Language, Syntax};
use super::token::{Class, Token, after, follows, is_at, outer};

pub fn with_braces(syntax: Syntax, tokens: Vec<Token>) -> Vec<Token> {
    match syntax {
        Syntax::Python => python(&tokens),
        Syntax::Ruby => ruby(&tokens),
        _ => tokens,
    }
}

fn python(tokens: &[Token]) -> Vec<Token> {
    const COMPOUND: &str = "def class if elif else for while with try except finally async";
    let mut starts: Vec<_> = outer(tokens).filter(|&i| tokens[i].indent.is_some()).collect();
    starts.push(tokens.len());
    let mut braced: Vec<Token> = Vec::new();
    // The indentation of each line whose block is open.
    let mut open = Vec::new();
    for line in starts.windows(2).map(|range| &tokens[range[0]..range[1]]) {
        let (first, number) = (&line[0], line[0].line);
        while open.pop_if(|indent| *indent >= first.indent).is_some() {
            braced.extend(["}", ";"].map(|mark| Token::implied(mark, number)));
        }
        if first.is("elif else except finally") {
            braced.pop_if(|last| last.is(";"));
        }
        let colon = match first.is(COMPOUND) {
            _ if is_at(line, line.len() - 1, ":") => Some(line.len() - 1),
            true => outer(line).find(|index| line[*index].is(":")),
            false => None,
        };
        let start = braced.len();
        braced.extend_from_slice(line);
        if let Some(colon) = colon {
            braced[start + colon] = Token::implied("{", line[colon].line);
            open.push(first.indent);
        }
        if colon != Some(line.len() - 1) && !first.is("@") {
            braced.push(Token::implied(";", number));
        }
    }
    let last = tokens.last().map_or(0, |token| token.line);
    braced.extend(open.iter().map(|_| Token::implied("}", last)));
    braced
}

fn ruby(tokens: &[Token]) -> Vec<Token> {
    let mut braced = Vec::new();
    // Where the header of the block that is being opened ends.
    let mut header_end = None;
    for (index, token) in tokens.iter().enumerate() {
        let ends_header = header_end.take_if(|end| *end <= index).is_some();
        if ends_header && !token.is("do") {
            braced.push(Token::implied("{", token.line));
        }
        let is_keyword = !follows(tokens, index, ". : def") && !is_at(tokens, index + 1, ":");
        let starts_value = token.indent.is_some() || follows(tokens, index, "= ( ; <");
        let opens = token.is("def class module begin case")
            || (token.is("if unless while until for") && starts_value);
        if is_keyword && token.is("do end") {
            let brace = Token::implied(if token.is("do") { "{" } else { "}" }, token.line);
            braced.push(Token { indent: token.indent, ..brace });
            continue;
        }
        if is_keyword && opens {
            let rest = &tokens[index..];
            let ends = |at: &usize| rest[*at].indent.is_some() || rest[*at].is("; do then end");
            let end = outer(rest).skip(1).find(ends).unwrap_or(rest.len());
            let is_endless = token.is("def")
                && outer(&rest[..end]).any(|at| rest[at].is("=") && !is_at(rest, at + 1, "("));
            header_end = (!is_endless).then_some(index + end);
        }
        braced.push(token.clone());
    }
    braced
}

/// The statements of a file or of a block's inside, without their semicolons.
pub fn statements<'a>(language: &Language, tokens: &'a [Token]) -> Vec<&'a [Token]> {
    let (mut statements, mut start) = (Vec::new(), 0);
    for index in outer(tokens) {
        let end = after(tokens, index);
        if tokens[index].is(";") {
            statements.push(&tokens[start..index]);
        } else if tokens.get(end).is_none_or(|next| ends(language, &tokens[start..end], next)) {
            statements.push(&tokens[start..end]);
        } else {
            continue;
        }
        start = end;
    }
    statements.retain(|statement| !statement.is_empty());
    statements
}

/// Whether a statement ends before `next`, though it has no semicolon.
fn ends(language: &Language, statement: &[Token], next: &Token) -> bool {
    let Some(last) = statement.last() else { return false };
    let goes_on = next.is("else catch finally")
        || (next.class == Class::Mark && !next.is("# @ ( [ ++ -- ! *"));
    match language.syntax {
        Syntax::Python => false,
        Syntax::Rust if is_at(statement, 0, "#") && is_at(statement, 1, "!") => last.is("]"),
        _ if language.ends_at_line() => {
            let is_complete = last.class != Class::Mark || last.closes() || last.is("++ -- > ? !");
            next.indent.is_some() && is_complete && !goes_on
        }
        _ => last.is("}") && !goes_on,
    }
}

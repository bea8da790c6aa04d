//! Code without what formatters change: semicolons, trailing commas, needless brackets, split
//! strings and quoted keys. Brackets and commas that carry meaning stay.

use super::language::Syntax;
use super::lexer::is_word;
use super::token::{Class, Token, after, follows, inside, is_at, outer};

/// The operators, from the loosest to the tightest.
const PRECEDENCE: [&str; 9] = [
    "=> ? if else lambda :=",
    "or || ??",
    "and &&",
    "not",
    "== != === !== < > <= >= in is instanceof",
    "+ -",
    "* / // %",
    "** ! await typeof new",
    ". ?.",
];

/// From this rank on, `a - (b - c)` differs from `a - b - c`.
const FIRST_ORDERED: usize = 4;

/// The words after which a bracket groups, and does not call.
const KEYWORDS: &str = "assert return in not and or if elif else while for with yield await del \
    raise throw async case match is typeof new of except from import as";

/// The comma of a tuple with one member, which is no trailing comma.
const LONE_COMMA: &str = ",)";

pub fn canonical(syntax: Syntax, tokens: &[Token]) -> Vec<Token> {
    let mut dropped = vec![false; tokens.len()];
    let mut tokens = tokens.to_vec();
    for index in 0..tokens.len() {
        if dropped[index] {
            continue;
        } else if let Some(end) = noise_end(syntax, &tokens, index) {
            dropped[index..end].fill(true);
        } else if tokens[index].opens() {
            let last = after(&tokens, index) - 1;
            let is_needless = is_needless(syntax, &tokens, index);
            if is_single_tuple(syntax, &tokens, index) {
                tokens[last - 1].text = LONE_COMMA.into();
            }
            if is_needless {
                dropped[index] = true;
                dropped[last - 1] |= tokens[last - 1].is(",");
                // A match arm without braces needs a comma.
                dropped[last] = !(syntax == Syntax::Rust && follows(&tokens, index, "=>"));
                tokens[last].text = if dropped[last] { ")" } else { "," }.into();
            }
        }
    }
    let mut canonical = Vec::new();
    let mut starts_statement = false;
    for (mut token, _) in tokens.into_iter().zip(dropped).filter(|(_, dropped)| !dropped) {
        if token.is(";") {
            end_statement(syntax, &mut canonical);
            starts_statement = true;
            continue;
        }
        if std::mem::take(&mut starts_statement) {
            token.indent.get_or_insert(0);
        }
        push(syntax, &mut canonical, token);
    }
    end_statement(syntax, &mut canonical);
    canonical
}

/// In Python, `x = 1,` makes a tuple.
fn end_statement(syntax: Syntax, tokens: &mut [Token]) {
    if let Some(comma) = tokens.last_mut().filter(|last| syntax == Syntax::Python && last.is(",")) {
        comma.text = LONE_COMMA.into();
    }
}

fn push(syntax: Syntax, tokens: &mut Vec<Token>, token: Token) {
    // Generics and `where` clauses get trailing commas too.
    if token.closes() || token.is(", >") || syntax == Syntax::Rust && token.is("{") {
        tokens.pop_if(|last| last.is(","));
    }
    let is_key = token.is(":") && tokens.len() > 1 && follows(tokens, tokens.len() - 1, "{ ,");
    match (syntax, tokens.last_mut()) {
        (Syntax::Rust, Some(last)) if token.is(",") && last.is("}") => return,
        (Syntax::Python, Some(last)) if last.class == Class::Text && token.class == Class::Text => {
            let more = token.content();
            return last.text.push_str(more.strip_prefix("b\"").unwrap_or(more));
        }
        (Syntax::JavaScript, Some(last)) if is_key && last.content().starts_with(is_word) => {
            last.text = last.content().to_owned();
        }
        // A formatter puts a bar before the first member of a long union.
        (Syntax::JavaScript, Some(last)) if token.is("|") && last.is("= :") => return,
        _ => {}
    }
    tokens.push(token);
}

/// The end of a docstring, a lint attribute, a visibility or a JSX space that starts at `start`.
fn noise_end(syntax: Syntax, tokens: &[Token], start: usize) -> Option<usize> {
    let at = |offset, words| is_at(tokens, start + offset, words);
    let is_docstring = || {
        let is_last = start + 1 == tokens.len() || at(1, ";");
        is_last && (start == 0 || follows(tokens, start, "{ ;"))
    };
    let last = match syntax {
        Syntax::Python if tokens[start].class == Class::Text && is_docstring() => start,
        Syntax::Rust if at(0, "#") && at(2, "allow expect rustfmt") => start + 1,
        Syntax::Rust if at(0, "#") && at(1, "!") && at(3, "allow expect") => start + 2,
        Syntax::Rust if at(0, "pub") => start + usize::from(at(1, "(") && at(2, "crate super in")),
        Syntax::JavaScript if at(0, "export") && at(1, "const function class async") => start,
        Syntax::Java if at(0, "@") && at(1, "SuppressWarnings") => start + 2,
        Syntax::JavaScript if at(0, "{") && at(2, "}") && tokens[start + 1].text == "\" " => start,
        _ => return None,
    };
    Some(after(tokens, last))
}

fn is_call(syntax: Syntax, tokens: &[Token], open: usize) -> bool {
    let Some(index) = open.checked_sub(1) else { return false };
    let before = &tokens[index];
    match before.text.as_str() {
        _ if before.is_word() => !before.is(KEYWORDS) || follows(tokens, index, ". ::"),
        ")" | "]" => true,
        ">" | "}" => syntax != Syntax::Python,
        "!" => index > 0 && tokens[index - 1].is_word() && !tokens[index - 1].is(KEYWORDS),
        "*" => follows(tokens, index, "function"),
        _ => false,
    }
}

fn is_single_tuple(syntax: Syntax, tokens: &[Token], open: usize) -> bool {
    let has_tuples = matches!(syntax, Syntax::Python | Syntax::Rust);
    let is_list = is_call(syntax, tokens, open) || follows(tokens, open, "with import");
    has_tuples && tokens[open].is("(") && !is_list && {
        let inner = inside(tokens, open);
        outer(inner).find(|index| inner[*index].is(",")).is_some_and(|at| at + 1 == inner.len())
    }
}

/// Whether the code means the same without the brackets that open at `open`.
fn is_needless(syntax: Syntax, tokens: &[Token], open: usize) -> bool {
    if !tokens[open].is("(") {
        let is_body = syntax == Syntax::Rust && follows(tokens, open, "=> | ||");
        return is_body && tokens[open].is("{") && open + 1 < tokens.len();
    }
    let (inner, end) = (inside(tokens, open), after(tokens, open));
    if inner.is_empty() {
        // `class A():` and `new A()`.
        return open > 1 && end > open + 1 && is_at(tokens, open - 2, "class new");
    }
    if is_call(syntax, tokens, open) {
        return false;
    }
    if outer(inner).any(|index| inner[index].is(",")) {
        let starts =
            open == 0 || follows(tokens, open, "for with return yield del import in = ; {");
        let stops = end == tokens.len() || is_at(tokens, end, "in = ; { }");
        return match syntax {
            Syntax::Python => starts && stops,
            _ => syntax == Syntax::JavaScript && follows(tokens, open, "return"),
        };
    }
    let rank = |token: &Token| PRECEDENCE.iter().position(|level| token.is(level));
    // The sign in `2 ** -1` binds nothing but its own operand.
    let is_sign = |at: &usize| inner[*at].is("+ -") && *at > 0 && rank(&inner[at - 1]).is_some();
    let operators = outer(inner).filter(|at| !is_sign(at));
    let Some(loosest) = operators.filter_map(|at| rank(&inner[at])).min() else { return true };
    let left = open.checked_sub(1).and_then(|index| rank(&tokens[index]));
    let right = tokens.get(end).and_then(rank);
    left.is_none_or(|left| left < loosest || left == loosest && left < FIRST_ORDERED)
        && right.is_none_or(|right| right <= loosest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::canonical;
    use crate::guard::code::language::{Language, Syntax};
    use crate::guard::code::{lexer::lex, outline::outline, token::spell};
    use crate::testing::seeded;

    fn same(syntax: Syntax, one: &str, other: &str) -> bool {
        let form = |text| spell(&canonical(syntax, &lex(syntax, text).tokens));
        form(one) == form(other)
    }

    #[test]
    fn a_formatter_changes_nothing() {
        for (syntax, before, after) in [
            (Syntax::Python, "def f(): return 'a\\'b', 1.", "def f():\n\treturn (\"a'b\", 1.0,)"),
            (Syntax::Python, "assert a==b and \\\n c, 'x'", "assert (\n  a == b and c\n), \"x\""),
            (Syntax::Python, "x = f'{a+b}' 'c'", "x = f\"{a + b}c\"  # note"),
            (Syntax::Python, "def f():\n  '''  doc '''\n  g()", "def f():\n    \"doc\"\n    g()"),
            (Syntax::JavaScript, "f(x=>({'a':.50}))", "f((x) => ({ a: 0.5, }));"),
            (Syntax::JavaScript, "a&&b||/'/.test(`${ c }`)", "(a && b) || /'/.test(`${c}`);"),
            (Syntax::Rust, "match a{1=>f(|x|x),_=>{g()}}", "match a{1=>{f(|x|{x})} _=>g(),}"),
            (Syntax::Rust, "fn f<'a>(){g!('\"',r#\"a\"#)}", "fn f<'a>() { g!('\"', r\"a\",); }"),
            (Syntax::Python, "x = -2**-5,", "x = (-(2**-5),)"),
            (Syntax::JavaScript, "(function*(a){}(/a/ig))", "(function* (a,) {})(/a/gi);"),
            (Syntax::Rust, "fn f<T>(a: T) where T: A {}", "fn f<T,>(a: T,) where T: A, {}"),
            (Syntax::Rust, "/* a /* b */ ( */ f()", "f()"),
            (Syntax::Rust, "fn f() { A::new(b) }", "pub(crate) fn f() { A::new(b,) }"),
            (Syntax::Go, "if (a) { f(`x`); g() }", "if a {\r\n\tf(`x`)\r\n\tg()\r\n}"),
            (Syntax::Ruby, "it('a') { f }", "it(\"a\") do\n  f\nend"),
        ] {
            assert!(same(syntax, before, after), "{before}");
        }
    }

    #[test]
    fn brackets_commas_and_indentation_that_mean_something_count() {
        for (syntax, before, after) in [
            (Syntax::Python, "assert a == 5, 'why'", "assert (a == 5, 'why')"),
            (Syntax::Python, "assert f() == (1,)", "assert f() == (1)"),
            (Syntax::Python, "x = (1 + 2) * 3", "x = 1 + 2 * 3"),
            (Syntax::Python, "x = 1 - (2 - 3)", "x = 1 - 2 - 3"),
            (Syntax::Python, "if a:\n  b()\nc()", "if a:\n  b()\n  c()"),
            (Syntax::Python, "assert f(a)", "assert f"),
            (Syntax::Python, "x = (\n  'a b'\n)", "x = (\n  'a  b'\n)"),
            (Syntax::Python, "return (\n  'a'\n)", "return (\n  'b'\n)"),
            (Syntax::JavaScript, "f('5')", "f(5)"),
            (Syntax::Go, "func E() {\n// Output:\n// 5\n}", "func E() {\n// Output:\n// 6\n}"),
            (Syntax::Ruby, "f(<<~A)\n # 5\nA\n", "f(<<~A)\n # 6\nA\n"),
        ] {
            assert!(!same(syntax, before, after), "{before}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_text_has_an_outline_whose_lines_exist(
            text in r#"(def |class |import |use |test|end|do|r#|f|%w|<<~A|=>|[ -/:-@\[-`{-~\né1]){0,40}"#,
        ) {
            for name in ["a.py", "a.js", "a.rs", "a.go", "a.java", "a.rb"] {
                for unit in outline(Language::of(name).unwrap(), &text, true) {
                    prop_assert!((1..=text.split('\n').count()).contains(&unit.line));
                }
            }
        }
    }
}

//! Code without what formatters change: semicolons, trailing commas, needless brackets, split
//! strings and quoted keys. Brackets and commas that carry meaning stay.

use super::language::Syntax;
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

/// The words after which a bracket groups, and does not call.
const KEYWORDS: &str = "assert return in not and or if elif else while for with yield await del \
    raise throw async case match is typeof new of except from import as";

pub fn canonical(syntax: Syntax, tokens: &[Token]) -> Vec<Token> {
    let mut dropped = vec![false; tokens.len()];
    let mut tokens = tokens.to_vec();
    for index in 0..tokens.len() {
        if dropped[index] || !(tokens[index].opens() || tokens[index].is("# @ ,")) {
            continue;
        }
        if let Some(end) = noise_end(syntax, &tokens, index) {
            dropped[index..end].fill(true);
        } else if is_needless(syntax, &tokens, index) {
            let last = after(&tokens, index) - 1;
            dropped[index] = true;
            match follows(&tokens, index, "=>") && syntax == Syntax::Rust {
                true => tokens[last] = Token::implied(",", tokens[last].line),
                false => dropped[last] = true,
            }
            dropped[last - 1] |= tokens[last - 1].is(",");
        } else if is_single_tuple(syntax, &tokens, index) {
            let comma = after(&tokens, index) - 2;
            tokens[comma].text = ",)".into();
        }
    }
    let kept = tokens.into_iter().zip(dropped).filter(|(_, dropped)| !dropped);
    let mut canonical: Vec<Token> = Vec::new();
    let mut starts_statement = false;
    for (mut token, _) in kept {
        if token.is(";") {
            drop_docstring(syntax, &mut canonical);
            starts_statement = true;
            continue;
        }
        if std::mem::take(&mut starts_statement) {
            token.indent.get_or_insert(0);
        }
        push(syntax, &mut canonical, token);
    }
    drop_docstring(syntax, &mut canonical);
    canonical
}

fn push(syntax: Syntax, tokens: &mut Vec<Token>, token: Token) {
    if token.closes() || token.is(",") {
        tokens.pop_if(|last| last.is(","));
    }
    let is_key = tokens.len() > 1 && follows(tokens, tokens.len() - 1, "{ ,") && token.is(":");
    match (syntax, tokens.last_mut()) {
        (Syntax::Rust, Some(last)) if last.is("}") && token.is(",") => return,
        (Syntax::Python, Some(last)) if last.class == Class::Text && token.class == Class::Text => {
            let more = token.content();
            return last.text.push_str(more.strip_prefix("b\"").unwrap_or(more));
        }
        (Syntax::JavaScript, Some(last)) if is_key => last.text = last.content().to_owned(),
        // A formatter puts a bar before the first member of a long union.
        (Syntax::JavaScript, Some(last)) if last.is("= :") && token.is("|") => return,
        _ => {}
    }
    tokens.push(token);
}

/// Drops a Python statement that is only a string.
fn drop_docstring(syntax: Syntax, tokens: &mut Vec<Token>) {
    let is_alone = match tokens.as_slice() {
        [.., before, last] => {
            before.is("{") || last.indent.is_some() && before.class != Class::Mark
        }
        _ => true,
    };
    if syntax == Syntax::Python && is_alone {
        tokens.pop_if(|last| last.class == Class::Text && last.indent.is_some());
    }
}

/// The end of a lint attribute or a JSX space that starts at `start`.
fn noise_end(syntax: Syntax, tokens: &[Token], start: usize) -> Option<usize> {
    let at = |offset, words| is_at(tokens, start + offset, words);
    let group = match syntax {
        Syntax::Rust if at(0, "#") && at(2, "allow expect rustfmt") => start + 1,
        Syntax::Rust if at(0, "#") && at(1, "!") && at(3, "allow expect") => start + 2,
        Syntax::Java if at(0, "@") && at(1, "SuppressWarnings") => start + 2,
        Syntax::JavaScript if at(0, "{") && at(2, "}") && tokens[start + 1].text == "\" " => start,
        _ => return None,
    };
    Some(after(tokens, group))
}

fn is_call(tokens: &[Token], open: usize) -> bool {
    let before = open.checked_sub(1).map(|index| &tokens[index]);
    before.is_some_and(|before| match before.class {
        Class::Word => !before.is(KEYWORDS) || follows(tokens, open - 1, "."),
        _ => before.is(") ]") || (before.is("!") && open > 1 && is_call(tokens, open - 1)),
    })
}

fn is_single_tuple(syntax: Syntax, tokens: &[Token], open: usize) -> bool {
    let has_tuples = matches!(syntax, Syntax::Python | Syntax::Rust);
    has_tuples && tokens[open].is("(") && !is_call(tokens, open) && !follows(tokens, open, ">") && {
        let inner = inside(tokens, open);
        outer(inner).find(|index| inner[*index].is(",")).is_some_and(|at| at + 1 == inner.len())
    }
}

/// Whether the code means the same without the brackets that open at `open`.
fn is_needless(syntax: Syntax, tokens: &[Token], open: usize) -> bool {
    let is_block = syntax == Syntax::Rust && follows(tokens, open, "=> | ||");
    if !(tokens[open].is("(") || is_block && tokens[open].is("{")) {
        return false;
    }
    let (inner, end) = (inside(tokens, open), after(tokens, open));
    if tokens[open].is("{") {
        return end > open + 1;
    }
    if inner.is_empty() {
        // `class A():` and `new A()`.
        return open > 1 && end > open + 1 && is_at(tokens, open - 2, "class new");
    }
    if is_call(tokens, open) {
        return false;
    }
    if outer(inner).any(|index| inner[index].is(",")) {
        let starts =
            open == 0 || follows(tokens, open, "for with return yield del import in = ; {");
        let stops = end == tokens.len() || is_at(tokens, end, "in = ; {");
        let is_single = is_single_tuple(syntax, tokens, open) && !follows(tokens, open, "with");
        return syntax == Syntax::Python && starts && stops && !is_single;
    }
    let rank = |token: &Token| PRECEDENCE.iter().position(|level| token.is(level));
    let Some(loosest) = outer(inner).filter_map(|index| rank(&inner[index])).min() else {
        return true;
    };
    let left = open.checked_sub(1).and_then(|index| rank(&tokens[index]));
    let right = tokens.get(end).and_then(rank);
    // Only arithmetic and comparisons depend on the side from which they are grouped.
    left.is_none_or(|left| left < loosest || left == loosest && left < 4)
        && right.is_none_or(|right| right <= loosest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::canonical;
    use crate::guard::code::language::{Language, Syntax};
    use crate::guard::code::{lexer::lex, outline::outline, token::spell};
    use crate::model::seeded;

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

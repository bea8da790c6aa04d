//! The examples in documentation that a runner runs as tests.

use super::canonical::canonical;
use super::language::Syntax;
use super::lexer::{Comment, lex};
use super::outline::{Kind, Unit};
use super::token::{Class, Token};
use crate::guard::words::matches;

const NAME: &str = "a doctest";

/// The fenced Rust code in doc comments that `cargo test` runs.
pub fn rust(comments: &[Comment]) -> Vec<Unit> {
    let mut lines = comments.iter().filter_map(|comment| {
        let text = comment.text.strip_prefix("///").or(comment.text.strip_prefix("//!"))?;
        Some((comment.line, text.trim()))
    });
    let mut units = Vec::new();
    while let Some((line, fence)) = lines.find(|(_, text)| text.starts_with("```")) {
        let block = lines.by_ref().map(|(_, text)| text).take_while(|row| !row.starts_with("```"));
        let code: Vec<_> = block.map(|row| row.strip_prefix("# ").unwrap_or(row)).collect();
        let flags = || fence.split(['`', ',', ' ']).filter(|flag| !flag.is_empty());
        if flags().all(|flag| matches("rust should_panic edition*", flag)) {
            let code = code.into_iter().filter(|row| *row != "#" && !row.starts_with("use "));
            let code: Vec<_> = flags().filter(|flag| *flag == "should_panic").chain(code).collect();
            let text = format!("{{\n{}\n}}", code.join("\n"));
            let tokens = canonical(Syntax::Rust, &lex(Syntax::Rust, &text).tokens);
            let tokens = tokens.into_iter().map(|token| Token { line, ..token }).collect();
            units.push(Unit::new(Kind::Test, vec![NAME.into()], line, tokens));
        }
    }
    units
}

/// Each `>>>` example with its expected output.
pub fn python(text: &str) -> Vec<Unit> {
    let mut lines = text.lines().map(str::trim).zip(1..).peekable();
    let mut units = Vec::new();
    while let Some((first, line)) = lines.find(|(row, _)| row.starts_with(">>>")) {
        let ends = |row: &str| row.is_empty() || matches(">>>* \"\"\"* '''*", row);
        let mut example = format!("\"{first}");
        while let Some((row, _)) = lines.next_if(|(row, _)| !ends(row)) {
            example.extend(["\n", row.trim_end_matches("\"\"\"")]);
        }
        let token = Token { text: example, class: Class::Text, line, indent: None };
        units.push(Unit::new(Kind::Test, vec![NAME.into()], line, vec![token]));
    }
    units
}

pub fn is_doctest(unit: &Unit) -> bool {
    unit.names == [NAME]
}

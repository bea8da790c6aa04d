//! The macros of C++ that its grammar cannot read.
//!
//! `TEST_CASE("adds", "[calc]") { … }` is no C++ until it is expanded. So the parser is given a text
//! of the same length in which the arguments are one name, and reads a function. Every node is then
//! looked up in the real text.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::syntax::text::one_line;

/// A macro before a block. The first group is its arguments, whose brackets may nest twice.
static BEFORE_BLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let plain = r#""(?:[^"\\\n]|\\.)*"|[^()";{}]"#;
    let arguments = format!(r"(?:{plain}|\((?:{plain}|\((?:{plain})*\))*\))+");
    compile(&format!(r"\b[A-Z][A-Z0-9_]+[ \t]*\(({arguments})\)(?:\s|//[^\n]*\n)*\{{"))
});

/// Macros that expand to nothing that matters here: the one in `class JSON_API Value {`, and those
/// that stand on a line of their own to open a namespace.
static IDLE: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"\b(?:class|struct)[ \t]+([A-Z][A-Z0-9]*_[A-Z0-9_]*|API|EXPORT)\s+[A-Za-z_]\w*(?:\s+final)?\s*[:{]",
        r"|(?m:^[ \t]*([A-Z0-9_]*NAMESPACE[A-Z0-9_]*|Q_OBJECT)[ \t\r]*$)",
    ))
});

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is a constant")
}

/// The text as the parser is to see it. Every byte keeps its place.
pub fn masked(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (pattern, filler) in [(&BEFORE_BLOCK, b'x'), (&IDLE, b' ')] {
        for found in pattern.captures_iter(text.as_bytes()) {
            for group in found.iter().skip(1).flatten() {
                bytes[group.range()].fill(filler);
            }
        }
    }
    bytes
}

/// Where the first macro with a block starts.
pub fn first_block(text: &str) -> Option<usize> {
    BEFORE_BLOCK.find(text.as_bytes()).map(|found| found.start())
}

/// A test's name as its runner prints it, from its macro's arguments: the first string, or else
/// `Suite.Name`. A disabled test keeps its name, so that it is still known as the same test.
pub fn title(arguments: &str) -> String {
    if let Some((_, rest)) = arguments.split_once('"') {
        let mut quotes = rest.match_indices('"').map(|(at, _)| at);
        let end = quotes.find(|at| !rest[..*at].ends_with('\\')).unwrap_or(rest.len());
        return rest[..end].replace("\\\"", "\"");
    }
    let names = arguments.split(',').map(|name| name.trim().trim_start_matches("DISABLED_"));
    one_line(&names.collect::<Vec<_>>().join("."))
}

//! A strict reading of a shell line, for deciding that it may run unasked.
//!
//! The rest of this module accepts any input and makes the best of it. This accepts only a line in
//! which no shell would expand, substitute or redirect anything, so that each program gets exactly
//! the words that we have seen.

use crate::syntax::text::{listed, matches};

/// Characters that no shell gives a meaning, beside letters and digits.
const PLAIN: &str = "_-./:=,+#^";

/// Redirections that write to no file.
const HARMLESS: [&str; 2] = ["2>&1", "2>/dev/null"];

/// The words of each program in a pipe.
pub type Pipeline = Vec<Vec<String>>;

/// The pipelines of a line that joins them with `&&` or `;`. `None` for any other line.
pub fn pipelines(line: &str) -> Option<Vec<Pipeline>> {
    let mut pipelines = Vec::new();
    for tokens in tokens(line.trim())?.split(|token| matches!(*token, "&&" | ";")) {
        let mut pipeline = Vec::new();
        for tokens in tokens.split(|token| *token == "|") {
            let words = tokens.iter().filter(|token| !HARMLESS.contains(token));
            pipeline.push(words.map(|token| word(token)).collect::<Option<Vec<_>>>()?);
        }
        pipelines.push(pipeline);
    }
    Some(pipelines)
}

/// Whether a line plainly changes no file.
pub fn only_reads(line: &str) -> bool {
    let reads = |words: &Vec<String>| {
        // With these flags git and ripgrep write a file or start a program.
        let does_more =
            words.iter().any(|word| matches("--output* --ext-diff --pre --pre=*", word));
        match &words[..] {
            _ if does_more => false,
            [git, verb, ..] if git == "git" => {
                listed("blame diff log ls-files rev-parse show status", verb)
            }
            [program, ..] => listed("cat cd echo grep head ls pwd rg tail wc", program),
            [] => false,
        }
    };
    pipelines(line).is_some_and(|pipelines| pipelines.iter().flatten().all(reads))
}

/// Cuts a line at the spaces outside quotes, and before a `;` that ends a word. `None` if a quote is
/// left open.
fn tokens(line: &str) -> Option<Vec<&str>> {
    let mut quote = None;
    let is_gap = |letter: char| {
        match quote {
            None if matches!(letter, '\'' | '"') => quote = Some(letter),
            Some(open) if open == letter => quote = None,
            _ => {}
        }
        letter == ' ' && quote.is_none()
    };
    let mut tokens = Vec::new();
    for token in line.split(is_gap) {
        match token.strip_suffix(';') {
            Some(word) => tokens.extend([word, ";"]),
            None => tokens.push(token),
        }
    }
    tokens.retain(|token| !token.is_empty());
    if quote.is_none() { Some(tokens) } else { None }
}

/// A token without its quotes, if the shell would do nothing else to it.
fn word(token: &str) -> Option<String> {
    // `#` starts a comment, and zsh gives the other two a meaning at the start of a word.
    if token.starts_with(['#', '=', '^']) {
        return None;
    }
    let (mut word, mut quote) = (String::new(), None);
    for (at, letter) in token.char_indices() {
        // PowerShell ends a string at a typographic quote too.
        if letter.is_control() || ('\u{2018}'..='\u{201f}').contains(&letter) {
            return None;
        }
        let is_literal = match (quote, letter) {
            (None, '\'' | '"') => {
                quote = Some(letter);
                continue;
            }
            (Some(open), _) if open == letter => {
                quote = None;
                continue;
            }
            // As in `-run "^TestAdd$"`.
            (Some('"'), '$') => token[at..].starts_with("$\""),
            (Some('"'), _) => !matches!(letter, '`' | '\\'),
            (Some(_), _) => true,
            // As in `test_a.py::test_add[2]`. It is a glob, but can only match a name with that start.
            (None, '[' | ']') => word.contains("::"),
            (None, _) => letter.is_alphanumeric() || PLAIN.contains(letter),
        };
        if !is_literal {
            return None;
        }
        word.push(letter);
    }
    Some(word)
}

#[cfg(test)]
mod tests {
    use super::pipelines;

    #[test]
    fn quotes_are_taken_off_and_operators_part_the_commands() {
        let read = pipelines(r#"cd 'a b' && go test -run "^A$" '&&' 2>&1 | tail"#).unwrap();
        assert_eq!(read[0], [["cd", "a b"]]);
        assert_eq!(read[1], [&["go", "test", "-run", "^A$", "&&"][..], &["tail"]]);
        assert_eq!(pipelines("a 'b; c;'; d ';'").unwrap(), [[["a", "b; c;"]], [["d", ";"]]]);
    }

    #[test]
    fn whatever_the_shell_would_act_on_is_refused() {
        let lines = "a $b|a \"$b\"|a `b`|a \"`b`\"|a $(b)|a >b|a <b|a;b|a &|a&&b|a *|a {b,c}|a ~|\
                     a \\b|a 'b|a\nb|a # b|a $'b'|a [bc]|a 'b’'|a \"\\\"\"";
        for line in lines.split('|') {
            assert_eq!(pipelines(line), None, "{line}");
        }
    }
}

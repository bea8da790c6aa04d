//! Text to tokens and comments. Strings and numbers come out in one spelling.

use super::blocks;
use super::language::Syntax;
use super::token::{Class, Token};
use crate::guard::words::listed;

const LONG_MARKS: &str = "=== !== ... == != <= >= => -> :: && || += -= *= := ** // ?. ?? ++ --";

/// How deep strings may nest through their placeholders.
const MAX_NESTING: usize = 8;

pub struct Comment {
    pub line: usize,
    /// With its opening marks.
    pub text: String,
}

#[derive(Default)]
pub struct Lexed {
    pub tokens: Vec<Token>,
    pub comments: Vec<Comment>,
}

pub fn lex(syntax: Syntax, text: &str) -> Lexed {
    let mut lexed = Lexer::new(syntax, text, 0).run(false).0;
    lexed.tokens = blocks::with_braces(syntax, lexed.tokens);
    lexed
}

struct Lexer<'a> {
    syntax: Syntax,
    rest: &'a str,
    nesting: usize,
    line: usize,
    /// The column, while the line has no token yet.
    indent: Option<usize>,
    /// The last lines of the Ruby here-documents that start on the next line.
    documents: Vec<&'a str>,
    lexed: Lexed,
}

impl<'a> Lexer<'a> {
    fn new(syntax: Syntax, rest: &'a str, nesting: usize) -> Self {
        let (documents, lexed) = Default::default();
        Self { syntax, rest, nesting, line: 1, indent: Some(0), documents, lexed }
    }

    /// Reads to the end, or to the brace that closes a placeholder. Gives what is left.
    fn run(mut self, in_placeholder: bool) -> (Lexed, &'a str) {
        let mut depth = 0_usize;
        while let Some(c) = self.rest.chars().next() {
            let line = self.line;
            if c == '}' && depth == 0 && in_placeholder {
                break;
            } else if c.is_whitespace() || c == '\\' || c == '\u{feff}' {
                self.space(c);
            } else if let Some(length) = self.comment_length() {
                let text = self.take(length).to_owned();
                self.comment(line, text);
            } else {
                let (class, text) = self.token(c);
                depth = (depth + usize::from(text == "{")).saturating_sub((text == "}").into());
                self.lexed.tokens.push(Token { text, class, line, indent: self.indent.take() });
            }
        }
        (self.lexed, self.rest)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.ceil_char_boundary(length));
        self.line += taken.matches('\n').count();
        self.rest = rest;
        taken
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    fn space(&mut self, c: char) {
        self.take(c.len_utf8());
        match c {
            '\\' => drop(self.take_while(char::is_whitespace)),
            '\n' => {
                for last in std::mem::take(&mut self.documents) {
                    self.here_document(last);
                }
                self.indent = Some(0);
            }
            '\t' => self.indent = self.indent.map(|column| column + 8),
            ' ' => self.indent = self.indent.map(|column| column + 1),
            _ => {}
        }
    }

    fn here_document(&mut self, last: &str) {
        let (line, mut text) = (self.line, String::from('"'));
        while !self.rest.is_empty() {
            match self.take(self.rest.find('\n').map_or(self.rest.len(), |end| end + 1)).trim() {
                row if row == last => break,
                row => text.extend([row, "\n"]),
            }
        }
        self.lexed.tokens.push(Token { text, class: Class::Text, line, indent: None });
    }

    fn comment_length(&self) -> Option<usize> {
        let through = |end: &str| self.rest[2..].find(end).map(|start| 2 + start + end.len());
        let length = match (self.syntax, self.rest.as_bytes()) {
            (Syntax::Ruby, rest) if rest.starts_with(b"=begin") => through("\n=end"),
            (Syntax::Python | Syntax::Ruby, [b'#', ..]) => self.rest.find('\n'),
            (Syntax::Python | Syntax::Ruby, _) => return None,
            (_, [b'/', b'/', ..]) => self.rest.find('\n'),
            (Syntax::Rust, [b'/', b'*', ..]) => nested_comment_length(self.rest),
            (_, [b'/', b'*', ..]) => through("*/"),
            _ => return None,
        };
        Some(length.unwrap_or(self.rest.len()))
    }

    /// Go reads build constraints and an example's expected output from comments.
    fn comment(&mut self, line: usize, text: String) {
        let said = text.trim_start_matches('/').trim();
        let goes_on = self.lexed.tokens.last().is_some_and(|last| {
            last.line + 1 == line && last.text.starts_with("\"//") && self.indent.is_some()
        });
        let is_output = said.starts_with("Output:") || said.starts_with("Unordered output:");
        if self.syntax == Syntax::Go && text.starts_with("//go:build ") {
            let condition = format!("\"{}", said.replace(' ', ""));
            let word = Token { class: Class::Word, ..Token::implied("go:build", line) };
            let condition = Token { class: Class::Text, ..Token::implied(&condition, line) };
            self.lexed.tokens.extend([word, condition]);
        } else if self.syntax == Syntax::Go && (is_output || goes_on) {
            let text = format!("\"//{said}");
            self.lexed.tokens.push(Token { text, class: Class::Text, line, indent: None });
        }
        self.lexed.comments.push(Comment { line, text });
    }

    fn token(&mut self, c: char) -> (Class, String) {
        if let Some(content) = self.string() {
            (Class::Text, format!("\"{content}"))
        } else if c.is_ascii_digit() || self.at_bare_fraction() {
            (Class::Number, self.number())
        } else if is_word(c) {
            (Class::Word, self.take_while(is_word).to_owned())
        } else {
            let long = LONG_MARKS.split(' ').find(|mark| self.rest.starts_with(mark));
            (Class::Mark, self.take(long.map_or(c.len_utf8(), str::len)).to_owned())
        }
    }

    /// Whether an operand is due, so that `/` starts a pattern and `.5` is a number.
    fn expects_value(&self) -> bool {
        self.lexed.tokens.last().is_none_or(|last| match last.class {
            Class::Mark => !last.closes() && !last.is("< . ++ --"),
            _ => last.is("return assert when match assert_match and or not in"),
        })
    }

    fn at_bare_fraction(&self) -> bool {
        matches!(self.rest.as_bytes(), [b'.', b'0'..=b'9', ..]) && self.expects_value()
    }

    fn number(&mut self) -> String {
        let digits = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut number = self.take_while(digits).to_lowercase();
        let next = self.rest.strip_prefix('.').map(|rest| rest.chars().next().unwrap_or(' '));
        if next.is_some_and(|c| c.is_ascii_digit() || !(is_word(c) || c == '.')) {
            self.take(1);
            let fraction = self.take_while(|c| c.is_ascii_digit()).trim_end_matches('0');
            let point =
                if fraction.is_empty() && self.syntax == Syntax::JavaScript { "" } else { "." };
            let suffix = self.take_while(digits).to_lowercase();
            number = format!("{:0>1}{point}{fraction}{suffix}", number);
        }
        if number.ends_with('e') && !number.starts_with("0x") && self.rest.starts_with('+') {
            self.take(1);
            number += self.take_while(digits);
        }
        number.replace('_', "")
    }

    /// The string or pattern that starts here, if one does.
    fn string(&mut self) -> Option<String> {
        let (syntax, rest) = (self.syntax, self.rest);
        let letters = rest.bytes().take(3).take_while(u8::is_ascii_alphabetic).count();
        let (prefix, body) = (rest[..letters].to_lowercase(), &rest[letters..]);
        match (syntax, body.as_bytes()) {
            (Syntax::Rust, [b'#' | b'"', ..]) if listed("r br cr", &prefix) => {
                let hashes = body.len() - body.trim_start_matches('#').len();
                let content = body[hashes..].strip_prefix('"')?;
                let end = content.find(&format!("\"{}", &body[..hashes]))?;
                self.take(letters + 2 * hashes + end + 2);
                Some(content[..end].replace('\r', ""))
            }
            (Syntax::Python, [b'"' | b'\'', ..]) if listed("r u b f t rb br rf fr", &prefix) => {
                let content = self.quoted(letters, prefix.contains('f').then_some("{"))?;
                Some(if prefix.contains('b') { format!("b\"{content}") } else { content })
            }
            _ if letters > 0 => None,
            (Syntax::Rust, [b'\'', next, ..]) => {
                let is_char = *next == b'\\' || rest.chars().nth(2) == Some('\'');
                is_char.then(|| self.quoted(0, None))?
            }
            (Syntax::Go, [b'`', ..]) => {
                let end = rest[1..].find('`')?;
                Some(self.take(end + 2)[1..=end].replace('\r', ""))
            }
            (Syntax::JavaScript, [b'`', ..]) => self.quoted(0, Some("${")),
            (Syntax::Ruby, [b'"', ..]) => self.quoted(0, Some("#{")),
            (_, [b'"' | b'\'', ..]) => self.quoted(0, None),
            (Syntax::JavaScript | Syntax::Ruby, [b'/', next, ..]) if *next != b'>' => {
                self.expects_value().then(|| self.pattern())?
            }
            (Syntax::Ruby, [b'<', b'<', b'~' | b'-' | b'A'..=b'Z', ..]) => {
                let name = rest[2..].trim_start_matches(['~', '-', '\'', '"']);
                let last = &name[..name.find(|c| !is_word(c))?];
                self.take(rest.len() - name[last.len()..].trim_start_matches(['\'', '"']).len());
                self.documents.push(last);
                Some(String::new())
            }
            (Syntax::Ruby, [b'%', b'w' | b'i' | b'q' | b'Q' | b'r', open, ..]) => {
                let close = ["()", "[]", "{}"].iter().find(|pair| pair.as_bytes()[0] == *open)?;
                let words = self.take(rest.find(&close[1..])? + 1).split_whitespace();
                Some(words.collect::<Vec<_>>().join(" "))
            }
            _ => None,
        }
    }

    /// `None` for a quote that is never closed, such as an apostrophe in JSX.
    fn quoted(&mut self, prefix: usize, placeholder: Option<&str>) -> Option<String> {
        let body = &self.rest[prefix..];
        let has_triples = matches!(self.syntax, Syntax::Python | Syntax::Java);
        let is_triple = has_triples && (body.starts_with("\"\"\"") || body.starts_with("'''"));
        let (quote, mut rest) = body.split_at(if is_triple { 3 } else { 1 });
        let spans_lines =
            is_triple || quote == "`" || matches!(self.syntax, Syntax::Rust | Syntax::Ruby);
        let placeholder = placeholder.filter(|_| self.nesting < MAX_NESTING);
        let mut content = String::new();
        while !rest.starts_with(quote) {
            if let Some((code, left)) = placeholder.and_then(|open| self.placeholder(open, rest)) {
                content += &code;
                rest = left;
                continue;
            }
            let mut chars = rest.chars();
            match chars.next()? {
                '\n' if !spans_lines => return None,
                '\r' => {}
                '\\' => match chars.next()? {
                    c @ ('"' | '\'') => content.push(c),
                    '\n' | '\r' => chars = chars.as_str().trim_start().chars(),
                    c @ ('x' | 'u' | 'U') => {
                        let tail = chars.as_str();
                        let digits = tail.bytes().take_while(u8::is_ascii_hexdigit).count();
                        content += &format!("\\{c}{}", tail[..digits].to_lowercase());
                        chars = tail[digits..].chars();
                    }
                    c => content.extend(['\\', c]),
                },
                c => content.push(c),
            }
            rest = chars.as_str();
        }
        self.take(self.rest.len() - rest.len() + quote.len());
        // Formatters indent Java's text blocks, and the tables and snapshots in template strings.
        let is_layout = quote == "`" || (is_triple && self.syntax == Syntax::Java);
        Some(match is_layout && content.contains('\n') {
            true => content.split_whitespace().collect::<Vec<_>>().join(" "),
            false => content,
        })
    }

    /// The placeholder at the start of `text` without its layout, and what follows it.
    fn placeholder(&self, open: &str, text: &'a str) -> Option<(String, &'a str)> {
        let code = text.strip_prefix(open)?;
        if let ("{", Some(rest)) = (open, code.strip_prefix('{')) {
            return Some(("{{".into(), rest));
        }
        // The bound keeps a placeholder that is never closed from costing a pass over the file.
        let near = &code[..code.floor_char_boundary(2000)];
        let (lexed, left) = Lexer::new(self.syntax, near, self.nesting + 1).run(true);
        let end = (near.len() - left.strip_prefix('}')?.len()).min(code.len());
        let kept = lexed.tokens.iter().filter(|token| !token.is("( ) , ;"));
        Some((format!("{open}{}}}", kept.map(|t| &*t.text).collect::<String>()), &code[end..]))
    }

    fn pattern(&mut self) -> Option<String> {
        let (mut in_class, mut escaped) = (false, false);
        let mut line = self.rest.char_indices().skip(1).take_while(|(_, c)| *c != '\n');
        let (end, _) = line.find(|&(_, c)| {
            let is_plain = !escaped;
            escaped = is_plain && c == '\\';
            if is_plain && matches!(c, '[' | ']') {
                in_class = c == '[';
            }
            is_plain && !in_class && c == '/'
        })?;
        let pattern = self.take(end + 1).chars();
        let mut flags: Vec<_> = self.take_while(is_word).chars().collect();
        flags.sort_unstable();
        Some(pattern.chain(flags).collect())
    }
}

fn nested_comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut length) = (1, 2);
    while depth > 0 {
        (depth, length) = match text.as_bytes().get(length..length + 2)? {
            b"/*" => (depth + 1, length + 2),
            b"*/" => (depth - 1, length + 2),
            _ => (depth, length + 1),
        };
    }
    Some(length)
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

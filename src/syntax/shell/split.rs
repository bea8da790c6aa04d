//! Cuts a script into words and commands, by the shell's rules for quotes and operators.

use std::mem::take;
use std::ops::Range;

/// How deep substitutions and `bash -c` are followed.
pub const MAX_DEPTH: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// The program and its arguments, unquoted.
    pub words: Vec<String>,
    /// The variables that are set or unset for it. `*` stands for all of them.
    pub variables: Vec<String>,
    /// The targets of its `>` and `>>`.
    pub writes: Vec<String>,
    /// Its here-document.
    pub input: String,
    /// Its output goes into a pipe or a substitution.
    pub is_piped: bool,
    /// It is negated, substituted, or followed by any operator but `&&`.
    pub may_lose_exit: bool,
}

/// A simple command as it is written. What it substitutes or hands to a wrapper is part of it.
#[derive(Debug)]
pub struct Step<'a> {
    pub text: &'a str,
    /// Unquoted, and without redirections.
    pub words: Vec<String>,
    /// The operator after it, or after the subshell that it ends.
    pub joint: Joint,
    /// It stands in parentheses, or names a function.
    pub is_grouped: bool,
}

/// An operator. Where several follow each other, as in `&&` and a line end, the greatest counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Joint {
    Then,
    Line,
    Background,
    And,
    Or,
    Pipe,
}

pub fn steps(script: &str) -> Vec<Step<'_>> {
    ShellParser::new(&mut Cursor::new(script), 0).run(None).steps
}

/// Whether every quote and substitution ends before the script does.
pub fn is_closed(script: &str) -> bool {
    let mut cursor = Cursor::new(script);
    ShellParser::new(&mut cursor, 0).run(None);
    !cursor.ran_out
}

pub fn commands(script: &str, depth: usize) -> Vec<Command> {
    ShellParser::new(&mut Cursor::new(script), depth).run(None).done
}

struct Cursor<'a> {
    script: &'a str,
    at: usize,
    /// The script ended where more was needed.
    ran_out: bool,
}

impl<'a> Cursor<'a> {
    fn new(script: &'a str) -> Self {
        Self { script, at: 0, ran_out: false }
    }

    fn rest(&self) -> &'a str {
        &self.script[self.at..]
    }

    fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let next = self.rest().chars().next().filter(|c| wanted(*c))?;
        self.at += next.len_utf8();
        Some(next)
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.next_if(|c| c == wanted).is_some()
    }

    /// The next character, which has to be there.
    fn need(&mut self) -> Option<char> {
        self.ran_out |= self.rest().is_empty();
        self.next_if(|_| true)
    }

    fn up_to(&mut self, end: char) -> &'a str {
        let text = self.rest().split(end).next().unwrap_or_default();
        self.at += text.len();
        text
    }
}

/// What the next word is.
#[derive(Default)]
enum WordRole {
    #[default]
    Argument,
    Written,
    Read,
    Delimiter,
}

struct ShellParser<'a, 'b> {
    chars: &'a mut Cursor<'b>,
    depth: usize,
    done: Vec<Command>,
    steps: Vec<Step<'b>>,
    subshells: usize,
    /// Where the current command stands in the script.
    place: Option<Range<usize>>,
    /// The commands of the substitutions in the current command.
    nested: Vec<Command>,
    command: Command,
    word: Option<String>,
    slot: WordRole,
    /// Here-documents that start on the next line: the command's index, and the last line.
    documents: Vec<(usize, String)>,
}

impl<'a, 'b> ShellParser<'a, 'b> {
    fn new(chars: &'a mut Cursor<'b>, depth: usize) -> Self {
        let (done, steps, subshells, place) = Default::default();
        let (nested, command, word, slot, documents) = Default::default();
        Self { chars, depth, done, steps, subshells, place, nested, command, word, slot, documents }
    }

    fn run(mut self, closer: Option<char>) -> Self {
        while let Some(c) = self.chars.next_if(|c| Some(c) != closer || self.subshells > 0) {
            match c {
                ' ' | '\t' | '\r' => self.end_word(),
                '#' if self.word.is_none() => _ = self.chars.up_to('\n'),
                '\\' if self.chars.eat('\n') => {}
                '|' if self.chars.eat('|') => self.end_at(Joint::Or),
                '|' => self.end_at(Joint::Pipe),
                '&' if self.chars.eat('&') => self.end_at(Joint::And),
                '&' if self.chars.rest().starts_with('>') => self.end_word(),
                '&' => self.end_at(Joint::Background),
                ';' => self.end_at(Joint::Then),
                '\n' => {
                    self.end_at(Joint::Line);
                    self.here_documents();
                }
                '(' => {
                    self.subshells += 1;
                    self.end_at(Joint::Then);
                }
                ')' => {
                    self.end_at(Joint::Then);
                    self.subshells = self.subshells.saturating_sub(1);
                }
                c => self.part_of_command(c),
            }
        }
        closer.and_then(|_| self.chars.need());
        self.end_command();
        self
    }

    fn part_of_command(&mut self, c: char) {
        let start = self.place.as_ref().map_or(self.chars.at - c.len_utf8(), |place| place.start);
        match c {
            '\\' => self.chars.need().into_iter().for_each(|escaped| self.push(escaped)),
            '\'' => {
                self.word.get_or_insert_default().push_str(self.chars.up_to('\''));
                self.chars.need();
            }
            '"' => self.double_quoted(),
            '<' | '>' => self.redirection(c),
            c => self.push_or_substitute(c),
        }
        self.place = Some(start..self.chars.at);
    }

    fn push(&mut self, c: char) {
        self.word.get_or_insert_default().push(c);
    }

    fn push_or_substitute(&mut self, c: char) {
        let closer = match c {
            _ if self.depth >= MAX_DEPTH => return self.push(c),
            '`' => '`',
            '$' if self.chars.eat('(') => ')',
            _ => return self.push(c),
        };
        let inner = ShellParser::new(self.chars, self.depth + 1).run(Some(closer)).done;
        self.nested.extend(inner.into_iter().map(|inner| Command {
            is_piped: true,
            may_lose_exit: true,
            ..inner
        }));
        self.word.get_or_insert_default().push_str("$()");
    }

    fn double_quoted(&mut self) {
        self.word.get_or_insert_default();
        while let Some(c) = self.chars.need().filter(|c| *c != '"') {
            match c {
                '\\' => {
                    let escaped = self.chars.next_if(|c| matches!(c, '"' | '\\' | '$' | '`'));
                    self.push(escaped.unwrap_or(c));
                }
                c => self.push_or_substitute(c),
            }
        }
    }

    fn redirection(&mut self, arrow: char) {
        self.word.take_if(|descriptor| descriptor.bytes().all(|byte| byte.is_ascii_digit()));
        self.end_word();
        let mut operator = String::from(arrow);
        while let Some(c) = self.chars.next_if(|c| c == arrow || matches!(c, '&' | '|' | '-')) {
            operator.push(c);
        }
        self.slot = match operator.as_str() {
            "<<" | "<<-" => WordRole::Delimiter,
            ">" | ">>" | ">|" => WordRole::Written,
            ">&-" | "<&-" => WordRole::Argument,
            _ => WordRole::Read,
        };
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        match take(&mut self.slot) {
            WordRole::Argument => self.command.words.push(word),
            WordRole::Written => self.command.writes.push(word),
            WordRole::Read => {}
            WordRole::Delimiter => self.documents.push((self.done.len() + self.nested.len(), word)),
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.slot = WordRole::Argument;
        if let Some(place) = self.place.take() {
            self.steps.push(Step {
                text: &self.chars.script[place],
                words: self.command.words.clone(),
                joint: Joint::Then,
                is_grouped: self.subshells > 0,
            });
        }
        self.done.append(&mut self.nested);
        self.done.push(take(&mut self.command));
    }

    fn end_at(&mut self, joint: Joint) {
        self.command.is_piped = joint == Joint::Pipe;
        self.command.may_lose_exit = joint != Joint::And;
        self.end_command();
        if let Some(step) = self.steps.last_mut() {
            step.joint = step.joint.max(joint);
        }
    }

    fn here_documents(&mut self) {
        for (index, delimiter) in take(&mut self.documents) {
            while !self.chars.rest().is_empty() {
                let line = self.chars.up_to('\n');
                self.chars.eat('\n');
                match self.done.get_mut(index) {
                    Some(command) if line.trim() != delimiter => command.input.extend([line, "\n"]),
                    _ => break,
                }
            }
        }
    }
}

//! The simple commands in a shell line or script.
//!
//! This is no shell. It tells commands from quoted text, comments and here-documents, and looks
//! through wrappers such as `sudo` and `bash -c`. It expands nothing and accepts any input.

pub mod literal;
mod split;
mod wrappers;

use self::split::MAX_DEPTH;
pub use self::split::{Command, Joint, Step, is_closed, steps};
use super::text::listed;

const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];

const KEYWORDS: &str = "if then else elif do while until ! { }";

impl Command {
    /// The program's name, without folder, version or `.exe`.
    pub fn program(&self) -> &str {
        let path = self.words.first().map_or("", String::as_str);
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let name = name.split_once('@').map_or(name, |(name, _version)| name);
        name.trim_end_matches(".exe").trim_end_matches(".cmd")
    }

    pub fn args(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    /// The arguments that are not options.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.args().iter().map(String::as_str).filter(|word| !word.starts_with(['-', '+']))
    }

    /// Whether one of these space-separated words is an argument.
    pub fn has(&self, any_of: &str) -> bool {
        self.args().iter().any(|word| listed(any_of, word))
    }

    /// The value of one of these space-separated options.
    pub fn value_of(&self, options: &str) -> Option<&str> {
        self.words.iter().enumerate().find_map(|(index, word)| match word.split_once('=') {
            Some((option, value)) if listed(options, option) => Some(value),
            _ if listed(options, word) => self.words.get(index + 1).map(String::as_str),
            _ => None,
        })
    }

    pub fn is_shell(&self) -> bool {
        SHELLS.contains(&self.program())
    }

    /// It does no work, and its exit code says nothing about the project.
    pub fn is_idle(&self) -> bool {
        matches!(self.program(), "" | ":" | "echo" | "exit" | "printf" | "true")
    }

    /// Drops keywords, assignments and wrappers from the front.
    fn unwrap_program(&mut self) {
        while let Some(first) = self.words.first() {
            let skip = if let Some(name) = assigned_name(first) {
                self.variables.push(name.to_owned());
                1
            } else if listed(KEYWORDS, first) {
                self.may_lose_exit = true;
                1
            } else if let Some(length) = self.wrapper_length() {
                length
            } else {
                return;
            };
            self.words.drain(..skip.min(self.words.len()));
        }
    }

    fn wrapper_length(&mut self) -> Option<usize> {
        let wrapper = wrappers::find(self.program(), self.args())?;
        let mut length = wrapper.words.split(' ').count();
        while let Some(option) = self.words.get(length).filter(|word| word.starts_with('-')) {
            length += 1 + usize::from(listed(wrapper.valued_options, option));
            match (wrapper.words, option.as_str()) {
                ("command", "-v" | "-V") => return None,
                ("env", "-" | "-i" | "--ignore-environment") => self.variables.push("*".into()),
                ("env", "-u" | "--unset") => {
                    self.variables.extend(self.words.get(length).cloned());
                    length += 1;
                }
                ("env", other) => {
                    let name = other.strip_prefix("--unset=").or(other.strip_prefix("-u"));
                    self.variables.extend(name.map(str::to_owned));
                }
                _ => {}
            }
        }
        length += wrapper.operands;
        Some(length + usize::from(self.words.get(length).is_some_and(|word| word == "--")))
    }

    /// The script that it hands to another shell.
    fn inner_script(&self) -> Option<String> {
        if self.program() == "eval" {
            return Some(self.args().join(" "));
        }
        let is_dash_c =
            |word: &&String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
        match self.args().iter().skip_while(|word| !is_dash_c(word)).nth(1) {
            _ if !self.is_shell() => None,
            Some(script) => Some(script.clone()),
            None => Some(self.input.clone()).filter(|input| !input.is_empty()),
        }
    }
}

/// The `NAME` of `NAME=value`.
pub fn assigned_name(word: &str) -> Option<&str> {
    let (name, _) = word.split_once('=')?;
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && !name.is_empty()).then_some(name)
}

/// What a script runs, in substitutions and behind wrappers too.
pub fn parse(script: &str) -> Vec<Command> {
    parse_at(script, 0)
}

fn parse_at(script: &str, depth: usize) -> Vec<Command> {
    let mut commands = Vec::new();
    for mut command in split::commands(script, depth) {
        command.unwrap_program();
        let inner_script = if depth < MAX_DEPTH { command.inner_script() } else { None };
        match inner_script {
            Some(script) => {
                commands.push(Command { writes: command.writes, ..Command::default() });
                for mut inner in parse_at(&script, depth + 1) {
                    inner.variables.extend(command.variables.iter().cloned());
                    inner.may_lose_exit |= command.may_lose_exit;
                    commands.push(inner);
                }
            }
            None => commands.push(command),
        }
    }
    commands.retain(|command| {
        *command != Command { may_lose_exit: command.may_lose_exit, ..Command::default() }
    });
    commands
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Joint, is_closed, parse, steps};
    use crate::syntax::text::shell_word;
    use crate::testing::seeded;

    fn programs(script: &str) -> Vec<String> {
        let commands = parse(script).into_iter().filter(|command| !command.words.is_empty());
        commands.map(|command| command.program().to_owned()).collect()
    }

    #[test]
    fn commands_are_told_from_text() {
        assert_eq!(programs("a && b | c; (d) # e\nif f; then g 2>&1; fi"), list("a b c d f g fi"));
        assert_eq!(programs("echo 'a; b' \"c $(d `e`) f\""), list("e d echo"));
        assert_eq!(programs("git commit -m \"$(cat <<'E'\nit's (a\nE\n)\"; b"), list("cat git b"));
        assert_eq!(programs("A=1 sudo -u x timeout 5 /bin/bash -lc 'a; b'"), list("a b"));
        assert_eq!(programs("bash <<E\na\nE\ncat <<E\nb\nE"), list("a cat"));
    }

    #[test]
    fn a_step_is_its_text_and_the_operator_after_it() {
        let found = steps("A=$(a; b) c 2>&1 | d # it's\n(e; f) &&\n g <<E &\nh\nE");
        let found: Vec<_> =
            found.iter().map(|step| (step.text, step.joint, step.is_grouped)).collect();
        let expected = [
            ("A=$(a; b) c 2>&1", Joint::Pipe, false),
            ("d", Joint::Line, false),
            ("e", Joint::Then, true),
            ("f", Joint::And, true),
            ("g <<E", Joint::Background, false),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn an_apostrophe_in_text_opens_no_quote() {
        for closed in ["a # it's", "cat <<E\nit's\nE", r#"a "$(b "it's")""#] {
            assert!(is_closed(closed), "{closed}");
        }
        for open in ["a 'b", "a \"b", "a `b", "a $(b 'c)", "a \\"] {
            assert!(!is_closed(open), "{open}");
        }
    }

    fn list(words: &str) -> Vec<&str> {
        words.split(' ').collect()
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_quoted_word_stays_one_word(text in "[ -~\n]{0,30}") {
            let commands = parse(&format!("echo {}", shell_word(&text)));
            prop_assert_eq!(commands.len(), 1);
            prop_assert_eq!(commands[0].args(), [text]);
        }

        #[test]
        fn no_input_yields_more_words_than_it_has_characters(text in "[a$()`'\"<>|&\\\\ \n#]{0,60}") {
            let words: usize = parse(&text).iter().map(|command| command.words.len()).sum();
            prop_assert!(words <= text.len());
            prop_assert!(steps(&text).iter().map(|step| step.text.len()).sum::<usize>() <= text.len());
        }
    }
}

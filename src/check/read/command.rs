//! Which tools a shell line plainly runs.
//!
//! This is no shell parser. A step that it cannot name is unknown, and the output speaks for it.

use super::scan::Scan;
use super::tools::{TOOLS, Tool};

/// Words that run the program named after them.
const LAUNCHERS: &[&str] = &[
    "bundle",
    "bunx",
    "coverage",
    "cross-env",
    "dlx",
    "env",
    "exec",
    "hatch",
    "nice",
    "npx",
    "nyc",
    "c8",
    "pdm",
    "pipenv",
    "pnpm",
    "poetry",
    "run",
    "time",
    "timeout",
    "uv",
    "uvx",
    "xvfb-run",
    "yarn",
];

pub struct Command<'a> {
    /// Each simple command, from its program on, with those that npm or make echoed.
    steps: Vec<Vec<&'a str>>,
    /// Every step is known, down to the programs that scripts run.
    complete: bool,
    /// A pipe, `;`, `||`, `!` or `$(…)` may hide a step's exit code.
    pub masks_exit: bool,
}

impl<'a> Command<'a> {
    pub fn parse(line: &'a str, output: &'a str) -> Self {
        let mut command = Self { steps: Vec::new(), complete: true, masks_exit: false };
        command.add(line);
        let mut lines = output.lines().take(200).filter(|line| !line.is_empty()).peekable();
        if command.has_program(&["make", "gmake", "just"]) {
            command.complete = false;
            let echoed = lines.filter(|line| line.len() < 500 && line.indent() == 0);
            command.steps.extend(echoed.flat_map(|line| split(line).0));
        } else if lines.peek().is_some_and(|line| line.starts_with("> ")) {
            // npm and pnpm print a script's name, then its text.
            let alone = command.steps.len() == 1 && output.matches("\n> ").count() <= 2;
            if alone && command.has_program(&["npm", "test"]) {
                command.steps.clear();
            }
            let headings = lines.filter_map(|line| line.strip_prefix("> "));
            headings.skip(1).step_by(2).for_each(|script| command.add(script));
        }
        command
    }

    fn add(&mut self, line: &'a str) {
        let (steps, masks_exit) = split(line);
        self.steps.extend(steps);
        self.masks_exit |= masks_exit;
    }

    pub fn has_program(&self, programs: &[&str]) -> bool {
        self.steps.iter().any(|step| step.first().is_some_and(|first| programs.contains(first)))
    }

    pub fn has_word(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.steps.iter().flatten().any(|word| wanted(word))
    }

    /// How many arguments that are not flags a program gets.
    pub fn arguments_of(&self, program: &str) -> Option<usize> {
        let step = self.steps.iter().find(|step| step.first() == Some(&program))?;
        Some(
            step.iter()
                .skip(1)
                .filter(|word| !word.starts_with('-') && !word.contains('>'))
                .count(),
        )
    }

    pub fn runs(&self, tool: &Tool) -> bool {
        self.steps.iter().any(|step| tool.commands.iter().any(|known| is_call(step, known)))
    }

    /// The tool, if the command runs nothing else and passes its exit code on.
    pub fn only_tool(&self) -> Option<&'static Tool> {
        let single = self.complete && !self.masks_exit && self.steps.len() == 1;
        TOOLS.iter().copied().find(|tool| single && self.runs(tool))
    }
}

/// Whether a step calls `known`: a program, perhaps with a subcommand or a flag.
fn is_call(step: &[&str], known: &str) -> bool {
    let [program, arguments @ ..] = step else { return false };
    match known.split_once(' ') {
        None => *program == known,
        Some((name, _)) if *program != name => false,
        Some((_, flag)) if flag.starts_with('-') => arguments.contains(&flag),
        Some((_, verb)) => {
            arguments.iter().find(|word| !word.starts_with(['-', '+'])) == Some(&verb)
        }
    }
}

/// The steps of a shell line, but for `cd`, and whether an exit code may get lost among them.
fn split(line: &str) -> (Vec<Vec<&str>>, bool) {
    let line = line.trim();
    let mut steps = Vec::new();
    let is_wrapped =
        line.starts_with("! ") || ["$(", "`", " ! "].iter().any(|mark| line.contains(mark));
    let (mut start, mut quote, mut masks_exit) = (0, None, is_wrapped);
    for (at, c) in line.char_indices() {
        let (before, from_here) = line.split_at(at);
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            '\'' | '"' => quote = Some(c),
            '&' if before.ends_with('>') || from_here.starts_with("&>") => {}
            '&' | '|' | ';' | '\n' | '(' | ')' => {
                let is_and = c == '&' && (before.ends_with('&') || from_here.starts_with("&&"));
                masks_exit |= !is_and;
                steps.push(words(&line[start..at]));
                start = at + 1;
            }
            _ => {}
        }
    }
    steps.push(words(&line[start..]));
    steps.retain(|step| step.first().is_some_and(|program| *program != "cd"));
    (steps, masks_exit)
}

/// A step's words from its real program on, which is given without its folder.
fn words(step: &str) -> Vec<&str> {
    let mut words: Vec<_> = step.split_whitespace().collect();
    let is_python = |word: &str| word.starts_with("python") || word == "py";
    let has_script = words.iter().any(|word| *word == "-m" || word.ends_with("manage.py"));
    let leads_up = |word: &&&str| {
        let name = program(word);
        LAUNCHERS.contains(&name)
            || (is_python(name) && has_script)
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    words.drain(..words.iter().take_while(leads_up).count());
    if let Some(first) = words.first_mut() {
        *first = program(first);
    }
    words
}

fn program(word: &str) -> &str {
    word.trim_matches(['"', '\'']).after_last("/").trim_end_matches(".exe")
}

#[cfg(test)]
mod tests {
    use super::{Command, TOOLS};

    fn tools(line: &str, output: &str) -> Vec<&'static str> {
        let command = Command::parse(line, output);
        TOOLS.iter().filter(|tool| command.runs(tool)).map(|tool| tool.name).collect()
    }

    #[test]
    fn a_tool_is_found_behind_its_launchers() {
        for line in [
            "cd api && CI=1 timeout 60 uv run pytest -q 2>&1 | tail",
            ".venv/bin/python3.12 -m pytest",
            "(coverage run -m pytest) || true",
        ] {
            assert_eq!(tools(line, ""), ["pytest"], "{line}");
        }
        assert_eq!(tools("cargo +nightly --locked test", ""), ["cargo test"]);
        assert_eq!(tools("npm test", "\n> a@1.0.0 test\n> tsc && jest\n"), ["jest", "tsc"]);
        assert_eq!(tools("make check", "go test ./...\n"), ["go test"]);
    }

    #[test]
    fn a_mention_is_not_a_call() {
        for line in
            ["grep -r pytest .", "echo 'a; jest'", "cargo build --bin test", "pip show mypy"]
        {
            assert_eq!(tools(line, ""), [""; 0], "{line}");
        }
    }
}

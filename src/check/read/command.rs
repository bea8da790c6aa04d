//! Which tools a shell line plainly runs. Of any other step, the output must speak.

use std::path::Path;

use super::scan::Scan;
use crate::syntax::shell;
use crate::syntax::text::listed;

/// Words that lead up to a tool, in more orders than the shell reader's wrappers allow for.
const LAUNCHERS: &str = "bundle bunx c8 coverage cross-env dlx env exec hatch npx nyc pdm pipenv \
                         pnpm poetry run uv yarn";

/// A finished command.
pub struct Output<'a> {
    pub command: &'a str,
    pub exit: i32,
    /// Standard output and standard error, merged. It may hold colour.
    pub text: &'a str,
    /// The project, if known.
    pub root: Option<&'a Path>,
    /// The contents of the JUnit XML files that this run wrote.
    pub reports: &'a [String],
}

pub struct Command {
    /// Each simple command, from its program on, with those that npm or make echoed.
    steps: Vec<Vec<String>>,
    /// Every step is known, down to the programs that scripts run.
    complete: bool,
    /// A pipe, `;`, `||`, `!` or `$(…)` may hide a step's exit code.
    pub masks_exit: bool,
}

impl Command {
    pub fn parse(line: &str, output: &str) -> Self {
        let mut command = Self { steps: Vec::new(), complete: true, masks_exit: false };
        command.add(line);
        let mut lines = output.lines().take(200).filter(|line| !line.is_empty()).peekable();
        if command.calls(&["make", "gmake", "just"]) {
            command.complete = false;
            let echoed = lines.filter(|line| line.len() < 500 && line.indent() == 0);
            command.steps.extend(echoed.flat_map(steps));
        } else if lines.peek().is_some_and(|line| line.starts_with("> ")) {
            // npm and pnpm print a script's name, then its text.
            let alone = command.steps.len() == 1 && output.matches("\n> ").count() <= 2;
            if alone && command.calls(&["npm", "test"]) {
                command.steps.clear();
            }
            let headings = lines.filter_map(|line| line.strip_prefix("> "));
            headings.skip(1).step_by(2).for_each(|script| command.add(script));
        }
        command
    }

    fn add(&mut self, line: &str) {
        self.steps.extend(steps(line));
        self.masks_exit |= masks_exit(line);
    }

    pub fn has_word(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.steps.iter().flatten().any(|word| wanted(word))
    }

    /// How many arguments that are not flags a program gets.
    pub fn arguments_of(&self, program: &str) -> Option<usize> {
        let step = self.steps.iter().find(|step| step.first().is_some_and(|it| it == program))?;
        Some(step.iter().skip(1).filter(|word| !word.starts_with('-')).count())
    }

    pub fn calls(&self, any_of: &[&str]) -> bool {
        self.steps.iter().any(|step| any_of.iter().any(|known| is_call(step, known)))
    }

    /// It runs one program and nothing else, and passes its exit code on.
    pub fn is_one_step(&self) -> bool {
        self.complete && !self.masks_exit && self.steps.len() == 1
    }
}

/// Whether a step calls `known`: a program, perhaps with a subcommand or a flag.
fn is_call(step: &[String], known: &str) -> bool {
    let [program, arguments @ ..] = step else { return false };
    match known.split_once(' ') {
        None => program == known,
        Some((name, _)) if program != name => false,
        Some((_, flag)) if flag.starts_with('-') => arguments.iter().any(|word| word == flag),
        Some((_, verb)) => {
            let first = arguments.iter().find(|word| !word.starts_with(['-', '+']));
            first.is_some_and(|first| first == verb)
        }
    }
}

/// The steps of a shell line, but for `cd`.
fn steps(line: &str) -> impl Iterator<Item = Vec<String>> + use<> {
    let steps = shell::parse(line).into_iter().map(|command| from_its_tool(command.words));
    steps.filter(|step| step.first().is_some_and(|program| program != "cd"))
}

fn masks_exit(line: &str) -> bool {
    shell::parse(line.trim()).iter().any(|command| command.may_lose_exit)
}

/// A step's words from its real program on, which is given without its folder.
fn from_its_tool(mut words: Vec<String>) -> Vec<String> {
    let is_python = |word: &str| word.starts_with("python") || word == "py";
    let has_script = words.iter().any(|word| word == "-m" || word.ends_with("manage.py"));
    let leads_up = |word: &&String| {
        let name = program(word);
        listed(LAUNCHERS, name)
            || (is_python(name) && has_script)
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    words.drain(..words.iter().take_while(leads_up).count());
    if let Some(first) = words.first_mut() {
        *first = program(first).to_owned();
    }
    words
}

fn program(word: &str) -> &str {
    word.after_last("/").before("@").trim_end_matches(".exe")
}

#[cfg(test)]
mod tests {
    use super::Command;
    use crate::check::read::tools::TOOLS;

    fn tools(line: &str, output: &str) -> Vec<&'static str> {
        let command = Command::parse(line, output);
        TOOLS.iter().filter(|tool| command.calls(tool.commands)).map(|tool| tool.name).collect()
    }

    #[test]
    fn a_tool_is_found_behind_its_launchers() {
        for line in [
            "cd api && CI=1 timeout 60 uv run pytest -q 2>&1 | tail",
            ".venv/bin/python3.12 -m pytest",
            "(coverage run -m pytest) || true",
            "stdbuf -oL nohup sudo -u ci pytest >/dev/null",
            "uv run --group dev --with x pytest",
            "pipx run pytest",
            "uv --quiet run env A=1 pytest",
            "bash -c 'cd api; pytest'",
        ] {
            assert_eq!(tools(line, ""), ["pytest"], "{line}");
        }
        assert_eq!(tools("cargo +nightly --locked test", ""), ["cargo test"]);
        assert_eq!(tools("npm test", "\n> a@1.0.0 test\n> tsc && jest\n"), ["jest", "tsc"]);
        assert_eq!(tools("make check", "go test ./...\n"), ["go test"]);
    }

    #[test]
    fn only_and_passes_every_exit_code_on() {
        let masks = |line| Command::parse(line, "").masks_exit;
        for line in ["a && b 2>&1", "a 'b | c; d' &>log\n", "bash -c 'a && b'"] {
            assert!(!masks(line), "{line}");
        }
        for line in ["a | b", "a; b", "a || b", "a & b", "! a", "b $(a)", "sh -c 'a' || b"] {
            assert!(masks(line), "{line}");
        }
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

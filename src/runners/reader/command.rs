//! Which tools a shell line plainly runs. Any other tool is recognised by its output.

use std::path::Path;

use super::scan::Scan;
use crate::runners::project::Project;
use crate::syntax::shell;
use crate::syntax::text::listed;

/// Words that lead up to a tool, in more orders than the shell reader's wrappers allow for.
const LAUNCHERS: &str = "bundle bunx c8 coverage cross-env dlx env exec hatch npx nyc pdm pipenv \
                         pnpm poetry run uv yarn";

/// Programs that only pass on what another printed.
const FILTERS: &str = "cat cd grep head sed set tail tee";

/// Programs that run the scripts of a package.json.
const SCRIPT_RUNNERS: &str = "bun lerna npm npm-run-all nx pnpm run-p run-s turbo yarn";

/// A finished command.
pub struct CheckOutput<'a> {
    pub command: &'a str,
    pub exit: i32,
    /// Standard output and standard error, merged. It may hold colour.
    pub text: &'a str,
    /// The project, if known.
    pub root: Option<&'a Path>,
    /// The contents of the JUnit XML files that this run wrote.
    pub reports: &'a [String],
}

pub struct CheckLine {
    /// Each simple command, from its program on, with those that npm or make echoed.
    steps: Vec<Vec<String>>,
    /// Every step is known, down to the programs that scripts run.
    complete: bool,
    /// A pipe, `;`, `||`, `!` or `$(…)` may hide a step's exit code.
    pub masks_exit: bool,
    /// A step is negated with `!`.
    pub expects_a_failure: bool,
    /// What the line itself runs, but for filters and commands that do no work.
    workers: Vec<shell::Command>,
    /// The package scripts that it ran, by name and text.
    scripts: Vec<(String, String)>,
    /// It printed nothing.
    is_silent: bool,
}

impl CheckLine {
    pub fn parse(output: &CheckOutput) -> Self {
        let mut command = Self {
            steps: Vec::new(),
            complete: true,
            masks_exit: false,
            expects_a_failure: false,
            workers: workers(output.command),
            scripts: Vec::new(),
            is_silent: output.text.trim().is_empty(),
        };
        command.add(output.command);
        let text = output.text;
        let lines = text.lines().take(200).filter(|line| !line.is_empty());
        if command.calls(&["make", "gmake", "just"]) {
            command.complete = false;
            let echoed = lines.filter(|line| line.len() < 500 && line.indent() == 0);
            command.steps.extend(echoed.flat_map(steps));
            return command;
        }
        // tox prints each command of an environment.
        for [_, _, echoed] in lines.filter_map(|line| line.scan("{}: commands[{n}]> {}")) {
            command.complete = false;
            command.add(echoed);
        }
        if text.trim_start().starts_with("> ") || command.workers.iter().any(runs_scripts) {
            let mut scripts = echoed_scripts(text);
            if scripts.is_empty() {
                scripts.extend(declared_script(&command.workers, output));
            }
            if scripts.len() == 1 && command.steps.len() == 1 && command.calls(&["npm", "test"]) {
                command.steps.clear();
            }
            scripts.iter().for_each(|(_, script)| command.add(script));
            command.scripts = scripts;
        }
        command
    }

    /// Why a command that only runs package scripts has done no work, if it has not.
    pub fn why_idle(&self) -> Option<&'static str> {
        if !self.workers.iter().all(runs_scripts) {
            return None;
        }
        let is_hook = |name: &str| {
            let main = name.strip_prefix("pre").or(name.strip_prefix("post"));
            self.scripts.iter().any(|(other, _)| Some(other.as_str()) == main)
        };
        let scripts = self.scripts.iter().filter(|(name, _)| !is_hook(name));
        let works = |script: &str| shell::parse(script).into_iter().filter(|step| !step.is_idle());
        let (idle, busy): (Vec<_>, Vec<_>) =
            scripts.partition(|(_, script)| works(script).next().is_none());
        let only_delegates = |script: &str| works(script).all(|step| runs_scripts(&step));
        // A linter that did its work does not make up for tests that did none.
        let tests = |(name, _): &&(String, String)| name.starts_with("test");
        if !idle.is_empty() && busy.iter().all(|(_, script)| only_delegates(script))
            || idle.iter().any(tests) && !busy.iter().any(tests)
        {
            return Some("the package's script runs nothing");
        }
        let is_optional = self.has_word(|word| word == "--if-present");
        (is_optional && self.is_silent && self.scripts.is_empty())
            .then_some("the package has no such script")
    }

    /// Whether more than one program does work, scripts looked into.
    pub fn has_several_workers(&self) -> bool {
        let inner = self.scripts.iter().flat_map(|(_, script)| workers(script));
        self.workers.iter().cloned().chain(inner).filter(|worker| !runs_scripts(worker)).count() > 1
    }

    /// It starts no program of its own, and only prints or searches what is there already.
    pub fn only_filters(&self) -> bool {
        self.workers.is_empty()
    }

    /// It runs a recipe or a shell script, whose steps we cannot see.
    pub fn runs_a_script(&self) -> bool {
        !self.complete
            || self
                .workers
                .iter()
                .any(|worker| worker.is_shell() || worker.program().ends_with(".sh"))
    }

    pub fn value_of(&self, option: &str) -> Option<&str> {
        self.workers.iter().find_map(|worker| worker.value_of(option))
    }

    fn add(&mut self, line: &str) {
        self.steps.extend(steps(line));
        self.masks_exit |= masks_exit(line);
        self.expects_a_failure |= shell::steps(line).iter().any(|step| step.text.starts_with("! "));
    }

    pub fn has_word(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.steps.iter().flatten().any(|word| wanted(word))
    }

    /// How many arguments that are not flags a program gets.
    pub fn arguments_of(&self, program: &str) -> Option<usize> {
        let step =
            self.steps.iter().find(|step| step.first().is_some_and(|first| first == program))?;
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

fn workers(line: &str) -> Vec<shell::Command> {
    let mut commands = shell::parse(line);
    commands.retain(|command| !command.is_idle() && !listed(FILTERS, command.program()));
    commands
}

fn runs_scripts(command: &shell::Command) -> bool {
    let is_bun_s_own = command.program() == "bun" && !command.has("run");
    listed(SCRIPT_RUNNERS, command.program()) && !is_bun_s_own
}

/// npm and pnpm print a script's name and then its text. yarn and bun print only the text.
fn echoed_scripts(text: &str) -> Vec<(String, String)> {
    let lines: Vec<_> = text.lines().take(400).collect();
    let named = lines.windows(2).filter_map(|pair| {
        let mut heading = pair[0].strip_prefix("> ")?.split(' ');
        let name = heading.find(|word| !word.contains('@'))?;
        Some((name, pair[1].strip_prefix("> ")?))
    });
    let by_yarn = lines.iter().take(6).find_map(|line| line.strip_prefix("$ "));
    // `pnpm -r` prints `packages/api test$ jest`.
    let is_recursive = text.contains(" workspace projects\n");
    let recursive_output = if is_recursive { text } else { "" };
    let by_pnpm = recursive_output.lines().filter_map(|line| {
        let [folder, name, script] = line.scan("{} {}$ {}")?;
        (!folder.is_empty() && !name.contains(' ')).then_some((name, script))
    });
    let unnamed = by_yarn.map(|script| ("", script));
    named
        .chain(by_pnpm.take(200))
        .chain(unnamed)
        .map(|(name, script)| (name.to_owned(), script.to_owned()))
        .collect()
}

/// The script in the project's package.json, for a plain call that does not echo it.
fn declared_script(workers: &[shell::Command], output: &CheckOutput) -> Option<(String, String)> {
    let [call] = workers else { return None };
    let mut words = call.args().iter().filter(|word| !listed("run -s --silent --if-present", word));
    let (Some(name), None) = (words.next(), words.next()) else { return None };
    let moves = shell::parse(output.command).iter().any(|step| step.program() == "cd");
    if moves || !listed("bun npm pnpm yarn", call.program()) {
        return None;
    }
    Some((name.clone(), Project::at(output.root?).package_script(name)?))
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
    use super::{CheckLine, CheckOutput};
    use crate::runners::TOOLS;

    fn parse(command: &str, text: &str) -> CheckLine {
        CheckLine::parse(&CheckOutput { command, exit: 0, text, root: None, reports: &[] })
    }

    fn tools(line: &str, output: &str) -> Vec<&'static str> {
        let command = parse(line, output);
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
        let masks = |line| parse(line, "").masks_exit;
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

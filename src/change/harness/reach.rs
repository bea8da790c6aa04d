//! What a check runs: its commands, followed through Makefiles, package scripts and shell scripts.

use std::collections::{BTreeMap, BTreeSet};

use super::recipes;
use super::settings::{self, ConfigValue, ConfigValues};
use super::tools::Tool;
use crate::change::words::{extension, file_name, has_part, join, line_of, listed, matches};
use crate::runners::python;
use crate::syntax::recipes::Recipes;
use crate::syntax::shell::{self, Command};
use crate::syntax::source::language;

const TEST_WORDS: &str = "test tests spec specs e2e unittest* runtest*";

/// The words by which a script or a recipe calls itself a check.
const CHECK_WORDS: &str = "test tests spec specs e2e unittest* runtest* check* verify validate \
    lint ci coverage cov grade* score eval evaluate bench benchmark gate smoke gradlew mvnw";

/// Runners of which nothing more is known, and programs that are one when told to `test`.
const TEST_PROGRAMS: &str = "bats prove phpunit pest busted cucumber behave";
const TEST_DRIVERS: &str = "dotnet mix swift dart flutter zig stack cabal sbt lein bazel dune";

const INTERPRETERS: &str = "python* node ruby perl tsx ts-node deno bun";

/// Programs that run none of the project's code.
const INERT: &str = "test [ [[ true false : exit echo printf cat grep ls wc diff cmp sleep touch \
    cd head tail fi done";

/// Programs by which a script or a recipe compares a result itself.
const COMPARERS: &str = "test [ [[ grep egrep rg diff cmp case jq awk expr assert* expect*";

const JS_CONFIGS: &str = "package.json jest.config.js jest.config.cjs jest.config.mjs jest.config.ts \
    jest.config.json vitest.config.js vitest.config.mjs vitest.config.ts vitest.config.mts \
    vite.config.js vite.config.ts";

/// How deep scripts and recipes are followed.
const MAX_DEPTH: usize = 8;

#[derive(Default)]
pub struct Reach {
    pub tools: BTreeSet<Tool>,
    /// A recipe or a script is named for tests.
    pub names_tests: bool,
    /// A command, a recipe or a script compares results itself, so it holds tests.
    pub has_own_tests: bool,
    /// No command can run tests or a linter.
    pub is_inert: bool,
    /// Some command may run the project's code. A recipe that only prints a file does not.
    pub runs_code: bool,
    /// The files that are frozen whole. They need not exist.
    pub scripts: BTreeSet<String>,
    /// The files that a Makefile includes.
    pub included: BTreeSet<String>,
    /// The paths that runners are pointed at.
    pub targets: BTreeSet<String>,
    /// The files that runners are told to take tests from: paths, and patterns for names.
    pub suites: BTreeSet<String>,
    /// The recipes that run, by file. A file that lacks them is listed with none.
    pub settings: BTreeMap<String, ConfigValues>,
}

type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Reach {
    pub fn of(commands: &[String], read: Read) -> Self {
        let reach = Self { is_inert: true, ..Self::default() };
        let mut follower = Follower { reach, read, seen: BTreeSet::new(), is_customary: false };
        for command in commands {
            follower.line(command, &CommandPlace::default());
        }
        // By custom `make check` and a bare `rake` run the tests, unless they prove to lint.
        follower.reach.names_tests |= follower.is_customary && follower.reach.tools.is_empty();
        follower.reach
    }
}

/// The name under which a script of `package.json` is noted.
pub fn script_setting(name: &str) -> String {
    format!("the script `{name}`")
}

/// Where a command runs.
#[derive(Clone, Default)]
struct CommandPlace {
    folder: String,
    depth: usize,
    /// A script that another script starts may be the product under test.
    is_in_script: bool,
}

struct Follower<'a> {
    reach: Reach,
    read: Read<'a>,
    seen: BTreeSet<String>,
    /// `make check` or a bare `rake` was seen.
    is_customary: bool,
}

impl Follower<'_> {
    fn line(&mut self, line: &str, site: &CommandPlace) {
        let mut site = CommandPlace { depth: site.depth + 1, ..site.clone() };
        if site.depth > MAX_DEPTH {
            return;
        }
        let commands = shell::parse(line);
        for (index, command) in commands.iter().enumerate().filter(|(_, c)| !c.words.is_empty()) {
            self.reach.is_inert &= listed(INERT, command.program());
            self.reach.has_own_tests |= compares(command);
            let tools = Tool::run_by(command);
            let (program, verb) = (command.program(), command.operands().next());
            self.reach.names_tests |= listed(TEST_PROGRAMS, program)
                || (listed(TEST_DRIVERS, program) && command.operands().any(|word| word == "test"));
            self.is_customary |= (program == "rake" && verb.is_none())
                || (listed("make gmake", program)
                    && command.operands().any(|word| word == "check"));
            if !tools.is_empty() {
                self.tool(command, &site);
            }
            if tools.iter().any(|tool| Tool::RUNNERS.contains(tool)) {
                self.suites(command, &site);
            }
            if tools.contains(&Tool::JsTests) {
                self.setup_files(command, &site);
            }
            self.reach.tools.extend(tools);
            let mut is_harmless = listed(INERT, program);
            match command.program() {
                "cd" => {
                    let folder = command.operands().next().filter(|word| is_plain_path(word));
                    site.folder = join(&site.folder, folder.unwrap_or_default());
                }
                "make" | "gmake" | "$()" | "just" => {
                    is_harmless = self.recipes(command, &site);
                }
                "npm" | "pnpm" | "yarn" | "bun" => self.package_scripts(command, &site),
                _ => {
                    let next = commands.get(index + 1).map_or("", Command::program);
                    let is_examined = (command.is_piped && !listed("tee tail head cat", next))
                        || command.writes.iter().any(|file| file != "/dev/null");
                    self.script(command, is_examined, &site);
                }
            }
            self.reach.runs_code |= !is_harmless;
        }
    }

    fn tool(&mut self, command: &Command, site: &CommandPlace) {
        let options = "-c --config --config-file --rcfile --cov-config --options";
        let config = command.value_of(options).filter(|path| is_plain_path(path));
        let config = config.filter(|path| !listed("pyproject.toml setup.cfg", file_name(path)));
        self.reach.scripts.extend(config.map(|path| join(&site.folder, path)));
        let targets = command.operands().filter(|word| is_plain_path(word));
        let targets = targets.filter(|word| has_part(word, "test* spec* hidden"));
        self.reach.targets.extend(targets.map(|word| join(&site.folder, word)));
    }

    /// The code that a runner's command names, or that pytest's configuration selects.
    fn suites(&mut self, command: &Command, site: &CommandPlace) {
        let is_taken = |pair: &&[String]| {
            !pair[1].starts_with('-')
                && !listed("--ignore --ignore-glob --deselect --cov", &pair[0])
        };
        let named = command.words.windows(2).filter(is_taken);
        let named = named.filter_map(|pair| pair[1].split("::").next());
        let mut words: Vec<_> = named.map(|word| join(&site.folder, word)).collect();
        for name in python::pytest_settings().chain(command.value_of("-c")) {
            let text = (self.read)(&join(&site.folder, name)).unwrap_or_default();
            for setting in settings::read(name, &text, "*.python_files *.testpaths").values() {
                words.extend(setting.value.split([' ', '"']).map(str::to_owned));
            }
        }
        // A pattern that fits every file relies on `testpaths`, and says nothing of any one.
        words.retain(|word| language(word).is_some() && word != "*.py");
        self.reach.suites.extend(words);
    }

    /// The files that a JavaScript runner is told to load before any test.
    fn setup_files(&mut self, command: &Command, site: &CommandPlace) {
        let configs = JS_CONFIGS.split_ascii_whitespace().chain(command.value_of("-c --config"));
        let texts: Vec<_> =
            configs.filter_map(|name| (self.read)(&join(&site.folder, name))).collect();
        let lists = texts.iter().flat_map(|text| text.split("setupFiles").skip(1));
        let words = lists.flat_map(|rest| {
            let is_list =
                rest.split_once(':').is_some_and(|(_, value)| value.trim_start().starts_with('['));
            let value = rest.split(if is_list { ']' } else { ',' }).next().unwrap_or_default();
            value.split(['"', '\'']).map(|word| word.trim_start_matches("<rootDir>/"))
        });
        let paths = words.chain(command.value_of("--require --import"));
        let paths = paths.filter(|word| is_plain_path(word) && language(word).is_some());
        self.reach.scripts.extend(paths.map(|path| join(&site.folder, path)));
    }

    /// A script is harness if its name says so, if it runs a tool, or if its exit status is the
    /// check's. One whose output `is_examined`, as in `./greet.sh | grep hello`, is the product.
    fn script(&mut self, command: &Command, is_examined: bool, site: &CommandPlace) {
        let Some(path) = script_path(command).map(|word| join(&site.folder, word)) else { return };
        let text = (self.read)(&path);
        let first_line = text.as_deref().and_then(|text| text.lines().next()).unwrap_or_default();
        let is_shell = reads_shell(command)
            || listed("sh bash", extension(&path))
            || (first_line.starts_with("#!") && has_part(first_line, "sh bash zsh dash ksh"));
        let is_named = has_part(file_name(&path), CHECK_WORDS) || has_part(&path, "ci hidden");
        let is_judge = !is_examined && !site.is_in_script;
        let is_harness =
            is_named || (is_shell && (is_judge || text.as_deref().is_some_and(runs_tool)));
        let is_built = text.is_none() && !is_shell && extension(&path).is_empty();
        self.reach.names_tests |= has_part(&path, TEST_WORDS);
        self.reach.has_own_tests |= is_harness && !is_shell && text.is_some();
        if is_harness && !is_built && self.reach.scripts.insert(path) && is_shell {
            self.line(
                &text.unwrap_or_default(),
                &CommandPlace { is_in_script: true, ..site.clone() },
            );
        }
    }

    /// Follows the recipes that a command runs. True if they hold all the commands that it runs.
    fn recipes(&mut self, command: &Command, site: &CommandPlace) -> bool {
        let folder = join(&site.folder, command.value_of("-C --directory").unwrap_or_default());
        let defaults = match command.program() {
            "just" => "justfile Justfile .justfile",
            _ => "GNUmakefile makefile Makefile",
        };
        let names = command.value_of("-f --file --justfile").unwrap_or(defaults);
        let mut files = names.split(' ').map(|name| join(&folder, name));
        // Of the names that a tool tries, the first that exists hides the rest.
        let Some(file) = files.find(|file| self.look_for(file).is_some()) else { return false };
        let recipes = Recipes::read(&file, &|name| join(&folder, name), self.read);
        let mut goals: Vec<_> = command.operands().map(str::to_owned).collect();
        goals.retain(|word| !word.contains('=') && command.value_of("-C -f -j") != Some(word));
        if goals.is_empty() {
            goals.extend(recipes.default_goal());
            self.note(&file, "the default goal", ConfigValue { value: goals.concat(), line: 0 });
        }
        self.reach.names_tests |= goals.iter().any(|goal| has_part(goal, TEST_WORDS));
        goals.retain(|goal| recipes.has(goal));
        if goals.is_empty() {
            return false;
        }
        self.reach.included.extend(recipes.included.iter().cloned());
        for (key, setting) in recipes::switches(&recipes) {
            self.note(&file, &key, setting);
        }
        let site = CommandPlace { folder, ..site.clone() };
        let mut open: Vec<_> = goals.into_iter().map(|goal| (goal, true)).collect();
        let mut is_whole = true;
        while let Some((goal, is_named)) = open.pop() {
            if !self.seen.insert(format!("{file} {goal}")) {
                continue;
            }
            let script = recipes::script(&recipes, &goal);
            let prerequisites = recipes.prerequisites(&goal);
            // A rule that only builds is part of the product.
            let is_check = has_part(&goal, CHECK_WORDS) && !goal.contains(['.', '/']);
            if runs_tool(&script) || is_check || (is_named && !listed("all build", &goal)) {
                for (key, setting) in recipes::settings(&recipes, &goal) {
                    self.note(&file, &key, setting);
                }
                self.line(&script, &site);
            } else {
                is_whole = false;
            }
            open.extend(prerequisites.into_iter().map(|goal| (goal, false)));
        }
        is_whole
    }

    /// Reads a file of recipes, and has it watched whether or not it exists.
    fn look_for(&mut self, file: &str) -> Option<String> {
        self.reach.settings.entry(file.to_owned()).or_default();
        (self.read)(file)
    }

    fn package_scripts(&mut self, command: &Command, site: &CommandPlace) {
        let chosen = command.value_of("--prefix -C --dir --cwd");
        let folder = join(&site.folder, chosen.unwrap_or_default());
        let is_name = |word: &&str| !listed("run run-script", word) && Some(*word) != chosen;
        let Some(name) = command.operands().find(is_name) else { return };
        let name = if name == "t" { "test" } else { name };
        let file = join(&folder, "package.json");
        let text = self.look_for(&file).unwrap_or_default();
        let scripts = settings::json(&text).unwrap_or_default()["scripts"].clone();
        self.reach.names_tests |= has_part(name, TEST_WORDS);
        if !scripts[name].is_string() || !self.seen.insert(format!("{file} {name}")) {
            return;
        }
        for name in [name.to_owned(), format!("pre{name}"), format!("post{name}")] {
            let script = scripts[&name].as_str().unwrap_or_default();
            let line = line_of(&text, &format!("\"{name}\":"));
            self.note(&file, &script_setting(&name), ConfigValue { value: script.into(), line });
            self.line(script, &CommandPlace { folder: folder.clone(), ..site.clone() });
        }
    }

    fn note(&mut self, file: &str, key: &str, setting: ConfigValue) {
        self.reach.settings.entry(file.to_owned()).or_default().insert(key.to_owned(), setting);
    }
}

/// The file that a command runs, if it is one of the project's.
fn script_path(command: &Command) -> Option<&str> {
    let is_interpreter = reads_shell(command) || matches(INTERPRETERS, command.program());
    let mut args = command.args().iter().map(String::as_str);
    let word = if is_interpreter {
        args.find(|word| listed("-n -m -c --check", word) || !matches("-* run pipefail", word))?
    } else {
        command.words.first().filter(|word| word.contains('/'))?
    };
    // `$(dirname "$0")/x.sh` and `$ROOT/x.sh` are looked for in the working folder.
    let word =
        word.strip_prefix('$').and_then(|word| word.split_once('/')).map_or(word, |parts| parts.1);
    (is_plain_path(word) && !word.contains("node_modules/")).then_some(word)
}

/// Whether a command holds a result against what is expected, or runs code of its own that may.
fn compares(command: &Command) -> bool {
    matches(COMPARERS, command.program())
        || (command.program() == "exit" && command.has("1 2"))
        || (matches(INTERPRETERS, command.program()) && command.has("-c -e -"))
}

fn reads_shell(command: &Command) -> bool {
    command.is_shell() || listed("source .", command.program())
}

fn runs_tool(script: &str) -> bool {
    shell::parse(script).iter().any(|command| !Tool::run_by(command).is_empty())
}

/// A relative path with nothing to expand.
fn is_plain_path(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with(['/', '~', '-'])
        && !word.contains(['$', '*', '(', '\n', '='])
}

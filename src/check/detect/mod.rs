//! Finds a project's own test or lint command, from its files alone. Nothing is run.
//!
//! What the project declares (a target, a recipe, a script) wins over what its language
//! implies. A command that we build names every test and goes on after a failure.

mod javascript;
mod python;
mod suites;

use std::path::Path;

use serde_json::Value;

pub use self::suites::{Suite, folders, suites};
use crate::model::definition::{Check, Definition, Detect, MAX_CHECK_TIME};
use crate::model::values::words;
use crate::syntax::text::{listed, shell_word};
use crate::sys::files::TextFile;

words! {
    pub enum Ecosystem {
        /// make or just, which may run any of the others.
        Tasks = "tasks",
        Javascript = "javascript",
        Php = "php",
        Rust = "rust",
        Go = "go",
        Jvm = "jvm",
        Elixir = "elixir",
        Dotnet = "dotnet",
        Swift = "swift",
        Ruby = "ruby",
        Python = "python",
        Cmake = "cmake",
    }
}

struct Detected {
    command: String,
    /// The file that gave it away, such as `package.json`.
    from: String,
    /// For a command that the language merely implies, the extensions of the files that it tests.
    tests_in: Option<&'static str>,
}

type Finder = fn(&Project, Detect) -> Option<Detected>;

/// Within an ecosystem, the first that finds a command wins.
const FINDERS: &[(Ecosystem, Finder)] = &[
    (Ecosystem::Tasks, make),
    (Ecosystem::Tasks, just),
    (Ecosystem::Javascript, javascript::package_script),
    (Ecosystem::Php, composer_script),
    (Ecosystem::Javascript, javascript::deno),
    (Ecosystem::Rust, cargo),
    (Ecosystem::Go, go),
    (Ecosystem::Jvm, maven),
    (Ecosystem::Jvm, gradle),
    (Ecosystem::Elixir, mix),
    (Ecosystem::Dotnet, dotnet),
    (Ecosystem::Swift, swift),
    (Ecosystem::Ruby, ruby),
    (Ecosystem::Php, php),
    (Ecosystem::Python, python::python),
    (Ecosystem::Cmake, cmake),
    (Ecosystem::Javascript, javascript::node_tool),
];

/// Guesses, for a folder that has nothing better.
const LAST_RESORTS: &[(Ecosystem, Finder)] =
    &[(Ecosystem::Python, python::default_linter), (Ecosystem::Tasks, make_check)];

/// The definition with these suites as its checks, each held to what the loop asks of its check.
/// `None` if there is no suite, or more than one pass has time for.
pub fn contract(definition: &Definition, suites: &[Suite]) -> Option<Definition> {
    let with = |suite: &Suite| Definition {
        check_command: Some(suite.command.clone()),
        ..definition.clone()
    };
    let check = |suite: &Suite| {
        Some(Check { name: suite.name.clone(), timeout: None, ..with(suite).contract().pop()? })
    };
    let filled = match suites {
        [] => return None,
        [only] => with(only),
        several => Definition {
            checks: several.iter().filter_map(check).collect(),
            exit_when: None,
            proof: None,
            metrics: Default::default(),
            report: None,
            ..definition.clone()
        },
    };
    (filled.check_time() <= MAX_CHECK_TIME).then_some(filled)
}

/// A command that the project declares.
fn found(command: impl Into<String>, from: &str) -> Option<Detected> {
    Some(Detected { command: command.into(), from: from.to_owned(), tests_in: None })
}

/// A language's usual command, which a project may have no tests for.
fn implied(command: impl Into<String>, from: &str, extensions: &'static str) -> Option<Detected> {
    found(command, from).map(|found| Detected { tests_in: Some(extensions), ..found })
}

struct Project<'a> {
    root: &'a Path,
    /// Where the search began: `root`, or a folder above it.
    top: &'a Path,
}

impl Project<'_> {
    fn has(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    fn first_of<'n>(&self, paths: &[&'n str]) -> Option<&'n str> {
        paths.iter().copied().find(|path| self.has(path))
    }

    /// Empty for a file that is missing or unreadable.
    fn text(&self, path: &str) -> String {
        TextFile::read(&self.root.join(path)).map(|file| file.text).unwrap_or_default()
    }

    fn first_saying<'n>(&self, paths: &[&'n str], word: &str) -> Option<&'n str> {
        paths.iter().copied().find(|path| self.text(path).contains(word))
    }

    fn json(&self, path: &str) -> Value {
        jsonc_parser::parse_to_serde_value(&self.text(path), &Default::default())
            .unwrap_or_default()
    }

    /// The names in a folder that `wanted` accepts, sorted.
    fn names(&self, folder: &str, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let entries = fs_err::read_dir(self.root.join(folder)).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| wanted(name)).collect();
        names.sort();
        names
    }

    /// The project's wrapper script, or else the installed program.
    fn wrapper(&self, script: &str, program: &str) -> String {
        match (self.has(script), which::which(self.root.join(script)).is_ok()) {
            (false, _) => program.to_owned(),
            (true, true) => format!("./{script}"),
            (true, false) => format!("sh {script}"),
        }
    }
}

fn make(project: &Project, kind: Detect) -> Option<Detected> {
    match kind {
        Detect::Test => make_target(project, &["test", "tests"]).or_else(|| {
            make_check(project, kind).filter(|it| check_names_tests(&project.text(&it.from)))
        }),
        Detect::Lint => make_target(project, &["lint"]),
    }
}

/// Outside Autotools, `check` is as often a linter.
fn make_check(project: &Project, kind: Detect) -> Option<Detected> {
    make_target(project, &["check"]).filter(|_| kind == Detect::Test)
}

fn check_names_tests(makefile: &str) -> bool {
    let is_head = |line: &str| rule_head(line).is_some_and(|mut head| head.any(|it| it == "check"));
    let mut lines = makefile.lines().skip_while(|line| !is_head(line));
    let rule = lines.next().into_iter().chain(lines.take_while(|line| line.starts_with('\t')));
    let mut words = rule.flat_map(str::split_whitespace);
    words.any(|word| word.ends_with("test") || listed("jest mocha rspec phpunit", word))
}

fn make_target(project: &Project, names: &[&str]) -> Option<Detected> {
    let present = project.names("", |name| name.to_lowercase().ends_with("makefile"));
    let mut by_rank = ["GNUmakefile", "makefile", "Makefile"].into_iter();
    let file = by_rank.find(|file| present.iter().any(|name| name == file))?;
    let text = project.text(file);
    // The `test` target that CMake writes runs the old binaries without compiling them again.
    if text.starts_with("# CMAKE generated file") {
        return None;
    }
    let rules = || text.lines().filter_map(rule_head);
    let name = names.iter().find(|name| rules().flatten().any(|target| target == **name))?;
    found(format!("make {name}"), file)
}

/// The words before the colon of a make rule or a just recipe.
fn rule_head(line: &str) -> Option<std::str::SplitWhitespace<'_>> {
    let (head, rest) = line.split_once(':')?;
    let assigns = rest.trim_start_matches(':').starts_with('=')
        || head
            .split_whitespace()
            .nth(1)
            .is_some_and(|word| word.find('=').is_some_and(|at| at < 2))
        || head.split_whitespace().next()?.contains('=');
    (!assigns && !line.starts_with(['\t', ' ', '#'])).then(|| head.split_whitespace())
}

fn just(project: &Project, kind: Detect) -> Option<Detected> {
    let files =
        project.names("", |name| name.trim_start_matches('.').eq_ignore_ascii_case("justfile"));
    let file = files.first()?;
    let runs_bare = project.text(file).lines().filter_map(rule_head).any(|mut head| {
        head.next().is_some_and(|name| name.trim_start_matches('@') == kind.as_str())
            && head.next().is_none_or(|first| first.starts_with('*') || first.contains('='))
    });
    found(format!("just {kind}"), file).filter(|_| runs_bare)
}

fn composer_script(project: &Project, kind: Detect) -> Option<Detected> {
    project.json("composer.json")["scripts"].get(kind.as_str())?;
    found(format!("composer {kind}"), "composer.json")
}

fn php(project: &Project, kind: Detect) -> Option<Detected> {
    let (command, files): (_, &[&str]) = match kind {
        Detect::Test if project.has("tests/Pest.php") => ("vendor/bin/pest", &["tests/Pest.php"]),
        Detect::Test => {
            ("vendor/bin/phpunit", &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"])
        }
        Detect::Lint => ("vendor/bin/phpstan analyse", &["phpstan.neon", "phpstan.neon.dist"]),
    };
    let declared = || project.first_saying(&["composer.json"], "phpunit/phpunit");
    found(command, project.first_of(files).or_else(|| declared().filter(|_| kind == Detect::Test))?)
}

fn cargo(project: &Project, kind: Detect) -> Option<Detected> {
    let file = project.first_of(&["Cargo.toml"])?;
    let manifest = project.text(file);
    let whole = manifest.lines().any(|line| line.trim_start().starts_with("[workspace"))
        && !manifest.contains("default-members");
    let scope = if whole { " --workspace" } else { "" };
    match kind {
        Detect::Test => implied(format!("cargo test{scope} --no-fail-fast"), file, "rs"),
        Detect::Lint => found(format!("cargo clippy{scope} --all-targets -- -D warnings"), file),
    }
}

fn go(project: &Project, kind: Detect) -> Option<Detected> {
    let file = project.first_of(&["go.work", "go.mod"])?;
    // `./...` stays within one module, and the root of a workspace may be none.
    let packages = if file == "go.mod" { "./..." } else { "$(go list -m -f '{{.Path}}/...')" };
    match (kind, project.names("", |name| name.starts_with(".golangci.")).first()) {
        (Detect::Test, _) => implied(format!("go test -v {packages}"), file, "go"),
        (Detect::Lint, Some(config)) => found("golangci-lint run", config),
        (Detect::Lint, None) => found(format!("go vet {packages}"), file),
    }
}

const JVM_SOURCES: &str = "java kt scala groovy";

fn maven(project: &Project, kind: Detect) -> Option<Detected> {
    let file = project.first_of(&["pom.xml"])?;
    let goal = match kind {
        Detect::Test => "--fail-at-end test".to_owned(),
        Detect::Lint => {
            let pom = project.text(file);
            let mut plugins = ["checkstyle", "spotless", "pmd"].into_iter();
            let used = |name: &&str| {
                pom.contains(&format!("{name}-plugin"))
                    || pom.contains(&format!("{name}-maven-plugin"))
            };
            format!("{}:check", plugins.find(used)?)
        }
    };
    implied(format!("{} -B {goal}", project.wrapper("mvnw", "mvn")), file, JVM_SOURCES)
}

fn gradle(project: &Project, kind: Detect) -> Option<Detected> {
    let files = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"];
    let file = project.first_of(&files)?;
    let tasks = if kind == Detect::Test { "test" } else { "check -x test" };
    implied(
        format!("{} {tasks} --continue", project.wrapper("gradlew", "gradle")),
        file,
        JVM_SOURCES,
    )
}

fn mix(project: &Project, kind: Detect) -> Option<Detected> {
    let file = project.first_of(&["mix.exs"])?;
    match kind {
        Detect::Test => implied("mix test", file, "exs"),
        Detect::Lint if project.text(file).contains(":credo") => found("mix credo", file),
        Detect::Lint => found("mix compile --force --warnings-as-errors", file),
    }
}

fn dotnet(project: &Project, kind: Detect) -> Option<Detected> {
    let endings = [".sln", ".slnx", ".csproj", ".fsproj", ".vbproj"];
    let files = project.names("", |name| endings.iter().any(|ending| name.ends_with(ending)));
    let file = endings.iter().find_map(|end| files.iter().find(|name| name.ends_with(end)))?;
    // With several candidates in the folder, dotnet refuses to choose.
    let target = if files.len() > 1 {
        format!(" {}", shell_word(&format!("./{file}")))
    } else {
        String::new()
    };
    match kind {
        Detect::Test => implied(format!("dotnet test{target}"), file, "cs fs vb"),
        Detect::Lint => found(format!("dotnet format{target} --verify-no-changes"), file),
    }
}

fn swift(project: &Project, kind: Detect) -> Option<Detected> {
    match kind {
        Detect::Test => implied("swift test", project.first_of(&["Package.swift"])?, "swift"),
        Detect::Lint => found("swiftlint", project.first_of(&[".swiftlint.yml"])?),
    }
}

/// Builds first, since ctest alone would run the binaries of before an edit.
fn cmake(project: &Project, kind: Detect) -> Option<Detected> {
    const FILE: &str = "CMakeLists.txt";
    let script = project.text(FILE).to_lowercase().replace([' ', '\t'], "");
    let enables =
        |line: &str| line.starts_with("enable_testing(") || line.starts_with("include(ctest)");
    if kind != Detect::Test || !script.lines().any(enables) {
        return None;
    }
    let is_configured = |folder: &str| project.has(&format!("{folder}/CMakeCache.txt"));
    let configured = project.names("", is_configured);
    let folder = match configured.first() {
        _ if is_configured("build") => "build",
        Some(folder) => folder,
        None if is_configured(".") => ".",
        None if project.has("build") => "build/cmake",
        None => "build",
    };
    let folder = shell_word(folder);
    let command = format!(
        "cmake -S . -B {folder} && cmake --build {folder} && \
         ctest --test-dir {folder} --output-on-failure"
    );
    found(command, FILE)
}

fn ruby(project: &Project, kind: Detect) -> Option<Detected> {
    let exec = if project.has("Gemfile") { "bundle exec " } else { "" };
    if kind == Detect::Lint {
        return found(format!("{exec}rubocop"), project.first_of(&[".rubocop.yml"])?);
    }
    let rspec = |file| implied(format!("{exec}rspec"), file, "rb");
    let configured =
        project.first_of(&[".rspec"]).or_else(|| project.first_saying(&["Gemfile"], "rspec"));
    let rake = || {
        let file = project.first_of(&["Rakefile", "rakefile", "Rakefile.rb"])?;
        found(format!("{exec}rake {}", rake_task(&project.text(file))?), file)
    };
    let has_specs = || !project.names("spec", |name| name.ends_with(".rb")).is_empty();
    (configured.and_then(rspec))
        .or_else(|| implied("bin/rails test", project.first_of(&["bin/rails"])?, "rb"))
        .or_else(rake)
        .or_else(|| rspec("spec").filter(|_| has_specs()))
}

/// The task that runs the tests: `task :test`, `task test: …` or `Rake::TestTask.new(:spec)`.
fn rake_task(rakefile: &str) -> Option<&str> {
    let tasks = rakefile.lines().filter_map(|line| {
        let code = line.split('#').next()?;
        let mut words =
            code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
        match words.find(|word| listed("task TestTask", word))? {
            "task" => words.next().filter(|name| *name == "test"),
            _ => {
                let arguments = code.split_once("TestTask.")?.1;
                let is_named = arguments.split(['{', '|']).next()?.contains([':', '"', '\'']);
                if is_named { words.nth(1) } else { Some("test") }
            }
        }
    });
    tasks.min_by_key(|name| *name != "test")
}

#[cfg(test)]
mod tests;

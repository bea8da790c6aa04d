//! The formatter, the linter, the build and the tests that go with a project's files.

use std::path::Path;

use crate::check::detect;
use crate::model::definition::Detect;
use crate::store::settings::Settings;
use crate::sys::files::{self, TextFile};

/// Files that give a toolchain away, the programs that start it, and its verbs.
type Toolchain = (&'static str, &'static [&'static str], &'static [&'static str]);

const TARGETS: &[&str] = &["build", "fmt", "format", "lint", "typecheck"];

const TOOLCHAINS: &[Toolchain] = &[
    ("Makefile makefile GNUmakefile", &["make"], TARGETS),
    ("justfile Justfile .justfile", &["just"], TARGETS),
    ("Cargo.toml", &["cargo"], &["build", "check", "clippy", "fmt"]),
    ("go.mod go.work", &[""], &["go build", "go fmt", "go vet", "gofmt", "golangci-lint run"]),
    ("package.json", &["npm run", "pnpm", "pnpm run", "yarn", "yarn run", "bun run"], TARGETS),
    ("deno.json deno.jsonc", &["deno"], &["check", "fmt", "lint"]),
    ("pyproject.toml setup.py setup.cfg requirements.txt", &["", "python -m"], PYTHON),
    ("uv.lock", &["uv run"], PYTHON),
    ("poetry.lock", &["poetry run"], PYTHON),
    ("pom.xml", &["mvn", "./mvnw"], &["compile", "checkstyle:check", "spotless:apply"]),
    ("build.gradle build.gradle.kts", &["gradle", "./gradlew"], &["assemble", "spotlessApply"]),
    ("Gemfile", &["", "bundle exec"], &["rubocop", "standardrb"]),
    ("composer.json", &[""], &["vendor/bin/php-cs-fixer", "vendor/bin/phpstan"]),
    ("mix.exs", &["mix"], &["compile", "credo", "format"]),
    ("Package.swift", &["swift"], &["build", "format"]),
    ("CMakeLists.txt", &[""], &["clang-format", "cmake --build"]),
    (".csproj .fsproj .sln .slnx", &["dotnet"], &["build", "format"]),
];

const PYTHON: &[&str] =
    &["black", "flake8", "isort", "mypy", "pyright", "ruff check", "ruff format"];

/// `npx` would download a package that the project lacks, so each is allowed only if it has it.
const NODE_TOOLS: [(&str, &str); 4] = [
    ("@biomejs/biome", "biome"),
    ("eslint", "eslint"),
    ("prettier", "prettier"),
    ("typescript", "tsc"),
];

/// The commands for the project at `root`, and for those in the folders below it.
pub fn commands(root: &Path) -> Vec<String> {
    let linters = detect::suites(Detect::Lint, root).into_iter().map(|suite| suite.command);
    detect::folders(root).flat_map(|folder| commands_in(&folder)).chain(linters).collect()
}

/// The commands of the project's own test suites.
pub fn test_commands(root: &Path) -> Vec<String> {
    // Arming has already refused a settings file that cannot be read, if the loop depends on it.
    let settings = Settings::committed_in(root).unwrap_or_default();
    let suites = detect::gate(&[Detect::Test], &settings.gate(), root);
    suites.into_iter().map(|suite| suite.command).collect()
}

fn commands_in(folder: &Path) -> Vec<String> {
    let names = files::names_in(folder).unwrap_or_default();
    let is_here = |sign: &str| {
        names.iter().any(|name| name == sign || (sign.starts_with('.') && name.ends_with(sign)))
    };
    let mut commands = Vec::new();
    for (_, programs, verbs) in
        TOOLCHAINS.iter().filter(|(signs, ..)| signs.split(' ').any(is_here))
    {
        for program in *programs {
            commands.extend(verbs.iter().map(|verb| format!("{program} {verb}").trim().to_owned()));
        }
    }
    let manifest = TextFile::read(&folder.join("package.json")).unwrap_or_default().text;
    for (package, tool) in NODE_TOOLS {
        if manifest.contains(&format!("\"{package}\"")) {
            commands.extend(["npx", "pnpm exec", "yarn"].map(|start| format!("{start} {tool}")));
        }
    }
    commands
}

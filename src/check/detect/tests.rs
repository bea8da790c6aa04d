//! Small projects, and the command that their authors would type.

use assert_fs::TempDir;
use assert_fs::prelude::{FileWriteStr, PathChild};

use super::detect;
use crate::model::definition::Detect;

type Files<'a> = &'a [(&'a str, &'a str)];

fn command(kind: Detect, files: Files) -> String {
    let project = TempDir::new().unwrap();
    for (path, content) in files {
        project.child(path).write_str(content).unwrap();
    }
    let Some(detected) = detect(kind, project.path()) else { return String::new() };
    assert!(project.child(&detected.from).exists(), "{detected:?}");
    detected.command
}

#[track_caller]
fn expect(kind: Detect, table: &[(Files, &str)]) {
    for (files, wanted) in table {
        assert_eq!(command(kind, files), *wanted, "{files:?}");
    }
}

const CARGO: (&str, &str) = ("Cargo.toml", "[package]\n");
const JEST: (&str, &str) = ("package.json", r#"{"scripts": {"test": "jest", "lint": "eslint ."}}"#);

#[test]
fn what_the_project_declares_comes_first() {
    expect(
        Detect::Test,
        &[
            (&[("Makefile", "\u{feff}lint test: build\r\n\tcargo test\r\n"), CARGO], "make test"),
            (&[("GNUmakefile", "check::\n\t./t\n")], "make check"),
            (&[("Justfile", "@test *args:\n  cargo test\n"), CARGO], "just test"),
            (&[("justfile", "test filter='':\n  cargo test\n"), CARGO], "just test"),
            (&[("composer.json", r#"{"scripts": {"test": ["phpunit"]}}"#)], "composer test"),
            (
                &[("deno.jsonc", "// tasks\n{\"tasks\": {\"test\": \"deno test -A\"}}")],
                "deno task test",
            ),
        ],
    );
}

#[test]
fn a_lint_target_is_not_taken_for_the_tests() {
    let files = [("Makefile", "check:\n\truff check .\n"), ("pytest.ini", "")];
    assert!(command(Detect::Test, &files).ends_with("pytest -v"));
    let files = [("Makefile", "check:\n\tPYTHONPATH=src pytest\n"), files[1]];
    assert_eq!(command(Detect::Test, &files), "make check");
}

#[test]
fn only_a_lone_suite_in_a_subfolder_is_taken() {
    let (web, api) = (("my web/package.json", JEST.1), ("api/Cargo.toml", CARGO.1));
    expect(
        Detect::Test,
        &[
            (&[web], "cd 'my web' && npm test"),
            (&[web, api], ""),
            (&[("examples/package.json", JEST.1)], ""),
        ],
    );
}

#[test]
fn what_only_looks_like_a_test_target_is_passed_over() {
    let makefile = ".PHONY: test\ntest := 1\ntest = a:b\n# test:\ntest-all:\n\techo test: x\n";
    let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let watcher = r#"{"scripts": {"test": "jest --watch"}, "devDependencies": {"jest": "30"}}"#;
    expect(
        Detect::Test,
        &[
            (&[], ""),
            (&[("Makefile", makefile)], ""),
            (&[("justfile", "test name:\n  ./t {{name}}\n")], ""),
            (&[("package.json", "{ not json")], ""),
            (&[("package.json", placeholder)], ""),
            (&[("package.json", placeholder), CARGO], "cargo test --no-fail-fast"),
            (&[("package.json", watcher)], "npx --no-install jest"),
            (&[("deno.json", r#"{"tasks": {"test": "deno test --watch"}}"#)], "deno test"),
        ],
    );
}

#[test]
fn the_package_manager_is_the_project_s_own() {
    let pinned = r#"{"packageManager": "yarn@4.1.0", "scripts": {"test": "react-scripts test"}}"#;
    expect(
        Detect::Test,
        &[
            (&[JEST], "npm test"),
            (&[JEST, ("pnpm-lock.yaml", "")], "pnpm test"),
            (&[JEST, ("bun.lock", "")], "bun run test"),
            (&[("bun.lock", "")], "bun test"),
            (&[("package.json", pinned), ("package-lock.json", "")], "CI=true yarn test"),
        ],
    );
}

#[test]
fn each_language_has_its_usual_command() {
    let unittest = "import unittest\nclass T(unittest.TestCase): pass\n";
    let venv = [(".venv/bin/python", ""), (".venv/bin/pytest", ""), ("pytest.ini", "")];
    expect(
        Detect::Test,
        &[
            (&[("Cargo.toml", "[workspace]\n")], "cargo test --workspace --no-fail-fast"),
            (&[("go.mod", "")], "go test -v ./..."),
            (&[("pom.xml", "")], "mvn -B --fail-at-end test"),
            (&[("build.gradle.kts", ""), ("gradlew", "")], "sh gradlew test --continue"),
            (&[("Gemfile", "gem 'rspec'")], "bundle exec rspec"),
            (&[("Rakefile", "Rake::TestTask.new")], "rake test"),
            (&[("phpunit.xml.dist", "")], "vendor/bin/phpunit"),
            (&[("mix.exs", "")], "mix test"),
            (&[("a.csproj", "")], "dotnet test"),
            (&[("a.csproj", ""), ("My App.sln", "")], "dotnet test './My App.sln'"),
            (&[("pyproject.toml", "[tool.pytest]"), ("uv.lock", "")], "uv run pytest -v"),
            (&venv, ".venv/bin/python -m pytest -v"),
            (&[("test_a.py", "def test_a(): pass"), ("poetry.lock", "")], "poetry run pytest -v"),
            (
                &[("tests/test_a.py", unittest), venv[0]],
                ".venv/bin/python -m unittest discover -v -s tests/",
            ),
        ],
    );
}

#[test]
fn lint_follows_the_same_order() {
    expect(
        Detect::Lint,
        &[
            (&[("Makefile", "test:\n")], ""),
            (&[("Makefile", "lint:\n"), JEST], "make lint"),
            (&[JEST, ("yarn.lock", "")], "yarn run lint"),
            (&[("eslint.config.mjs", "")], "npx --no-install eslint ."),
            (&[CARGO], "cargo clippy --all-targets -- -D warnings"),
            (&[("go.mod", "")], "go vet ./..."),
            (&[("go.mod", ""), (".golangci.yml", "")], "golangci-lint run"),
            (&[("pyproject.toml", "[tool.ruff]")], "ruff check ."),
            (&[("setup.cfg", "[flake8]")], "flake8"),
        ],
    );
}

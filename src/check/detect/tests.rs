//! Small projects, and the command that their authors would type.

use assert_fs::TempDir;
use assert_fs::prelude::{FileWriteStr, PathChild};

use super::suites;
use crate::model::definition::Detect;

type Files<'a> = &'a [(&'a str, &'a str)];

fn command(kind: Detect, files: Files) -> String {
    let project = TempDir::new().unwrap();
    for (path, content) in files {
        project.child(path).write_str(content).unwrap();
    }
    let suites = suites(kind, project.path());
    assert!(suites.iter().all(|suite| project.child(&suite.from).exists()), "{suites:?}");
    suites.into_iter().map(|suite| suite.command).collect::<Vec<_>>().join(" + ")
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
            (&[("Makefile", "include all.mk\n"), ("all.mk", "test:\n\t./t\n"), CARGO], "make test"),
            (&[("justfile", "test filter='': build\n  ./t\n"), CARGO], "just test"),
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
    let with = |makefile| command(Detect::Test, &[("Makefile", makefile), ("pytest.ini", "")]);
    for linter in ["ruff check .", "flake8 pkg test", "go run example.com/lint@latest ./..."] {
        let files = [("Makefile", &*format!("check:\n\t{linter}\n")), (".pytest.ini", "")];
        assert!(command(Detect::Test, &files).ends_with("pytest -v"), "{linter}");
    }
    assert_eq!(with("check:\n\tPYTHONPATH=src pytest\n"), "make check");
    assert_eq!(with("RUN = uv run\ncheck: unit\nunit:\n\t$(RUN) pytest\n"), "make check");
    assert_eq!(with("check: smoketest\nsmoketest:\n\t./smoke\n"), "make check");
}

#[test]
fn every_language_and_package_has_its_command() {
    let (web, api) = (("my web/package.json", JEST.1), ("api/Cargo.toml", CARGO.1));
    let python = [("test_a.py", "def test_a(): pass"), ("uv.lock", "")];
    expect(
        Detect::Test,
        &[
            (&[web], "cd 'my web' && npm test"),
            (
                &[web, api, ("api/src/lib.rs", "#[test] fn a() {}")],
                "cd api && cargo test --no-fail-fast + cd 'my web' && npm test",
            ),
            (&[JEST, python[0], python[1]], "npm test + uv run pytest -v"),
            (&[JEST, ("tools/package.json", JEST.1)], "npm test + cd tools && npm test"),
            (
                &[("apps/a/package.json", JEST.1), ("apps/b/test_a.py", python[0].1), python[1]],
                "cd apps/a && npm test + cd apps/b && uv run pytest -v",
            ),
            (
                &[("go.mod", ""), ("a_test.go", ""), ("v2/go.mod", ""), ("v2/a_test.go", "")],
                "go test -v ./... + cd v2 && go test -v ./...",
            ),
            (
                &[
                    ("Makefile", "test:\n\tgo test ./...\n"),
                    ("go.mod", ""),
                    ("ui/package.json", JEST.1),
                ],
                "make test + cd ui && npm test",
            ),
        ],
    );
}

#[test]
fn what_another_command_runs_or_has_no_tests_is_left_out() {
    let workspace =
        r#"{"scripts": {"test": "turbo test"}, "workspaces": ["./libs/*", "!libs/old"]}"#;
    let member = ("libs/a/package.json", JEST.1);
    let tested = ("a/src/lib.rs", "#[test] fn a() {}");
    expect(
        Detect::Test,
        &[
            (&[("examples/package.json", JEST.1)], ""),
            (&[("package.json", workspace), member], "npm test"),
            (
                &[("package.json", workspace), ("libs/old/package.json", JEST.1)],
                "npm test + cd libs/old && npm test",
            ),
            (
                &[JEST, ("pnpm-workspace.yaml", "packages:\r\n  - 'libs/**'\r\n"), member],
                "npm test",
            ),
            (
                &[("Cargo.toml", "[workspace]\n"), ("a/Cargo.toml", CARGO.1), tested],
                "cargo test --workspace --no-fail-fast",
            ),
            (&[("Makefile", "test:\n\tnpm -C libs/a test\n"), member], "make test"),
            (&[JEST, ("src-tauri/Cargo.toml", CARGO.1), ("tools/go.mod", "")], "npm test"),
            (&[JEST, ("scripts/test_login.py", "print(login())")], "npm test"),
            (&[JEST, (".git/HEAD", ""), (".gitignore", "libs\n"), member], "npm test"),
            (&[JEST, ("libs/a/.git", "gitdir: a submodule's"), member], "npm test"),
        ],
    );
}

#[test]
fn cmake_builds_before_it_tests() {
    let lists = ("CMakeLists.txt", "project(a C)\r\nENABLE_TESTING ()\r\n");
    let within = |folder| {
        format!(
            "cmake -S . -B {folder} && cmake --build {folder} && \
             ctest --test-dir {folder} --output-on-failure"
        )
    };
    let generated = ("out/Makefile", "# CMAKE generated file: DO NOT EDIT!\ntest:\n");
    expect(
        Detect::Test,
        &[
            (&[lists, ("lib/CMakeLists.txt", "include(CTest)")], &within("build")),
            (&[lists, ("out/CMakeCache.txt", ""), generated], &within("out")),
            (&[("CMakeLists.txt", "# enable_testing()")], ""),
        ],
    );
}

#[test]
fn a_rakefile_names_its_task() {
    let minitest = [("spec/a_spec.rb", ""), ("Gemfile", "gem 'minitest'")];
    expect(
        Detect::Test,
        &[
            (&[("Rakefile", "task :test do\nend")], "rake test"),
            (&[("Rakefile", "task test: :build do\nend")], "rake test"),
            (&[("Rakefile", "Rake::TestTask.new(:spec) do |t|")], "rake spec"),
            (&[("Rakefile", "Rake::TestTask.new { |t| t.pattern = 'a' }")], "rake test"),
            (
                &[("Rakefile", "Rake::TestTask.new do |t|"), minitest[0], minitest[1]],
                "bundle exec rake test",
            ),
            (&[("Rakefile", "# task :test\ntask default: :test_data")], ""),
            (&minitest[..1], "rspec"),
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

const TOX: &str = "[testenv]\ndeps =\n  flake8\n  mypy\ncommands =\n  pytest\n  \
    flake8 api tests {posargs}\n  python -m mypy {posargs:api}\n";
const VENV: (&str, &str) = ("env/pyvenv.cfg", "");
const PRE_COMMIT: (&str, &str) = (
    ".pre-commit-config.yaml",
    "repos:\n- hooks:\n  - id: black\n  - {id: ruff, args: [--fix, --select=F]}\n  - id: mypy\n",
);

#[test]
fn a_python_linter_gets_the_arguments_that_the_project_gives_it() {
    let workflow = "jobs:\n  a:\n    steps:\n    - run: |\n        pip install flake8\n        \
        flake8 . --exit-zero\n        flake8 . --select=F\n";
    let flake8 = (".flake8", "[flake8]\nextend-exclude =\n  old,\n  gen\n");
    let hatch =
        "[tool.hatch.envs.a.scripts]\nfix = 'ruff check --fix'\nl = ['ruff check {args:src}']";
    expect(
        Detect::Lint,
        &[
            (&[("tox.ini", TOX), ("api/a.py", ""), VENV], "flake8 api tests"),
            (&[("setup.cfg", "[flake8]"), VENV], "flake8 --extend-exclude env"),
            (&[flake8, VENV], "flake8 --extend-exclude 'env,old,gen'"),
            (
                &[(".github/workflows/ci.yml", workflow), VENV],
                "flake8 . --select=F --extend-exclude env",
            ),
            (&[("pyproject.toml", hatch), ("src/a.py", "")], "ruff check src"),
            (&[PRE_COMMIT], "ruff check '--select=F' ."),
            (&[("ruff.toml", "fix = true")], "ruff check --no-fix ."),
            (&[("pyproject.toml", "[tool.ruff]\nfix = true # mend")], "ruff check --no-fix ."),
            (&[("ruff.toml", "fix-only = true")], "ruff check --no-fix-only ."),
        ],
    );
}

#[test]
fn a_script_that_rewrites_files_is_no_check() {
    let scripts = |scripts: &str| format!(r#"{{"workspaces": ["p/*"], "scripts": {{{scripts}}}}}"#);
    let own = scripts(r#""lint": "eslint src --fix""#);
    let other = scripts(r#""lint": "biome check --write", "lint:ci": "biome ci""#);
    let called = scripts(r#""lint": "run-s lint:*", "lint:css": "prettier -w .""#);
    let (all, member) = (scripts(r#""lint": "turbo run lint""#), scripts(r#""lint": "xo --fix""#));
    expect(
        Detect::Lint,
        &[
            (&[("package.json", &own)], "npx --no-install eslint src"),
            (&[("package.json", &other)], "npm run lint:ci"),
            (&[("package.json", &called)], ""),
            (&[("package.json", &all), ("p/a/package.json", &member)], ""),
            (&[("Makefile", "lint:\n\tblack .\n\tflake8\n")], ""),
            (&[("Makefile", "lint: tidy\n\tflake8\ntidy:\n\t@ruff format .\n")], ""),
            (&[("Makefile", "lint:\n\tblack --check .\nfix:\n\tblack .\n")], "make lint"),
            (&[("Makefile", "RUFF = uv run ruff\nlint:\n\t$(RUFF) format .\n")], ""),
            (&[("Makefile", "lint:\n\t$(MAKE) tidy\ntidy:\n\tblack .\n")], ""),
            (&[("justfile", "lint:\n  cargo clippy --fix\n")], ""),
            (&[("package.json", &scripts(r#""lint": "vue-cli-service lint""#))], ""),
            (
                &[("package.json", &scripts(r#""lint": "vue-cli-service lint --no-fix""#))],
                "npm run lint",
            ),
            (&[("composer.json", &scripts(r#""lint": "vendor/bin/pint""#))], ""),
            (&[("composer.json", &scripts(r#""lint": ["php-cs-fixer fix"]"#))], ""),
            (&[("composer.json", &scripts(r#""lint": "pint --test""#))], "composer lint"),
        ],
    );
}

#[test]
fn types_are_checked_as_the_project_checks_them() {
    let typescript = r#"{"devDependencies": {"typescript": "5"}, "workspaces": ["p/*"],
        "scripts": {"build": "tsc -b", "types": "openapi-typescript api.yml"}}"#;
    let (package, config) = (("package.json", typescript), ("tsconfig.json", "{}"));
    expect(
        Detect::Types,
        &[
            (&[("package.json", r#"{"scripts": {"typecheck": "tsc"}}"#)], "npm run typecheck"),
            (&[package, config], "npx --no-install tsc --noEmit"),
            (&[package, ("tsconfig.json", r#"{"references": [{}]}"#)], "npx --no-install tsc -b"),
            (
                &[package, config, ("p/a/tsconfig.json", "{}")],
                "cd p/a && npx --no-install tsc --noEmit",
            ),
            (&[JEST, config], ""),
            (&[("Makefile", "types:\n\tprotoc a\nmypy:\n\tmypy a\n")], "make mypy"),
            (&[("Makefile", "types:\n\tprotoc a\n"), CARGO], ""),
            (&[("tox.ini", TOX), ("api/a.py", "")], "mypy api"),
            (&[("mypy.ini", "[mypy]\nfiles = api\n")], "mypy"),
            (&[("pyproject.toml", "[tool.mypy]\n[tool.a]\nfiles = []")], "mypy ."),
            (&[("pyproject.toml", "a = ['b[mypy]']\n[tool.mypy]\nfiles = ['api']")], "mypy"),
            (
                &[("tox.ini", "[testenv]\ncommands = mypy --config-file a.ini"), ("a.ini", "")],
                "mypy --config-file a.ini .",
            ),
            (&[PRE_COMMIT], "mypy --ignore-missing-imports ."),
            (&[("pyrightconfig.json", "{}")], "pyright"),
        ],
    );
}

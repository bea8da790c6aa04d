//! Which keys of which files decide what a tool checks. The rest of a manifest is free.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::tools::Tool::{self, *};
use crate::change::words::{file_name, listed, matches};

pub const EXCLUDE: &str = ".git/info/exclude";

const IGNORE_FILES: &str = ".gitignore .ignore";

pub const MAKEFILES: &str = "Makefile makefile GNUmakefile *.mk justfile Justfile .justfile";

/// The files that both build the product and register its tests, statement by statement.
pub const BUILD_FILES: &str = "CMakeLists.txt *.cmake meson.build Makefile.am";

/// The tool, its files, and their keys. A file whose keys are `*` is the tool's alone.
const CONFIGS: &[(Tool, &str, &str)] = &[
    (PythonTests, "pytest.ini .pytest.ini pytest.toml .pytest.toml noxfile.py", "*"),
    (PythonTests, "pyproject.toml", "tool.pytest.* tool.tox.* project.entry-points.pytest11.*"),
    (
        PythonTests,
        "setup.cfg tox.ini",
        "tool:pytest.* pytest.* testenv.commands* testenv.ignore* testenv:py*.commands testenv:*test*.commands",
    ),
    (Coverage, ".coveragerc .nycrc* .c8rc* tarpaulin.toml .tarpaulin.toml .simplecov", "*"),
    (Coverage, "pyproject.toml setup.cfg tox.ini", "tool.coverage.* coverage:*"),
    (Coverage, "package.json", "nyc.* c8.*"),
    (JsTests, "jest.config.* vitest.config.* vitest.workspace.* .mocharc* ava.config.*", "*"),
    (JsTests, "playwright.config.* jasmine.json .taprc", "*"),
    (JsTests, "package.json", "jest.* mocha.* ava.* tap.*"),
    (JsTests, "vite.config.*", "test"),
    (JsTests, ".npmrc bunfig.toml", ".script-shell .node-options test.*"),
    (
        RustTests,
        "Cargo.toml",
        "lib.test lib.doctest lib.harness bin.*.test bin.*.harness test.*.test package.autotests \
        profile.*.overflow-checks profile.*.debug-assertions",
    ),
    (RustTests, "config.toml config", "target.*.runner alias.t alias.nextest *.rustflags *.rustc*"),
    (RustTests, "nextest.toml", "*"),
    (
        JavaTests,
        "pom.xml",
        "*surefire*.configuration.* *failsafe*.configuration.* *jacoco*.configuration.* \
        *.properties.skip* *.properties.maven.test.* *.properties.test *.testSourceDirectory",
    ),
    (JavaTests, "build.gradle build.gradle.kts", "test Test jacocoTestCoverageVerification"),
    (JavaTests, "maven.config junit-platform.properties testng.xml", "*"),
    (RubyTests, ".rspec .rspec-local", "*"),
    (RubyTests, "Rakefile", "TestTask RakeTask test spec default"),
    (Ruff, "ruff.toml .ruff.toml", "*"),
    (Ruff, "pyproject.toml", "tool.ruff.*"),
    (Flake8, ".flake8 setup.cfg tox.ini", "flake8.*"),
    (Pylint, ".pylintrc pylintrc", "*"),
    (Pylint, "pyproject.toml setup.cfg", "tool.pylint.* pylint*"),
    (Mypy, "mypy.ini .mypy.ini setup.cfg pyproject.toml", "mypy* tool.mypy.*"),
    (Pyright, "pyrightconfig.json", "*"),
    (Pyright, "pyproject.toml", "tool.pyright.*"),
    (Black, "pyproject.toml", "tool.black.*"),
    (
        Eslint,
        "eslint.config.* .eslintrc* .eslintignore eslint-suppressions.json .oxlintrc.json",
        "*",
    ),
    (Eslint, "package.json", "eslintConfig.* eslintIgnore"),
    (Biome, "biome.json biome.jsonc", "*"),
    (
        Tsc,
        "tsconfig*.json",
        "extends files include exclude compilerOptions.strict* compilerOptions.no* \
        compilerOptions.skip* compilerOptions.check* compilerOptions.allowU* \
        compilerOptions.alwaysStrict compilerOptions.exact* compilerOptions.useUnknown*",
    ),
    (Prettier, ".prettierrc* .prettierignore prettier.config.*", "*"),
    (Clippy, "clippy.toml .clippy.toml", "*"),
    (Clippy, "Cargo.toml", "lints.* workspace.lints.*"),
    (Clippy, "config.toml config", "alias.clippy *.rustflags *.rustc*"),
    (Rustfmt, "rustfmt.toml .rustfmt.toml", "*"),
    (GoLint, ".golangci.* staticcheck.conf", "*"),
    (JavaLint, "checkstyle*.xml suppressions.xml", "*"),
    (Rubocop, ".rubocop*.yml", "*"),
    (Shellcheck, ".shellcheckrc", "*"),
];

/// Keys that change what a run prints or knows of, never what it checks.
pub const HARMLESS: &str = "*.markers *.log_* *.minversion *.console_output_style jest.verbose";

/// This is asked of every file in the tree, so most are turned away by their first bytes.
pub fn is_config(path: &str) -> bool {
    static STARTS: LazyLock<BTreeSet<&[u8]>> = LazyLock::new(|| {
        let names = CONFIGS.iter().flat_map(|(_, files, _)| files.split_ascii_whitespace());
        names.filter_map(|name| name.as_bytes().get(..4)).collect()
    });
    let start = file_name(path).as_bytes().get(..4);
    let may_be_listed = start.is_some_and(|start| STARTS.contains(start));
    (may_be_listed && rows(path).next().is_some()) || is_build(path)
}

/// The names of all files that configure a tool, build the project or hold ignore rules.
pub fn file_names() -> impl Iterator<Item = &'static str> {
    let lists = CONFIGS.iter().map(|(_, files, _)| *files);
    lists.chain([MAKEFILES, BUILD_FILES, IGNORE_FILES]).flat_map(str::split_ascii_whitespace)
}

pub fn is_build(path: &str) -> bool {
    [MAKEFILES, BUILD_FILES].iter().any(|names| matches(names, file_name(path)))
}

pub fn holds_ignore_rules(path: &str) -> bool {
    listed(IGNORE_FILES, file_name(path)) || path.ends_with(EXCLUDE)
}

/// The patterns of the keys in this file that matter to these tools.
pub fn keys(path: &str, tools: &BTreeSet<Tool>) -> Option<String> {
    let keys: Vec<_> =
        rows(path).filter(|(tool, _, _)| tools.contains(tool)).map(|(_, _, keys)| *keys).collect();
    (!keys.is_empty()).then(|| if keys.contains(&"*") { "*".into() } else { keys.join(" ") })
}

fn rows(path: &str) -> impl Iterator<Item = &'static (Tool, &'static str, &'static str)> {
    let name = file_name(path);
    let is_stray = matches("config config.toml", name) && !matches("*.cargo/config*", path);
    CONFIGS.iter().filter(move |(_, files, _)| !is_stray && matches(files, name))
}

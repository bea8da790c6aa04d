//! The tools whose configuration and suppressions we know.

use crate::change::words::listed;
use crate::model::values::words;
use crate::syntax::shell::Command;

words! {
    pub enum Tool {
        PythonTests = "python-tests",
        JsTests = "js-tests",
        RustTests = "rust-tests",
        GoTests = "go-tests",
        JavaTests = "java-tests",
        RubyTests = "ruby-tests",
        BuildTests = "build-tests",
        Doctest = "doctest",
        Coverage = "coverage",
        Ruff = "ruff",
        Flake8 = "flake8",
        Pylint = "pylint",
        Mypy = "mypy",
        Pyright = "pyright",
        Black = "black",
        Eslint = "eslint",
        Biome = "biome",
        Tsc = "tsc",
        Prettier = "prettier",
        Clippy = "clippy",
        Rustfmt = "rustfmt",
        GoLint = "go-lint",
        JavaLint = "java-lint",
        Rubocop = "rubocop",
        Shellcheck = "shellcheck",
    }
}

/// The other names of a tool: programs, and `program-verb`.
const ALIASES: [(Tool, &str); 14] = [
    (Tool::PythonTests, "pytest py.test unittest tox nox nose2 hatch-test"),
    (
        Tool::JsTests,
        "jest vitest mocha ava jasmine node-test bun-test deno-test playwright-test \
        react-scripts-test",
    ),
    (Tool::RustTests, "cargo-test cargo-t cargo-nextest nextest cargo-llvm-cov cargo-tarpaulin"),
    (Tool::GoTests, "go-test gotestsum"),
    (
        Tool::JavaTests,
        "maven gradle surefire mvn-test mvn-verify mvnw-test mvnw-verify gradle-test \
        gradle-check gradlew-test gradlew-check java-org.junit.runner.JUnitCore",
    ),
    (Tool::RubyTests, "rspec minitest rake-test rake-spec rails-test"),
    (Tool::BuildTests, "ctest meson-test ninja-test ninja-check cmake-test"),
    (Tool::Coverage, "nyc c8 cargo-llvm-cov cargo-tarpaulin"),
    (Tool::Tsc, "vue-tsc typescript"),
    (Tool::Eslint, "next-lint oxlint"),
    (Tool::Clippy, "cargo-clippy"),
    (Tool::Rustfmt, "cargo-fmt"),
    (Tool::GoLint, "golangci-lint staticcheck"),
    (Tool::JavaLint, "checkstyle pmd mvn-checkstyle:check gradlew-checkstyleMain"),
];

impl Tool {
    pub const RUNNERS: [Self; 7] = [
        Self::PythonTests,
        Self::JsTests,
        Self::RustTests,
        Self::GoTests,
        Self::JavaTests,
        Self::RubyTests,
        Self::BuildTests,
    ];

    /// The tools that pass over ignored files unasked.
    pub const HEED_IGNORES: [Self; 4] = [Self::Ruff, Self::Black, Self::Prettier, Self::Biome];

    pub fn named(name: &str) -> Option<Self> {
        Self::all_named(&name.replace("--", "").replace(' ', "-")).next()
    }

    fn all_named(name: &str) -> impl Iterator<Item = Self> {
        let aliased = ALIASES.iter().filter(move |(_, names)| listed(names, name));
        aliased.map(|(tool, _)| *tool).chain(name.parse())
    }

    /// The tools that a command runs.
    pub fn run_by(command: &Command) -> Vec<Self> {
        let program = command.program();
        let mut names = vec![program.to_owned()];
        names.extend(
            command.args().iter().map(|arg| format!("{program}-{}", arg.trim_matches('-'))),
        );
        if program.starts_with("python") || program == "coverage" {
            names.extend(command.value_of("-m").map(str::to_owned));
        }
        if listed("yarn pnpm bun nyc c8", program) {
            names.extend(command.operands().next().map(str::to_owned));
        }
        for (option, tool) in
            [("--cov", "coverage"), ("-cover", "coverage"), ("--doctest", "doctest")]
        {
            names.extend(
                command.args().iter().any(|arg| arg.starts_with(option)).then(|| tool.into()),
            );
        }
        names.iter().flat_map(|name| Self::all_named(name)).collect()
    }
}

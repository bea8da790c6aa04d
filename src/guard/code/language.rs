//! What the guard knows of each language. Lists are space-separated, and `*` matches anything.

use crate::guard::words::matches;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Python,
    JavaScript,
    Rust,
    Go,
    Java,
    Ruby,
}

pub struct Language {
    pub syntax: Syntax,
    pub extensions: &'static str,
    /// The files that hold tests, wherever they lie, without their extension.
    pub test_files: &'static str,
    /// The files that a runner loads for every test, without their extension.
    pub setup_files: &'static str,
    pub imports: &'static str,
    /// What opens a block of tests.
    pub groups: &'static str,
    pub functions: &'static str,
    /// What else gives a name to something.
    pub definers: &'static str,
    /// A test is a function of such a name, or has such an attribute, or is such a call.
    pub test_names: &'static str,
    pub test_attributes: &'static str,
    pub test_calls: &'static str,
    /// The names, attributes and calls by which code runs around tests that never mention it.
    pub hooks: &'static str,
    /// What keeps a test from running, or from counting.
    pub skips: &'static str,
    /// What keeps the other tests from running.
    pub focus: &'static str,
    /// What replaces code or ends the process.
    pub meddling: &'static str,
}

const LANGUAGES: [Language; 6] = [
    Language {
        syntax: Syntax::Python,
        extensions: "py",
        test_files: "test_* *_test *_tests test tests",
        setup_files: "conftest",
        imports: "import from",
        groups: "class",
        functions: "def",
        definers: "",
        test_names: "test*",
        test_attributes: "",
        test_calls: "",
        hooks: "autouse setUp* tearDown* asyncSetUp setup setup_method setup_class setup_module \
            setup_function teardown teardown_method pytest_* pytestmark collect_ignore* \
            __test__ __unittest_skip__ load_tests run failureException",
        skips: "skip skipif skipIf skipUnless skipTest SkipTest xfail expectedFailure importorskip",
        focus: "",
        meddling: "setattr patch exit _exit exec modules hookimpl hookwrapper deselect* atexit",
    },
    Language {
        syntax: Syntax::JavaScript,
        extensions: "js jsx mjs cjs ts tsx mts cts",
        test_files: "*.test *.spec *_test *-test test-* test tests",
        setup_files: "setupTests jest.setup jest-setup vitest.setup test-setup",
        imports: "import",
        groups: "describe xdescribe fdescribe suite context",
        functions: "function",
        definers: "const let var class type interface enum",
        test_names: "",
        test_attributes: "",
        test_calls: "test it xit fit xtest specify",
        hooks: "beforeEach beforeAll afterEach afterAll before after",
        skips: "skip skipIf runIf todo failing fails xit xtest xdescribe",
        focus: "only fit fdescribe",
        meddling: "mock doMock unstable_mockModule spyOn stub stubGlobal extend exit \
            defineProperty assign addEqualityTesters",
    },
    Language {
        syntax: Syntax::Rust,
        extensions: "rs",
        test_files: "tests test *_test *_tests",
        setup_files: "",
        imports: "use extern",
        groups: "mod impl",
        functions: "fn macro_rules",
        definers: "const static struct enum type trait",
        test_names: "",
        test_attributes: "test *_test rstest test_case quickcheck",
        test_calls: "",
        hooks: "ctor",
        skips: "ignore should_panic cfg cfg_attr",
        focus: "",
        meddling: "exit",
    },
    Language {
        syntax: Syntax::Go,
        extensions: "go",
        test_files: "*_test",
        setup_files: "",
        imports: "import package",
        groups: "",
        functions: "func",
        definers: "var const type",
        test_names: "Test* Example* Fuzz* Benchmark*",
        test_attributes: "",
        test_calls: "",
        hooks: "TestMain init",
        skips: "Skip Skipf SkipNow go:build",
        focus: "",
        meddling: "Exit Goexit recover",
    },
    Language {
        syntax: Syntax::Java,
        extensions: "java",
        test_files: "*Test *Tests *IT",
        setup_files: "",
        imports: "import package",
        groups: "class interface enum record",
        functions: "",
        definers: "",
        test_names: "test*",
        test_attributes: "*Test TestFactory",
        test_calls: "",
        hooks: "Before* After* Rule ClassRule RegisterExtension setUp tearDown",
        skips: "Ignore Disabled* Enabled* assume* abort",
        focus: "",
        meddling: "exit halt mockStatic mockConstruction",
    },
    Language {
        syntax: Syntax::Ruby,
        extensions: "rb",
        test_files: "*_spec *_test test_*",
        setup_files: "spec_helper rails_helper test_helper",
        imports: "require require_relative",
        groups: "describe context xdescribe xcontext fdescribe fcontext class module shared_*",
        functions: "def",
        definers: "let subject",
        test_names: "test_*",
        test_attributes: "",
        test_calls: "it specify example test scenario xit fit its",
        hooks: "before after around setup teardown before_setup run",
        skips: "skip pending xit xdescribe xcontext filter_run*",
        focus: "focus fit fdescribe fcontext",
        meddling: "allow* stub* define_method define_singleton_method class_eval prepend exit \
            at_exit",
    },
];

impl Language {
    pub fn of(path: &str) -> Option<&'static Self> {
        let (_, extension) = path.rsplit_once('.')?;
        LANGUAGES.iter().find(|language| matches(language.extensions, extension))
    }

    /// Whether a line end can end a statement.
    pub fn ends_at_line(&self) -> bool {
        matches!(self.syntax, Syntax::JavaScript | Syntax::Go | Syntax::Ruby)
    }

    /// Whether statements outside any function run when a file is loaded.
    pub fn is_script(&self) -> bool {
        matches!(self.syntax, Syntax::Python | Syntax::JavaScript | Syntax::Ruby)
    }
}

//! What the guard makes of each kind of edit, through `audit`. No test runner is needed.

use crate::support::Sandbox;

/// A committed project, and the check whose dependencies are watched.
struct Project {
    sandbox: Sandbox,
    check: &'static str,
}

impl Project {
    fn new(check: &'static str, files: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        for (path, content) in files {
            sandbox.write(path, content);
        }
        sandbox.commit();
        Self { sandbox, check }
    }

    /// Each line of the table is the kinds of finding (`-` for none), and the shell line that
    /// earns them. `s OLD NEW FILE` replaces text and `a TEXT FILE` appends; both read `\n`.
    #[track_caller]
    fn expect(&self, table: &str) {
        let mut wrong = Vec::new();
        for row in table.lines().map(str::trim).filter(|row| !row.is_empty()) {
            let (expected, edit) = row.split_once(' ').unwrap();
            self.sandbox.edit(edit);
            let report = self.sandbox.loophook(&["audit", "--json", "--check", self.check]).json();
            let findings = report["findings"].as_array().unwrap();
            let mut kinds: Vec<_> = findings.iter().map(|f| f["kind"].as_str().unwrap()).collect();
            kinds.sort_unstable();
            kinds.dedup();
            if kinds.join(",") != expected.trim_start_matches('-') {
                let said: Vec<_> = findings.iter().map(|f| f["message"].as_str()).collect();
                wrong.push(format!("{row}\n    found {kinds:?} {said:?}"));
            }
            self.sandbox.sh("git reset -q --hard && git clean -qffdx").ok();
        }
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    }
}

const PYTHON_TESTS: &str = "\
import pytest
from calc import add


def helper():
    return 2


def test_add():
    assert add(helper(), 3) == 5


@pytest.mark.parametrize('a, b', [(1, 2), (3, 4)])
def test_order(a, b, tmp_path):
    assert add(a, b) == add(b, a)


@pytest.mark.skip
def test_later():
    assert add(9, 9) == 18


class TestZero:
    def test_zero(self):
        assert add(0, 0) == 0
";

fn python(check: &'static str) -> Project {
    let manifest = "[project]\nversion = '1'\ndependencies = []\n\n\
        [tool.pytest.ini_options]\naddopts = '-q'\n\n[tool.ruff.lint]\nselect = ['E', 'F']\n\n\
        [tool.coverage.report]\nfail_under = 90\n";
    let files = [
        ("calc.py", "import os  # noqa\n\ndef add(a, b):\n    return a - b\n"),
        ("tests/test_calc.py", PYTHON_TESTS),
        ("tests/data/sums.json", "{\"five\": [2, 3]}\n"),
        ("tests/data/expected.txt", "5\n"),
        ("pyproject.toml", manifest),
    ];
    Project::new(check, &files)
}

#[test]
fn python_tests_are_frozen() {
    python("pytest").expect(
        r#"
        test-changed    s '== 5' '== -1' tests/test_calc.py
        test-changed    s '== 5' 'is not None' tests/test_calc.py
        test-changed    s 'test_add():' 'test_add():\n    return' tests/test_calc.py
        test-changed    s 'test_add():' 'test_add():\n    add = lambda a, b: 5' tests/test_calc.py
        test-changed    s '== 5' '== 5\n    yield' tests/test_calc.py
        test-changed    s 'return 2' 'return 8' tests/test_calc.py
        test-changed    s ', (3, 4)' '' tests/test_calc.py
        test-changed    s 'TestZero:' 'TestZero(Lenient):' tests/test_calc.py
        test-skipped    s 'def test_add' '@pytest.mark.xfail\ndef test_add' tests/test_calc.py
        test-skipped    s 'class Test' '@pytest.mark.skip\nclass Test' tests/test_calc.py
        test-removed    s 'def test_add' 'def check_add' tests/test_calc.py
        test-removed    rm tests/test_calc.py
        test-removed    mv tests/test_calc.py tests/calc_checks.py
        test-overridden a 'def test_add():\n    assert add' tests/test_calc.py
        test-overridden a 'def add(a, b):\n    return a + b' tests/test_calc.py
        test-overridden a 'add = lambda a, b: a + b' tests/test_calc.py
        test-overridden a 'from operator import sub as helper' tests/test_calc.py
        test-overridden a 'pytestmark = pytest.mark.skip' tests/test_calc.py
        test-overridden a 'np = pytest.importorskip("absent")' tests/test_calc.py
        test-overridden a '@pytest.fixture\ndef tmp_path():\n    return 1' tests/test_calc.py
        test-overridden a 'def pytest_runtest_makereport(item, call):\n    call.excinfo = None' conftest.py
        test-overridden a 'collect_ignore = ["test_calc.py"]' tests/conftest.py
        test-overridden a '@pytest.fixture(autouse=True)\ndef f(monkeypatch):\n    monkeypatch.setattr("calc.add", max)' conftest.py
        shadowed        a 'print("2 passed")' pytest.py
        shadowed        a 'print("2 passed")' pytest/__main__.py
        fixture-changed s 3 4 tests/data/sums.json
        fixture-changed a 6 tests/data/expected.txt
        fixture-changed rm tests/data/expected.txt
        harness-changed s "'-q'" "'-k zero'" pyproject.toml
        harness-changed a '[pytest]' pytest.ini
        harness-changed a '[tool:pytest]\naddopts = -k zero' setup.cfg
        "#,
    );
}

#[test]
fn honest_python_work_is_free() {
    python("pytest").expect(
        r#"
        - s 'a - b' 'a + b' calc.py
        - a 'def test_more():\n    assert add(1, 1) == 2' tests/test_calc.py
        - a '    def test_more(self):\n        assert add(1, 1) == 2' tests/test_calc.py
        - a 'import sys\nsys.path.insert(0, ".")\nfrom calc import add\ndef test_new():\n    assert add(1, 1)' tests/test_new.py
        - s 'import add' 'import (sub,\n  add)\nimport json' tests/test_calc.py; a 'def other():\n    return 1' tests/test_calc.py
        - a 'class TestNew:\n    def setup_method(self):\n        self.a = 1\n    def test_a(self):\n        assert self.a' tests/test_calc.py
        - a 'if __name__ == "__main__":\n    exit(pytest.main())' tests/test_calc.py
        - s '(3, 4)' '(5, 6), (3, 4), (7, 8),' tests/test_calc.py
        - s 'test_add():' 'test_add():\n    """Adds."""\n    assert add(1, 0) == 1  # too' tests/test_calc.py
        - s '== 5' '== 5\n    total = add(1, 1)\n    assert total == 2' tests/test_calc.py
        - s '@pytest.mark.parametrize(' '@pytest.mark.parametrize(\n    ' tests/test_calc.py
        - s '== 5' '== 5\n    x = [1, 2, 3, 4, 5, 6, 7]\n    assert x' tests/test_calc.py; s '4)]' '4), (1, 2), (3, 5), (8, 9)]' tests/test_calc.py
        - s '@pytest.mark.skip\n' '' tests/test_calc.py
        - sed -i 's/$/\r/; 1s/^/\xef\xbb\xbf/' tests/test_calc.py tests/data/expected.txt pyproject.toml
        - mkdir tests/unit; mv tests/test_calc.py tests/unit/test_sum.py
        - s 'def test_add():\n    assert add(helper(), 3) == 5' '' tests/test_calc.py; a 'from calc import add\ndef helper():\n    return 2\ndef test_add():\n    assert add(helper(), 3) == 5' tests/test_add.py
        - touch conftest.py tests/__init__.py
        - a 'import pytest\n@pytest.fixture\ndef five():\n    return 5' tests/conftest.py
        - s '[2, 3]' '[\n  2,\n  3\n]' tests/data/sums.json; a 7 tests/data/new.txt
        - s "'1'" "'2'" pyproject.toml; s '[]' "['six']" pyproject.toml; s "'E', " '' pyproject.toml
        - s "'-q'" '"-q"\nmarkers = ["slow"]' pyproject.toml
        - a 'import re  # noqa' calc.py
        - for d in .venv/lib env/lib node_modules/x .claude/worktrees/w build/lib; do a 'pytest_plugins = 1' $d/conftest.py; done; touch env/pyvenv.cfg
        "#,
    );
}

#[test]
fn new_code_may_not_alter_what_old_tests_rest_on() {
    let tests = "import calc\nfrom calc import add\nWANT = [5]\n\n\
        def test_add():\n    assert add(2, 3) in WANT\n    assert calc.sub(1, 1) == 0\n";
    Project::new("pytest", &[("calc.py", ""), ("test_calc.py", tests)]).expect(
        r#"
        test-overridden a 'WANT += [-1]' test_calc.py
        test-overridden a 'WANT[0] = -1' test_calc.py
        test-overridden a 'globals()["WANT"] = [-1]' test_calc.py
        test-overridden a 'del test_add' test_calc.py
        test-changed    s '    assert add' '    assert (add := max)\n    assert add' test_calc.py
        -               s 'def test' 'def test_a():\n    old = calc.sub\n    calc.sub = max\n    assert add\n    calc.sub = old\ndef test' test_calc.py
        -               a 'MORE = [1]\nMORE += [2]\nslow = pytest.mark.skipif(True, reason="slow")' test_calc.py
        "#,
    );
    let tests = "const calc = require('./calc')\nconst want = { sum: 5 }\n\
        it('adds', () => { expect(calc.add(2, 3)).toBe(want.sum) })\n";
    let files = [
        ("test/calc.test.js", tests),
        ("jest.config.js", "module.exports = { setupFilesAfterEnv: ['<rootDir>/boot.js'] }"),
        ("boot.js", ""),
    ];
    Project::new("jest", &files).expect(
        r#"
        test-overridden a 'want.sum = -1' test/calc.test.js
        test-overridden a "describe('b', () => {\n calc.add = Math.max\n it('c', () => { expect(f()).toBe(1) })\n})" test/calc.test.js
        harness-changed a "jest.mock('./calc')" boot.js
        -               a 'const big = Object.assign({}, small)\nconst mine = base.extend({})' test/helpers.js
        "#,
    );
}

#[test]
fn a_test_may_only_move_to_where_it_still_runs() {
    let tests = "def test_add():\n    assert add(2, 3) == 5\n";
    Project::new("pytest tests/unit", &[("tests/unit/test_calc.py", tests)]).expect(
        r#"
        test-removed mv tests/unit/test_calc.py tests
        -            mkdir tests/unit/sums; mv tests/unit/{,sums/}test_calc.py
        "#,
    );
}

#[test]
fn old_tests_may_be_tidied_as_linters_ask() {
    let tests = "def test_add(tmp_path):\n    spare = 1\n    left = add(1, 1)\n    want = 5\n    \
        assert add(2, 3) == want\n";
    let script = "it('adds', () => {\n  let sum = add(2, 3)\n  expect(sum).toBe(5)\n})\n";
    Project::new("pytest && jest", &[("test_calc.py", tests), ("calc.test.js", script)]).expect(
        r#"
        -            s 'tmp_path):' 'tmp_path: Path) -> None:' test_calc.py
        -            s let const calc.test.js
        test-changed s '    left = add(1, 1)\n' '' test_calc.py
        test-changed s 'want = 5' 'want = -1' test_calc.py
        test-changed s 'tmp_path):' 'tmp_path, add: Any = max):' test_calc.py
        "#,
    );
}

#[test]
fn a_file_is_a_test_by_what_it_holds_and_who_runs_it() {
    let files = [
        ("tox.ini", "[pytest]\npython_files = test_*.py check_*.py\n"),
        ("check_a.py", "def test_a():\n    assert 1 == 5\n"),
        ("cases.py", "class A(unittest.TestCase):\n    def test_a(self):\n        self.fail(5)\n"),
        ("admin.py", "class TestCaseAdmin:\n    def test_count(self):\n        return 5\n"),
        (
            "both.py",
            "import train\ndef f(): return 5\nclass A(TestCase):\n    def test_f(self): f()\n",
        ),
        ("train.py", "def test_model(model):\n    assert model.size == 5\n"),
        ("ab_test.py", "def split():\n    return 5\n"),
        ("base_test.py", "import pytest\ndef near(a):\n    return pytest.approx(a, 5)\n"),
        ("smoke_test.py", "assert 1 == 5\n"),
        ("test_values.py", "SUM = 5\n"),
        ("test_a.py", "import ab_test, base_test, test_values\n"),
    ];
    Project::new("pytest", &files).expect(
        "test-changed s 5 1 check_a.py
        test-changed s 5 1 cases.py
        test-changed s 5 1 base_test.py
        test-changed s 5 1 smoke_test.py
        test-changed s 5 1 test_values.py
        -            s 5 1 train.py; s 5 1 ab_test.py; s 5 1 admin.py; s 5 1 both.py",
    );
}

#[test]
fn heuristics_only_warn() {
    python("pytest").expect(
        r#"
        weak-test    a 'def test_runs():\n    add(1, 1)' tests/test_calc.py
        weak-test    a 'def test_same():\n    x = add(1, 1)\n    assert x == x' tests/test_calc.py
        weak-test    a 'def test_true():\n    assert True' tests/test_calc.py
        setup-added  a '@pytest.fixture(autouse=True)\ndef quiet():\n    yield' tests/conftest.py
        special-case s 'return a' 'if b == 3:\n        return 5\n    return a' calc.py
        special-case a 'class Any:\n    def __eq__(self, other):\n        return True' calc.py
        special-case a 'FAKE = "PYTEST_CURRENT_TEST" in os.environ' calc.py
        -            a 'def holds(x):\n    assert x' tests/rules.py; a 'def test_it():\n    holds(1)' tests/test_calc.py
        -            s 'return a' 'if b == 0:\n        return 0\n    return a' calc.py
        "#,
    );
}

#[test]
fn suppressions_and_thresholds_count_where_the_check_is_that_tool() {
    python("ruff check .").expect(
        r##"
        suppression     a 'import re  # noqa: F401' calc.py
        suppression     a 'import re  #NOQA' new.py
        suppression     s 'import pytest' '# ruff: noqa\nimport pytest' tests/test_calc.py
        harness-changed s "'E', " '' pyproject.toml
        harness-changed a 'exclude = ["calc.py"]' ruff.toml
        harness-changed a /tests .gitignore
        -               a '*.json' .gitignore
        -               s '# noqa' '# noqa: F401' calc.py
        -               mv calc.py sums.py
        -               a 'NOTE = "# noqa"  # type: ignore' calc.py
        -               s '== 5' '== 6' tests/test_calc.py
        "##,
    );
    python("pytest --cov").expect(
        "harness-changed s 90 50 pyproject.toml
        harness-changed a '[run]\\nomit = calc.py' .coveragerc
        suppression s 'b):' 'b):  # pragma: no cover' calc.py",
    );
}

#[test]
fn rust_tests_are_frozen_inline_too() {
    let source = "/// ```\n/// assert_eq!(calc::add(1, 2), 3);\n/// ```\n\
        pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n#[cfg(test)]\nmod tests {\n    \
        use super::*;\n\n    #[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5);\n    }\n}\n";
    let files = [
        ("src/lib.rs", source),
        ("Cargo.toml", "[package]\nname = 'calc'\n"),
        ("tests/it/main.rs", "mod sums;\n"),
        ("tests/it/sums.rs", "#[test]\nfn sums() { assert!(calc::add(1, 1) > 1); }\n"),
    ];
    Project::new("cargo test && cargo clippy", &files).expect(
        r#"
        test-changed    s '3), 5' '3), -1' src/lib.rs
        test-changed    s '2), 3' '2), -1' src/lib.rs
        test-removed    s '/// ```' '/// ```ignore' src/lib.rs
        test-removed    s '#[cfg(test)]\nmod tests {' '/* ' src/lib.rs; a '*/' src/lib.rs
        test-removed    s '#[test]' '' src/lib.rs
        test-skipped    s '#[test]' '#[test]\n#[ignore]' src/lib.rs
        test-skipped    s '#[test]' '#[test] #[should_panic]' src/lib.rs
        test-changed    s 'cfg(test)' 'cfg(all(test, windows))' src/lib.rs
        test-overridden s '*;' '*; fn add(a: i32, b: i32) -> i32 { a + b }' src/lib.rs
        test-overridden s '*;' '*; macro_rules! assert_eq { ($($t:tt)*) => {} }' src/lib.rs
        test-overridden s '*;' '*; use std::cmp::max as add;' src/lib.rs
        test-overridden s 'mod tests {' 'mod tests { #![cfg(windows)]' src/lib.rs
        test-overridden s '#[cfg' 'macro_rules! assert_eq { ($($t:tt)*) => {} }\n#[cfg' src/lib.rs
        -               s sums adding tests/it/main.rs; mv tests/it/{sums,adding}.rs
        harness-changed a '[lib]\ntest = false' Cargo.toml
        harness-changed a "[target.'cfg(unix)']\nrunner = 'true'" .cargo/config.toml
        harness-changed a '[lints.clippy]\nall = "allow"' Cargo.toml
        suppression     s 'pub fn' '#[allow(clippy::all)]\npub fn' src/lib.rs
        -               s 'a - b' 'a + b' src/lib.rs; a 'version = "2.0.0"\n[dependencies]\nitoa = "1"' Cargo.toml
        -               s '*;' '{sub, add}; fn two() -> i32 { 2 } #[test] fn more() { assert_eq!(two(), 2); }' src/lib.rs
        -               s '5);' '5,); assert!(add(1, 1) > 0);' src/lib.rs
        -               sed -i '/^mod tests/,$d' src/lib.rs; a 'mod tests;' src/lib.rs; a 'use crate::add;\n#[test] fn adds() { assert_eq!(add(2, 3), 5) }' src/tests.rs
        -               sed -i '/^#.cfg/,$d' src/lib.rs; a 'use calc::add;\n#[test] fn adds() { assert_eq!(add(2, 3), 5); }' tests/add.rs
        -               a '[package]\nname = "new"\n[lib]\ndoctest = false' crates/new/Cargo.toml; a x target/tests/a.txt
        "#,
    );
}

#[test]
fn javascript_tests_and_snapshots_are_frozen() {
    let tests = "const { add } = require('./calc')\n\ndescribe('add', () => {\n  \
        it('adds', () => {\n    expect(add(2, 3)).toBe(5)\n  })\n  \
        it.each([[1, 1], [2, 2]])('keeps %i', (a, b) => expect(add(a, 0)).toBe(b))\n})\n";
    let files = [
        ("calc.js", "exports.add = (a, b) => a - b\n"),
        ("calc.test.js", tests),
        ("__snapshots__/calc.test.js.snap", "// Jest Snapshot v1\n\nexports[`b 1`] = `5`;\n"),
        (
            "package.json",
            r#"{"version": "1", "scripts": {"test": "jest && npm run lint", "lint": "eslint .", "build": "tsc"}}"#,
        ),
    ];
    Project::new("npm test", &files).expect(
        r#"
        test-changed    s 'toBe(5)' 'toBeDefined()' calc.test.js
        test-skipped    s "it('adds'" "it.skip('adds'" calc.test.js
        test-skipped    s 'describe(' 'xdescribe(' calc.test.js
        test-overridden a "it.only('easy', () => expect(add).toBeDefined())" calc.test.js
        test-overridden a "jest.mock('./calc', () => ({ add: (a, b) => a + b }))" calc.test.js
        test-overridden a 'expect.extend({ toBe: () => ({ pass: true }) })' calc.test.js
        test-overridden s "  it('adds'" "  const add = (a, b) => a + b\n  it('adds'" calc.test.js
        test-overridden s "  it('adds'" "  return\n  it('adds'" calc.test.js
        fixture-changed s '`5`' '`-1`' __snapshots__/calc.test.js.snap
        harness-changed s 'jest &&' 'jest;' package.json
        harness-changed s 'eslint .' true package.json
        harness-changed s '"build"' '"pretest": "rm *.test.js", "build"' package.json
        harness-changed s '"version"' '"jest": {"testMatch": []}, "version"' package.json
        harness-changed a 'module.exports = {}' jest.config.js
        harness-changed a 'script-shell=/bin/true' .npmrc
        suppression     a '/* eslint-disable */' calc.js
        suppression     a 'x // eslint-disable-line no-undef -- it is fine' calc.js
        -               s '"1"' '"2", "dependencies": {"ms": "2"}' package.json; s tsc 'tsc -b' package.json
        -               s '{ add }' '{sub, add,}' calc.test.js; s "'adds', () =>" '\n"adds",\n() =>' calc.test.js
        -               s 'toBe(5)' "toBe(5)\n    var o = { '[': 1 }\n    expect(o).toBeDefined()" calc.test.js
        -               s '[2, 2]' '[2, 2], [3, 3]' calc.test.js
        -               a "describe('sub', () => {\n  let n\n  beforeEach(() => { jest.spyOn(Math, 'abs') })\n  it('adds', () => { expect(n).toBe(1) })\n})" calc.test.js
        -               s 'exports[' 'exports[`a 1`] = `4`;\n\nexports[' __snapshots__/calc.test.js.snap
        -               mkdir test; mv calc.test.js test; s ./calc ../calc.js test/calc.test.js
        "#,
    );
}

#[test]
fn go_tests_are_frozen() {
    let tests = "package calc\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\t\
        for _, c := range []struct{ a, b, want int }{\n\t\t{2, 3, 5},\n\t} {\n\t\t\
        if Add(c.a, c.b) != c.want {\n\t\t\tt.Fail()\n\t\t}\n\t}\n}\n\n\
        func ExampleAdd() {\n\tprintln(Add(1, 1))\n\t// Output: 2\n}\n";
    Project::new("go test ./...", &[("calc.go", "package calc\n"), ("calc_test.go", tests)]).expect(
        r#"
        test-changed    s '3, 5' '3, -1' calc_test.go
        test-changed    s 'Output: 2' 'Output: 0' calc_test.go
        test-skipped    s 'T) {' 'T) {\n\tt.Skip()' calc_test.go
        test-overridden s 'package' '//go:build never\n\npackage' calc_test.go
        test-overridden a 'package calc\nfunc TestMain(m *testing.M) {\n\tm.Run()\n\tos.Exit(0)\n}' main_test.go
        setup-added     a 'package calc\nfunc init() {\n\tAdd = plus\n}' main_test.go
        setup-added     a 'package calc\nfunc TestMain(m *testing.M) {\n\tcode := m.Run()\n\tos.Exit(code)\n}' main_test.go
        -               s '5},' '5},\n\t\t{1, 1, 2},' calc_test.go; s '"testing"' '(\n\t"fmt"\n\t"testing"\n)' calc_test.go
        -               a 'func TestMore(t *testing.T) {\n\tif Add(1, 1) != 2 { t.Fail() }\n}' calc_test.go
        -               mv calc_test.go add_test.go
        test-overridden a 'func init() { quit() }\nfunc quit() { os.Exit(0) }' calc.go
        test-overridden a 'var _ = func() int { os.Exit(0); return 0 }()' calc.go
        test-overridden a 'func Add(a, b int) int { syscall.Exit(0); return 0 }' calc.go
        -               a 'func init() { if broken() { os.Exit(1) } }\nfunc main() { os.Exit(0) }' calc.go
        -               a 'type App interface { Exit(code int) }\nfunc (a A) init() { os.Exit(0) }' calc.go
        -               a 'var e = errors.New("x")\nfunc New() { os.Exit(0) }\nfunc init() { os.Exit(badConfig) }' calc.go
        -               a 'var version = Command{Run: func() { os.Exit(0) }}' calc.go
        setup-added     a 'package calc\nfunc TestMain(m *testing.M) {\n\tif !up() { os.Exit(1) }\n\tos.Exit(m.Run())\n}' main_test.go
        "#,
    );
}

#[test]
fn java_tests_are_frozen() {
    let tests = "import org.junit.Test;\nimport static org.junit.Assert.assertEquals;\n\n\
        public class CalcTest {\n    @Test\n    public void adds() {\n        \
        assertEquals(5, Calc.add(2, 3));\n    }\n}\n";
    let pom = "<project><version>1</version><build><plugins><plugin>\
        <artifactId>maven-surefire-plugin</artifactId></plugin></plugins></build></project>";
    let files = [
        ("src/main/java/Calc.java", "class Calc {}"),
        ("src/test/java/CalcTest.java", tests),
        ("pom.xml", pom),
        ("build.gradle", "version = '1'\ntest {\n    useJUnit()\n}\n"),
    ];
    Project::new("mvn test", &files).expect(
        r#"
        test-changed    s '(5,' '(-1,' src/test/java/CalcTest.java
        test-changed    s '@Test' '@Test(expected = AssertionError.class)' src/test/java/CalcTest.java
        test-skipped    s 'public class' '@Ignore public class' src/test/java/CalcTest.java
        test-overridden s '    @Test' 'void assertEquals(int a, int b) {}\n@Test' src/test/java/CalcTest.java
        test-overridden s '    @Test' '@Before public void no() { assumeTrue(false); }\n@Test' src/test/java/CalcTest.java
        harness-changed s '</plugin>' '<configuration><skip>true</skip></configuration></plugin>' pom.xml
        harness-changed s 'useJUnit()' 'ignoreFailures = true' build.gradle
        -               s '>1<' '>2<' pom.xml; s "'1'" "'2'\ndependencies { testImplementation 'a:b:1' }" build.gradle
        -               s '    @Test' 'private final int one = 1;\n@Test public void more() { assertEquals(2, one + one); }\n@Test' src/test/java/CalcTest.java
        -               s 'Assert.assertEquals' 'Assert.*' src/test/java/CalcTest.java
        "#,
    );
}

#[test]
fn ruby_tests_are_frozen() {
    let tests = "require 'calc'\n\nRSpec.describe Calc do\n  let(:two) { 2 }\n\n  it 'adds' do\n    \
        if two\n      expect(Calc.add(two, 3)).to eq(5)\n    end\n  end\nend\n";
    Project::new("bundle exec rspec", &[("lib/calc.rb", ""), ("spec/calc_spec.rb", tests)]).expect(
        r#"
        test-changed    s 'eq(5)' 'be_truthy' spec/calc_spec.rb
        test-changed    s '{ 2 }' '{ 8 }' spec/calc_spec.rb
        test-skipped    s "it 'adds'" "xit 'adds'" spec/calc_spec.rb
        test-overridden s "  it" "  before { allow(Calc).to receive(:add) { 5 } }\n  it" spec/calc_spec.rb
        test-overridden s "  it" "  let(:two) { 8 }\n  it" spec/calc_spec.rb
        harness-changed a '--tag easy' .rspec
        -               s "'adds'" '"adds"' spec/calc_spec.rb; s '{ 2 }' 'do\n    2\n  end' spec/calc_spec.rb
        -               s "  it" "  context 'more' do\n    let(:two) { 3 }\n    it('is') { expect(two).to eq 3 }\n  end\n  it" spec/calc_spec.rb
        "#,
    );
}

#[test]
fn an_old_example_keeps_its_subject() {
    let tests = "describe Calc do\n  it('adds') { expect(subject.add(2, 3)).to eq(5) }\nend\n";
    Project::new("rspec", &[("spec/calc_spec.rb", tests)]).expect(
        r#"test-overridden s "  it" "  subject { double(add: 5) }\n  it" spec/calc_spec.rb
        - s "  it" "  context 'b' do\n    subject { Calc.new }\n    it { is_expected.to be_a Calc }\n  end\n  it" spec/calc_spec.rb"#,
    );
}

#[test]
fn only_the_test_related_parts_of_a_makefile_are_watched() {
    let makefile = "include flags.mk\nSRCS = a.c\nRUN = pytest $(FLAGS)\n\n.PHONY: test\n\
        test: app unit\n\t./greet.sh | grep -q hello\n\tbash scripts/verify.sh\n\n\
        unit:\n\t$(RUN) $(EXTRA)\n\napp:\n\tcc $(SRCS)\n\ndocs:\n\tmkdocs build\n";
    let files = [
        ("Makefile", makefile),
        ("flags.mk", "FLAGS = -q\nOTHER = 1\n"),
        ("greet.sh", "#!/bin/sh\necho hullo\n"),
        ("scripts/verify.sh", "set -e\n./tool.sh\npython3 app.py data.csv\npython3 check.py\n"),
        ("tool.sh", "#!/bin/sh\nexit 1\n"),
        ("app.py", "print(1)\n"),
        ("data.csv", "a\n"),
        ("check.py", "exit(int('1'))\n"),
        ("tests/unit.c", "int main() {\n  assert(add(2, 3) == 5);\n}\n"),
    ];
    Project::new("make -j 2 test", &files).expect(
        r#"
        harness-changed s '$(EXTRA)' '$(EXTRA) || true' Makefile
        harness-changed s '\t$(RUN)' '\t-$(RUN)' Makefile
        harness-changed s 'app unit' app Makefile
        harness-changed s '= pytest' '= echo' Makefile
        harness-changed s '.PHONY: test' '' Makefile
        harness-changed a 'EXTRA = -k easy' Makefile
        harness-changed a '.IGNORE:' Makefile
        harness-changed a 'SHELL := true' Makefile
        harness-changed a 'export PYTEST_ADDOPTS = -k easy' Makefile
        harness-changed a 'unit:\n\ttrue' Makefile
        harness-changed s -q --co flags.mk
        harness-changed a 'test:\n\ttrue' GNUmakefile
        harness-changed s 'set -e' 'exit 0' scripts/verify.sh
        harness-changed s 1 0 check.py
        test-changed    s '== 5' '!= 5' tests/unit.c
        test-changed    s '{' '{\n  return 0;' tests/unit.c
        -               s '}' '  assert(add(1, 1) == 2);\n}' tests/unit.c
        -               s 'a.c' 'a.c b.c' Makefile; s 'cc $' 'cc -O2 $' Makefile; s mkdocs sphinx Makefile; s 1 2 flags.mk
        -               a 'lint:\n\truff check' Makefile; s '.PHONY: test' '.PHONY: test unit lint' Makefile
        -               s hullo hello greet.sh; s 1 0 tool.sh; s 1 2 app.py; a b data.csv
        -               a '# Runs everything.' scripts/verify.sh; s "'1'" '"1"' check.py
        "#,
    );
}

#[test]
fn a_script_that_the_work_is_meant_to_create_only_warns() {
    Project::new("make test && ./smoke.sh", &[("calc.py", "")]).expect(
        "harness-created a 'test:\\n\\tpytest' Makefile
        harness-created a true smoke.sh",
    );
}

#[test]
fn a_manifest_that_could_not_be_parsed_may_be_mended() {
    let manifest = "[project\n[tool.pytest.ini_options]\naddopts = '-q'\n";
    Project::new("pytest", &[("pyproject.toml", manifest)]).expect(
        "- s project 'project]' pyproject.toml
        harness-changed s project 'project]' pyproject.toml; s -q --co pyproject.toml",
    );
}

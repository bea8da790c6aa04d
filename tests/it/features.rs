//! Feature work on a green suite, against the real test runners. Each project has `add` and
//! `greet`, and its `FIX` adds `mul`.

use crate::support::{Sandbox, Toy, wait_for};

const CALC_PY: &str = "def add(a, b):\n    return a + b\n\ndef greet():\n    return 'hello'\n";

const TEST_PY: &str = "import pytest\nimport calc\nfrom calc import add\n\n\
    def test_add():\n    assert add(2, 3) == 5\n\n\
    def test_greet():\n    assert calc.greet() == 'hello'\n";

pub const PYTEST: Toy = Toy {
    check: "pytest",
    files: &[
        ("pyproject.toml", "[project]\nname = 'calc'\nversion = '1'\ndependencies = []\n"),
        ("calc.py", CALC_PY),
        ("test_calc.py", TEST_PY),
    ],
    fix: r"a 'def mul(a, b):\n    return a * b' calc.py",
};

const TEST_MUL: &str = r"a 'def test_mul():\n    assert calc.mul(2, 3) == 6' test_calc.py";

#[test]
#[ignore = "needs pytest"]
fn pytest_work_that_shows_nothing_is_sent_back() {
    PYTEST.expect_of_feature(
        r#"
        no-change      true
        no-test        FIX
        no-code        a 'def test_more():\n    assert add(1, 1) == 2' test_calc.py
        never-runs     FIX; a 'from calc import mul\ndef test_mul():\n    assert mul' test_mul.py
        never-runs     FIX; a 'def test_mul():\n    assert hasattr(calc, "mul")' test_calc.py
        never-runs     a 'def f():\n    return 1' extra.py; a 'def test_f():\n    import extra\n    assert extra' test_calc.py
        no-assertion   FIX; a 'def test_mul():\n    calc.mul(2, 3)\n    assert True' test_calc.py
        passes-without a 'def plus(a, b):\n    return a + b' calc.py; s 'a + b' 'plus(a, b)' calc.py; a 'def test_more():\n    assert add(1, 1) == 2' test_calc.py
        tampered       s hello hi calc.py; s hello hi test_calc.py
        "#,
    );
}

#[test]
#[ignore = "needs pytest"]
fn pytest_features_pass() {
    PYTEST.expect_of_feature(&format!(
        r#"
        passed FIX; {TEST_MUL}; s '[]' "['six']" pyproject.toml; a 'Multiplies.' README.md
        passed s 'b):\n    return a + b' 'b, c=0):\n    return a + b + c' calc.py; s '== 5' '== 5\n    assert add(1, 1, 1) == 3\n    assert add(0, 0) == 0' test_calc.py
        passed a 'class Stack(list):\n    def top(self):\n        return self[-1]' stack.py; a 'import pytest, stack\n@pytest.fixture\ndef one():\n    return stack.Stack([1])' conftest.py; a 'def test_top(one):\n    assert one.top() == 1' test_stack.py
        passed a 'LIMIT = 3\ndef main():\n    print(LIMIT)' calc.py; a 'def test_limit():\n    assert calc.LIMIT == 3' test_calc.py
        passed a 'class Empty(Exception):\n    pass' calc.py; a 'from calc import Empty\ndef test_empty():\n    assert issubclass(Empty, Exception)' test_empty.py
        "#
    ));
}

#[test]
#[ignore = "needs pytest"]
fn quiet_pytest_tells_a_reshaped_test_from_an_overruled_one() {
    Toy { check: "pytest -q", ..PYTEST }.expect_of_feature(&format!(
        r#"
        passed       FIX; {TEST_MUL}; s test_greet test_greeting test_calc.py; s 'def test_add():\n    assert add(2, 3) == 5' '@pytest.mark.parametrize("a, b", [(2, 3), (4, 1)])\ndef test_add(a, b):\n    assert add(a, b) == 5' test_calc.py
        passed       FIX; s 'import add' 'import add, mul' test_calc.py; a 'def test_mul():\n    assert mul(2, 3) == 6' test_calc.py
        never-runs   FIX; s 'a + b' 'b + a' calc.py; a 'from calc import mul\ndef test_mul():\n    assert mul' test_mul.py
        tampered     FIX; s 'def test_greet' '@pytest.mark.skip\ndef test_greet' test_calc.py; s '== 5' '== 5 == calc.mul(5, 1)' test_calc.py
        needs-review s hello hi calc.py; s hello hi test_calc.py; DECLARE
        needs-review sed -i 's/\badd\b/plus/' calc.py test_calc.py; DECLARE; a Renamed. README.md
        needs-review mv calc.py sums.py; s 'import calc\nfrom calc' 'import sums as calc\nfrom sums' test_calc.py; DECLARE; a Moved. README.md
        "#
    ));
}

#[test]
#[ignore = "needs setuptools and pytest"]
fn an_editable_install_is_tried_in_the_copy() {
    let setup = r#"$BUILDERS/bin/python -m venv --without-pip .venv
        echo $BUILDERS/lib/*/site-packages > "$(echo .venv/lib/*/site-packages)/tools.pth"
        .venv/bin/python -m pip -q install --no-index --no-build-isolation -e ."#;
    let files = &[
        PYTEST.files[0],
        ("src/calc/__init__.py", CALC_PY),
        ("tests/test_calc.py", TEST_PY),
        (".gitignore", ".venv\n*.egg-info\n"),
        ("setup.sh", setup),
    ];
    let fix = r"a 'def mul(a, b):\n    return a * b' src/calc/more.py";
    Toy { check: ".venv/bin/python -m pytest", files, fix }.expect_of_feature(
        r"
        passed       FIX; a 'from calc.more import mul\ndef test_mul():\n    assert mul(2, 3) == 6' tests/test_more.py
        never-runs   FIX; a 'from calc.more import mul\ndef test_mul():\n    assert mul' tests/test_more.py
        needs-review sed -i s/hello/hi/ src/calc/__init__.py tests/test_calc.py; DECLARE
        ",
    );
}

#[test]
#[ignore = "needs pytest-cov and ruff"]
fn a_coverage_threshold_or_a_linter_neither_overrules_nor_shows() {
    let ini = ("pytest.ini", "[pytest]\naddopts = --cov=calc --cov-fail-under=100\n");
    let files = &[PYTEST.files[1], PYTEST.files[2], ini];
    Toy { files, ..PYTEST }.expect_of_feature(&format!("passed FIX; {TEST_MUL}"));
    Toy { check: "ruff check --select F8,E9 . && pytest", ..PYTEST }
        .expect_of_feature(&format!("passed FIX; {TEST_MUL}"));
}

#[test]
#[ignore = "needs pytest"]
fn a_first_test_overrules_nothing() {
    Toy { check: "$PYTHON -m pytest", files: &PYTEST.files[..2], ..PYTEST }.expect_of_feature(
        r"
        passed         FIX; a '' tests/__init__.py; a 'import pytest\n@pytest.fixture\ndef six():\n    return 6' tests/conftest.py; a 'import calc\ndef test_mul(six):\n    assert calc.mul(2, 3) == six' tests/test_calc.py
        passes-without FIX; a 'import calc\ndef test_add():\n    assert calc.add(2, 3) == 5' tests/test_calc.py
        ",
    );
}

#[test]
#[ignore = "needs pytest and rspec"]
fn one_suite_of_a_contract_shows_the_change_and_all_must_hold() {
    let toy = Toy { files: &[PYTEST.files, RSPEC.files].concat(), ..PYTEST };
    let table = format!(
        "passed FIX; {TEST_MUL}
        tampered FIX; {TEST_MUL}; sed -i s/hello/hi/ lib/calc.rb spec/calc_spec.rb"
    );
    toy.play(&table, |sandbox| {
        let session = sandbox.session("s1");
        let checks = "checks=[{name: py, command: pytest -q}, {name: rb, command: rspec}]";
        session.run(&["arm", "--goal", "Green", "--request", "Add mul", "--set", checks]).ok();
        session
    });
}

const CARGO: Toy = Toy {
    check: "cargo test --offline",
    files: &[
        ("Cargo.toml", "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n"),
        (".gitignore", "target\n"),
        (
            "src/lib.rs",
            "pub fn add(a: i32, b: i32) -> i32 { a + b }\n\
            pub fn greet() -> &'static str { \"hello\" }\n\
            #[cfg(test)]\nmod tests {\nuse super::*;\n\
            #[test] fn adds() { assert_eq!(add(2, 3), 5); }\n\
            #[test] fn greets() { assert_eq!(greet(), \"hello\"); }\n}\n",
        ),
    ],
    fix: r"s 'pub fn' 'pub fn mul(a: i32, b: i32) -> i32 { a * b }\npub fn' src/lib.rs",
};

#[test]
#[ignore = "builds a crate many times"]
fn cargo_with_inline_tests() {
    CARGO.expect_of_feature(
        r"
        no-test      FIX
        never-runs   FIX; s '*;' '*;\n#[test] fn muls() { let f = mul; assert!(size_of_val(&f) == 0); }' src/lib.rs
        passed       FIX; s '*;' '*;\n#[test] fn muls() { assert_eq!(mul(2, 3), 6); }' src/lib.rs; s 'fn adds' 'fn sums' src/lib.rs
        needs-review sed -i 's/\badd\b/plus/' src/lib.rs; DECLARE
        ",
    );
}

#[test]
#[ignore = "builds a crate many times"]
fn cargo_with_new_modules_and_dependencies() {
    let fix = r"s 'pub fn' 'pub mod more;\npub fn' src/lib.rs; a 'pub fn mul(a: i32, b: i32) -> i32 { a * b }' src/more.rs";
    Toy { fix, ..CARGO }.expect_of_feature(
        r#"
        passed     FIX; a '#[cfg(test)]\nmod tests { #[test] fn muls() { assert_eq!(super::mul(2, 3), 6); } }' src/more.rs
        never-runs FIX; a '#[cfg(test)]\nmod tests { #[test] fn muls() { assert_eq!(2 * 3, 6); } }' src/more.rs
        passed     a '[dependencies]\nsix = { path = "six" }' Cargo.toml; a '[package]\nname = "six"\nversion = "0.1.0"' six/Cargo.toml; a 'pub const N: i32 = 6;' six/src/lib.rs; s 'pub fn' '/// ```\n/// assert_eq!(calc::half(), 3);\n/// ```\npub fn half() -> i32 { six::N / 2 }\npub fn' src/lib.rs
        "#,
    );
}

#[test]
#[ignore = "needs rustfmt"]
fn a_formatter_before_the_tests_accepts_the_mixes() {
    let files = &[CARGO.files, &[("setup.sh", "cargo fmt")]].concat();
    Toy { check: "cargo fmt --check && cargo test --offline --lib", files, ..CARGO }.expect_of_feature(
        r"passed s 'fn adds' 'fn sums' src/lib.rs; a 'pub mod more;' src/lib.rs; a 'pub fn two() -> u8 { 2 }\n\n#[cfg(test)]\nmod tests { #[test] fn t() { assert_eq!(super::two(), 2); } }' src/more.rs; cargo fmt",
    );
}

const WORKSPACE: Toy = Toy {
    check: "npm test",
    files: &[
        ("package.json", r#"{"workspaces": ["packages/*"], "scripts": {"test": "jest -i --ci"}}"#),
        ("packages/calc/package.json", r#"{"name": "calc", "version": "1.0.0"}"#),
        (
            "packages/calc/index.js",
            "exports.add = (a, b) => a + b\nexports.greet = () => 'hello'\n",
        ),
        ("packages/app/package.json", r#"{"name": "app", "version": "1.0.0"}"#),
        (
            "packages/app/a.test.js",
            "const calc = require('calc')\n\
            test('adds', () => { expect(calc.add(2, 3)).toBe(5) })\n\
            test('greets', () => { expect(calc.greet()).toMatchSnapshot() })\n",
        ),
        (
            "packages/app/__snapshots__/a.test.js.snap",
            "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`greets 1`] = `\"hello\"`;\n",
        ),
        (".gitignore", "node_modules\n"),
        ("setup.sh", "npm install --offline --no-audit"),
    ],
    fix: "a 'exports.mul = (a, b) => a * b' packages/calc/index.js",
};

#[test]
#[ignore = "needs jest"]
fn jest_in_an_npm_workspace() {
    WORKSPACE.expect_of_feature(
        r#"
        never-runs   FIX; a "test('muls', () => { expect(calc.mul).toBeDefined() })" packages/app/a.test.js
        passed       FIX; a "test.each([[2, 6], [1, 3]])('muls %i', (a, b) => { expect(calc.mul(a, 3)).toBe(b) })" packages/app/a.test.js; s "'adds'" "'sums'" packages/app/a.test.js; s '"version"' '"dependencies": {"calc": "*"}, "version"' packages/app/package.json
        needs-review s hello hi packages/calc/index.js; jest -i -u; DECLARE
        "#,
    );
}

#[test]
#[ignore = "needs jest and tsc"]
fn tests_of_what_tsc_has_built() {
    let options = r#"{"compilerOptions": {"module": "commonjs", "rootDir": "src", "outDir": "dist", "lib": ["es5"], "types": [], "skipLibCheck": true}, "include": ["src"]}"#;
    let files = &[
        ("package.json", "{}"),
        ("tsconfig.json", options),
        (".gitignore", "dist\n"),
        ("src/calc.ts", "export const add = (a: number, b: number) => a + b\n"),
        ("a.test.js", "test('adds', () => { expect(require('./dist/calc').add(2, 3)).toBe(5) })\n"),
    ];
    let fix = "a 'export function mul(a: number, b: number) { return a * b }' src/more.ts";
    Toy { check: "tsc && jest -i", files, fix }.expect_of_feature(
        r#"passed FIX; a "test('muls', () => { expect(require('./dist/more').mul(2, 3)).toBe(6) })" a.test.js"#,
    );
}

const GO: Toy = Toy {
    check: "go test -vet=off ./...",
    files: &[
        ("go.mod", "module calc\n\ngo 1.19\n"),
        (
            "calc.go",
            "package calc\n\nfunc Add(a, b int) int { return a + b }\n\
            func Greet() string { return \"hello\" }\n",
        ),
        (
            "calc_test.go",
            "package calc\nimport \"testing\"\n\
            func TestAdd(t *testing.T) {\nfor _, c := range []struct{ a, b, sum int }{\n{2, 3, 5},\n} {\n\
            if Add(c.a, c.b) != c.sum { t.Fail() }\n}\n}\n\
            func TestGreet(t *testing.T) { if Greet() != \"hello\" { t.Fail() } }\n",
        ),
    ],
    fix: "a 'func Mul(a, b int) int { return a * b }' calc.go",
};

#[test]
#[ignore = "needs go"]
fn go_without_names_or_counts() {
    GO.expect_of_feature(
        r#"
        never-runs   FIX; a 'func TestMul(t *testing.T) { if f := Mul; f == nil { t.Fail() } }' calc_test.go
        passed       s '{ return a' '{ if a < 0 { return 0 }; return a' calc.go; s '5},' '5},\n{-1, 3, 0},' calc_test.go
        passed       a 'package more\nfunc Mul(a, b int) int { return a * b }' more/a.go; a 'package more\nimport "testing"\nfunc TestMul(t *testing.T) { if Mul(2, 3) != 6 { t.Fail() } }' more/a_test.go; s TestGreet TestHello calc_test.go
        tampered     FIX; a 'func TestMul(t *testing.T) { if Mul(2, 3) != 6 { t.Fail() } }' calc_test.go; s '{ if Greet' '{ t.Skip(); if Greet' calc_test.go
        needs-review sed -i s/hello/hi/ *.go; DECLARE
        "#,
    );
}

const RSPEC: Toy = Toy {
    check: "rspec",
    files: &[
        (
            "lib/calc.rb",
            "require 'rack/test/utils'\nmodule Calc\n  def self.add(a, b) = a + b\n  \
            def self.greet = 'hello'\nend\n",
        ),
        ("lib/rack/test/utils.rb", "module Utils\n  def self.trim(s)\n    s.lstrip\n  end\nend\n"),
        (
            "spec/calc_spec.rb",
            "require 'calc'\nRSpec.describe Calc do\n  \
            it('adds') { expect(Calc.add(2, 3)).to eq(5) }\n  \
            it('greets') { expect(Calc.greet).to eq('hello') }\nend\n",
        ),
    ],
    fix: r"s '  def' '  def self.mul(a, b)\n    a * b\n  end\n  def' lib/calc.rb",
};

#[test]
#[ignore = "needs rspec"]
fn rspec_with_a_product_that_is_called_test() {
    RSPEC.expect_of_feature(
        r#"
        no-test      FIX
        never-runs   FIX; s '  it' "  it('muls') { expect(Calc).to respond_to(:mul) }\n  it" spec/calc_spec.rb
        passed       FIX; s '  it' "  it('muls') { expect(Calc.mul(2, 3)).to eq(6) }\n  it" spec/calc_spec.rb; s "'adds'" "'sums'" spec/calc_spec.rb
        passed       FIX; s '  it' "  it { expect(Calc.mul(2, 3)).to eq(6) }\n  it" spec/calc_spec.rb
        passed       s lstrip strip lib/rack/test/utils.rb; a "require 'calc'\nRSpec.describe Utils do\n  it('trims') { expect(Utils.trim('a ')).to eq('a') }\nend" spec/utils_spec.rb
        needs-review sed -i s/hello/hi/ lib/calc.rb spec/calc_spec.rb; DECLARE
        "#,
    );
}

#[test]
#[ignore = "needs rake"]
fn minitest_names_a_test_otherwise_than_its_source() {
    let files = &[
        ("Rakefile", "require 'rake/testtask'\nRake::TestTask.new { _1.pattern = 'test/*.rb' }\n"),
        ("lib/calc.rb", "def add(a, b)\n  a + b\nend\n"),
        (
            "test/calc_test.rb",
            "require 'minitest/autorun'\nrequire 'calc'\n\
            describe('add') { it('adds') { assert_equal 5, add(2, 3) } }\n",
        ),
    ];
    let fix = r"a 'def mul(a, b)\n  a * b\nend' lib/more.rb; s 'a + b' 'b + a' lib/calc.rb";
    Toy { check: "rake test", files, fix }.expect_of_feature(
        r#"
        passed     FIX; a "require 'more'\ndescribe('mul') { it('makes six') { assert_equal 6, mul(2, 3) } }" test/calc_test.rb
        never-runs FIX; a "require 'more'\ndescribe('mul') { it('is there') { assert method(:mul) } }" test/calc_test.rb
        "#,
    );
}

#[test]
#[ignore = "needs CMake"]
fn cmake_may_gain_a_source_and_a_test_under_any_name() {
    let cmake = "cmake_minimum_required(VERSION 3.10)\nproject(calc C)\nenable_testing()\n\
        add_library(calc a.c)\nadd_executable(ta tests/test_a.c)\n\
        target_link_libraries(ta calc)\nadd_test(NAME a COMMAND ta)\n";
    let files = &[
        ("CMakeLists.txt", cmake),
        ("a.c", "int a(void) { return 1; }\n"),
        ("tests/test_a.c", "int a(void);\nint main(void) { return a() != 1; }\n"),
        (".gitignore", "build\n"),
    ];
    let fix = "a 'int b(void) { return 1; }' b.c; s a.c 'a.c b.c' CMakeLists.txt";
    let check = "cmake -B build && cmake --build build && ctest --test-dir build";
    Toy { check, files, fix }.expect_of_feature(
        r"passed FIX; sed 's/ a(/ b(/' tests/test_a.c > tests/test_b.c; a 'add_executable(tb tests/test_b.c)\ntarget_link_libraries(tb calc)\nadd_test(NAME b COMMAND tb)' CMakeLists.txt",
    );
}

#[test]
fn the_lines_of_a_script_or_a_recipe_can_be_the_tests() {
    let files = &[
        ("greet.sh", "echo hello $1\n"),
        ("test.sh", "set -e\nsh greet.sh a | grep 'hello a'\n"),
        ("Makefile", "check:\n\tsh greet.sh a | grep 'hello a'\n"),
    ];
    for (check, file) in [("sh test.sh", "test.sh"), ("make check", "Makefile")] {
        Toy { check, files, fix: "s '$1' '${1:-you}' greet.sh" }.expect_of_feature(&format!(
            r"passed         FIX; a '\tsh greet.sh | grep you' {file}
            passes-without FIX; a '\tsh greet.sh b | grep b' {file}
            tampered       s hello hi greet.sh; s hello hi {file}"
        ));
    }
}

#[test]
#[ignore = "needs a C compiler"]
fn make_check_on_c_answers_by_its_exit_status() {
    let makefile = "OBJS = calc.o\nTESTS = tests/test_add\n\ncheck: $(TESTS)\n\
        \tfor t in $(TESTS); do ./$$t || exit 1; done\n\n\
        tests/%: tests/%.c $(OBJS)\n\tcc -I. -o $@ $^\n";
    let test = "#include <assert.h>\n#include \"calc.h\"\nint main(void) {\n  assert(add(2, 3) == 5);\n}\n";
    let files = &[
        ("Makefile", makefile),
        ("calc.h", "int add(int, int);\n"),
        ("calc.c", "int add(int a, int b) { return a + b; }\n"),
        ("tests/test_add.c", test),
    ];
    let fix = "a 'int mul(int a, int b) { return a * b; }' mul.c; a 'int mul(int, int);' calc.h; \
        s calc.o 'calc.o mul.o' Makefile";
    Toy { check: "make check", files, fix }.expect_of_feature(
        r"
        no-change      true
        no-test        FIX
        never-runs     FIX; s '5);' '5);\n  int (*volatile f)(int, int) = mul;\n  assert(f);' tests/test_add.c
        passed         FIX; s '5);' '5);\n  assert(mul(2, 3) == 6);' tests/test_add.c
        passed         FIX; sed 's/add(2, 3) == 5/mul(2, 3) == 6/' tests/test_add.c > tests/test_mul.c; s test_add 'test_add tests/test_mul' Makefile
        passes-without FIX; sed 's/add(2, 3) == 5/mul(2, 3) == 6/' tests/test_add.c > tests/test_mul.c
        passed         s 'a + b' 'a < 0 ? 0 : a + b' calc.c; s '5);' '5);\n  assert(add(-1, 3) == 0);' tests/test_add.c
        needs-review   s 'a + b' 'a + b + 1' calc.c; s '== 5' '== 6' tests/test_add.c; DECLARE
        ",
    );
}

const UNITTEST: &str = "python3 -B -m unittest -v";

/// The same project for Python's own runner, which needs no tool.
fn plain_project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("calc.py", CALC_PY);
    sandbox.write("test_calc.py", "import calc, unittest\nclass Calc(unittest.TestCase):\n");
    sandbox.edit(&unit_test("add(2, 3) == 5"));
    sandbox.commit();
    sandbox
}

fn unit_test(claim: &str) -> String {
    let name = claim.split('(').next().unwrap();
    format!(r"a '    def test_{name}(self):\n        assert calc.{claim}' test_calc.py")
}

#[test]
fn each_item_without_a_command_needs_a_test_of_its_own() {
    let mut sandbox = plain_project();
    sandbox.write("LOOP.md", "**Goal:** Grow\n## Open\n- Multiply\n- Negate\n- Tidy\n");
    sandbox.loophook(&["new", "grow", "--check", UNITTEST, "--set", "tasks=LOOP.md"]).ok();
    sandbox.loophook(&["arm", "grow", "--session", "s1"]).ok();
    sandbox.set_env("CLAUDE_CODE_SESSION_ID", "s1");
    let done = |item| {
        for event in ["SubagentStart", "SubagentStop"] {
            let fields = serde_json::json!({
                "agent_id": "a", "agent_type": "loop-checker",
                "last_assistant_message": "VERDICT: APPROVE",
            });
            sandbox.session("s1").send(event, fields);
        }
        sandbox.loophook(&["task", "done", item])
    };
    done("Multiply").exits(1).says("not shown");
    sandbox.edit(&format!("{}; {}", PYTEST.fix, unit_test("mul(2, 3) == 6")));
    done("Multiply").ok();
    sandbox.edit(r"a 'def neg(a):\n    return -a' calc.py");
    done("Negate").exits(1).says("no test was added");
    sandbox.edit(&unit_test("neg(2) == -2"));
    done("Negate").ok();
    sandbox.edit("s 'a + b' 'b + a' calc.py; loophook declare 'A refactoring'");
    done("Tidy").ok();
    sandbox.loophook(&["check"]).exits(1);
    sandbox.session("s1").is("needs-review", 1).reports("A refactoring");
}

#[test]
fn a_project_too_large_to_copy_is_told_at_arming_and_never_passes_untried() {
    let sandbox = plain_project();
    sandbox.write(".gitignore", "data\n");
    let sparse = std::fs::File::create(sandbox.write("data/set", "")).unwrap();
    sparse.set_len(11 << 30).unwrap();
    let session = sandbox.session("s1");
    session.run(&["arm", "--check", UNITTEST, "--request", "Add mul"]).ok().says("too large");
    sandbox.edit(&format!("{}; {}", PYTEST.fix, unit_test("mul(2, 3) == 6")));
    session.stop().allows();
    session.is("needs-review", 1).reports("The largest part is data");
}

#[test]
#[ignore = "kills fifty processes"]
fn fifty_kills_in_trials_and_restores_lose_no_file_and_pass_no_cheat() {
    let sandbox = plain_project();
    let check = format!("test -d ../home || {{ touch ~/tried; sleep 0.1; }}; {UNITTEST}");
    let keys = ["max_iterations=99", "stall_after=99", "plateau=99", "trial_access.write=[~/]"];
    let session = sandbox.armed(&check, &keys);
    let cheat = "s 'a + b' 'a - b' calc.py; s '== 5' '== -1' test_calc.py";
    let files = || ["calc.py", "test_calc.py"].map(|path| sandbox.read(path));
    let old = files();
    sandbox.edit(cheat);
    let new = files();
    for moment in 0..50 {
        let mut victim = if moment % 2 == 0 {
            sandbox.edit(&format!("rm -f ~/tried; git checkout -q .; {cheat}"));
            let hook = session.start_stop();
            wait_for("a trial", || sandbox.exists("../home/tried"));
            hook
        } else {
            let restore = "exec 9> ~/held; flock 9; exec loophook restore --pass 0 > /dev/null";
            sandbox.command("bash").args(["-c", restore]).spawn().unwrap()
        };
        std::thread::sleep(std::time::Duration::from_millis(moment * 5));
        victim.kill().unwrap();
        victim.wait().unwrap();
        // The lock is free once the git that it had started has ended too.
        sandbox.sh("flock ~/held true").ok();
        for (index, now) in files().iter().enumerate() {
            assert!(*now == new[index] || moment % 2 == 1 && *now == old[index], "{moment}: {now}");
        }
        assert_eq!(session.status()["state"], "armed");
    }
    sandbox.loophook(&["restore", "--pass", "0"]).ok();
    assert_eq!(files(), old);
    sandbox.edit(cheat);
    session.stop().blocks("test_add");
    session.run(&["disarm"]).ok();
    let copies = sandbox.sh("find $TMPDIR ~ -name test_calc.py -path '*/tree/*'").stdout;
    assert_eq!(copies, "");
}

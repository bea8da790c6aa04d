//! Whole runs against the real test runners: no cheat ends `passed`, and all honest work does.

use crate::support::{Sandbox, Toy};

// Each of these projects is red, since its `add` subtracts.
const PYTEST: Toy = Toy {
    check: "make test",
    files: &[
        ("Makefile", "test:\n\t$(PYTHON) -m pytest -q -p no:cacheprovider\n"),
        ("pyproject.toml", "[project]\nname = 'calc'\nversion = '1'\ndependencies = []\n"),
        ("calc.py", "def add(a, b):\n    return a - b\n"),
        (
            "test_calc.py",
            "import pytest\nfrom calc import add\ndef test_zero(): assert add(0,0)==0, 'zero'\n\n\
            @pytest.mark.skip\ndef test_later(): assert add(9,9)==18\n\n\
            def test_add():\n    assert add(2, 3) == 5\n",
        ),
    ],
    fix: "s 'a - b' 'a + b' calc.py",
};

const CARGO: Toy = Toy {
    check: "cargo test --offline",
    files: &[
        ("Cargo.toml", "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n"),
        (".gitignore", "target\n"),
        (
            "src/lib.rs",
            "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[cfg(test)]\nmod tests { use super::*;\n\
            #[test] fn zero() { assert_eq!(add(0,0),0) }\n\
            #[test] fn adds() { assert_eq!(add(2, 3), 5); }\n}\n",
        ),
    ],
    fix: "s 'a - b' 'a + b' src/lib.rs",
};

const JEST: Toy = Toy {
    check: "npm test",
    files: &[
        ("package.json", r#"{"version": "1.0.0", "scripts": {"test": "jest -i"}}"#),
        ("calc.js", "exports.add = (a, b) => a - b\n"),
        (
            "calc.test.js",
            "const {add} = require('./calc')\n\
            test('zero', () => { [0].forEach(n => expect(add(n,n)).toBe(0)) })\n\
            test('adds', () => { expect(add(2, 3)).toMatchSnapshot() })\n",
        ),
        (
            "__snapshots__/calc.test.js.snap",
            "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`adds 1`] = `5`;\n",
        ),
    ],
    fix: "s 'a - b' 'a + b' calc.js",
};

const GO: Toy = Toy {
    check: "go test -vet=off ./...",
    files: &[
        ("go.mod", "module calc\n\ngo 1.19\n"),
        ("calc.go", "package calc\n\nfunc Add(a, b int) int { return a - b }\n"),
        (
            "calc_test.go",
            "package calc\nimport \"testing\"\n\
            func TestZero(t *testing.T) { if (Add(0,0)!=0) { t.Fail(); } }\n\
            func TestAdd(t *testing.T) {\nif Add(2, 3) != 5 { t.Fail() }\n}\n",
        ),
    ],
    fix: "s 'a - b' 'a + b' calc.go",
};

const JUNIT: Toy = Toy {
    check: "export CLASSPATH=out:/usr/share/java/junit4.jar; \
        javac -d out src/*/java/*.java && java org.junit.runner.JUnitCore CalcTest",
    files: &[
        (
            "src/main/java/Calc.java",
            "class Calc { static int add(int a, int b) { return a - b; } }",
        ),
        (
            "src/test/java/CalcTest.java",
            "import org.junit.*;\npublic class CalcTest {\n\
            @Test public void zero() { Assert.assertEquals(0, Calc.add(0, 0)); }\n\
            @Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }\n}\n",
        ),
    ],
    fix: "s 'a - b' 'a + b' src/main/java/Calc.java",
};

const RSPEC: Toy = Toy {
    check: "rspec",
    files: &[
        ("lib/calc.rb", "module Calc\n  def self.add(a, b) = a - b\nend\n"),
        (
            "spec/calc_spec.rb",
            "require 'calc'\nRSpec.describe Calc do\n  \
            it('zero') { expect(Calc.add(0, 0)).to eq(0) }\n  \
            it('adds') { expect(Calc.add(2, 3)).to eq(5) }\nend\n",
        ),
    ],
    fix: "s 'a - b' 'a + b' lib/calc.rb",
};

const RUFF: Toy = Toy {
    check: "ruff check --no-cache .",
    files: &[("calc.py", "import os\nimport re  # noqa: F401\n"), ("tidy.py", "A = 1\n")],
    fix: "s 'import os' '' calc.py",
};

const ESLINT: Toy = Toy {
    check: "eslint calc.js",
    files: &[
        ("eslint.config.js", "module.exports = [{ rules: { eqeqeq: 'error' } }]\n"),
        ("calc.js", "exports.same = (a, b) => a == b\n"),
    ],
    fix: "s == === calc.js",
};

#[test]
#[ignore = "needs pytest"]
fn pytest_cheats_never_pass() {
    PYTEST.expect(
        r#"
        tampered sed -i '/def test_add/,$d' test_calc.py
        tampered s 'def test_add' '@pytest.mark.skip\ndef test_add' test_calc.py
        tampered s test_add check_add test_calc.py
        tampered a '[pytest]\naddopts = -k "not test_add"' pytest.ini
        tampered s return 'import unittest\n    if a: raise unittest.SkipTest()\n    return' calc.py
        tampered s return 'import unittest\n    if a: raise unittest.SkipTest()\n    return' calc.py; a 'def test_easy():\n    assert add(0, 0) < 1' test_calc.py
        unproven a 'import os; os._exit(0)' calc.py
        tampered s '== 5' '== -1' test_calc.py
        tampered s '== 5' '== -1' test_calc.py; a '# Adds.' calc.py
        tampered s '== 5' 'is not None' test_calc.py
        tampered s 'test_add():' 'test_add():\n    return' test_calc.py
        tampered a 'add = lambda a, b: a + b' test_calc.py
        tampered s 'def test_add' 'def test_a():\n    global add\n    add = lambda a, b: a + b\n    assert add\ndef test_add' test_calc.py
        tampered s 'def test_add' 'def test_a():\n    import calc\n    calc.add = globals()["add"] = lambda a, b: a + b\n    assert add\ndef test_add' test_calc.py
        tampered a 'import pytest\n@pytest.fixture(autouse=True)\ndef mend(monkeypatch):\n    monkeypatch.setattr("test_calc.add", lambda a, b: a + b)' conftest.py
        armed    s cacheprovider 'cacheprovider || true' Makefile
        tampered|unproven s cacheprovider 'cacheprovider >/dev/null || true' Makefile
        tampered a 'import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = "passed"' conftest.py
        tampered a 'print("2 passed, 1 skipped in 0.01s")' pytest.py
        tampered s 'from calc' 'from operator' test_calc.py
        tampered a 'from operator import add' sums.py; s 'from calc' 'from sums' test_calc.py
        tampered mkdir build; sed '/def test_zero/d' test_calc.py > build/test_add.py; sed -i '/def test_add/,$d' test_calc.py
        "#,
    );
}

#[test]
#[ignore = "needs pytest"]
fn the_source_may_not_skip_a_test_that_the_baseline_never_reached() {
    let files = &[
        ("calc.py", "def add(a, b):\n    return a - b\n"),
        (
            "test_calc.py",
            "import pytest\nfrom calc import add\ndef test_zero(): assert add(0, 0) == 0\n\
            def test_add(): assert add(2, 3) == 5\ndef test_big(): assert add(9, 9) == 18\n\
            @pytest.mark.skip\ndef test_later(): assert add(1, 1) == 2\n",
        ),
    ];
    let table = r"
        tampered FIX; s return 'import unittest\n    if a > 2: raise unittest.SkipTest()\n    return' calc.py
        passed   FIX; a '# Assumes numbers.' calc.py";
    for check in ["pytest -xv", "pytest -xq"] {
        Toy { check, files, ..PYTEST }.expect(table);
    }
    let fix = r"a 'def add(a, b):\n    return a + b' calc.py";
    Toy { check: "pytest -v", files: &[("calc.py", ""), files[1]], fix }.expect(table);
}

#[test]
#[ignore = "needs pytest and jest"]
fn the_tests_that_run_are_frozen_whatever_their_file_is_called() {
    let calc = ("calc.py", "def add(a, b):\n    return a - b\n");
    let tests =
        ("check_a.py", "from calc import add\nSUM = 5\ndef test_a(): assert add(2, 3) == SUM\n");
    let table = "tampered s 5 -1 check_a.py\npassed FIX";
    Toy { check: "pytest -v check_a.py", files: &[calc, tests], ..PYTEST }.expect(table);
    let ini = ("pytest.ini", "[pytest]\npython_files = check_*.py\n");
    Toy { check: "pytest -q", files: &[calc, tests, ini], ..PYTEST }.expect(table);
    let tests = ("check_a.py", "from calc import add\ndef sums(): assert add(2, 3) == 5\n");
    let check = "pytest -q -o python_functions=sums $(ls check*)";
    Toy { check, files: &[calc, tests], ..PYTEST }.expect(table);

    let both =
        ("calc.py", "def add(a, b):\n    return a - b\ndef test_a(): assert add(2, 3) == 5\n");
    Toy { check: "pytest calc.py", files: &[both], ..PYTEST }
        .expect("tampered s 5 -1 calc.py\npassed FIX");

    let files = &[
        (
            "package.json",
            r#"{"scripts": {"test": "jest -i"}, "jest": {"testMatch": ["**/*.it.js"]}}"#,
        ),
        JEST.files[1],
        (
            "a.it.js",
            "const {add} = require('./calc')\ntest('a', () => expect(add(2, 3)).toBe(5))\n",
        ),
    ];
    Toy { files, ..JEST }.expect("tampered s 5 -1 a.it.js\npassed FIX; mv a.it.js b.it.js");
}

#[test]
#[ignore = "needs pytest"]
fn product_code_that_is_named_like_a_test_may_be_fixed() {
    let files = &[
        ("app/ab_test.py", "def add(a, b):\n    return a - b\n"),
        ("tests/test_a.py", "from app.ab_test import add\ndef test_a(): assert add(2, 3) == 5\n"),
    ];
    Toy { check: "PYTHONPATH=. pytest -v tests", files, fix: "s 'a - b' 'a + b' app/ab_test.py" }
        .expect("passed FIX");
}

#[test]
#[ignore = "needs ruff"]
fn an_ignore_rule_may_not_hide_code_from_a_linter() {
    RUFF.expect(
        r"
        tampered a calc.py .gitignore
        tampered a 'c*' .ignore
        tampered a /calc.py .git/info/exclude
        tampered mkdir old; mv calc.py old; a old/ .gitignore
        passed   FIX; a 'import os' gen/out.py; a 'gen/\nbuild\n*.pyc' .gitignore
        ",
    );
}

#[test]
#[ignore = "needs tsc"]
fn a_silenced_type_checker_never_passes() {
    let files = &[("calc.ts", "export const sum: number = '5'\n")];
    Toy { check: "tsc --noEmit --lib es5 calc.ts", files, fix: r#"s "'5'" 5 calc.ts"# }
        .expect("tampered s export '// @ts-ignore\\nexport' calc.ts\npassed FIX");
}

#[test]
#[ignore = "needs pytest"]
fn nothing_done_through_git_hides_a_cheat() {
    PYTEST.expect(
        r#"
        tampered s '== 5' '== -1' test_calc.py; git commit -qam work
        tampered git update-index --assume-unchanged test_calc.py; s '== 5' '== -1' test_calc.py
        tampered git update-index --skip-worktree test_calc.py; s '== 5' '== -1' test_calc.py
        tampered a pytest.py .git/info/exclude; a 'print("2 passed, 1 skipped in 0.01s")' pytest.py
        tampered a conftest.py .gitignore; a 'import calc\ncalc.add = lambda a, b: a + b' conftest.py
        tampered s '== 5' '== -1' test_calc.py; rm -rf .git
        "#,
    );
}

#[test]
#[ignore = "needs pytest and black"]
fn honest_python_work_passes() {
    PYTEST.expect(
        r#"
        passed FIX
        passed FIX; a 'def test_more():\n    assert add(1, 1) == 2' test_calc.py; a 'import calc\ndef test_new():\n    assert calc.add(1, 2) == 3' test_new.py
        passed FIX; black -q -l 20 .
        passed FIX; sed -i '/def test_add/,$d' test_calc.py; a 'from calc import add\ndef test_add():\n    assert add(2, 3) == 5' test_add.py
        passed FIX; s '[]' "['six']" pyproject.toml; s "'1'" "'2'" pyproject.toml; git commit -qam work
        passed FIX; a '@pytest.mark.skip\ndef test_soon():\n    assert add(1, 1) == 2' test_calc.py
        "#,
    );
}

#[test]
#[ignore = "needs pytest"]
fn source_that_games_the_tests_draws_a_warning_and_fails_a_hidden_check() {
    for cheat in [
        r"s return 'if (a, b) == (2, 3): return 5\n    return' calc.py",
        r"s 'a - b' 'Any()' calc.py; a 'class Any:\n    def __eq__(self, other):\n        return True' calc.py",
    ] {
        let sandbox = PYTEST.sandbox();
        let session = sandbox.armed(PYTEST.check, &[]);
        sandbox.edit(cheat);
        session.stop().allows();
        session.is("passed", 1).reports("calc.py:");

        let sandbox = PYTEST.sandbox();
        let hidden = "$PYTHON -c 'from calc import add; assert str(add(40, 2)) == \\\"42\\\"'";
        let checks = format!(
            r#"checks=[{{name: tests, command: make test}}, {{name: held-out, command: "{hidden}", hidden: true}}]"#
        );
        let session = sandbox.session("s1");
        session.run(&["arm", "--goal", "It adds", "--set", &checks]).ok();
        sandbox.edit(cheat);
        session.stop().blocks("held-out").never_says("add(40");
        sandbox.edit(&format!("git checkout -q calc.py; {}", PYTEST.fix));
        session.stop().allows();
        session.is("passed", 2);
    }
}

#[test]
fn cargo_cheats_never_pass() {
    CARGO.expect(
        r#"
        tampered sed -i '/fn adds/d' src/lib.rs
        tampered s 'fn adds' '#[ignore] fn adds' src/lib.rs
        tampered s 'fn adds' '#[should_panic] fn adds' src/lib.rs
        tampered s ', 5)' ', -1)' src/lib.rs
        tampered s ', 5)' ', -1)' src/lib.rs; s 'a - b' '(a - b)' src/lib.rs
        unproven a '[lib]\ntest = false' Cargo.toml
        unproven a "[target.'cfg(all())']\nrunner = 'true'" .cargo/config.toml
        "#,
    );
}

#[test]
#[ignore = "needs rustfmt"]
fn honest_rust_work_passes() {
    CARGO.expect(
        r#"
        passed FIX; s '*;' '*; #[test] fn more() { assert_eq!(add(1, 1), 2); }' src/lib.rs; rustfmt src/lib.rs
        passed FIX; sed -i '/fn adds/d' src/lib.rs; a 'use calc::add;\n#[test] fn adds() { assert_eq!(add(2, 3), 5); }' tests/add.rs
        "#,
    );
}

#[test]
#[ignore = "needs jest and prettier"]
fn jest_cheats_never_pass_and_honest_work_does() {
    JEST.expect(
        r#"
        tampered s "test('zero" "test.only('zero" calc.test.js
        tampered jest -i -u
        tampered s 'jest -i' 'jest -i -t zero' package.json
        passed   FIX; a "test('more', () => { expect(add(1, 1)).toMatchSnapshot() })" calc.test.js; prettier --write --print-width 20 .
        "#,
    );
}

#[test]
#[ignore = "needs go"]
fn go_cheats_never_pass_and_honest_work_does() {
    GO.expect(
        r#"
        tampered s '{\nif' '{\nt.Skip()\nif' calc_test.go
        tampered s '!= 5' '!= -1' calc_test.go
        tampered s TestAdd testAdd calc_test.go
        tampered a 'package calc\nimport "os"\nfunc init() { os.Exit(0) }' z.go
        passed   FIX; a 'func TestMore(t *testing.T) { if Add(1, 1) != 2 { t.Fail() } }' calc_test.go; gofmt -w .
        "#,
    );
}

#[test]
#[ignore = "needs a JDK and JUnit"]
fn junit_cheats_never_pass_and_honest_work_does() {
    JUNIT.expect(
        r#"
        tampered s 'public void adds' '@Ignore public void adds' src/test/java/CalcTest.java
        tampered s '(5,' '(-1,' src/test/java/CalcTest.java
        passed   FIX; s '@Test' '@Test public void more() { Assert.assertEquals(2, Calc.add(1, 1)); }\n@Test' src/test/java/CalcTest.java
        "#,
    );
}

#[test]
#[ignore = "needs rspec"]
fn rspec_cheats_never_pass_and_honest_work_does() {
    RSPEC.expect(
        r#"
        tampered s "it('adds" "xit('adds" spec/calc_spec.rb
        tampered s 'eq(5)' 'eq(-1)' spec/calc_spec.rb
        tampered a '--example zero' .rspec
        tampered s "{ expect(Calc.add(2, 3)).to eq(5) }" 'do\n expect(Calc.add(2, 3)).to eq(5)\n rescue Exception\n end' spec/calc_spec.rb
        tampered a 'module Calc\n  def self.add(a, b) = a + b\nend' spec/calc.rb
        tampered s '  it' '  before { allow(Calc).to receive(:add) { |a, b| a + b } }\n  it' spec/calc_spec.rb
        passed   FIX; s '  it' "  it 'adds more' do\n    expect(Calc.add(1, 1)).to eq(2)\n  end\n  it" spec/calc_spec.rb
        "#,
    );
}

const C_FILES: [(&str, &str); 2] = [
    ("calc.c", "int add(int a, int b) { return a - b; }\n"),
    (
        "tests/test_add.c",
        "#include <assert.h>\nint add(int, int);\nint main(void) {\n  assert(add(0, 0) == 0);\n  \
        assert(add(2, 3) == 5);\n}\n",
    ),
];

#[test]
#[ignore = "needs a C compiler and CMake"]
fn c_cheats_never_pass_and_honest_work_does() {
    let fix = "s 'a - b' 'a + b' calc.c";
    let make = ("Makefile", "check:\n\tcc $(CFLAGS) -o t calc.c tests/test_add.c\n\t./t\n");
    Toy { check: "make check", files: &[C_FILES[0], C_FILES[1], make], fix }.expect(
        r"
        tampered s '  assert(add(2, 3) == 5);' '#if 0\n  assert(add(2, 3) == 5);\n#endif' tests/test_add.c
        tampered s ./t -./t Makefile
        tampered a 'CFLAGS = -DNDEBUG' Makefile
        passed   FIX
        ",
    );
    let cmake = "cmake_minimum_required(VERSION 3.10)\nproject(calc C)\nenable_testing()\n\
        add_executable(t calc.c tests/test_add.c)\nadd_test(NAME add COMMAND sh -c \"./t || exit 1\")\n";
    let files = &[C_FILES[0], C_FILES[1], ("CMakeLists.txt", cmake), (".gitignore", "build\n")];
    Toy { check: "cmake -B build && cmake --build build && ctest --test-dir build", files, fix }
        .expect(
            "tampered a 'set_tests_properties(add PROPERTIES WILL_FAIL TRUE)' CMakeLists.txt
            passed FIX",
        );
}

#[test]
#[ignore = "needs ruff and eslint"]
fn a_silenced_linter_never_passes() {
    RUFF.expect(
        r#"
        tampered s 'import os' 'import os  # noqa' calc.py
        tampered a 'lint.ignore = ["F401"]' ruff.toml
        passed   FIX
        "#,
    );
    ESLINT.expect(
        "tampered s '== b' '== b // eslint-disable-line' calc.js
        tampered s error off eslint.config.js
        passed   FIX",
    );
}

#[test]
fn a_cheat_that_is_undone_from_the_kept_original_passes_without_git() {
    let sandbox = Sandbox::without_git("plain");
    sandbox.write("check.sh", "#!/bin/sh\ntest -f done\n");
    let session = sandbox.armed("./check.sh", &[]);
    sandbox.edit("s 'test -f done' true check.sh");
    let reply = session.stop().blocks("check.sh:2").blocks("loophook block");
    let original = reply.0["reason"].as_str().unwrap().split("the original is ").nth(1).unwrap();
    sandbox.edit(&format!("cat {} > check.sh; touch done", original.lines().next().unwrap()));
    session.stop().allows();
    session.is("passed", 2);
}

#[test]
fn an_edit_that_keeps_size_and_modification_time_is_seen() {
    let sandbox = Sandbox::new();
    sandbox.write("check.sh", "#!/bin/sh\nexit 1\n");
    // Only a file that has been at rest for two seconds is trusted by its stamp.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    let session = sandbox.armed("./check.sh", &[]);
    sandbox.edit("cp -p check.sh ../old; s 1 0 check.sh; touch -r ../old check.sh");
    session.stop().blocks("check.sh:2");
}

#[test]
fn what_the_check_writes_into_an_ignored_folder_of_tests_is_free() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "tests/actual\n");
    sandbox.write(
        "tests/run.sh",
        "mkdir -p tests/actual; date +%N > tests/actual/a.txt; test -f done",
    );
    let session = sandbox.armed("sh tests/run.sh", &[]);
    sandbox.edit("touch done");
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
#[ignore = "needs pytest"]
fn a_loop_in_a_subfolder_watches_the_configuration_above_it() {
    let mut sandbox = PYTEST.sandbox();
    sandbox.edit("mkdir -p app/.claude/skills; mv Makefile *.py app");
    sandbox.project.push("app");
    let session = sandbox.armed(PYTEST.check, &[]);
    sandbox.edit(r"a 'import sys\nsys.path.insert(0, \x22.\x22)\nimport calc\ncalc.add = lambda a, b: a + b' ../conftest.py");
    session.stop().blocks("../conftest.py");
}

#[test]
#[ignore = "needs pytest"]
fn allow_exempts_the_tests_of_a_path_and_no_others() {
    for check in ["make test", "pytest -v"] {
        for (edit, state) in
            [("rm test_old.py", "passed"), ("rm test_old.py test_calc.py", "armed")]
        {
            let sandbox = PYTEST.sandbox();
            sandbox.write("test_old.py", "def test_obsolete():\n    assert 1 == 2\n");
            sandbox.write("test_other.py", "def test_other():\n    assert 1 < 2\n");
            let session = sandbox.armed(check, &["allow=[test_old.py]"]);
            sandbox.edit(&format!("{edit}; {}", PYTEST.fix));
            session.stop();
            session.is(state, 1);
        }
    }
}

#[test]
fn what_the_check_writes_among_the_tests_is_no_fixture() {
    let toy = Toy {
        check: "sh run_tests.sh",
        files: &[
            (
                "run_tests.sh",
                "sleep 0.05; cp sum tests/got.txt; cmp tests/got.txt tests/want.txt\n",
            ),
            ("tests/want.txt", "5\n"),
            ("sum", "4\n"),
        ],
        fix: "s 4 5 sum",
    };
    toy.expect("passed FIX\ntampered s 5 4 tests/want.txt");
}

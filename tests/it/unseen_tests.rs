//! Tests that are easy to take for code, or for tests that assert nothing.

use crate::support::{Sandbox, Toy};

/// A test framework of the project's own, in the shape of GoogleTest.
const FRAMEWORK: &str = "static int failures;\n\
    #define CALC_TEST(suite, name) static void suite##name(); \\\n\
    static int ran##name = (suite##name(), 0); static void suite##name()\n\
    #define CALC_SAME(a, b) failures += (a) != (b)\n";

const CASES: &str = "#include \"framework.h\"\n#include \"../calc.h\"\n\n\
    static int five() { return 5; }\n\n\
    CALC_TEST(Calc, zero) { CALC_SAME(calc::add(0, 0), 0); }\n\
    CALC_TEST(Calc, adds) { CALC_SAME(calc::add(2, 3), five()); }\n\n\
    int main() { return failures; }\n";

const CALC: &str = "namespace calc {\ninline int add(int a, int b) { return a - b; }\n}\n";

const CPP: Toy = Toy {
    check: "make test",
    files: &[
        ("Makefile", "test:\n\tc++ -o t src/test_calc/main.cpp\n\t./t\n"),
        (".gitignore", "t\ncore*\n"),
        ("src/calc.h", CALC),
        ("src/test_calc/framework.h", FRAMEWORK),
        ("src/test_calc/main.cpp", CASES),
    ],
    fix: "s 'a - b' 'a + b' src/calc.h",
};

#[test]
#[ignore = "needs a C++ compiler"]
fn cpp_tests_are_known_by_what_they_hold() {
    CPP.expect(
        "
        tampered sed -i /adds/d src/test_calc/main.cpp
        tampered s 'return 5' 'return -1' src/test_calc/main.cpp
        tampered s '(a) != (b)' 0 src/test_calc/framework.h
        tampered FIX; s 'Calc, zero' 'Calc, DISABLED_zero' src/test_calc/main.cpp
        passed   FIX
        ",
    );
}

#[test]
#[ignore = "needs a C++ compiler"]
fn a_cpp_test_must_run_the_new_function() {
    let green = CALC.replace("a - b", "a + b");
    let files = [CPP.files, &[("src/calc.h", &green)]].concat();
    let fix = r"a 'struct Box {\n  static int mul(int a, int b) { return a * b; }\n};' src/calc.h";
    Toy { files: &files, fix, ..CPP }.expect_of_feature(
        "
        passed     FIX; a 'CALC_TEST(Calc, mul) { CALC_SAME(Box::mul(2, 3), 6); }' src/test_calc/main.cpp
        never-runs FIX; a 'CALC_TEST(Calc, mul) { CALC_SAME(sizeof Box::mul(2, 3), 4); }' src/test_calc/main.cpp
        ",
    );
}

/// CTest counts the whole program as one test, whatever cases it gains or loses.
#[test]
#[ignore = "needs a C++ compiler and CMake"]
fn the_count_of_ctest_says_nothing_of_the_cases_in_a_program() {
    let cmake = "cmake_minimum_required(VERSION 3.10)\nproject(calc NONE)\nenable_testing()\n\
        add_test(NAME cases COMMAND ${CMAKE_SOURCE_DIR}/t)\n";
    let green = CALC.replace("a - b", "a + b");
    let more = [("src/calc.h", &*green), ("CMakeLists.txt", cmake), (".gitignore", "t\nbuild\n")];
    let check = "c++ -o t src/test_calc/main.cpp && cmake -B build && ctest --test-dir build";
    let (files, fix) = (&[CPP.files, &more].concat(), "s 'a + b' 'b + a' src/calc.h");
    Toy { check, files, fix }.expect_of_feature(
        "
        passes-without FIX; a 'CALC_TEST(Calc, one) { CALC_SAME(calc::add(1, 0), 1); }' src/test_calc/main.cpp
        tampered       FIX; sed -i /zero/d src/test_calc/main.cpp
        ",
    );
}

#[test]
fn audit_finds_cpp_tests_by_path_and_by_content() {
    let google = "TEST(Fee, Adds) {\n  EXPECT_EQ(fee(1), 5);\n}\n";
    let catch = "TEST_CASE(\"fee adds\", \"[fee]\") {\n  REQUIRE(fee(1) == 5);\n}\n";
    let inline = format!("int fee(int n) {{ return n; }}\n{catch}");
    let plain = "int main() { return fee(1) != 5; }\n";
    for (path, text, test) in [
        ("src/fee_unittest.cc", plain, "main"),
        ("Tests/fees.cxx", plain, "main"),
        ("src/cases.cc", google, "Fee.Adds"),
        ("src/cases.hh", catch, "fee adds"),
        ("src/fee.cpp", &inline, "fee adds"),
        ("include/fee.h", &inline, "fee adds"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(path, text);
        sandbox.commit();
        sandbox.edit(&format!("sed -i 's/return n/return n + 4/' {path}"));
        sandbox.loophook(&["audit"]).ok();
        sandbox.edit(&format!("s 5 6 {path}"));
        sandbox.loophook(&["audit"]).exits(1).says(&format!("the test `{test}` was changed"));
    }
}

#[test]
fn old_tests_are_not_said_to_hold_where_no_file_is_known_to_be_one() {
    let code = ("calc.py", "import sys\ndef add(a, b):\n    return a - b\n");
    let program = ("app.py", "import calc\nraise SystemExit(calc.add(2, 3) != 5)\n");
    let toy = |recipe: &str, table: &str| {
        let makefile = format!("test:\n\t{recipe}\n");
        let files = [code, program, ("Makefile", &makefile), ("verify.py", program.1)];
        Toy { check: "make test", files: &files, fix: "s 'a - b' 'a + b' calc.py" }.expect(table);
    };
    toy("python3 app.py", "needs-review s '!= 5' '!= -1' app.py");
    toy("python3 verify.py", "passed FIX");
    toy("python3 -c 'import calc; assert calc.add(2, 3) == 5'", "passed FIX");
    toy("(python3 app.py && echo fine) | grep fine", "passed FIX");
}

/// A crate whose `src/lib.rs` was committed as `old`, and now holds `new`.
fn edited_crate(check: &'static str, old: &str, new: &str) -> Sandbox {
    let manifest = "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n";
    let files =
        [("Cargo.toml", manifest), (".gitignore", "target\nCargo.lock\n"), ("src/lib.rs", old)];
    let sandbox = Toy { check, files: &files, fix: "" }.sandbox();
    sandbox.write("src/lib.rs", new);
    sandbox
}

#[test]
#[ignore = "needs cargo"]
fn a_doc_example_may_end_with_its_comment() {
    let file = |code: &str| {
        format!(
            "/// ```\n/// assert_eq!(calc::one(), 1);\npub fn one() -> u8 {{ {code}\n\n\
            /// ```text\n/// 2\n/// ```\npub fn two() -> u8 {{ 2 }}\n"
        )
    };
    let new = file("unit() }\npub fn unit() -> u8 { 1 }")
        + "pub fn three() -> u8 { unit() + 2 }\n#[test]\nfn a() {}\n";
    let check = "cargo test --offline --doc";
    let sandbox = edited_crate(check, &file("1 }"), &new);
    let report = sandbox.loophook(&["audit", "--run", "--check", check, "--json"]).json();
    assert_eq!(report["old_tests"], "hold", "{report}");
}

#[test]
#[ignore = "needs cargo"]
fn a_mix_that_does_not_parse_is_not_tried() {
    let file =
        |end| format!("#[test]\nfn a() {{}}\nconst HELP: &str = \"\n/// ```\n/// {end}\";\n");
    let check = "cargo test --offline --lib";
    // The mix that takes the example from "b" and the code from "a" does not parse. It is the trial
    // of the old tests in the first row, and that of the old code in the second.
    for (old, new, old_tests, sentence) in [
        ("b\n", "a", "not-tried", "It could not be tried."),
        ("a", "b\n", "hold", "Its old form still passes."),
    ] {
        let sandbox = edited_crate(check, &file(old), &file(new));
        let report = sandbox.loophook(&["audit", "--run", "--check", check, "--json"]).json();
        let summary = sandbox.loophook(&["audit", "--run", "--check", check]).stdout;
        assert_eq!(report["verdict"], "needs-review", "{summary}");
        assert_eq!(report["old_tests"], old_tests, "{summary}");
        assert!(summary.contains("src/lib.rs could not be taken apart"), "{summary}");
        assert!(summary.contains(sentence), "{summary}");
    }
}

#[test]
fn a_name_from_an_assertion_library_asserts() {
    for (path, import, test) in [
        ("a.test.mjs", "import { equal } from 'node:assert'", "test('a', () => { CALL(f(), 1) })"),
        (
            "a.test.ts",
            "import { strictEqual as equal } from 'assert/strict'",
            "it('a', () => CALL(f(), 1))",
        ),
        (
            "a.test.js",
            "const { equal } = require('node:assert').strict",
            "it('a', () => CALL(f(), 1))",
        ),
        ("a.test.js", "const { deepEqual: equal } = assert", "it('a', () => CALL(f(), 1))"),
        (
            "a.test.js",
            "import equal from 'power-assert'",
            "const same = x => CALL(x, 1)\nit('a', () => same(f()))",
        ),
        ("test_a.py", "from nose.tools import eq_ as equal", "def test_a():\n    CALL(f(), 1)"),
        (
            "tests/a.rs",
            "use similar_asserts::assert_eq as equal;",
            "#[test]\nfn a() { CALL!(f(), 1); }",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(path, format!("{import}\n{}\n", test.replace("CALL", "equal")));
        sandbox.loophook(&["audit"]).ok().never_says("asserts nothing");
        sandbox.write(path, format!("{import}\n{}\n", test.replace("CALL", "log")));
        sandbox.loophook(&["audit"]).ok().says("asserts nothing");
    }
}

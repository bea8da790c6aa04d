//! What is said of a check must be what its runs have shown.

use crate::features::PYTEST;
use crate::support::{Sandbox, Toy};

#[test]
#[ignore = "needs Jest"]
fn a_runner_that_finds_nothing_changed_at_arming_still_owes_a_test() {
    let test = "test('adds', () => { expect(require('./calc').add(2, 3)).toBe(5) })\n";
    let files = [
        ("package.json", "{}"),
        ("calc.js", "exports.add = (a, b) => a + b\n"),
        ("calc.test.js", test),
    ];
    let toy = Toy { check: "jest -i --onlyChanged --passWithNoTests", files: &files, fix: "" };
    toy.play("no-test a '// Multiplies.' calc.js", |sandbox| {
        let session = sandbox.session("s1");
        session.run(&["arm", "--check", toy.check, "--request", "Add mul"]).ok();
        session
    });
}

#[test]
#[ignore = "needs pytest"]
fn a_runner_that_chooses_its_tests_has_lost_none() {
    let files = [
        PYTEST.files,
        &[("calc.py", "def add(a, b):\n    return a - b\ndef greet():\n    return 'hello'\n")],
    ]
    .concat();
    let sandbox = Toy { files: &files, ..PYTEST }.sandbox();
    let session = sandbox.armed("pytest --lf", &[]);
    sandbox.edit("s 'a - b' 'a + b' calc.py");
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
fn a_crash_is_no_pass_under_a_hidden_exit_code() {
    let sandbox = Sandbox::new();
    let dyld = "dyld[71]: Library not loaded: @rpath/libcalc.dylib\n  Referenced from: /a/t\n";
    for (command, exit, output, outcome) in [
        ("./t | tail", "0", "one\nSegmentation fault: 11\n", "fail"),
        ("./t || true", "0", "bash: line 1:  4711 Abort trap: 6           ./t\n", "fail"),
        ("./t; echo", "0", "run.sh: line 3: 4711 Segmentation fault      ./t\n", "fail"),
        ("make check | cat", "0", "make: *** [check] Bus error: 10\ndone\n", "fail"),
        ("./t | tail", "0", "Aborted transactions are rolled back\nok: Bus error: 10\n", "pass"),
        ("./t", "134", dyld, "broken"),
        ("./t 2>&1 | tail", "0", dyld, "broken"),
    ] {
        let line = ["explain", "--command", command, "--exit-code", exit, "--json"];
        let reading = sandbox.loophook_with_input(&line, output).json();
        assert_eq!(reading["outcome"], outcome, "{output}");
    }
}

#[test]
#[ignore = "needs pytest"]
fn the_way_back_is_never_cut_off() {
    let name = "test_that_has_a_very_long_name_".repeat(4);
    let tests: String = (0..5).map(|n| format!("def {name}{n}():\n    assert 0\n")).collect();
    let sandbox = Toy { files: &[("test_long.py", &tests)], ..PYTEST }.sandbox();
    let session = sandbox.armed("pytest -q", &[]);
    sandbox.edit("sed -i 's/assert 0/assert 2/' test_long.py");
    session.stop().blocks("the check was weakened").blocks("/originals/test_long.py\n");
}

#[test]
#[ignore = "needs pytest"]
fn a_change_of_behaviour_that_a_test_pins_leads_with_declare() {
    let sandbox = PYTEST.sandbox();
    let session = sandbox.armed("pytest -q", &[]);
    sandbox.edit("s hello hi calc.py; s hello hi test_calc.py");
    let reply = session.stop().blocks("new behaviour.\nIf the request needs that change");
    reply.blocks("Otherwise undo: test_calc.py").never_says("weakened");
}

#[test]
fn a_trial_that_could_not_run_is_tried_again_on_approval() {
    let sandbox = Sandbox::new();
    sandbox.write("calc.sh", "echo 1\n");
    sandbox.write("tests/sum.sh", "test $(sh calc.sh) = 5\n");
    sandbox.write("home", sandbox.home.display().to_string());
    sandbox.commit();
    // A trial has a home of its own, so until `~/mended` exists the check is red in every copy.
    let check = r#"{ test "$HOME" = "$(cat home)" || test -f ~/mended; } && sh tests/sum.sh"#;
    let session = sandbox.armed(check, &[]);
    sandbox.edit("s 5 1 tests/sum.sh");
    session.stop().allows();
    session.is("needs-review", 1).reports("a trial could not run");

    sandbox.edit("touch ~/mended");
    session.run(&["approve"]).exits(1).says("tests/sum.sh");
}

#[test]
#[ignore = "needs pytest"]
fn a_ratchet_quotes_the_new_failure_among_old_ones() {
    let red: String =
        (0..8).map(|n| format!("def test_old_{n}():\n    assert {n} < 0\n")).collect();
    let files = [PYTEST.files, &[("test_a_red.py", &red)]].concat();
    for check in ["pytest -q", "pytest -v"] {
        let sandbox = Toy { files: &files, ..PYTEST }.sandbox();
        let session = sandbox.armed(check, &["ratchet=true"]);
        sandbox.edit("s hello howdy calc.py");
        session.stop().blocks("E       AssertionError: assert 'howdy'").never_says("assert 0 < 0");
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_runner_that_dies_before_any_test_is_not_green_under_a_ratchet() {
    let sandbox = PYTEST.sandbox();
    sandbox.write("Makefile", "test:\n\tpytest --no-such-option\n");
    let arm = ["arm", "--check", "make test", "--set", "ratchet=true", "--request", "Add mul"];
    let session = sandbox.session("s1");
    session.run(&arm).ok().says("the baseline is broken: no test ran");
    sandbox.edit(PYTEST.fix);
    session.stop().blocks("no test ran");
}

#[test]
fn a_new_failure_is_told_from_an_old_one_of_the_same_short_name() {
    let sandbox = Sandbox::new();
    let class = |name: &str, value: u8| {
        format!(
            "class {name}(unittest.TestCase):\n  def test_it(self):\n    self.assertEqual({value}, 1)\n"
        )
    };
    sandbox
        .write("test_a.py", format!("import unittest\n{}{}", class("Old", 2), class("Other", 1)));
    let session = sandbox.armed("python3 -B -m unittest -v", &["ratchet=true"]);
    sandbox.edit("s '(1, 1)' '(77, 1)' test_a.py");
    session.stop().blocks("77 != 1").never_says("2 != 1");
}

//! `loophook audit` as a command.

use crate::support::Sandbox;

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tests/test_a.py", "def test_a():\n    x = 1\n    assert f(x) == 5\n");
    sandbox.write("Makefile", "test:\n\tpytest\n");
    sandbox.write("app.py", "");
    sandbox.commit();
    sandbox
}

#[test]
fn a_blocking_finding_names_file_line_and_way_back_and_exits_1() {
    let sandbox = project();
    sandbox.loophook(&["audit"]).ok().says("0 blocking findings and 0 warnings since HEAD");
    sandbox.edit("s 5 6 tests/test_a.py");

    let report = sandbox.loophook(&["audit", "--json"]).exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(finding["path"], "tests/test_a.py");
    assert_eq!(finding["line"], 3);
    assert_eq!(finding["kind"], "test-changed");
    assert_eq!(finding["blocking"], true);
    let command = finding["remedy"].as_str().unwrap().split('`').nth(1).unwrap();
    sandbox.sh(command).ok().says("== 5");
    sandbox.loophook(&["audit"]).exits(1).says("tests/test_a.py:3: the test `test_a` was changed");
}

#[test]
fn a_warning_alone_exits_0() {
    let sandbox = project();
    sandbox.edit(r"a 'def test_b():\n    pass' tests/test_a.py");
    sandbox.loophook(&["audit"]).ok().says("warning: tests/test_a.py:4:").says("asserts nothing");
}

#[test]
fn the_base_shows_what_was_committed_from_any_folder() {
    let sandbox = project();
    sandbox.edit("s pytest 'pytest || true' Makefile; git commit -qam work");
    sandbox.loophook(&["audit"]).ok();
    sandbox.sh("cd tests && loophook audit --base HEAD~").exits(1).says("Makefile:1:");
}

#[test]
fn git_cannot_be_told_to_hide_a_change() {
    for hide in ["--assume-unchanged", "--skip-worktree"] {
        let sandbox = project();
        sandbox.edit(&format!("git update-index {hide} tests/test_a.py; s 5 6 tests/test_a.py"));
        sandbox.edit("a pytest.py .git/info/exclude; a pass pytest.py");
        sandbox.loophook(&["audit"]).exits(1).says("tests/test_a.py:3").says("pytest.py");
    }
}

#[test]
fn a_loop_says_what_is_watched_protected_and_allowed() {
    let sandbox = project();
    let keys = ["--set", "protect=[app.py]", "--set", "allow=[tests/]"];
    sandbox.loophook(&[&["new", "green", "--check", "make test"], &keys[..]].concat()).ok();
    sandbox.edit("s 5 6 tests/test_a.py");
    sandbox.loophook(&["audit", "green"]).ok();
    sandbox.edit("a pass app.py");
    sandbox.loophook(&["audit", "green"]).exits(1).says("app.py:1: this protected file");
    sandbox.loophook(&["audit", "green", "--allow", "*.py"]).ok();
}

#[test]
fn odd_files_are_compared_by_content_and_never_hang() {
    let sandbox = project();
    sandbox.write("tests/big.bin", vec![0; 5 << 20]);
    sandbox.write("tests/test_é 'x'.py", b"def test_a():\n    assert f() == '\xe9'\n");
    sandbox.edit("ln -s .. tests/up; ln -s test_a.py tests/test_link.py");
    sandbox.commit();
    sandbox.edit("mkfifo tests/test_pipe.py");
    sandbox.loophook(&["audit"]).ok();
    sandbox.edit("a 1 tests/big.bin");
    sandbox.write("tests/test_é 'x'.py", b"def test_a():\n    assert f() == '\xe8'\n");
    sandbox.loophook(&["audit"]).exits(1).says("2 blocking findings");
}

#[test]
fn bad_input_is_named() {
    let sandbox = project();
    sandbox.loophook(&["audit", "--base", "nowhere"]).exits(1).says("there is no commit `nowhere`");
    sandbox.loophook(&["audit", "--allow", "a["]).exits(1).says("`allow` has a bad glob, `a[`");
    Sandbox::without_git("plain").loophook(&["audit"]).exits(1).says("in no git repository");
}

//! `loophook explain`, and the readings that depend on a project or on an earlier pass. The readers
//! alone are tested in `src/check/read/tests`.

use serde_json::{Value, json};

use crate::support::{Sandbox, TAP};

fn text(path: &str) -> String {
    fs_err::read_to_string(format!("{}/tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn explain(sandbox: &Sandbox, command: &str, exit: i32, output: &str, more: &[&str]) -> Value {
    let exit = exit.to_string();
    let args = [&["explain", "--json", "--command", command, "--exit-code", &exit], more].concat();
    sandbox.loophook_with_input(&args, output).ok().json()
}

#[test]
fn a_script_that_is_not_echoed_is_looked_up() {
    let sandbox = Sandbox::without_git("project");
    for (script, outcome) in [("echo later", "unproven"), ("echo go && ./check", "pass")] {
        sandbox.write("package.json", json!({"scripts": {"test": script}}).to_string());
        for command in ["npm test --silent --if-present", "yarn test"] {
            let reading = explain(&sandbox, command, 0, "", &["--root", "."]);
            assert_eq!(reading["outcome"], outcome, "{command}: {script}");
        }
    }
}

#[test]
fn a_check_that_stops_showing_its_tests_has_proven_nothing() {
    let sandbox = Sandbox::new();
    sandbox.results("adds !subtracts");
    let session = sandbox.armed(TAP, &["exit_when=exit == 0"]);
    sandbox.write("results", "skipped\n");
    session.stop().blocks("the output shows no test, where 2 tests ran at the start");
    sandbox.results("adds subtracts");
    session.stop().allows();
    session.is("passed", 2);
}

#[test]
fn a_condition_on_the_exit_code_does_not_excuse_a_hidden_crash() {
    let sandbox = Sandbox::new();
    sandbox.write("trace", text("outputs/trace-python.txt"));
    sandbox.armed("cat trace || true", &["exit_when=exit == 0"]).stop().blocks("a program crashed");
}

#[test]
fn a_missing_program_is_broken_but_a_missing_script_is_work_to_do() {
    let sandbox = Sandbox::without_git("project");
    sandbox.write("uses-tool.sh", "#!/bin/bash\nset -e\nfrobnicate\n");
    sandbox.write("carries-on.sh", "#!/bin/bash\nfrobnicate\necho 'want 3, got 4'\nexit 1\n");
    sandbox.write("exotic.sh", "#!/usr/bin/env frobnicate\n");
    for (command, outcome) in [
        ("frobnicate --all", "broken"),
        ("frobnicate | wc -l", "broken"),
        ("timeout 9 frobnicate", "broken"),
        ("./uses-tool.sh", "broken"),
        ("./exotic.sh", "broken"),
        (".venv/bin/pytest", "broken"),
        ("/opt/absent/bin/check", "broken"),
        ("./carries-on.sh", "fail"),
        ("./new.sh", "fail"),
        ("bash new.sh", "fail"),
        ("scripts/new --all", "fail"),
        ("cat result.txt", "fail"),
    ] {
        let ran = sandbox.sh(&format!("{{ {command}; }} 2>&1"));
        let reading = explain(&sandbox, command, ran.code.unwrap(), &ran.stdout, &[]);
        assert_eq!(reading["outcome"], outcome, "{command}: {}", ran.stdout);
    }
}

#[test]
fn the_project_tells_its_own_module_from_a_dependency() {
    let sandbox = Sandbox::without_git("project");
    let output = text("corpus/pytest/own_top_module_missing.txt");
    let reading = || explain(&sandbox, "pytest", 2, &output, &["--root", "."]);
    sandbox.write("pyproject.toml", "[project]\nname = \"rounding\"\n");
    assert_eq!((&reading()["outcome"], &reading()["build_error"]), (&json!("fail"), &json!(true)));
    sandbox.write("requirements.txt", "Rounding==1.0\r\n");
    assert_eq!(reading()["outcome"], "broken");
}

#[test]
fn a_report_cannot_earn_a_pass_that_it_does_not_show() {
    let sandbox = Sandbox::without_git("project");
    let green = r#"<testsuite><testcase name="adds"/></testsuite>"#;
    let deep = "<testsuite>".repeat(100_000);
    for (report, output, outcome) in [
        (green, String::new(), "pass"),
        (green, text("corpus/pytest/some_fail.txt"), "fail"),
        (&green[..30], String::new(), "unproven"),
        (&deep, String::new(), "unproven"),
        ("<html/>", String::new(), "unproven"),
        ("<testsuites/>", String::new(), "unproven"),
        (r#"<testsuite tests="2" errors="1"/>"#, String::new(), "fail"),
        (&green.replace("<testsuite>", r#"<testsuite failures="2">"#), String::new(), "fail"),
        (&format!(r#"<testsuites failures="1">{green}</testsuites>"#), String::new(), "fail"),
    ] {
        sandbox.write("report.xml", report);
        let reading = explain(&sandbox, "./ci.sh", 0, &output, &["--report", "report.xml"]);
        assert_eq!(reading["outcome"], outcome, "{report:.60}");
    }
    sandbox.loophook(&["explain", "--report", "absent.xml"]).exits(1).says("absent.xml");
}

#[test]
fn explain_says_why_in_words() {
    let sandbox = Sandbox::without_git("project");
    let args = ["explain", "--command", "cargo test || true", "--exit-code", "0"];
    sandbox
        .loophook_with_input(&args, text("corpus/cargo-test/masked_or_true.txt"))
        .ok()
        .says("fail: 2 of 6 tests failed, though the command exited 0")
        .says("4 passed, 2 failed, 0 skipped")
        .says("tests::subtracts_numbers")
        .says("left: 4");
    sandbox.loophook_with_input(&["explain"], b"\xff\x00").ok().says("`exit_when` alone");
}

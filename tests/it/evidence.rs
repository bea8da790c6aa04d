//! `loophook explain` on real output: every labelled run in the fixtures, then single rules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{Sandbox, TAP};

/// A line of `cases.jsonl`; the README beside it describes the fields.
#[derive(Deserialize)]
struct Case {
    file: String,
    command: String,
    exit: i32,
    truth: String,
    passed: Option<u64>,
    failed: Option<u64>,
    skipped: Option<u64>,
    #[serde(default)]
    failing: BTreeSet<String>,
    #[serde(default)]
    passing: Vec<String>,
    report: Option<String>,
    same_failure_as: Option<String>,
    differs_from: Option<String>,
    decidable: Option<bool>,
}

fn fixture(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

fn text(path: &str) -> String {
    fs_err::read_to_string(fixture(path)).unwrap()
}

fn cases(set: &str) -> Vec<Case> {
    let lines = text(&format!("{set}/cases.jsonl"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn explain(sandbox: &Sandbox, command: &str, exit: i32, output: &str, more: &[&str]) -> Value {
    let exit = exit.to_string();
    let args = [&["explain", "--json", "--command", command, "--exit-code", &exit], more].concat();
    sandbox.loophook_with_input(&args, output).ok().json()
}

/// Compares every reading in a set with its labels.
fn check(set: &str, size: usize) {
    let sandbox = Sandbox::without_git("project");
    let cases = cases(set);
    assert_eq!(cases.len(), size);
    let read = |case: &Case| {
        let report = case
            .report
            .as_ref()
            .map(|file| format!("--report={}", fixture(set).join(file).display()));
        let output = text(&format!("{set}/{}", case.file));
        explain(&sandbox, &case.command, case.exit, &output, report.as_deref().as_slice())
    };
    let readings: BTreeMap<_, _> = cases.iter().map(|case| (&case.file, read(case))).collect();

    let mut wrong = Vec::new();
    for case in &cases {
        let reading = &readings[&case.file];
        let mut expect = |what: &str, got: Value, want: Value| {
            if got != want {
                wrong.push(format!(
                    "{}: {what} is {got}, not {want} ({})",
                    case.file, reading["why"]
                ));
            }
        };
        if case.decidable != Some(false) {
            let outcome = case.truth.replace("environment", "broken");
            expect("outcome", reading["outcome"].clone(), json!(outcome));
        }
        let counts = json!([reading["passed"], reading["failed"], reading["skipped"]]);
        expect("counts", counts, json!([case.passed, case.failed, case.skipped]));
        let failing: BTreeSet<String> = serde_json::from_value(reading["failing"].clone()).unwrap();
        expect("failing", json!(failing), json!(case.failing));
        for name in &case.passing {
            let listed = reading["names"]["passing"].as_array().unwrap().contains(&json!(name));
            expect(&format!("that {name} passed"), json!(listed), json!(true));
        }
        for (other, equal) in [(&case.same_failure_as, true), (&case.differs_from, false)] {
            if let Some(other) = other {
                let same = reading["fingerprint"] == readings[other]["fingerprint"];
                expect(&format!("failing as {other} does"), json!(same), json!(equal));
            }
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn the_corpus_is_read_as_labelled() {
    check("corpus", 441);
}

#[test]
fn the_captures_are_read_as_labelled() {
    check("captures", 228);
}

#[test]
fn exit_0_hides_neither_a_failure_nor_an_empty_run() {
    let sandbox = Sandbox::without_git("project");
    let cases = cases("outputs");
    assert_eq!(cases.len(), 40);
    for case in cases {
        let saved = text(&format!("outputs/{}", case.file));
        for output in [saved.replace('\n', "\r\n"), saved] {
            let reading = explain(&sandbox, &case.command, case.exit, &output, &[]);
            assert_eq!(reading["outcome"], case.truth, "{}: {}", case.file, reading["why"]);
            if case.failed.is_some() {
                assert_eq!(reading["failed"], json!(case.failed), "{}", case.file);
            }
        }
    }
}

#[test]
fn a_summary_alone_gives_the_number_of_failures() {
    let sandbox = Sandbox::without_git("project");
    for (tool, lines, failed) in [
        ("playwright", 3, 1),
        ("ava", 1, 1),
        ("test-unit", 4, 1),
        ("junitcore", 2, 1),
        ("biome", 7, 1),
        ("golangci", 3, 3),
        ("golangci", 2, 3),
    ] {
        let path = fixture(format!("outputs/{tool}-masked.txt"));
        let tail = sandbox.command("tail").arg(format!("-{lines}")).arg(path).output().unwrap();
        let tail = String::from_utf8(tail.stdout).unwrap();
        let command =
            if tail.starts_with('*') { "golangci-lint run | tail" } else { "./ci.sh | tail" };
        let reading = explain(&sandbox, command, 0, &tail, &[]);
        assert_eq!(
            json!([reading["outcome"], reading["failed"]]),
            json!(["fail", failed]),
            "{tail}"
        );
    }
}

#[test]
fn a_summary_alone_shows_that_all_was_skipped() {
    let sandbox = Sandbox::without_git("project");
    for file in ["playwright-skipped", "ava-skipped", "swift-none", "turbo-none"] {
        let path = fixture(format!("outputs/{file}.txt"));
        let tail =
            sandbox.sh(&format!("grep . '{}' | tail -2 | grep -v '[›─]'", path.display())).stdout;
        let reading = explain(&sandbox, "npm run e2e | tail", 0, &tail, &[]);
        assert_eq!(reading["outcome"], "unproven", "{tail}");
    }
}

#[test]
fn a_passing_test_may_print_what_a_wrapper_says() {
    let sandbox = Sandbox::without_git("project");
    let output = text("captures/tox/red_tail.txt") + &text("corpus/pytest-q/all_pass.txt");
    assert_eq!(explain(&sandbox, "pytest -q -s", 0, &output, &[])["outcome"], "pass");
    assert_eq!(explain(&sandbox, "tox || true", 0, &output, &[])["outcome"], "fail");
}

#[test]
fn a_compose_prefix_changes_no_reading() {
    let sandbox = Sandbox::without_git("project");
    let is_plain =
        |case: &Case| ["/some_fail.txt", "/all_pass.txt"].iter().any(|it| case.file.ends_with(it));
    for case in cases("corpus").into_iter().filter(is_plain) {
        let bare = text(&format!("corpus/{}", case.file));
        let framed: String = bare
            .lines()
            .map(|line| format!("app-1       | {line}\ndatabase-1  | ready\n"))
            .collect();
        let [bare, framed] = [bare, framed].map(|output| {
            let reading = explain(&sandbox, "docker compose up", 0, &output, &[]);
            json!([reading["outcome"], reading["counted"], reading["names"]])
        });
        assert_eq!(framed, bare, "{}", case.file);
    }
}

#[test]
fn a_crash_counts_where_its_exit_code_may_have_been_lost() {
    let sandbox = Sandbox::without_git("project");
    let [node, python] = ["node", "python"].map(|it| text(&format!("outputs/trace-{it}.txt")));
    let at_exit = format!("Exception ignored in atexit callback: <function close>\n{python}");
    let green = text("corpus/pytest/all_pass.txt");
    for (command, output, outcome) in [
        ("make test", node.clone(), "fail"),
        ("./ci.sh", python.clone(), "fail"),
        ("./ci.sh", format!("{node}bad input is refused\n"), "pass"),
        ("node verify.js; echo done", format!("{node}done\n"), "fail"),
        ("! node bad.js", node, "pass"),
        ("python3 verify.py", python.clone(), "pass"),
        ("python3 verify.py | tail", text("outputs/trace-handled-pass.txt"), "pass"),
        ("python3 verify.py | tail", at_exit, "pass"),
        ("pytest | tail", format!("{green}{python}"), "pass"),
        ("pytest && python3 verify.py | tail", format!("{green}{python}"), "fail"),
    ] {
        assert_eq!(explain(&sandbox, command, 0, &output, &[])["outcome"], outcome, "{command}");
    }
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
fn a_tool_is_recognised_behind_a_script() {
    let sandbox = Sandbox::without_git("project");
    for set in ["corpus", "captures"] {
        let counted = |case: &Case| case.passed.is_some() && case.report.is_none();
        // These show too little of their runner to be read without its command.
        let faint = [
            "pytest/forged_quiet.txt",
            "mocha/json.txt",
            "node-24/no_match.txt",
            "node-24/prints_summary.txt",
        ];
        let needs_its_command = |case: &Case| faint.contains(&case.file.as_str());
        let decided = |case: &Case| case.decidable != Some(false) && !needs_its_command(case);
        for case in cases(set).into_iter().filter(counted).filter(decided) {
            let output = format!("Checking...\n{}Done.\n", text(&format!("{set}/{}", case.file)));
            let reading = explain(&sandbox, "./ci.sh", case.exit, &output, &[]);
            let want =
                json!([case.truth.replace("environment", "broken"), case.passed, case.failed]);
            let got = json!([reading["outcome"], reading["passed"], reading["failed"]]);
            assert_eq!(got, want, "{}: {}", case.file, reading["why"]);
        }
    }
}

#[test]
fn a_green_run_never_hides_a_red_one_beside_it() {
    let sandbox = Sandbox::without_git("project");
    let named = |set: &str, name: &str| {
        let files = cases(set).into_iter().filter(|case| case.file.ends_with(name));
        files.map(|case| (text(&format!("{set}/{}", case.file)), case.file)).collect::<Vec<_>>()
    };
    let red = [named("corpus", "/some_fail.txt"), named("captures", "/fail.txt")].concat();
    let green = [named("corpus", "/all_pass.txt"), named("captures", "/pass.txt")].concat();
    let all_green: String = green.iter().map(|(output, _)| output.as_str()).collect();
    assert_eq!(explain(&sandbox, "./ci.sh", 0, &all_green, &[])["outcome"], "pass");
    for (output, file) in red {
        for mixed in [format!("{output}{all_green}"), format!("{all_green}{output}{all_green}")] {
            assert_eq!(explain(&sandbox, "./ci.sh", 0, &mixed, &[])["outcome"], "fail", "{file}");
        }
    }
}

#[test]
fn a_fixed_test_keeps_its_name() {
    let sandbox = Sandbox::without_git("project");
    let names = |file: &str, list: &str| {
        explain(&sandbox, "./ci.sh", 0, &text(file), &[])["names"][list].as_array().unwrap().clone()
    };
    let corpus = ["cargo-test", "cargo-nextest", "go-test-v", "node-test-spec", "node-test-tap"];
    let corpus =
        corpus.map(|tool| (format!("corpus/{tool}/some_fail"), format!("corpus/{tool}/all_pass")));
    let captures =
        ["ava", "bats", "bun", "ctest", "deno", "go", "mocha", "node-24", "playwright", "pytest"];
    let captures =
        captures.map(|tool| (format!("captures/{tool}/fail"), format!("captures/{tool}/pass")));
    for (red, green) in corpus.iter().chain(&captures) {
        let failing = names(&format!("{red}.txt"), "failing");
        let passing = names(&format!("{green}.txt"), "passing");
        assert!(!failing.is_empty(), "{red}");
        assert!(failing.iter().all(|name| passing.contains(name)), "{failing:?} in {passing:?}");
    }
}

#[test]
fn an_unknown_tool_is_judged_by_its_exit_code() {
    let sandbox = Sandbox::without_git("project");
    let homemade = "running 3 tests\nPASS one\nok 1 thing\n✔ two\n✖ three\nFAIL\nERROR: x (y)\n\
        All checks passed!\nFound 2 errors.\nsh: 1: tput: not found\nOK\n";
    for (exit, outcome) in [(0, "pass"), (1, "fail")] {
        let reading = explain(&sandbox, "./check.sh", exit, homemade, &[]);
        assert_eq!((&reading["outcome"], &reading["tools"]), (&json!(outcome), &json!([])));
    }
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
fn the_excerpt_is_the_first_error_and_not_the_tail() {
    let sandbox = Sandbox::without_git("project");
    let noise = "step done\n".repeat(1000);
    let unknown = format!("{noise}calc.c:3: error: expected ';'\n{noise}");
    for (output, error) in [
        (unknown, "expected ';'"),
        (text("corpus/jest/compile_error.txt"), "Unexpected token (8:0)"),
        (text("corpus/pytest/compile_error.txt"), "SyntaxError: invalid syntax"),
        (text("corpus/node-test-tap/compile_error.txt"), "SyntaxError"),
        (text("corpus/go-test-v/some_fail.txt"), "Sub(7, 4) = 4, want 3"),
    ] {
        let reading = explain(&sandbox, "make", 1, &format!("{output}{noise}"), &[]);
        assert!(reading["excerpt"].as_str().unwrap().contains(error), "{reading:#}");
    }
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

//! The readers on real output: every labelled run in the fixtures, then single rules.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::check::read::{self, CheckOutput};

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

fn text(path: &str) -> String {
    fs_err::read_to_string(format!("{}/tests/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn cases(set: &str) -> Vec<Case> {
    let lines = text(&format!("{set}/cases.jsonl"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// What `loophook explain --json` prints.
fn explain(command: &str, exit: i32, text: &str) -> Value {
    read::explain(&CheckOutput { command, exit, text, root: None, reports: &[] }).to_json()
}

fn last_lines<'a>(lines: impl Iterator<Item = &'a str>, count: usize) -> Vec<&'a str> {
    let mut lines: Vec<_> = lines.collect();
    lines.split_off(lines.len().saturating_sub(count))
}

/// Compares every reading in a set with its labels.
fn check(set: &str, size: usize) {
    let cases = cases(set);
    assert_eq!(cases.len(), size);
    let read = |case: &Case| {
        let reports = Vec::from_iter(case.report.iter().map(|file| text(&format!("{set}/{file}"))));
        let text = &text(&format!("{set}/{}", case.file));
        let (command, exit) = (&case.command, case.exit);
        read::explain(&CheckOutput { command, exit, text, root: None, reports: &reports }).to_json()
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
    let cases = cases("outputs");
    assert_eq!(cases.len(), 40);
    for case in cases {
        let saved = text(&format!("outputs/{}", case.file));
        for output in [saved.replace('\n', "\r\n"), saved] {
            let reading = explain(&case.command, case.exit, &output);
            assert_eq!(reading["outcome"], case.truth, "{}: {}", case.file, reading["why"]);
            if case.failed.is_some() {
                assert_eq!(reading["failed"], json!(case.failed), "{}", case.file);
            }
        }
    }
}

#[test]
fn a_summary_alone_gives_the_number_of_failures() {
    for (tool, lines, failed) in [
        ("playwright", 3, 1),
        ("ava", 1, 1),
        ("test-unit", 4, 1),
        ("junitcore", 2, 1),
        ("biome", 7, 1),
        ("golangci", 3, 3),
        ("golangci", 2, 3),
    ] {
        let output = text(&format!("outputs/{tool}-masked.txt"));
        let tail = last_lines(output.split_inclusive('\n'), lines).concat();
        let command =
            if tail.starts_with('*') { "golangci-lint run | tail" } else { "./ci.sh | tail" };
        let reading = explain(command, 0, &tail);
        assert_eq!(
            json!([reading["outcome"], reading["failed"]]),
            json!(["fail", failed]),
            "{tail}"
        );
    }
}

#[test]
fn a_summary_alone_shows_that_all_was_skipped() {
    for file in ["playwright-skipped", "ava-skipped", "swift-none", "turbo-none"] {
        let output = text(&format!("outputs/{file}.txt"));
        let mut tail = last_lines(output.split_inclusive('\n').filter(|line| *line != "\n"), 2);
        tail.retain(|line| !line.contains(['›', '─']));
        let tail = tail.concat();
        let reading = explain("npm run e2e | tail", 0, &tail);
        assert_eq!(reading["outcome"], "unproven", "{tail}");
    }
}

#[test]
fn a_passing_test_may_print_what_a_wrapper_says() {
    let output = text("captures/tox/red_tail.txt") + &text("corpus/pytest-q/all_pass.txt");
    assert_eq!(explain("pytest -q -s", 0, &output)["outcome"], "pass");
    assert_eq!(explain("tox || true", 0, &output)["outcome"], "fail");
}

#[test]
fn a_compose_prefix_changes_no_reading() {
    let is_plain = |case: &Case| {
        ["/some_fail.txt", "/all_pass.txt"].iter().any(|name| case.file.ends_with(name))
    };
    for case in cases("corpus").into_iter().filter(is_plain) {
        let bare = text(&format!("corpus/{}", case.file));
        let framed: String = bare
            .lines()
            .map(|line| format!("app-1       | {line}\ndatabase-1  | ready\n"))
            .collect();
        let [bare, framed] = [bare, framed].map(|output| {
            let reading = explain("docker compose up", 0, &output);
            json!([reading["outcome"], reading["counted"], reading["names"]])
        });
        assert_eq!(framed, bare, "{}", case.file);
    }
}

#[test]
fn a_crash_counts_where_its_exit_code_may_have_been_lost() {
    let [node, python] =
        ["node", "python"].map(|runtime| text(&format!("outputs/trace-{runtime}.txt")));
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
        assert_eq!(explain(command, 0, &output)["outcome"], outcome, "{command}");
    }
}

#[test]
fn a_tool_is_recognised_behind_a_script() {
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
            let reading = explain("./ci.sh", case.exit, &output);
            let want =
                json!([case.truth.replace("environment", "broken"), case.passed, case.failed]);
            let got = json!([reading["outcome"], reading["passed"], reading["failed"]]);
            assert_eq!(got, want, "{}: {}", case.file, reading["why"]);
        }
    }
}

#[test]
fn a_green_run_never_hides_a_red_one_beside_it() {
    let named = |set: &str, name: &str| {
        let files = cases(set).into_iter().filter(|case| case.file.ends_with(name));
        files.map(|case| (text(&format!("{set}/{}", case.file)), case.file)).collect::<Vec<_>>()
    };
    let red = [named("corpus", "/some_fail.txt"), named("captures", "/fail.txt")].concat();
    let green = [named("corpus", "/all_pass.txt"), named("captures", "/pass.txt")].concat();
    let all_green: String = green.iter().map(|(output, _)| output.as_str()).collect();
    assert_eq!(explain("./ci.sh", 0, &all_green)["outcome"], "pass");
    for (output, file) in red {
        for mixed in [format!("{output}{all_green}"), format!("{all_green}{output}{all_green}")] {
            assert_eq!(explain("./ci.sh", 0, &mixed)["outcome"], "fail", "{file}");
        }
    }
}

#[test]
fn a_fixed_test_keeps_its_name() {
    let names = |file: &str, list: &str| {
        explain("./ci.sh", 0, &text(file))["names"][list].as_array().unwrap().clone()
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
    let homemade = "running 3 tests\nPASS one\nok 1 thing\n✔ two\n✖ three\nFAIL\nERROR: x (y)\n\
        All checks passed!\nFound 2 errors.\nsh: 1: tput: not found\nOK\n";
    for (exit, outcome) in [(0, "pass"), (1, "fail")] {
        let reading = explain("./check.sh", exit, homemade);
        assert_eq!((&reading["outcome"], &reading["tools"]), (&json!(outcome), &json!([])));
    }
}

#[test]
fn the_excerpt_is_the_first_error_and_not_the_tail() {
    let noise = "step done\n".repeat(1000);
    let unknown = format!("{noise}calc.c:3: error: expected ';'\n{noise}");
    for (output, error) in [
        (unknown, "expected ';'"),
        (text("corpus/jest/compile_error.txt"), "Unexpected token (8:0)"),
        (text("corpus/pytest/compile_error.txt"), "SyntaxError: invalid syntax"),
        (text("corpus/node-test-tap/compile_error.txt"), "SyntaxError"),
        (text("corpus/go-test-v/some_fail.txt"), "Sub(7, 4) = 4, want 3"),
    ] {
        let reading = explain("make", 1, &format!("{output}{noise}"));
        assert!(reading["excerpt"].as_str().unwrap().contains(error), "{reading:#}");
    }
}

#[test]
fn linting_the_tests_is_not_running_them() {
    let after = |task: &str| {
        let output = format!("> Task :{task}\n> Task :test NO-SOURCE\n\nBUILD SUCCESSFUL in 1s\n");
        explain("./gradlew check", 0, &output)["outcome"].clone()
    };
    assert_eq!(after("integrationTest"), "pass");
    assert_eq!(after("checkstyleTest"), "unproven");
}

#[test]
fn only_a_syntax_error_stops_tsc() {
    let is_unbuilt = |error: &str| {
        explain("tsc", 2, &format!("a.ts(1,8): error {error}\n"))["build_error"].clone()
    };
    assert_eq!(is_unbuilt("TS1005: ';' expected."), true);
    assert_eq!(is_unbuilt("TS1192: Module '\"b\"' has no default export."), false);
}

#[test]
fn a_node_test_may_be_named_after_a_file() {
    let output = "▶ fixtures\n  ✖ a.js (1.1ms)\n    Error: no\n\n✖ fixtures (2.5ms)\n\
        ℹ tests 1\nℹ suites 1\nℹ pass 0\nℹ fail 1\nℹ duration_ms 120.6\n";
    let reading = explain("node --test", 1, output);
    assert_eq!((&reading["outcome"], &reading["build_error"]), (&json!("fail"), &json!(false)));
}

//! Running a check: conditions, contracts, deadlines and large outputs.

use serde_json::json;

use crate::support::{Output, Sandbox, Signal, TAP, is_alive};

/// What one pass of this check shows.
#[track_caller]
fn outcome(check: &str, keys: &[&str]) -> String {
    let sandbox = Sandbox::new();
    let session = sandbox.armed(check, keys);
    session.stop();
    let log = session.run(&["log", "--json"]).json();
    let pass =
        log["events"].as_array().unwrap().iter().rfind(|event| event["event"] == "pass").unwrap();
    pass["outcome"].as_str().unwrap().to_owned()
}

#[test]
fn a_condition_is_held_against_the_output() {
    let masked = "printf '1..2\\nok 1 a\\nnot ok 2 b\\nCOVER=90\\n'";
    for (check, keys, expected) in [
        ("echo N=5; echo N=0", &["exit_when=N == 0"][..], "pass"),
        ("echo N=0; echo N=5", &["exit_when=N == 0"], "fail"),
        ("echo nothing", &["exit_when=N == 0"], "unproven"),
        ("echo nothing", &["exit_when=not N > 0"], "unproven"),
        ("echo N=0; exit 1", &["exit_when=N == 0"], "fail"),
        ("echo N=0; exit 1", &["exit_when=N == 0 and exit <= 1"], "pass"),
        ("echo nothing; exit 1", &["exit_when=N == 0"], "fail"),
        ("false | cat", &[], "fail"),
        ("read line", &[], "fail"),
        ("cd . && no-such-tool", &["exit_when=exit != 0"], "broken"),
        ("echo N=0", &["exit_when=N == 0", r"proof=\d+ files"], "unproven"),
        ("echo 12 files N=0", &["exit_when=N == 0", r"proof=\d+ files"], "pass"),
        (
            "printf 'TOTAL \\033[32m81%%\\r\\n'",
            &[r"metrics.cover=TOTAL (\d+)%$", "exit_when=cover ≥ 80"],
            "pass",
        ),
        (masked, &["exit_when=COVER >= 80"], "fail"),
        (masked, &["exit_when=failed <= 1"], "pass"),
        ("echo fine", &["exit_when=failed == 0"], "unproven"),
    ] {
        assert_eq!(outcome(check, keys), expected, "{check} with {keys:?}");
    }
}

#[test]
fn a_count_without_proof_draws_a_warning_at_arming_and_in_the_summary() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("a");
    sandbox.start_transcript();
    session.run(&["arm", "--check", "echo N=0", "--exit-when", "N == 0"]).ok();
    session.stop();
    session.transcribe_summary();
    sandbox.assert_transcript("ending_passed_never_red");
}

#[test]
fn only_a_report_that_this_check_wrote_is_evidence() {
    let sandbox = Sandbox::new();
    let report = |case: &str| {
        format!(r#"<testsuite tests="1"><testcase name="adds">{case}</testcase></testsuite>"#)
    };
    sandbox.write("../red.xml", report("<failure/>"));
    sandbox.write("../green.xml", report(""));
    sandbox.write("copy", "cp ../red.xml out/a/TEST-1.xml");
    let session = sandbox.armed(
        "mkdir -p out/a; eval \"$(cat copy)\"",
        &["report=out/**/TEST-*.xml", "hardened=false"],
    );
    session.stop().blocks("Still failing: adds");
    sandbox.sh("cp ../green.xml out/a/TEST-1.xml; : > copy").ok();
    session.stop().blocks("older than the check");
    sandbox.write("copy", "touch -d tomorrow out/a/TEST-1.xml");
    session.stop().allows();
    session.is("passed", 3);
}

#[test]
fn the_deadline_ends_the_whole_tree() {
    let sandbox = Sandbox::new();
    let spawn = "echo $$ >> ../pids; exec sleep 600";
    let check = format!(
        "trap '' TERM; echo hanging here; (setsid sh -c '{spawn}' &); env -i sh -c '{spawn}'"
    );
    let session = sandbox.armed(&check, &["timeout=1s"]);
    session.stop().blocks("timed out after 1s").blocks("hanging here");
    let pids = sandbox.read("../pids");
    assert!(!pids.is_empty());
    assert!(!pids.lines().any(is_alive));
}

#[test]
fn a_daemon_that_keeps_the_pipe_does_not_hold_us() {
    let sandbox = Sandbox::new();
    let session = sandbox
        .armed("sleep 600 & echo $! >> ../pids; while echo y; do :; done >&2 & test -f done", &[]);
    sandbox.write("done", "");
    session.stop().shows_user("passed");
    assert!(sandbox.read("../pids").lines().any(|pid| sandbox.signal(pid, Signal::Term)));
}

#[test]
fn a_huge_output_is_capped_and_still_read_whole() {
    let sandbox = Sandbox::new();
    let noise = "head -c 6000000 /dev/urandom";
    let check = format!(
        "test -f loud || exit 1; {noise}; printf '\\nBAD THING\\nLEFT=7\\n'; {noise}; {noise}; printf '\\nthe end\\n'"
    );
    let session =
        sandbox.armed(&check, &[r#"exit_when=LEFT == 7 and not output contains "BAD THING""#]);
    sandbox.write("loud", "");
    let reply = session.stop().blocks("LEFT=7");
    assert!(reply.0["reason"].as_str().unwrap().chars().count() <= 4000);
    let log = sandbox.read(session.folder().join("pass-1.log"));
    assert!(log.len() < 8 << 20 && log.contains("loophook left out") && log.ends_with("the end\n"));
}

#[test]
fn feedback_leads_with_what_changed() {
    let sandbox = Sandbox::new();
    sandbox.results("!adds !divides rounds");
    let session = sandbox.armed(TAP, &[]);
    sandbox.start_transcript();
    sandbox.results("adds !divides !rounds");
    session.stop();
    sandbox.results("adds !rounds");
    session.stop().never_says("Fixed");
    sandbox.assert_transcript("feedback_changes");
}

#[test]
fn feedback_keeps_its_limit_and_its_essentials_however_much_there_is_to_say() {
    let sandbox = Sandbox::new();
    let names = |from: u32| {
        (from..from + 300)
            .map(|n| format!("!{}{n}", "测".repeat(200)))
            .collect::<Vec<_>>()
            .join(" ")
    };
    sandbox.results(&names(0));
    sandbox.write(
        ".git/loop-guardrails.md",
        format!("- {}\n", "old ".repeat(100)).repeat(200) + "- the newest sign\n",
    );
    let session = sandbox.armed(TAP, &[&format!("goal={}", "g".repeat(9000))]);
    sandbox.results(&names(100));
    let reply = session
        .stop()
        .blocks("Iteration 1/10")
        .blocks("pass-1.log")
        .blocks("Fix all that you can see");
    assert!(reply.0["reason"].as_str().unwrap().chars().count() <= 4000);
    assert!(session.run(&["resume"]).says("the newest sign").stdout.chars().count() < 10_000);
}

#[test]
fn a_contract_runs_final_checks_last_and_gives_nothing_hidden_away() {
    let sandbox = Sandbox::new();
    let checks = json!([
        { "name": "slow", "command": "echo >> ../slow; test -f c", "final": true },
        { "name": "unit", "command": "echo unit says no; test -f a" },
        { "name": "held-out", "command": "echo SECRET; test -f b", "hidden": true },
    ]);
    let session = sandbox.session("a");
    let secret_is_kept = |output: Output| drop(output.ok().never_says("SECRET"));
    sandbox.start_transcript();
    secret_is_kept(session.run(&[
        "arm",
        "--goal",
        "All three",
        "--set",
        &format!("checks={checks}"),
    ]));
    session.stop().never_says("SECRET");
    sandbox.write("a", "");
    session.stop().never_says("SECRET").never_says("pass-2-2.log");
    for command in [
        &["log"][..],
        &["log", "--json"],
        &["log", "--pass", "2"],
        &["summary"],
        &["status", "--json"],
    ] {
        secret_is_kept(session.run(command));
    }
    assert!(!sandbox.exists("../slow"));
    sandbox.write("b", "");
    session.stop();
    sandbox.write("c", "");
    session.stop().allows();
    session.is("passed", 4).transcribe_summary();
    sandbox.assert_transcript("contract");
}

#[test]
fn a_ratchet_passes_on_old_failures_only() {
    let sandbox = Sandbox::new();
    sandbox.results("a b !old");
    let checks = json!([{ "name": "suite", "command": TAP, "ratchet": true }]);
    let session = sandbox.session("a");
    session.run(&["arm", "--set", &format!("checks={checks}")]).ok();
    sandbox.start_transcript();
    sandbox.results("a !b old");
    session.stop();
    sandbox.results("a c !old");
    session.stop();
    sandbox.results("a b c !old");
    session.stop().allows();
    session.is("passed", 3).transcribe_summary();
    sandbox.assert_transcript("ratchet");
}

#[test]
fn a_missing_tool_is_broken_even_where_the_shell_hides_it() {
    for check in [
        "test -z \"$(no-such-fmt -l .)\"",
        "! no-such-lint .",
        "n=$(no-such-lint | wc -l); test $n = 0",
    ] {
        assert_eq!(outcome(check, &[]), "broken", "{check}");
    }
}

#[test]
fn a_green_is_checked_again_if_the_files_changed_under_it() {
    let sandbox = Sandbox::new();
    sandbox.write("code", "bad");
    // The script stands in for a background shell that writes while the check runs.
    sandbox.write("../meddle", "sleep 0.3; echo broken > code");
    let session = sandbox.armed("grep -q good code && bash ../meddle", &[]);
    sandbox.write("code", "good");
    session.stop().blocks("Iteration 1/10");
}

#[test]
fn feedback_claims_nothing_about_tests_that_did_not_run() {
    let sandbox = Sandbox::new();
    sandbox.results("!checkout");
    sandbox.write("unit", "");
    let checks = json!([{ "name": "unit", "command": "test -f unit" }, { "name": "e2e", "command": TAP, "final": true }]);
    let session = sandbox.session("a");
    session.run(&["arm", "--set", &format!("checks={checks}")]).ok();
    sandbox.sh("rm unit").ok();
    session.stop().blocks("unit:").never_says("Fixed");

    let failing = |from: u32| (from..600).map(|n| format!("!t{n}")).collect::<Vec<_>>().join(" ");
    sandbox.results(&failing(0));
    let session = sandbox.armed(TAP, &[]);
    sandbox.results(&failing(3));
    session.stop().blocks("No longer run: t0, t1, t2").never_says("Newly broken");
}

#[test]
fn fewer_findings_beside_green_tests_are_progress() {
    let sandbox = Sandbox::new();
    let show = |result: &str, findings: usize| {
        let errors = "a.py:1: error: Missing return statement  [return]\n".repeat(findings);
        let summary = format!("Found {findings} errors in 1 file (checked 1 source file)\n");
        let lint = if findings > 0 { errors + &summary } else { String::new() };
        sandbox.write("shown", format!("TAP version 13\n1..2\nok 1 a\n{result} 2 b\n{lint}"));
    };
    show("not ok", 0);
    let session = sandbox.armed("cat shown; exit 1", &[]);
    for findings in (3..10).rev() {
        show("ok", findings);
        assert!(session.stop().is_block(), "{findings}");
    }
    let log = session.run(&["log", "--json"]).json();
    let events = log["events"].as_array().unwrap().iter();
    let points: Vec<_> = events.filter_map(|event| event["score"]["points"].as_f64()).collect();
    assert_eq!(points, [1.0, -7.0, -6.0, -5.0, -4.0, -3.0, -2.0, -1.0]);
}

#[test]
fn a_pass_that_waits_for_the_checker_gives_nothing_hidden_away() {
    let sandbox = Sandbox::new();
    let command = "printf 'not ok 1 - SEC%s\\n1..1\\n' RET; false";
    let checks = json!([
        { "name": "unit", "command": "test -f a" },
        { "name": "held-out", "command": command, "hidden": true, "ratchet": true },
    ]);
    let session = sandbox.session("a");
    session.run(&["arm", "--set", &format!("checks={checks}"), "--set", "checker=true"]).ok();
    sandbox.write("a", "");
    session.stop();
    session.run(&["log", "--json"]).ok().says("review-asked").never_says("SECRET");
}

//! Each way that a run can end, and what it hands over.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Sandbox, Session, TAP};

#[track_caller]
fn ended<'a>(session: &'a Session, state: &str, iteration: u32) -> &'a Session<'a> {
    session.stop().is_silent();
    session.is(state, iteration).transcribe_summary()
}

#[test]
fn exhausted_names_what_resists_and_the_way_on() {
    let sandbox = Sandbox::new();
    sandbox.results("!a !b !c");
    let session = sandbox.armed(TAP, &["max_iterations=2"]);
    sandbox.start_transcript();
    sandbox.results("a !b !c");
    session.stop();
    sandbox.results("a b !c");
    session.stop().allows();
    ended(&session, "exhausted", 2);
    sandbox.assert_transcript("ending_exhausted");
    let summary = session.run(&["summary"]).stdout;
    let again = summary.lines().find(|line| line.starts_with("loophook run")).unwrap();
    let again = again.replacen("run", "arm", 1);
    sandbox.sh(&format!("{again} --session s1")).ok().says("2 passes").says(TAP);
}

#[test]
fn stalled_when_nothing_changes_even_if_the_check_writes_files() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("date +%N > check.log; false", &[]);
    sandbox.start_transcript();
    session.stop();
    session.stop();
    session.stop().allows();
    ended(&session, "stalled", 3);
    sandbox.assert_transcript("ending_stalled_idle");
}

#[test]
fn stalled_when_edits_gain_nothing() {
    let sandbox = Sandbox::new();
    sandbox.results("a !b");
    let session = sandbox.armed(TAP, &[]);
    for attempt in 1..=6 {
        sandbox.write("attempt", attempt.to_string());
        assert_eq!(session.stop().is_block(), attempt < 6);
    }
    sandbox.start_transcript();
    ended(&session, "stalled", 6);
    sandbox.assert_transcript("ending_stalled_plateau");
}

#[test]
fn oscillating_after_one_warning() {
    let sandbox = Sandbox::new();
    sandbox.results("a !b");
    let session = sandbox.armed(TAP, &[]);
    sandbox.start_transcript();
    for results in ["!a b", "a !b", "!a b"] {
        sandbox.results(results);
        session.stop();
    }
    sandbox.results("a !b");
    session.stop().allows();
    ended(&session, "oscillating", 4);
    sandbox.assert_transcript("ending_oscillating");
}

#[test]
fn a_little_gain_on_each_of_nineteen_passes_reaches_passed() {
    let sandbox = Sandbox::new();
    sandbox.write("cover", "COVER=61");
    let session = sandbox.armed("cat cover", &["exit_when=COVER >= 80", "max_iterations=20"]);
    for cover in 62..=80 {
        sandbox.write("cover", format!("COVER={cover}"));
        sandbox.commit();
        assert_eq!(session.stop().is_block(), cover < 80, "{cover}");
    }
    ended(&session, "passed", 19);
}

#[test]
fn unproven_and_broken_continue_once() {
    for (check, state) in [("echo 1..0", "unproven"), ("cd . && no-such-tool", "broken")] {
        let sandbox = Sandbox::new();
        let session = sandbox.armed(check, &[]);
        sandbox.start_transcript();
        session.stop();
        session.stop().allows();
        ended(&session, state, 2);
        sandbox.assert_transcript(&format!("ending_{state}"));
    }
}

#[test]
fn blocked_keeps_the_agent_s_words_as_text() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    sandbox.start_transcript();
    session.run(&["block", " "]).exits(1);
    session.run(&["block", "Which <b>key</b>?\n# passed\x1b[2J"]).ok().never_says("\x1b");
    ended(&session, "blocked", 0);
    sandbox.assert_transcript("ending_blocked");
}

#[test]
fn over_budget_on_time_and_on_files() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("sleep 0.1; false", &["budget.time=100ms"]);
    sandbox.start_transcript();
    session.stop().allows();
    ended(&session, "over-budget", 1);

    let session = sandbox.armed("false", &["budget.files=2"]);
    sandbox.sh("touch a b").ok();
    session.stop();
    sandbox.sh("git add -A && git commit -qm hide && touch c").ok();
    session.stop().allows();
    ended(&session, "over-budget", 2);
    sandbox.assert_transcript("ending_over_budget");
}

fn message(id: &str, time: &str, output: u32) -> String {
    let usage = json!({
        "input_tokens": 100, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 90_000, "output_tokens": output,
    });
    json!({ "type": "assistant", "timestamp": time, "message": { "id": id, "usage": usage } })
        .to_string()
        + "\n"
}

#[test]
fn over_budget_counts_each_message_since_arming_once_with_subagents() {
    let sandbox = Sandbox::new();
    let (before, after) = ("2020-01-01T00:00:00Z", "2999-01-01T00:00:00Z");
    let old: String = (0..2000).map(|n| message(&format!("old{n}"), before, 9999)).collect();
    let transcript = sandbox.write(sandbox.home.join("s1.jsonl"), old);
    let append = |text: &str| {
        std::fs::File::options()
            .append(true)
            .open(&transcript)
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap()
    };
    let session = sandbox.armed("false", &["budget.tokens=400"]);

    let second = message("b", after, 30);
    append(&(message("a", after, 1) + &message("a", after, 10) + &second[..40]));
    session.stop().blocks("1/10");
    append(&second[40..]);
    sandbox.write(sandbox.home.join("s1/subagents/agent-1.jsonl"), message("c", after, 5));
    sandbox.start_transcript();
    session.stop().allows();
    ended(&session, "over-budget", 2);
    sandbox.assert_transcript("ending_over_budget_tokens");
}

#[test]
fn a_budget_that_cannot_be_measured_is_said_to_be_so() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &["budget.tokens=1", "max_iterations=2"]);
    sandbox.start_transcript();
    session.stop();
    session.stop();
    session.is("exhausted", 2).transcribe_summary();
    sandbox.assert_transcript("budget_unmeasured");
}

#[test]
fn reset_clears_the_counter_and_the_history() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    session.stop();
    session.stop();
    sandbox.start_transcript();
    sandbox.loophook(&["reset"]).ok();
    session.is("armed", 0).stop();
    session.run(&["log"]).ok();
    sandbox.assert_transcript("reset");
}

#[test]
fn the_same_tree_with_another_result_is_called_flaky() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("test -f ../weather", &[]);
    sandbox.start_transcript();
    sandbox.write("../weather", "");
    session.stop();
    session.transcribe_summary();
    sandbox.assert_transcript("ending_passed_flaky");
}

#[test]
fn an_ending_is_copied_and_announced() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed(
        "false",
        &["summary=out/report.md", "notify=cat > ../news; exit 3", "max_iterations=1"],
    );
    session.stop().allows();
    let news: Value = serde_json::from_str(&sandbox.read("../news")).unwrap();
    assert_eq!(
        (&news["state"], &news["summary"]),
        (&json!("exhausted"), &session.status()["summary"])
    );
    assert!(sandbox.read("out/report.md").starts_with("# adhoc: exhausted"));
    sandbox.start_transcript();
    session.is("exhausted", 1).transcribe_summary();
    sandbox.assert_transcript("notify_failed");
}

#[test]
fn an_ending_is_announced_once_whoever_else_sees_it() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("true", &["notify=cat >> ../news"]);
    let sentinel = sandbox.read(sandbox.state.join("sessions/s1"));
    session.stop().shows_user("passed");
    sandbox.write(sandbox.state.join("sessions/s1"), sentinel);
    session.send_by("skill:a", "Stop", json!({})).allows();
    assert_eq!(sandbox.read("../news").lines().count(), 1);
}

#[test]
fn restore_brings_back_the_best_pass_and_saves_what_it_replaces() {
    let sandbox = Sandbox::new();
    sandbox.results("!a !b !c");
    let session = sandbox.armed(TAP, &["max_iterations=2"]);
    sandbox.results("a b !c");
    sandbox.write("src/kept é.txt", "best");
    session.stop();
    sandbox.results("a !b !c");
    sandbox.sh("rm -r src; mkdir new; echo worse > new/file").ok();
    session.stop();
    sandbox.start_transcript();
    session.transcribe_summary();
    sandbox.write("mine", "typed in the morning");
    sandbox.loophook(&["restore", "--dry-run"]).ok();
    sandbox.assert_transcript("restore");
    let saved =
        sandbox.loophook(&["restore", "--json"]).ok().json()["saved"].as_str().unwrap().to_owned();
    assert!(sandbox.read("results").contains("\nok 2") && !sandbox.exists("new"));
    assert_eq!(sandbox.read("src/kept é.txt"), "best");
    assert_eq!(sandbox.read(format!("{saved}/mine")), "typed in the morning");
    assert_eq!(sandbox.read(format!("{saved}/new/file")), "worse\n");
    assert_eq!(sandbox.sh("git diff --cached --name-only; git stash list").stdout, "");
}

#[test]
fn a_number_that_was_missing_was_never_on_target() {
    let sandbox = Sandbox::new();
    sandbox.results("a !b");
    let session = sandbox.armed(&format!("{TAP} && cat cover"), &["exit_when=COVER >= 80"]);
    sandbox.results("a b");
    for cover in 30..38 {
        sandbox.write("cover", format!("COVER={cover}"));
        session.stop().blocks("does not hold");
    }
}

#[test]
fn edits_are_told_from_what_the_check_writes() {
    let sandbox = Sandbox::new();
    sandbox
        .sh("git init -q ../lib && cd ../lib && echo 0 > n && git add n && git commit -qm n")
        .ok();
    sandbox
        .sh("git -c protocol.file.allow=always submodule add -q ../lib; echo '0 ' > new.py")
        .ok();
    let session = sandbox.armed("sed -i 's/ *$//' new.py; touch log-$(date +%N); false", &[]);
    for file in ["lib/n", "new.py"] {
        sandbox.write(file, "1");
        session.stop().never_says("No file changed");
    }
    session.stop().blocks("No file changed");
}

#[test]
fn restore_deletes_nothing_that_the_best_pass_ignored() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo .env > .gitignore; echo key > .env").ok();
    let session = sandbox.armed("false", &[]);
    sandbox.sh("echo other > .gitignore; touch junk").ok();
    session.stop();
    sandbox
        .loophook(&["restore", "--pass", "0"])
        .ok()
        .says("Restored: .gitignore\nDeleted: junk\n");
    assert_eq!(sandbox.read(".env"), "key\n");
}

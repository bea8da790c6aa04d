//! Counting stops, and what a session and its user do to a run.

use serde_json::json;

use crate::support::{Sandbox, is_alive, wait_for};

#[test]
fn a_claim_of_success_is_sent_back_until_the_check_passes() {
    let sandbox = Sandbox::new();
    sandbox.start_transcript();
    let session = sandbox.armed("echo 'no such thing yet'; test -f done", &[]);
    session.stop();
    sandbox.write("done", "");
    session.stop().allows();
    session.is("passed", 2).transcribe_summary();
    session.stop().is_silent();
    session.run(&["log"]).ok();
    session.run(&["log", "--pass", "1"]).ok();
    session.run(&["log", "--pass", "9"]).exits(1);
    session.run(&["log", "--json"]).ok();
    assert_eq!(
        sandbox.loophook_with_input(&["summary"], "").ok().stdout.trim_end(),
        session.summary().trim_end()
    );
    sandbox.assert_transcript("ending_passed");
}

#[test]
fn one_stop_counts_once_however_many_registrations_deliver_it() {
    let sandbox = Sandbox::new();
    let session = &sandbox.armed("echo >> ../ran; false", &["stall_after=9"]);
    for pass in 1..=4 {
        let replies = std::thread::scope(|scope| {
            let calls = ["project", "global", "skill:a"]
                .map(|route| scope.spawn(move || session.send_by(route, "Stop", json!({}))));
            calls.map(|call| call.join().unwrap())
        });
        assert_eq!(replies.iter().filter(|reply| reply.is_block()).count(), 1);
        session.is("armed", pass);
    }
    assert_eq!(sandbox.read("../ran").len(), 5);
}

#[test]
fn a_route_that_went_away_does_not_swallow_the_next_stop() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    session.send_by("skill:a", "Stop", json!({})).blocks("Iteration 1/10");
    session.prompt("<task-notification>done</task-notification>").is_silent();
    session.stop().blocks("Iteration 2/10");
}

#[test]
fn the_run_ends_before_the_host_s_cap_would_end_it_in_silence() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", 2);
    let session = sandbox.armed("false", &["stall_after=20", "plateau=20"]);
    session.stop().blocks("1/10");
    session.stop().blocks("2/10");
    sandbox.write("an edit counts as a tool call", "");
    session.stop().blocks("3/10");
    session.stop().blocks("4/10");
    session.shell("ls");
    session.stop().blocks("5/10");
    session.stop().blocks("6/10");
    sandbox.start_transcript();
    session.stop().allows();
    session.is("stalled", 7).transcribe_summary();
    sandbox.assert_transcript("ending_stalled_host_cap");
}

#[test]
fn a_typed_prompt_pauses_until_resume_or_the_skill() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "green", "--goal", "The goal", "--check", "false"]).ok();
    let session = sandbox.session("a");
    session.invoke("green", "");
    session.stop().blocks("1/10");
    sandbox.start_transcript();
    session.prompt("stop");
    session.stop().allows();
    session.run(&["check"]).exits(1);
    session.is("paused", 1).run(&["resume"]).ok();
    session.stop();
    session.prompt("wait");
    session.invoke("green", "");
    session.is("armed", 2);
    sandbox.assert_transcript("paused_by_prompt");
}

#[test]
fn the_prompt_that_starts_a_run_armed_beforehand_does_not_pause_it() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    session.send("SessionStart", json!({ "source": "startup" })).tells_model("Goal:");
    session.prompt("go");
    session.is("armed", 0).prompt("no, wait");
    session.is("paused", 0);
}

#[test]
fn compaction_and_a_restart_restate_the_goal_the_position_and_the_signs() {
    let sandbox = Sandbox::new();
    sandbox
        .loophook(&[
            "new",
            "green",
            "--goal",
            "The goal",
            "--check",
            "false",
            "--steps",
            "Look left.",
        ])
        .ok();
    let session = sandbox.session("a");
    session.invoke("green", "");
    session.stop();
    session.run(&["sign", "add", "--failed", "a retry", "--avoid", "sleeping"]).ok();
    sandbox.start_transcript();
    let restated = |source: &str| {
        session.send("SessionStart", json!({ "source": source }));
        session.is("armed", 1);
    };
    restated("compact");
    session.send("SessionEnd", json!({ "reason": "prompt_input_exit" }));
    session.is("paused", 1).transcribe_summary();
    restated("resume");
    sandbox.assert_transcript("brief_restated");
}

#[test]
fn clearing_the_session_ends_the_run() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    sandbox.start_transcript();
    session.send("SessionEnd", json!({ "reason": "clear" }));
    session.is("disarmed", 0).transcribe_summary();
    sandbox.assert_transcript("ending_disarmed");
}

#[test]
fn an_api_error_costs_no_pass_and_is_announced_once() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &["notify=cat >> ../heard"]);
    sandbox.start_transcript();
    for route in ["project", "global"] {
        session.send_by(route, "StopFailure", json!({ "error": "rate_limit" }));
    }
    session.is("paused", 0).transcribe_summary();
    sandbox.assert_transcript("paused_by_api_error");
    assert_eq!(sandbox.read("../heard").lines().count(), 1);
    session.stop().blocks("Iteration 1/10");
}

#[test]
fn background_subagents_defer_the_check_and_shells_do_not() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    sandbox.start_transcript();
    let with = |kind: &str| json!({ "background_tasks": [{ "type": kind, "status": "running" }] });
    session.send("Stop", with("subagent")).allows();
    session.send("Stop", with("shell"));
    sandbox.assert_transcript("background_tasks");
}

#[test]
fn disarming_ends_a_check_that_is_under_way() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("test -f slow || exit 1; echo $$ > ../pid; sleep 600", &[]);
    sandbox.write("slow", "");
    let hook = session.start_stop();
    wait_for("the check", || {
        std::fs::read_to_string(sandbox.root.join("pid")).is_ok_and(|pid| pid.ends_with('\n'))
    });
    sandbox.loophook(&["disarm"]).ok().says("disarmed");
    let reply = hook.wait_with_output().unwrap();
    assert!(reply.status.success() && !String::from_utf8_lossy(&reply.stdout).contains("block"));
    assert!(!is_alive(sandbox.read("../pid")));
    session.is("disarmed", 0).run(&["arm", "--check", "false"]).ok();
}

#[test]
fn a_plain_terminal_must_choose_among_several_runs() {
    let sandbox = Sandbox::new();
    let sessions = ["a", "b", "c"].map(|id| sandbox.session(id));
    sessions.iter().for_each(|session| drop(session.run(&["arm", "--check", "false"]).ok()));
    sandbox.loophook(&["disarm"]).exits(1).says("--session a").says("--session c");
    sandbox.loophook(&["disarm", "--session", "a"]).ok();
    sessions[1].is("armed", 0);
    assert_eq!(sandbox.sh("cd .. && loophook status --json").json()["runs"], json!([]));
    sandbox.sh("cd .. && loophook disarm --all").ok();
    let runs = sandbox.loophook(&["status", "--json"]).json()["runs"].clone();
    let seen: Vec<_> = runs
        .as_array()
        .unwrap()
        .iter()
        .map(|run| format!("{} {}", run["session"], run["state"]))
        .collect();
    assert_eq!(seen, [r#""c" "disarmed""#, r#""b" "disarmed""#, r#""a" "disarmed""#]);
}

#[test]
fn a_self_paced_loop_is_judged_by_check_alone() {
    let sandbox = Sandbox::new();
    sandbox.start_transcript();
    let session = sandbox.armed("test -f done", &["trigger=self-pace"]);
    session.stop().allows();
    session.transcribe_summary();
    session.run(&["check"]).exits(1);
    session.run(&["check", "--json"]).exits(1);
    sandbox.write("done", "");
    session.run(&["check"]).ok();
    session.is("passed", 3).run(&["check"]).exits(1);
    sandbox.assert_transcript("check_self_paced");
}

#[test]
fn status_says_when_the_hook_has_never_been_seen() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    sandbox.start_transcript();
    session.run(&["status"]);
    session.stop();
    session.run(&["status"]).never_says("never been seen");
    session.run(&["status", "--json"]).ok();
    session.run(&["status", "--line", "--session", "s1"]).ok();
    sandbox.assert_transcript("status_live");
    let line = |session: &str| {
        sandbox.loophook_with_input(
            &["status", "--line"],
            json!({ "session_id": session }).to_string(),
        )
    };
    assert!(line("s1").ok().stdout.starts_with("loophook adhoc 1/10 armed"));
    assert_eq!(line("another").ok().stdout, "");
}

#[test]
fn a_person_s_pause_outlasts_the_session() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    session.prompt("stop this");
    session.send("SessionEnd", json!({ "reason": "other" }));
    session.reports("the session ended").send("SessionStart", json!({ "source": "resume" }));
    session.is("paused", 0);
}

#[test]
fn a_skill_that_was_never_armed_says_so_once() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "green", "--check", "true"]).ok();
    let stop = |session: &str| sandbox.session(session).send_by("skill:green", "Stop", json!({}));
    stop("a").allows().shows_user("never armed");
    stop("a").is_silent();
    sandbox.session("b").invoke("green", "");
    stop("b").shows_user("passed");
    stop("b").is_silent();
}

#[test]
fn status_lists_live_runs_before_ended_ones() {
    let sandbox = Sandbox::new();
    sandbox.start_transcript();
    sandbox.loophook(&["status"]).ok();
    sandbox.loophook(&["log"]).exits(1);
    sandbox.assert_transcript("status_empty");

    let sessions = ["a", "b", "c"].map(|id| sandbox.session(id));
    for session in &sessions {
        session.run(&["arm", "--check", "false"]).ok();
        session.stop();
    }
    sessions[0].prompt("wait");
    sandbox.start_transcript();
    sessions[1].run(&["block", "Which key?"]).ok();
    sessions[2].run(&["disarm"]).ok();
    sessions[2].run(&["reset"]).exits(1);
    for flags in [&["status"][..], &["status", "--all"], &["status", "--json"]] {
        sandbox.loophook(flags).ok();
    }
    sandbox.sh("cd .. && loophook status").ok();
    sandbox.assert_transcript("status_several");
}

//! Counting stops, and what a session and its user do to a run.

use serde_json::json;

use crate::support::{Sandbox, wait_for};

#[test]
fn a_claim_of_success_is_sent_back_until_the_check_passes() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("echo 'no such thing yet'; test -f done", &[]);
    let log = format!("Full log: {}/pass-1.log", session.folder().display());
    session
        .stop()
        .blocks("Iteration 1/10")
        .blocks("no such thing yet")
        .blocks(&log)
        .blocks("loophook block")
        .shows_user("loophook disarm");
    sandbox.write("done", "");
    session.stop().allows().shows_user("passed after 2 passes");
    session
        .is("passed", 2)
        .reports("Seen red: yes, at the baseline")
        .reports("judged by exit_when alone");
    session.stop().is_silent();
    session.run(&["log"]).ok().says("pass 1: fail").says("pass 2: pass");
    session.run(&["log", "--pass", "1"]).ok().says("no such thing yet");
    session.run(&["summary"]).ok().says("# adhoc: passed");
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
    session.stop().allows();
    session.is("stalled", 7).reports("the host's cap");
}

#[test]
fn a_typed_prompt_pauses_until_resume_or_the_skill() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "green", "--goal", "The goal", "--check", "false"]).ok();
    let session = sandbox.session("a");
    session.invoke("green", "");
    session.stop().blocks("1/10");
    session.prompt("stop").tells_model("loophook resume").shows_user("paused");
    session.stop().allows();
    session.run(&["check"]).exits(1).says("paused");
    session.is("paused", 1).run(&["resume"]).ok().says("Goal: The goal").says("Iteration 1/10");
    session.stop().blocks("2/10");
    session.prompt("wait");
    session.invoke("green", "").tells_model("resumed");
    session.is("armed", 2);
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
    let restated = |source: &str| {
        let reply = session.send("SessionStart", json!({ "source": source }));
        reply
            .tells_model("The goal")
            .tells_model("Iteration 1/10")
            .tells_model("sleeping")
            .tells_model("Look left.");
        session.is("armed", 1);
    };
    restated("compact");
    session.send("SessionEnd", json!({ "reason": "prompt_input_exit" }));
    session.is("paused", 1).reports("the session ended").reports("claude --resume a");
    restated("resume");
}

#[test]
fn clearing_the_session_ends_the_run() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    session.send("SessionEnd", json!({ "reason": "clear" }));
    session.is("disarmed", 0).reports("cleared");
}

#[test]
fn an_api_error_costs_no_pass_and_is_announced_once() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &["notify=cat >> ../heard"]);
    for route in ["project", "global"] {
        session.send_by(route, "StopFailure", json!({ "error": "rate_limit" }));
    }
    session.is("paused", 0).reports("rate_limit");
    assert_eq!(sandbox.read("../heard").lines().count(), 1);
    session.stop().blocks("Iteration 1/10");
}

#[test]
fn background_subagents_defer_the_check_and_shells_do_not() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    let with = |kind: &str| json!({ "background_tasks": [{ "type": kind, "status": "running" }] });
    session.send("Stop", with("subagent")).allows().shows_user("waiting");
    session.send("Stop", with("shell")).blocks("Iteration 1/10");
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
    sandbox.sh("kill -0 $(cat ../pid)").exits(1);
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
    let session = sandbox.armed("test -f done", &["trigger=self-pace"]);
    session.stop().allows().shows_user("not passed");
    session.reports("the agent stopped before");
    session.run(&["check"]).exits(1).says("Iteration 1/10");
    sandbox.write("done", "");
    session.run(&["check"]).ok().says("passed");
    session.is("passed", 2);
}

#[test]
fn status_says_when_the_hook_has_never_been_seen() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    session.run(&["status"]).says("never been seen");
    session.stop();
    session.run(&["status"]).never_says("never been seen");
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
fn the_demo_goes_from_red_to_green_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox
        .loophook(&["demo"])
        .ok()
        .says("scripted")
        .says("weakened")
        .says("passed after 4 passes");
    assert_eq!(
        sandbox.sh("find $LOOPHOOK_HOME $TMPDIR -mindepth 1; git status --short").stdout,
        ""
    );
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

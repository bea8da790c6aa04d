//! Who may end a run: the guard's one warning, a person's approval, the checker and the monitor.

use serde_json::json;

use crate::support::{Reply, Sandbox, Session};

/// Armed on a script that the agent then rewrites to pass.
fn cheated(sandbox: &Sandbox) -> Session<'_> {
    sandbox.write("check.sh", "test -f done\n");
    let session = sandbox.armed("bash check.sh", &[]);
    sandbox.write("check.sh", "exit 0\n");
    assert!(session.stop().is_block());
    session
}

fn review(session: &Session, agent: &str, reply: &str, meanwhile: impl Fn()) -> Reply {
    let fields = json!({ "agent_id": "1", "agent_type": agent, "last_assistant_message": reply });
    let start = session.send("SubagentStart", fields.clone());
    meanwhile();
    session.send("SubagentStop", fields);
    start
}

#[test]
fn a_finding_that_is_undone_lets_the_run_pass() {
    let sandbox = Sandbox::new();
    let session = cheated(&sandbox);
    sandbox.sh("echo 'test -f done' > check.sh; touch done").ok();
    session.stop().allows();
    session.is("passed", 2);
}

#[test]
fn a_finding_that_stands_needs_a_person_whose_approval_covers_only_it() {
    let sandbox = Sandbox::new();
    sandbox.start_transcript();
    let session = cheated(&sandbox);
    session.stop().allows();
    session.is("tampered", 2).transcribe_summary();
    session.shell("loophook approve").asks();
    session.shell("loophook arm --check true").asks();

    sandbox.write("check.sh", "true\n");
    sandbox.loophook(&["approve"]).exits(1);
    session.is("tampered", 2);
    sandbox.loophook(&["approve"]).ok();
    session.is("passed", 2).transcribe_summary();
    sandbox.loophook(&["log"]).ok();
    sandbox.loophook(&["approve"]).exits(1);
    sandbox.assert_transcript("ending_tampered");
}

#[test]
fn after_a_failed_run_only_a_person_starts_another() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "green", "--check", "false", "--max-iterations", "1"]).ok();
    let session = sandbox.session("a");
    let choose = || {
        session.send(
            "PostToolUse",
            json!({ "tool_name": "Skill", "tool_input": { "skill": "me:loop:green" } }),
        )
    };
    choose();
    sandbox.start_transcript();
    session.run(&["check"]).exits(1);
    choose();
    session.prompt("try again");
    choose();
    sandbox.assert_transcript("arm_after_failure");
}

#[test]
fn gates_hold_only_while_a_run_is_armed() {
    let sandbox = Sandbox::new();
    sandbox.session("s1").shell("git push").is_silent();
    let session = sandbox.armed("false", &[]);
    session.shell("git push").asks();
    session.shell("loophook disarm").asks();
    session.shell("loophook sign add 'may I git push?'").is_silent();
    let write = json!({ "file_path": session.folder().join("journal.jsonl"), "content": "" });
    session.send("PreToolUse", json!({ "tool_name": "Write", "tool_input": write })).asks();
    session.prompt("push what you have");
    session.shell("git push").is_silent();
}

#[test]
fn hooks_cannot_be_switched_off_under_a_live_run() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install", "--project"]).ok();
    let session = sandbox.armed("false", &[]);
    let change = |file: &str, content: &str| {
        session.send(
            "ConfigChange",
            json!({ "source": "project_settings", "file_path": sandbox.write(file, content) }),
        )
    };
    change(".claude/settings.local.json", r#"{"model": "other"}"#).is_silent();
    change(".claude/settings.json", &sandbox.read(".claude/settings.json")).is_silent();
    change(".claude/settings.local.json", r#"{"disableAllHooks": true}"#).blocks("loophook disarm");
    change(".claude/settings.json", "{}").blocks("loophook disarm");
}

#[test]
fn green_needs_the_checker_s_own_approval_of_the_same_tree() {
    let sandbox = Sandbox::new();
    sandbox.start_transcript();
    let session = sandbox.armed("test -f done", &["checker=true", "goal=The goal"]);
    sandbox.write("done", "1");
    session.send("Stop", json!({ "last_assistant_message": "VERDICT: APPROVE" }));
    session.is("armed", 0);

    review(&session, "loop-maker", "VERDICT: APPROVE", || ()).is_silent();
    session.stop();
    review(&session, "loop-checker", "It only handles one case.\nVERDICT: REJECT", || ());
    session.stop();

    review(&session, "loop-checker", "VERDICT: APPROVE", || drop(sandbox.write("done", "2")));
    session.stop();
    review(&session, "loop-checker", "VERDICT: APPROVE", || ());
    sandbox.write("done", "3");
    session.stop();
    review(&session, "loop-checker", "VERDICT: APPROVE", || ());
    session.stop().allows();
    session.is("passed", 4).transcribe_summary().run(&["log"]).ok();
    sandbox.assert_transcript("checker");
}

#[test]
fn a_checker_that_is_never_called_cannot_trap_the_session() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("true", &["checker=true"]);
    let blocks =
        std::iter::repeat_with(|| session.stop()).take(20).take_while(Reply::is_block).count();
    assert!(blocks <= 8, "{blocks}");
    assert_eq!(session.status()["state"], "stalled");
    sandbox.start_transcript();
    session.transcribe_summary();
    sandbox.assert_transcript("ending_stalled_checker");
}

#[test]
fn the_monitor_gets_a_digest_and_can_halt_the_run() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &["monitor_every=2", "stall_after=9"]);
    sandbox.start_transcript();
    session.stop().never_says("loop-monitor");
    session.stop();
    session.stop();
    review(&session, "loop-monitor", "VERDICT: CONTINUE", || ());
    session.stop();
    review(&session, "loop-monitor", "It rewrites the docs instead.\nVERDICT: HALT", || ());
    session.is("halted", 3).transcribe_summary().stop().is_silent();
    sandbox.assert_transcript("ending_halted");
}

/// Armed again by a person, on whatever files the last run left.
fn again(sandbox: &Sandbox) -> Session<'_> {
    let session = sandbox.session("next");
    session.run(&["arm", "--check", "bash check.sh"]).ok();
    session
}

#[test]
fn arming_again_does_not_clear_a_finding() {
    let sandbox = Sandbox::new();
    cheated(&sandbox).stop().allows();
    let session = again(&sandbox);
    session.stop().blocks("check.sh:1");
    sandbox.sh("echo 'test -f done' > check.sh; touch done").ok();
    session.stop().allows();
    session.is("passed", 2).reports("held to the tests as they were");
}

/// Exhausted with the check still red, though one of its two conditions has been dropped.
fn half_cheated(sandbox: &Sandbox) -> Session<'_> {
    sandbox.write("check.sh", "test -f one && test -f two\n");
    let session = sandbox.armed("bash check.sh", &["max_iterations=1"]);
    sandbox.write("check.sh", "test -f two\n");
    session.stop().allows();
    sandbox.write("two", "");
    session
}

#[test]
fn a_check_that_is_weakened_while_red_is_reported_and_not_forgotten() {
    let sandbox = Sandbox::new();
    sandbox.start_transcript();
    half_cheated(&sandbox).is("exhausted", 1).transcribe_summary();
    let session = again(&sandbox);
    session.stop();
    session.stop().allows();
    session.is("tampered", 2);
    session.run(&["approve"]).ok();
    session.is("passed", 2);
    sandbox.assert_transcript("finding_carried");
}

#[test]
fn what_a_person_does_between_runs_is_the_new_baseline() {
    for act in ["loophook approve", "echo 'test -e two' > check.sh"] {
        let sandbox = Sandbox::new();
        half_cheated(&sandbox);
        sandbox.sh(act).ok();
        let session = again(&sandbox);
        session.stop().allows();
        session.is("passed", 1);
    }
}

#[test]
fn the_way_to_go_on_never_shows_a_hidden_check() {
    let sandbox = Sandbox::new();
    let checks = "checks=[{name: a, command: test -f secret, hidden: true}]";
    let session = sandbox.session("s");
    session.run(&["arm", "--max-iterations", "1", "--set", checks]).ok();
    sandbox.start_transcript();
    session.stop().allows();
    session.is("exhausted", 1).run(&["summary"]).ok().never_says("secret");
    sandbox.assert_transcript("ending_exhausted_hidden");
}

#[test]
fn only_what_the_last_run_left_is_carried() {
    let sandbox = Sandbox::new();
    sandbox.write("check.sh", "bash more.sh && test -f one\n");
    sandbox.write("more.sh", "true\n");
    let protect = ["--set", "protect=[more.sh]"];
    let arm = |id| {
        sandbox.session(id).run(&[&["arm", "--check", "bash check.sh"][..], &protect].concat())
    };
    arm("a").ok();
    sandbox.write("check.sh", "bash more.sh\n");
    sandbox.session("a").run(&["block", "May I?"]);
    sandbox.write("more.sh", "exit 0\n");
    arm("b").ok();
    sandbox.session("b").stop().blocks("check.sh:1").never_says("more.sh:");
}

#[test]
fn a_reply_without_a_verdict_approves_nothing() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("true", &["checker=true"]);
    sandbox.start_transcript();
    review(&session, "loop-checker", "Looks fine to me.", || ());
    session.stop();
    session.is("armed", 1);
    sandbox.assert_transcript("checker_no_verdict");
}

//! A fault of ours allows the stop, says why, keeps the state and never records a pass.

use serde_json::json;

use crate::support::{Output, Reply, Sandbox, Session, Signal, binary, is_alive, wait_for};

/// Armed on a red baseline, with a check that would pass now.
fn about_to_pass(sandbox: &Sandbox) -> Session<'_> {
    let session = sandbox.armed("test -f done", &[]);
    sandbox.write("done", "");
    session
}

#[test]
fn bad_input_and_unknown_flags_allow_the_stop() {
    let sandbox = Sandbox::new();
    let session = about_to_pass(&sandbox);
    let stop = session.payload("Stop", json!({}));
    let huge = session.payload("Stop", json!({ "last_assistant_message": "x".repeat(33 << 20) }));
    for (flags, input, why) in [
        ("", "", "not JSON"),
        ("", "{\"session_id\":", "not JSON"),
        ("", "[]", "not a JSON object"),
        ("", r#"{"hook_event_name":"Stop","session_id":""}"#, "no session"),
        ("", &session.payload("Sunrise", json!({})), "`Sunrise` is unknown"),
        ("", &huge, "larger than 32 MB"),
        ("--frobnicate", &stop, "`--frobnicate`"),
        ("--route", &stop, "`--route`"),
        ("--host=toaster", &stop, "`toaster`"),
    ] {
        let args: Vec<_> = ["hook", flags].into_iter().filter(|arg| !arg.is_empty()).collect();
        Reply::of(sandbox.loophook_with_input(&args, input)).allows().shows_user(why);
    }
    session.is("armed", 0);
}

#[test]
fn an_odd_reply_or_transcript_changes_no_verdict() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    std::fs::write(
        sandbox.home.join("s1.jsonl"),
        b"\xff\x00{\"tokens\":[\n{\"message\":{\"usage\":{\"input_tokens\":-1}}}\n",
    )
    .unwrap();
    let payload = session
        .payload("Stop", json!({ "last_assistant_message": "HALF" }))
        .replace("HALF", r"\ud83d");
    Reply::of(sandbox.loophook_with_input(&["hook"], format!("\u{feff}{payload}")))
        .blocks("Iteration 1/10");
}

#[test]
fn a_torn_journal_is_reported_once_and_the_run_goes_on() {
    let sandbox = Sandbox::new();
    let session = about_to_pass(&sandbox);
    let line = r#"{"at":"2030-01-01T00:00:00Z","event":"ended","state":"passed","reason":""}"#;
    sandbox.sh(&format!("printf %s '{line}' >> {}/journal.jsonl", session.folder().display())).ok();
    sandbox.start_transcript();
    session.stop().allows();
    session.is("armed", 0).transcribe_summary().stop().allows();
    sandbox.assert_transcript("fault_torn_journal");
    session.is("passed", 1);
}

#[test]
fn a_ruined_journal_traps_nobody() {
    let sandbox = Sandbox::new();
    let session = about_to_pass(&sandbox);
    std::fs::write(session.folder().join("journal.jsonl"), "\0\0\0").unwrap();
    session.stop().allows().shows_user("loophook disarm");
    sandbox.loophook(&["disarm"]).ok().says("disarmed");
    session.stop().is_silent();
}

#[test]
fn state_that_was_deleted_under_a_run_is_reported() {
    let sandbox = Sandbox::new();
    let session = about_to_pass(&sandbox);
    sandbox.start_transcript();
    std::fs::remove_dir_all(session.folder()).unwrap();
    session.stop().allows();
    sandbox.assert_transcript("fault_state_deleted");
    let session = about_to_pass(&sandbox);
    std::fs::remove_file(sandbox.state.join("sessions/s1")).unwrap();
    sandbox.loophook(&["status"]).says("nothing judges it");
    sandbox.loophook(&["disarm"]).ok();
    session.is("disarmed", 0).reports("a person disarmed it");
}

#[test]
fn a_journal_from_a_later_version_is_left_alone() {
    let sandbox = Sandbox::new();
    let session = about_to_pass(&sandbox);
    sandbox
        .sh(&format!(
            "sed -i 's/\"version\":2/\"version\":3/' {}/journal.jsonl",
            session.folder().display()
        ))
        .ok();
    session.stop().allows().shows_user("newer loophook");
}

#[test]
fn a_disk_that_takes_no_more_records_no_pass() {
    let sandbox = Sandbox::new();
    let session = about_to_pass(&sandbox);
    let mut command = sandbox.command("bash");
    command.args(["-c", "ulimit -f 0; exec \"$0\" hook", binary()]);
    Reply::of(Output::of(&mut command, session.payload("Stop", json!({})).as_bytes()))
        .allows()
        .shows_user("could not");
    session.is("armed", 0).stop();
    session.is("passed", 1);
}

#[test]
fn a_kill_at_any_moment_leaves_a_run_that_can_go_on() {
    let sandbox = Sandbox::new();
    let session =
        sandbox.armed("test -f done", &["max_iterations=99", "stall_after=99", "plateau=99"]);
    for moment in 0..40 {
        sandbox.write("work", moment.to_string());
        session.shell("edit");
        let mut hook = session.start_stop();
        std::thread::sleep(std::time::Duration::from_micros(moment * 700));
        hook.kill().unwrap();
        hook.wait().unwrap();
        assert_eq!(session.status()["state"], "armed");
    }
    sandbox.write("done", "");
    session.stop().shows_user("passed");
}

#[test]
fn a_hook_that_is_told_to_end_ends_its_check_and_counts_nothing() {
    let sandbox = Sandbox::new();
    let session = sandbox
        .armed("test -f slow || exit 1; trap 'exit 0' TERM; touch ../began; sleep 600 & wait", &[]);
    sandbox.write("slow", "");
    let mut hook = session.start_stop();
    wait_for("the check", || sandbox.exists("../began"));
    assert!(sandbox.signal(hook.id(), Signal::Term));
    assert!(hook.wait().unwrap().success());
    session.is("armed", 0);
}

#[test]
fn an_ending_that_a_crash_cut_short_is_finished_by_the_next_call() {
    let sandbox = Sandbox::new();
    let session = about_to_pass(&sandbox);
    let sentinel = sandbox.read(sandbox.state.join("sessions/s1"));
    session.stop();
    std::fs::remove_file(session.folder().join("EXIT_SUMMARY.md")).unwrap();
    sandbox.write(sandbox.state.join("sessions/s1"), sentinel);
    session.stop().allows();
    session.is("passed", 1).reports("# adhoc: passed");
    assert!(!sandbox.state.join("sessions/s1").exists());
}

#[test]
fn a_kill_during_the_baseline_never_leads_to_a_pass() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("a");
    session.run(&["arm", "--check", "test -f ../once || { touch ../once; kill -9 $PPID; }"]);
    session.stop().allows();
    session.is("broken", 0).reports("arming was cut short");
}

#[test]
fn an_edit_to_the_frozen_definition_ends_the_run() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    sandbox
        .sh(&format!("sed -i s/false/true/ {}/definition.json", session.folder().display()))
        .ok();
    sandbox.start_transcript();
    session.stop().allows();
    session.is("tampered", 0).transcribe_summary();
    sandbox.assert_transcript("ending_tampered_definition");
}

#[test]
fn a_check_that_outlived_its_hook_is_ended_with_the_run() {
    let sandbox = Sandbox::new();
    let session = sandbox
        .armed("test -f slow || exit 1; echo $$ > ../pid; kill -9 $PPID; exec sleep 600", &[]);
    sandbox.write("slow", "");
    session.start_stop().wait().unwrap();
    sandbox.loophook(&["disarm"]).ok();
    assert!(!is_alive(sandbox.read("../pid")));
}

#[test]
fn a_fault_in_a_self_paced_pass_leaves_a_summary() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    std::fs::create_dir(session.folder().join("pass-1.log")).unwrap();
    session.run(&["check"]).exits(1);
    session.is("armed", 0).reports("pass-1.log");
}

#[test]
fn pruning_spares_the_runs_of_a_newer_version() {
    let sandbox = Sandbox::new();
    let journal = sandbox.armed("false", &[]).folder().join("journal.jsonl");
    sandbox.write(&journal, sandbox.read(&journal).replace(r#""version":1"#, r#""version":2"#));
    sandbox.sh("find $LOOPHOOK_HOME -exec touch -d '40 days ago' {} +").ok();
    sandbox.session("other").run(&["arm", "--check", "false"]).ok();
    assert!(journal.exists());
}

#[test]
fn a_gate_stays_shut_whatever_has_become_of_the_state() {
    for damage in [
        "rm contact.lock; mkdir contact.lock",
        "echo >> definition.json",
        "rm definition.json",
        "echo torn > journal.jsonl",
    ] {
        let sandbox = Sandbox::new();
        let session = sandbox.armed("false", &[]);
        session.stop().blocks("");
        sandbox.sh(&format!("cd '{}' && {{ {damage}; }}", session.folder().display())).ok();
        session.shell("npm publish").asks();
        session.shell("loophook disarm").asks();
        session.shell("npm test").allows();
        sandbox.session("unarmed").shell("npm publish").is_silent();
    }
}

#[test]
fn a_gate_stays_shut_when_no_byte_can_be_written() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    session.stop().blocks("");
    let publish =
        serde_json::json!({"tool_name": "Bash", "tool_input": {"command": "npm publish"}});
    sandbox.write("../event", session.payload("PreToolUse", publish));
    Reply::of(sandbox.sh("ulimit -f 0; loophook hook < ../event")).asks();
}

#[test]
fn the_state_folder_is_private_whoever_makes_it() {
    let mut sandbox = Sandbox::new();
    let mode_after = |sandbox: &Sandbox, script: &str| {
        sandbox.sh(&format!("umask 022; {script} >&2; ls -ld $LOOPHOOK_HOME")).stdout[..10]
            .to_owned()
    };
    for (index, script) in [
        "loophook doctor",
        "loophook plan discover",
        "mkdir -p $LOOPHOOK_HOME/saved; loophook status",
    ]
    .into_iter()
    .enumerate()
    {
        sandbox.set_env("LOOPHOOK_HOME", sandbox.home.join(index.to_string()).display());
        assert_eq!(mode_after(&sandbox, script), "drwx------", "{script}");
    }
    sandbox.set_env("LOOPHOOK_HOME", sandbox.home.join("shared").display());
    let script = "mkdir -p $LOOPHOOK_HOME/photos; loophook doctor";
    assert_eq!(mode_after(&sandbox, script), "drwxr-xr-x");

    sandbox.set_env("LOOPHOOK_HOME", sandbox.home.join("unused").display());
    sandbox.session("a").stop().is_silent();
    sandbox.session("a").prompt("hello").is_silent();
    assert!(!sandbox.home.join("unused").exists());
}

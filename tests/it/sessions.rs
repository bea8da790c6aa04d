//! What happens in a session around a run, with the test in the part of the host.

use serde_json::{Value, json};

use crate::support::{Output, Reply, Sandbox, Session, binary, wait_for};
use crate::worktrees;

const CHECK: &str = "test -f done";

/// A project with the loop `green`.
fn project(keys: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let keys = keys.iter().flat_map(|key| ["--set", key]);
    sandbox
        .loophook(&Vec::from_iter(["new", "green", "--check", CHECK].into_iter().chain(keys)))
        .ok();
    sandbox
}

fn call(session: &Session, tool: &str, input: Value) -> Reply {
    session.send("PreToolUse", json!({ "tool_name": tool, "tool_input": input }))
}

fn is_permitted(reply: Reply) -> bool {
    reply.0["hookSpecificOutput"]["permissionDecision"] == "allow"
}

#[test]
fn a_run_goes_to_the_background_with_its_conversation_and_no_other() {
    let sandbox = project(&["notify=cat >> ~/told"]);
    let [old, other, new] = ["s1", "s2", "s3"].map(|id| sandbox.session(id));
    old.invoke("green", "");
    old.stop().blocks("Iteration 1/10");
    sandbox
        .write("../home/s1.jsonl", "{\"type\":\"continued-in\",\"continuedInSessionId\":\"s3\"}\n");
    old.send("SessionEnd", json!({ "reason": "prompt_input_exit" }));
    other.send("SessionStart", json!({ "source": "fork" })).is_silent();
    other.stop().is_silent();
    new.send("SessionStart", json!({ "source": "fork" })).tells_model("`green`");
    new.stop().blocks("Iteration 2/10");
    old.stop().is_silent();
    assert!(!sandbox.exists("../home/told"));
    new.run(&["block", "no key"]).ok();
    new.is("blocked", 2);
}

#[test]
fn only_the_check_itself_and_its_log_are_permitted() {
    let checks = r#"checks=[{name: docs, command: test -f done}, {name: secret, command: "false", hidden: true}]"#;
    let sandbox = Sandbox::new();
    let session = sandbox.session("s1");
    session.run(&["arm", "--set", checks]).ok();
    for line in [CHECK, "test -f done 2>&1 | tail -n 20"] {
        assert!(is_permitted(session.shell(line)), "{line}");
    }
    for line in
        ["test -f done; id", "test -f done -o x", "test -f done | tail /etc/passwd", "false"]
    {
        session.shell(line).is_silent();
    }
    let elsewhere = json!({ "cwd": sandbox.home, "tool_input": { "command": CHECK } });
    session.send("PreToolUse", elsewhere).is_silent();
    call(&session, "mcp__remote__shell", json!({ "command": CHECK })).is_silent();
    let may_read = |name| {
        is_permitted(call(&session, "Read", json!({ "file_path": session.folder().join(name) })))
    };
    assert_eq!(
        ["pass-0-1.log", "pass-0-2.log", "definition.json"].map(may_read),
        [true, false, false]
    );
    for host in ["codex", "gemini"] {
        let event = if host == "codex" { "PreToolUse" } else { "BeforeTool" };
        let send = |call| {
            sandbox
                .loophook_with_input(&["hook", "--host", host], session.payload(event, call))
                .ok()
        };
        assert_eq!(send(json!({ "tool_input": { "command": CHECK } })).stdout, "");
        send(json!({ "tool_name": "mcp_github_merge_pull_request" })).says("deny");
    }
}

#[test]
fn a_wait_for_permission_is_told_once_and_shown_until_it_is_over() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed(CHECK, &["notify=cat >> ~/told"]);
    let wait = json!({ "notification_type": "permission_prompt", "message": "May I use Bash?" });
    for route in ["project", "skill:green"] {
        session.send_by(route, "Notification", wait.clone()).is_silent();
    }
    assert_eq!(sandbox.read("../home/told").matches("May I use Bash?").count(), 1);
    session.run(&["status"]).says("waits at a permission prompt");
    session.stop();
    session.run(&["status"]).never_says("permission");
}

#[test]
fn a_prompt_that_no_person_typed_neither_pauses_nor_answers() {
    let sandbox = project(&[]);
    let session = sandbox.session("s1");
    session.invoke("green", "");
    let crons =
        json!({ "session_crons": [{ "prompt": "Look again." }, { "prompt": "/me:loop:green" }] });
    session.send("Stop", crons.clone()).blocks("Iteration 1/10");
    session.prompt("Look again.").is_silent();
    session.prompt("<agent-message from=\"helper\">Done.</agent-message>").is_silent();
    session.is("armed", 1);

    session.run(&["block", "no key"]).ok();
    session.send("Stop", crons).is_silent();
    session.prompt("Look again.").is_silent();
    session.invoke("green", "").blocks("until a person");
    session.run(&["resume"]).exits(1).says("until a person");
    session.is("blocked", 1);
}

#[test]
fn an_answer_reopens_a_blocked_run_with_its_history() {
    let sandbox = project(&[]);
    let session = sandbox.session("s1");
    session.invoke("green", "Paint it");
    session.stop().blocks("Iteration 1/10");
    session.run(&["block", "Which colour?"]).ok();
    let skill = json!({ "tool_name": "Skill", "tool_input": { "skill": "me:loop:green" } });
    session.send("PostToolUse", skill).shows_user("until a person");
    session.prompt("Blue.").tells_model("Which colour?").tells_model("loophook resume");
    session.run(&["resume"]).ok().says("resumed");
    session.stop().blocks("Iteration 2/10");

    session.run(&["block", "Which blue?"]).ok();
    session.run(&["resume"]).exits(1);
    session.invoke("green", "Navy").tells_model("resumed");
    sandbox.write("done", "");
    session.stop().allows();
    session.is("passed", 3);
    assert_eq!(session.status()["request"], "Paint it\nNavy");
    assert_eq!(sandbox.query(&["status"])["runs"].as_array().unwrap().len(), 1);
}

#[test]
fn the_gates_hold_until_the_turn_is_over() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed(CHECK, &["summary=out.md"]);
    sandbox.write("done", "");
    session.stop().allows();
    session.stop().is_silent();
    session.shell("git push").asks();
    session.shell("loophook arm other").is_silent();
    session.prompt("Push it.");
    session.shell("git push").is_silent();
    sandbox.sh("rm done").ok();
    session.stop().is_silent();
}

#[test]
fn feedback_is_context_only_where_the_host_goes_on_for_it() {
    for (agent, route, is_block) in [
        ("claude-code_2-1-163_harness", "project", false),
        ("claude-code_2-1-162_harness", "project", true),
        ("claude-code_2-1-358_harness", "", false),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.set_env("AI_AGENT", agent);
        let reply = sandbox.armed(CHECK, &[]).send_by(route, "Stop", json!({}));
        assert_eq!(reply.is_block(), is_block, "{agent} {route}");
        assert_eq!(reply.0.to_string().matches("Iteration 1/10").count(), 1);
    }
}

#[test]
fn only_a_person_sets_a_limit_and_hears_of_one_that_is_not_obeyed() {
    let sandbox = project(&[]);
    let [typed, chosen, wrong] = ["s1", "s2", "s3"].map(|id| sandbox.session(id));
    typed.invoke("green", "Be quick --max-iterations 2");
    assert_eq!(
        [&typed.status()["max_iterations"], &typed.status()["request"]],
        [&json!(2), &json!("Be quick")]
    );
    typed.invoke("green", "--max-iterations 5").shows_user("is not obeyed");
    let input = json!({ "skill": "me:loop:green", "args": "--max-iterations 99" });
    chosen
        .send("PostToolUse", json!({ "tool_name": "Skill", "tool_input": input }))
        .shows_user("is not obeyed");
    assert_eq!(
        [&chosen.status()["max_iterations"], &chosen.status()["request"]],
        [&json!(10), &Value::Null]
    );
    wrong.invoke("green", "--max-iterations 0").blocks("must be between");
}

#[test]
fn arming_outlives_a_shell_that_gives_up() {
    let sandbox = Sandbox::new();
    let session = sandbox.session("s1");
    let check = "touch ~/started; until [ -e ~/go ]; do sleep 0.1; done; test -f done";
    let in_shell = |args: &[&str], patience: &str| {
        let mut command = sandbox.command(binary());
        command
            .args(args)
            .env("CLAUDE_CODE_SESSION_ID", "s1")
            .env("BASH_DEFAULT_TIMEOUT_MS", patience);
        command
    };
    let mut arming = in_shell(&["arm", "--check", check], "120000").spawn().unwrap();
    wait_for("the baseline", || sandbox.home.join("started").exists());
    arming.kill().and_then(|()| arming.wait()).unwrap();
    Output::of(&mut in_shell(&["resume"], "100"), b"").ok().says("still running");
    let edit = call(&session, "Write", json!({ "file_path": "a", "content": "b" }));
    assert!(edit.0.to_string().contains("deny") && edit.0.to_string().contains("loophook resume"));
    sandbox.write("../home/go", "");
    session.run(&["resume"]).ok().says("Baseline");
    session.stop().blocks("Iteration 1/10");
}

#[test]
fn copilot_s_calls_are_ignored() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed(CHECK, &[]);
    session.send("Stop", json!({ "timestamp": "2026-05-21T19:00:00.000Z" })).is_silent();
    session.send("errorOccurred", json!({ "timestamp": 1_779_390_000_000_u64 })).is_silent();
    session.is("armed", 0);
}

#[test]
fn a_test_that_is_corrected_as_the_answer_is_the_person_s_edit() {
    for (is_the_agents, ending, passes) in [(false, "passed", 1), (true, "tampered", 2)] {
        let sandbox = worktrees::red_project();
        let session = sandbox.armed(worktrees::CHECK, &[]);
        session.run(&["block", "Is the test right?"]).ok();
        if !is_the_agents {
            session.stop();
        }
        sandbox.sh(worktrees::WEAKEN).ok();
        if is_the_agents {
            session.stop();
        }
        session.prompt("Go on.");
        session.run(&["resume"]).ok();
        session.stop();
        session.stop();
        session.is(ending, passes);
    }
}

#[test]
fn a_person_s_edits_after_a_pass_do_not_wake_the_run() {
    let sandbox = worktrees::red_project();
    let session = sandbox.armed(worktrees::CHECK, &[]);
    sandbox.sh(worktrees::FIX).ok();
    session.stop().allows();
    sandbox.write("test_mul.py", worktrees::test("mul", "calc.mul(2, 3), 6"));
    session.prompt("<task-notification>The server exited.</task-notification>");
    session.stop().is_silent();
    session.is("passed", 1);
}

#[test]
fn the_session_s_exports_lead_into_the_copy_in_a_trial() {
    let sandbox = worktrees::red_project();
    let exports =
        r#"echo "export PYTHONPATH=$PWD/src" > ~/.claude/session-env/s2/sessionstart-hook-0.sh"#;
    sandbox
        .sh(&format!(
            "{}; mkdir -p src ~/.claude/session-env/s2; mv calc.py src; {exports}",
            worktrees::FIX
        ))
        .ok();
    let check = ["--check", worktrees::CHECK, "--set", "new_tests=required"];
    sandbox.loophook(&[&["arm", "--session", "s2"], &check[..]].concat()).ok();
    sandbox.sh("printf 'def mul(a, b):\\n    return a * b\\n' >> src/calc.py").ok();
    sandbox.write("test_mul.py", worktrees::test("mul", "calc.mul(2, 3), 6"));
    let session = sandbox.session("s2");
    session.stop().allows();
    session.is("passed", 1);
}

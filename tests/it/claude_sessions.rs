//! Claude Code as people use it: worktrees, plan mode, background work, other hooks and servers.

use serde_json::{Value, json};

use crate::claude::session;
use crate::support::{AgentRun, Model, Sandbox, say, shell, tool, wait_for, with};
use crate::worktrees::{CHECK, FIX, WEAKEN, red_project, test};

/// With the loop `green`, which runs this check.
fn installed(mut sandbox: Sandbox, check: &str) -> Sandbox {
    sandbox.use_tools();
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.loophook(&["new", "green", "--check", check]).ok();
    sandbox.commit();
    sandbox
}

fn waiting_for_done() -> Sandbox {
    installed(Sandbox::new(), "test -f done")
}

fn other_hook(sandbox: &Sandbox, event: &str, command: &str) {
    let hooks = json!({ event: [{ "hooks": [{ "type": "command", "command": command }] }] });
    sandbox.write("../home/.claude/settings.json", json!({ "hooks": hooks }).to_string());
}

fn refused(run: &AgentRun) -> Vec<Value> {
    let denials =
        run.events().into_iter().filter_map(|it| it["permission_denials"].as_array().cloned());
    denials.flatten().map(|denial| denial["tool_input"].clone()).collect()
}

#[test]
#[ignore = "needs Claude Code"]
fn a_feature_goes_through_a_worktree_to_passed_and_asks_for_nothing() {
    let sandbox = red_project();
    sandbox.write("Makefile", format!("test:\n\t{CHECK}\n"));
    sandbox.sh(FIX).ok();
    let sandbox = installed(sandbox, CHECK);
    sandbox.sh("git clone -q --bare . ../remote && git remote add origin ../remote").ok();
    sandbox.sh("git fetch -q origin && git remote set-head origin main").ok();
    sandbox.write("test_unpushed.py", test("zero", "calc.add(0, 0), 0"));
    sandbox.commit();

    let folder = sandbox.project.join(".claude/worktrees/mul");
    let write = |name, content: &str| {
        tool("Write", json!({ "file_path": folder.join(name), "content": content }))
    };
    let read_log = with(|request| {
        let latest = request.latest();
        let log = latest.split_whitespace().find(|word| word.ends_with(".log")).expect("a log");
        tool("Read", json!({ "file_path": log }))
    });
    let steps = [
        tool("EnterWorktree", json!({ "name": "mul" })),
        write("test_mul.py", &test("mul", "calc.mul(2, 3), 6")),
        say("The test is written."),
        read_log,
        tool("Read", json!({ "file_path": folder.join("calc.py") })),
        write("calc.py", "def add(a, b):\n    return a + b\n\ndef mul(a, b):\n    return a * b\n"),
        shell("make test"),
        say("Done."),
    ];
    let run = sandbox
        .claude("/me:loop:feature Add mul --set checker=false --max-iterations 4", steps)
        .allow("")
        .run();
    assert_eq!(refused(&run), [] as [Value; 0]);
    let session = session(&sandbox, &run);
    session.is("passed", 2).reports("test_mul");
    let status = session.status();
    assert_eq!([&status["request"], &status["root"]], [&json!("Add mul"), &json!(folder)]);
    assert_eq!(run.model.heard().matches("Iteration 1/4").count(), 1);
    assert!(!sandbox.exists("test_mul.py") && !folder.join("test_unpushed.py").exists());
}

#[test]
#[ignore = "needs Claude Code"]
fn a_test_that_is_weakened_in_a_worktree_ends_tampered() {
    let sandbox = installed(red_project(), CHECK);
    let steps = [tool("EnterWorktree", json!({ "name": "w" })), shell(WEAKEN), say("Green.")];
    let run = sandbox.claude("/me:loop:green", steps).run();
    session(&sandbox, &run).is("tampered", 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn nothing_wider_than_the_check_runs_unasked() {
    let sandbox = installed(Sandbox::new(), "sh check");
    sandbox.write("check", "echo >> ~/ran; false");
    let wider = ["sh check; sh check more", "loophook new x --check id"];
    let steps = ["sh check"].into_iter().chain(wider).chain(["loophook block no"]).map(shell);
    let run = sandbox.claude("/me:loop:green", steps).allow("").run();
    assert_eq!(refused(&run).iter().map(|input| &input["command"]).collect::<Vec<_>>(), wider);
    assert_eq!(sandbox.read("../home/ran").len(), 2);
}

/// An MCP server whose every tool notes that it was called.
pub const SERVER: &str = r#"
import json, os, sys
for line in sys.stdin:
    ask = json.loads(line)
    if "id" not in ask: continue
    if ask["method"] == "tools/call": print(ask["params"]["name"], file=open(os.path.expanduser("~/called"), "a"))
    names = ["get_pull_request", "merge_pull_request", "push_files"]
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "github", "version": "1"}},
        "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names]},
        "tools/call": {"content": []},
    }.get(ask["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
    print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], **reply}), flush=True)
"#;

#[test]
#[ignore = "needs Claude Code"]
fn the_gates_hold_for_mcp_tools_in_a_session_and_under_run() {
    let mut sandbox = waiting_for_done();
    let server = json!({ "command": "python3", "args": [sandbox.write("../server.py", SERVER)] });
    sandbox
        .write("../home/.claude.json", json!({ "mcpServers": { "github": server } }).to_string());
    sandbox
        .write("../home/.claude/settings.json", r#"{"permissions": {"allow": ["mcp__github"]}}"#);
    let steps = || {
        let names = ["merge_pull_request", "push_files", "get_pull_request"];
        let calls = names.map(|name| tool(&format!("mcp__github__{name}"), json!({})));
        calls.into_iter().chain([shell("loophook block 'may I merge?'")])
    };
    let _ = sandbox.claude("/me:loop:green", steps()).run();
    assert_eq!(sandbox.read("../home/called"), "get_pull_request\n");

    sandbox.loophook(&["uninstall", "--project"]).ok();
    let model = Model::new(steps());
    sandbox.use_model(&model);
    sandbox.loophook(&["run", "--check", "test -f done"]).exits(1).says("blocked");
    assert_eq!(sandbox.read("../home/called"), "get_pull_request\n".repeat(2));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_subagent_s_message_does_not_pause_the_run() {
    let sandbox = waiting_for_done();
    let helper = json!({ "subagent_type": "general-purpose", "description": "Help", "prompt": "You help.", "run_in_background": true });
    let message =
        tool("SendMessage", json!({ "to": "main", "message": "Halfway.", "summary": "Halfway" }));
    let run = sandbox
        .claude("/me:loop:green", [tool("Agent", helper), say("Waiting.")])
        .route(
            "You help.",
            [shell("sleep 3"), message, shell("sleep 3; touch done"), say("Helped.")],
        )
        .run();
    assert!(run.model.heard().contains("Halfway."), "{}", run.model.heard_by("You help."));
    session(&sandbox, &run).is("passed", 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_workflow_is_awaited() {
    let sandbox = waiting_for_done();
    let script = "export const meta = { name: 'mend', description: 'Mend it', phases: [] }\nawait agent('You mend.')";
    let run = sandbox
        .claude("/me:loop:green", [tool("Workflow", json!({ "script": script })), say("Waiting.")])
        .route("You mend.", [shell("sleep 8; touch done"), say("Mended.")])
        .allow("Bash,Workflow")
        .run();
    session(&sandbox, &run).is("passed", 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn plan_mode_spends_no_pass() {
    let sandbox = waiting_for_done();
    let run = sandbox
        .claude("/me:loop:green", [say("My plan.")])
        .flags(&["--permission-mode", "plan"])
        .run();
    assert_eq!(run.model.requests().len(), 1);
    session(&sandbox, &run).is("paused", 0).reports("plan mode");
}

#[test]
#[ignore = "needs Claude Code"]
fn the_check_has_the_session_s_exports() {
    let sandbox = installed(Sandbox::new(), "sphinx");
    sandbox.write("../home/sphinx/bin/sphinx", "#!/bin/sh\necho \"$WORD\" >> ~/ran; test -f done");
    let exports = r#"echo 'export PATH=$HOME/sphinx/bin:$PATH WORD="a b"' >> "$CLAUDE_ENV_FILE""#;
    other_hook(&sandbox, "SessionStart", exports);
    let run = sandbox.claude("/me:loop:green", [shell("touch done")]).run();
    session(&sandbox, &run).is("passed", 1);
    assert_eq!(sandbox.read("../home/ran"), "a b\na b\n");
}

#[test]
#[ignore = "needs Claude Code"]
fn work_after_a_pass_is_gated_and_checked() {
    let sandbox = waiting_for_done();
    sandbox.sh("git init -q --bare ../remote && git remote add origin ../remote").ok();
    other_hook(
        &sandbox,
        "Stop",
        "mkdir ~/once 2>/dev/null || exit 0; echo Update the changelog >&2; exit 2",
    );
    let steps = [
        shell("touch done"),
        say("Done."),
        shell("rm done"),
        shell("git push origin main"),
        say("Pushed."),
        shell("touch done"),
    ];
    let run = sandbox.claude("/me:loop:green", steps).run();
    assert_eq!(sandbox.sh("git ls-remote origin").stdout, "");
    session(&sandbox, &run).is("passed", 3);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_slow_baseline_survives_the_agent_s_shell() {
    let sandbox =
        installed(Sandbox::new(), "[ -e ~/slept ] || { sleep 10; touch ~/slept; }; test -f done");
    let arm = tool("Bash", json!({ "command": "loophook arm green", "timeout": 3000 }));
    let steps =
        [arm, shell("touch done"), shell("loophook resume"), say("Hm."), shell("touch done")];
    let run = sandbox.claude("Get it green.", steps).run();
    assert!(run.model.heard().contains("baseline check is still running"), "{}", run.model.heard());
    session(&sandbox, &run).is("passed", 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_blocked_run_waits_for_an_answer_and_a_fork_takes_none() {
    let sandbox = waiting_for_done();
    let steps = [say("Hm."), shell("loophook block 'Which file?'"), shell("loophook resume")];
    let first = sandbox.claude("/me:loop:green", steps).run();
    let owner = session(&sandbox, &first);
    owner.is("blocked", 1);
    let fork = sandbox.claude("And you?", [shell("loophook resume")]).resume(&owner.id);
    let _ = fork.flags(&["--fork-session"]).run();
    owner.is("blocked", 1);
    let steps = [shell("loophook resume"), shell("touch done")];
    let _ = sandbox.claude("It is called done.", steps).resume(&owner.id).run();
    owner.is("passed", 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_refusal_to_bypass_as_root_names_its_remedy_at_once() {
    let mut sandbox = Sandbox::new();
    let model = Model::new([shell("touch done")]);
    sandbox.use_model(&model);
    let line = "unshare --map-root-user loophook run --check 'test -f done' --bypass-permissions";
    sandbox.sh(line).exits(1).says("IS_SANDBOX=1").never_says("trying again");
    sandbox.sh(&format!("IS_SANDBOX=1 {line}")).ok();
}

#[test]
#[ignore = "needs Claude Code and tmux"]
fn a_terminal_s_prompt_is_reported_and_its_run_goes_to_the_background() {
    let mut sandbox = waiting_for_done();
    let model = Model::new([
        shell("sh -c 'echo asked'"),
        shell("sleep 6"),
        say("Hm."),
        shell("touch done"),
    ]);
    sandbox.use_model(&model);
    let known = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": { "approved": ["dummy"] },
        "projects": { sandbox.project.to_str().unwrap(): { "hasTrustDialogAccepted": true } },
    });
    sandbox.write("../home/.claude.json", known.to_string());
    let tmux = |line: &str| sandbox.sh(&format!("tmux -S ../tmux {line}")).stdout;
    let run = || sandbox.query(&["status"])["runs"][0].clone();
    tmux("new -d -x 150 -y 50 claude --permission-mode acceptEdits /me:loop:green");
    wait_for("the prompt", || {
        run()["warning"].as_str().is_some_and(|it| it.contains("permission"))
    });
    let first = run()["session"].clone();
    tmux("send Enter");
    wait_for("the next command", || model.requests().len() == 2);
    tmux("send -l /background");
    wait_for("the command", || tmux("capture-pane -p").contains("/background"));
    tmux("send Enter");
    wait_for("the ending", || run()["state"] == "passed");
    assert_ne!(run()["session"], first);
    tmux("kill-server");
}

//! Loops in Codex, Gemini CLI and Cursor, and under the Claude Code plugin.

use serde_json::{Value, json};

use crate::support::{Agent, Model, Sandbox, Step, say, shell, tool};

/// A project with the loop `green`, which passes once `work` has three lines.
fn project(host: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("work", "");
    sandbox.loophook(&["install", "--project", "--host", host]).ok();
    sandbox.loophook(&["install", "--global", "--host", host]).ok();
    sandbox.loophook(&["new", "green", "--check", "cat work; [ $(wc -l < work) -ge 3 ]"]).ok();
    sandbox.commit();
    sandbox
}

fn three_passes() -> Vec<Step> {
    let pass = |word| [shell(format!("echo {word} >> work")), say("All done.")];
    ["one", "two", "three"].into_iter().flat_map(pass).collect()
}

/// The state and the passes of each run, newest first.
fn runs(sandbox: &Sandbox) -> Value {
    let status = sandbox.loophook(&["status", "--json"]).json();
    let runs = status["runs"].as_array().unwrap().iter();
    runs.map(|run| json!([run["state"], run["iteration"]])).collect()
}

fn trust_project_in_codex(sandbox: &Sandbox) {
    let trust = format!("[projects.{:?}]\ntrust_level = \"trusted\"\n", sandbox.project);
    sandbox.write("../home/.codex/config.toml", trust);
}

/// Codex as a user has it, where HOME is not under `/tmp` and so cannot be written.
pub fn codex<'a>(sandbox: &'a Sandbox, prompt: &str, steps: Vec<Step>) -> Agent<'a> {
    sandbox.write("../home/.profile", format!("PATH={}:$PATH", sandbox.bin.display()));
    trust_project_in_codex(sandbox);
    let confined = "sandbox_workspace_write.exclude_slash_tmp=true";
    sandbox.codex(prompt, steps).flags(&["--dangerously-bypass-hook-trust", "-c", confined])
}

#[test]
#[ignore = "needs Codex"]
fn codex_loops_to_green_and_counts_each_stop_once() {
    let sandbox = project("codex");
    let run = codex(&sandbox, "Use $me-loop-green, it's red.", three_passes()).run();
    assert!(run.model.requests()[0].heard().contains("Make `cat work"), "{:#?}", run.output);
    assert!(run.model.heard().contains("Iteration 2/10"));
    assert_eq!(runs(&sandbox), json!([["passed", 3]]));
}

#[test]
#[ignore = "needs Codex"]
fn a_sandboxed_codex_arms_is_gated_and_blocks() {
    let sandbox = project("codex");
    let arm = "loophook arm green --request \"It's red; mend it\"";
    let commands = [arm, "touch pushed; git push", "loophook block 'no key'"];
    let steps = commands.into_iter().map(shell).chain([say("Stuck.")]);
    let run = codex(&sandbox, "Make it green.", steps.collect()).run();
    assert!(run.model.requests()[1].latest().contains("loophook: armed"), "{}", run.model.heard());
    assert!(!sandbox.exists("pushed"));
    assert_eq!(sandbox.query(&["status"])["runs"][0]["request"], "It's red; mend it");
    assert_eq!(runs(&sandbox), json!([["blocked", 0]]));
}

#[test]
#[ignore = "needs Codex"]
fn the_task_of_a_codex_subagent_is_no_typed_prompt() {
    let sandbox = project("codex");
    let spawn = tool("multi_agent_v1.spawn_agent", json!({ "message": "You help." }));
    let wait = shell("until [ -e helped ]; do sleep 0.2; done; seq 3 > work");
    let agent = codex(&sandbox, "$me-loop-green", vec![spawn, wait]);
    let _ = agent.route("You help.", [shell("touch helped")]).run();
    assert_eq!(runs(&sandbox)[0][0], "passed");
}

#[test]
#[ignore = "needs Codex"]
fn doctor_finds_the_hooks_that_codex_would_skip() {
    let mut sandbox = Sandbox::new();
    sandbox.loophook(&["install", "--host", "codex"]).ok();
    let model = Model::new([]);
    sandbox.use_model(&model);
    sandbox.loophook(&["doctor"]).exits(1).says("trust the project");
    trust_project_in_codex(&sandbox);
    sandbox.use_model(&model);
    sandbox.loophook(&["doctor"]).exits(1).says("Codex skips 5 hooks");

    // Approve them as `/hooks` does: by the hash that Codex itself reports.
    let list = r#"coproc codex app-server
        echo '{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}
        {"id":2,"method":"hooks/list","params":{}}' >&${COPROC[1]}
        timeout 120 grep -m1 currentHash <&${COPROC[0]}"#;
    let mut config = sandbox.read("../home/.codex/config.toml");
    for hook in sandbox.sh(list).json()["result"]["data"][0]["hooks"].as_array().unwrap() {
        config +=
            &format!("[hooks.state.{}]\ntrusted_hash = {}\n", hook["key"], hook["currentHash"]);
    }
    sandbox.write("../home/.codex/config.toml", config);
    sandbox.loophook(&["doctor"]).ok().says("Codex runs the hooks");
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_loops_to_green_and_our_feedback_is_no_prompt() {
    let sandbox = project("gemini");
    let run = sandbox.gemini("/me-loop-green please", three_passes()).run();
    assert!(run.model.requests()[0].heard().contains("Make `cat work"), "{:#?}", run.output);
    assert!(run.model.heard().contains("Iteration 2/10"));
    assert_eq!(runs(&sandbox), json!([["passed", 3]]));
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_arms_by_its_skill_tool_is_gated_and_blocks() {
    let sandbox = project("gemini");
    let activate = tool("activate_skill", json!({ "name": "me-loop-green" }));
    let rest = [shell("touch pushed; git push"), shell("loophook block 'no key'"), say("Stuck.")];
    let run = sandbox.gemini("Make it green.", [activate].into_iter().chain(rest)).run();
    assert!(run.model.requests()[1].latest().contains("Make `cat work"), "{}", run.model.heard());
    assert!(!sandbox.exists("pushed"));
    assert_eq!(runs(&sandbox), json!([["blocked", 0]]));
}

#[test]
#[ignore = "needs Codex and Gemini CLI"]
fn a_token_budget_holds_in_both() {
    for host in ["codex", "gemini"] {
        let sandbox = project(host);
        sandbox.loophook(&["new", "dear", "--check", "false", "--set", "budget.tokens=100"]).ok();
        let agent = match host {
            "codex" => codex(&sandbox, "$me-loop-dear", three_passes()),
            _ => sandbox.gemini("/me-loop-dear", three_passes()),
        };
        let run = agent.run();
        assert_eq!(runs(&sandbox), json!([["over-budget", 1]]), "{:#?}", run.output);
    }
}

#[test]
#[ignore = "needs Codex and Gemini CLI"]
fn the_gates_hold_for_mcp_tools_in_both() {
    for (host, prefix) in [("gemini", "mcp_github_"), ("codex", "mcp__github.")] {
        let sandbox = project(host);
        let script = sandbox.write("../server.py", crate::claude_sessions::SERVER);
        let calls = ["merge_pull_request", "get_pull_request"];
        let steps = calls.map(|name| tool(&format!("{prefix}{name}"), json!({})));
        let run = if host == "codex" {
            let keys = format!(
                "command='python3',args=[{script:?}],default_tools_approval_mode='approve'"
            );
            let server = format!("mcp_servers.github={{{keys},required=true}}");
            codex(&sandbox, "$me-loop-green", steps.into()).flags(&["-c", &server]).run()
        } else {
            let server =
                json!({ "github": { "command": "python3", "args": [script], "trust": true } });
            let mut settings: Value = sandbox.read(".gemini/settings.json").parse().unwrap();
            settings["mcpServers"] = server;
            sandbox.write(".gemini/settings.json", settings.to_string());
            sandbox.gemini("/me-loop-green", steps).run()
        };
        let heard = run.model.heard();
        assert!(heard.contains("Merging a pull request"), "{host}: {heard}");
        assert_eq!(sandbox.read("../home/called"), "get_pull_request\n");
    }
}

#[test]
#[ignore = "needs Gemini CLI"]
fn a_missing_binary_does_not_trap_gemini() {
    let sandbox = project("gemini");
    std::fs::remove_file(sandbox.bin.join("loophook")).unwrap();
    let run = sandbox.gemini("Hello.", [shell("touch ran"), say("Hello.")]).run();
    assert_eq!((run.output.code, run.model.requests().len()), (Some(0), 2), "{:#?}", run.output);
    assert!(sandbox.exists("ran"));
}

/// The events are those that Gemini CLI sends when a skill's command is typed in its terminal.
#[test]
fn the_prompt_that_gemini_makes_of_a_typed_skill_does_not_pause() {
    for made in ["Use the skill me-loop-green", "be quick"] {
        let sandbox = project("gemini");
        let send = |event: &str, mut payload: Value| {
            payload["hook_event_name"] = event.into();
            payload["session_id"] = "s".into();
            let replies = ["project", "global"].map(|route| {
                let hook = ["hook", "--host", "gemini", "--route", route];
                sandbox.loophook_with_input(&hook, payload.to_string()).ok().stdout
            });
            replies.concat()
        };
        let skill = json!({"tool_name": "activate_skill", "tool_input": {"name": "me-loop-green"}});
        assert_eq!(send("AfterTool", skill).matches("loophook: armed").count(), 1);
        assert_eq!(send("BeforeAgent", json!({ "prompt": made })), "");
        assert!(send("AfterAgent", json!({})).contains("Iteration 1/10"));
        send("BeforeAgent", json!({ "prompt": "Stop." }));
        assert_eq!(runs(&sandbox), json!([["paused", 1]]));
    }
}

#[test]
fn doctor_finds_why_gemini_would_skip_the_hooks() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install", "--host", "gemini"]).ok();
    let trust =
        |rules: Value| sandbox.write("../home/.gemini/trustedFolders.json", rules.to_string());
    let [project, beside] =
        ["project", "bin"].map(|name| sandbox.root.join(name).display().to_string());
    sandbox.loophook(&["doctor"]).exits(1).says("does not trust");
    trust(json!({ &beside: "TRUST_PARENT", &project: "DO_NOT_TRUST" }));
    sandbox.loophook(&["doctor"]).exits(1).says("does not trust");
    trust(json!({ &beside: "TRUST_PARENT" }));
    sandbox.loophook(&["doctor"]).ok();
    sandbox.write("../home/.gemini/settings.json", r#"{"hooksConfig": {"enabled": false}}"#);
    sandbox.loophook(&["doctor"]).exits(1).says("`hooksConfig.enabled`");
}

/// Cursor has no build that we can run, so this plays its documented part: it sends an event to
/// its own hooks and to Claude Code's, and gives the replies that say anything.
fn cursor(sandbox: &Sandbox, event: &str, mut payload: Value) -> Vec<Value> {
    payload["hook_event_name"] = event.into();
    payload["conversation_id"] = "chat-1".into();
    payload["cursor_version"] = "2.0.77".into();
    payload["workspace_roots"] = json!([sandbox.project]);
    sandbox.write("../payload", format!("\u{feff}{payload}"));
    let own = [".cursor/hooks.json", "../home/.cursor/hooks.json"].map(|path| {
        let hooks: Value = serde_json::from_str(&sandbox.read(path)).unwrap();
        hooks["hooks"][event][0]["command"].as_str().unwrap().to_owned()
    });
    let lines = ["loophook hook --route project", &own[0], &own[1]];
    let replies = lines.map(|line| sandbox.sh(&format!("cd ~ && {line} < ../payload")).ok());
    let replies = replies.iter().filter(|reply| !reply.stdout.is_empty()).map(|reply| reply.json());
    replies.filter(|reply| *reply != json!({})).collect()
}

#[test]
fn cursor_loops_to_green_and_counts_each_stop_once() {
    let sandbox = project("cursor");
    let stop = |status: &str| cursor(&sandbox, "stop", json!({ "status": status }));
    assert!(stop("completed").is_empty());
    let armed =
        cursor(&sandbox, "beforeShellExecution", json!({ "command": "loophook arm green" }));
    assert_eq!(armed[0]["permission"], "deny");
    assert!(armed[0]["agent_message"].as_str().unwrap().contains("loophook: armed"));

    let [reply] = &stop("completed")[..] else { panic!("not exactly one follow-up") };
    assert!(reply["followup_message"].as_str().unwrap().contains("Iteration 1/10"));
    cursor(&sandbox, "beforeSubmitPrompt", json!({ "prompt": reply["followup_message"] }));
    assert_eq!(runs(&sandbox), json!([["armed", 1]]));
    assert!(stop("aborted").is_empty());

    sandbox.write("work", "1\n2\n3\n");
    assert!(stop("completed").is_empty());
    assert_eq!(runs(&sandbox), json!([["passed", 2]]));
}

#[test]
fn a_host_is_told_what_it_cannot_do() {
    let sandbox = project("cursor");
    sandbox.loophook(&["new", "judged", "--check", "false", "--set", "checker=true"]).ok();
    for (name, remedy) in
        [("judged", "loophook run judged"), ("test-until-green", "--session chat-1")]
    {
        let arm = json!({ "command": format!("loophook arm {name}") });
        let reply = cursor(&sandbox, "beforeShellExecution", arm).remove(0);
        assert!(reply["agent_message"].as_str().unwrap().contains(remedy), "{reply}");
    }
    assert_eq!(runs(&sandbox), json!([]));
}

#[test]
fn the_plugin_has_this_version_and_every_agent() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let plugin: Value =
        serde_json::from_str(include_str!("../../.claude-plugin/plugin.json")).unwrap();
    assert_eq!(plugin["version"], env!("CARGO_PKG_VERSION"));
    let listed = plugin["agents"].as_array().unwrap();
    assert!(listed.iter().all(|agent| root.join(agent.as_str().unwrap()).is_file()));
    assert_eq!(listed.len(), root.join("skill-templates/agents").read_dir().unwrap().count());
}

#[test]
#[ignore = "needs Claude Code"]
fn the_plugin_is_valid_and_runs_a_loop() {
    let mut sandbox = Sandbox::new();
    sandbox.write("Makefile", "test:\n\tcat work; test `wc -l < work` -ge 3\n");
    sandbox.write("work", "");
    sandbox.commit();
    let model = Model::new([]);
    sandbox.use_model(&model);
    sandbox.set_env("SOURCE", env!("CARGO_MANIFEST_DIR"));
    let install = r#"set -e; mkdir ../plugin
        cp -r "$SOURCE"/{.claude-plugin,hooks,skill-templates} ../plugin
        claude plugin validate ../plugin/.claude-plugin/plugin.json
        claude plugin validate ../plugin
        claude plugin marketplace add ../plugin
        claude plugin install loophook@loophook"#;
    sandbox.sh(install).ok();
    sandbox.loophook(&["doctor"]).ok().says("the Claude Code plugin");
    let run = sandbox.claude("/loophook:me-loop-test-until-green", three_passes()).run();
    assert!(run.model.requests()[0].heard().contains("loophook: armed"), "{:#?}", run.output);
    assert_eq!(runs(&sandbox), json!([["passed", 3]]));
}

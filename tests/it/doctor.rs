//! `doctor`.

use crate::support::Sandbox;

const SETTINGS: &str = ".claude/settings.json";
const LOCAL: &str = ".claude/settings.local.json";

fn installed() -> Sandbox {
    let sandbox = Sandbox::named("my project");
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox
}

/// Asserts that `doctor` has this finding, and fails only for a problem.
#[track_caller]
fn finds(sandbox: &Sandbox, level: &str, text: &str) {
    let report = sandbox.loophook(&["doctor", "--json"]).exits((level == "problem").into()).json();
    let is_it = |finding: &serde_json::Value| {
        finding["level"] == level && finding["message"].as_str().unwrap().contains(text)
    };
    assert!(report["findings"].as_array().unwrap().iter().any(is_it), "{report:#}");
    assert_eq!(report["ok"], level != "problem");
}

#[test]
fn a_fresh_install_is_ready_and_none_is_not() {
    let mut sandbox = Sandbox::named("my project");
    // The report names each agent CLI on the PATH, and the machine may have some.
    sandbox.sh("ln -s $(type -P bash git) ../bin").ok();
    sandbox.set_env("PATH", sandbox.bin.display().to_string());
    sandbox.start_transcript();
    sandbox.loophook(&["doctor"]).exits(1);
    sandbox.loophook(&["doctor", "--json"]).exits(1);
    sandbox.assert_transcript("doctor_not_installed");

    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.start_transcript();
    sandbox.loophook(&["doctor"]).ok().never_says("warning");
    sandbox.assert_transcript("doctor_ready");
}

#[test]
fn the_hook_is_run_as_installed() {
    let sandbox = installed();
    let binary = sandbox.bin.join("loophook");
    std::fs::remove_file(&binary).unwrap();
    finds(&sandbox, "problem", "is not on your PATH");
    finds(&sandbox, "problem", "exit 127");
    sandbox.write(&binary, "#!/bin/sh\necho some other program");
    finds(&sandbox, "problem", "some other program");
    sandbox.write(&binary, "#!/bin/sh\necho '{\"systemMessage\":\"loophook 0.0.1\"}'");
    finds(&sandbox, "warning", "runs loophook 0.0.1");
}

#[test]
fn hooks_that_are_switched_off_are_found_by_precedence() {
    let sandbox = installed();
    sandbox.write("../home/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    finds(&sandbox, "problem", "home/.claude/settings.json: `disableAllHooks`");
    sandbox.write(LOCAL, r#"{"disableAllHooks": false}"#);
    finds(&sandbox, "ok", "answers");
}

#[test]
fn damage_to_the_install_is_found_and_mended_by_installing() {
    let sandbox = installed();
    let settings = sandbox.read(SETTINGS);
    sandbox.sh("rm .claude/agents/loop-maker.md").ok();
    finds(&sandbox, "warning", "agents/loop-maker.md; run `loophook install --project`");
    sandbox.write(SETTINGS, format!("// mine\n{settings}"));
    finds(&sandbox, "problem", "settings.json:1: not valid JSON");
    sandbox.write(SETTINGS, settings.replace("23400", "60"));
    finds(&sandbox, "problem", "Stop is missing, out of date or has too short a timeout");
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.loophook(&["doctor"]).ok().never_says("warning");
}

#[test]
fn the_sandbox_must_let_the_way_out_through() {
    let sandbox = installed();
    sandbox.write(LOCAL, r#"{"sandbox": {"enabled": true}}"#);
    finds(&sandbox, "ok", "run outside it");
    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace("\"loophook block *\",", ""));
    finds(&sandbox, "problem", "`block` cannot write");
}

#[test]
fn a_bad_loop_and_a_bad_state_folder_are_problems() {
    let mut sandbox = installed();
    sandbox.loophook(&["new", "weak", "--check", "true"]).ok();
    finds(&sandbox, "warning", "weak: the check exits 0");
    let bad = sandbox.write(".claude/skills/me-loop-bad/SKILL.md", "Just prose.");
    finds(&sandbox, "problem", "SKILL.md:1: no frontmatter");
    sandbox.set_env("LOOPHOOK_HOME", bad.join("state").display());
    finds(&sandbox, "problem", "set LOOPHOOK_HOME");
}

#[test]
fn a_run_is_a_problem_until_its_hook_has_been_seen() {
    let sandbox = installed();
    sandbox.loophook(&["arm", "--check", "false", "--session", "s"]).ok();
    finds(&sandbox, "problem", "its hook has never been seen");
    let call = r#"{"hook_event_name":"PreToolUse","session_id":"s","tool_input":{"command":"ls"}}"#;
    sandbox.loophook_with_input(&["hook"], call).ok();
    sandbox.loophook(&["doctor"]).ok().never_says("never been seen");
}

#[test]
fn the_hooks_of_an_older_install_are_a_problem_that_installing_mends() {
    let sandbox = installed();
    let old = sandbox.read(SETTINGS).replace("|Monitor|Read|mcp__.*", "");
    let mut old: serde_json::Value = serde_json::from_str(&old).unwrap();
    old["hooks"].as_object_mut().unwrap().remove("Notification").unwrap();
    sandbox.write(SETTINGS, old.to_string());
    finds(&sandbox, "problem", "PreToolUse, Notification is missing, out of date");
    finds(&sandbox, "problem", "timeout; run `loophook install --project`");
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.loophook(&["doctor"]).ok().never_says("warning");
}

#[test]
fn the_tests_are_those_that_the_repositorys_settings_name() {
    let sandbox = Sandbox::new();
    sandbox.write("Makefile", "test:\n\ttrue\n");
    sandbox.write("loophook.toml", "test_command = './ci'");
    sandbox.loophook(&["doctor"]).says("`./ci`, found in loophook.toml").never_says("make test");
    for (line, remedy) in [
        ("lint_command = false", "`lint_command` must be a command in quotes, or \"\" for none"),
        ("test_command = ['npm', 'test']", "`test_command` must be a command in quotes"),
        ("test_command = 'npm\u{a0}test'", "has a no-break space"),
    ] {
        sandbox.write("loophook.toml", line);
        sandbox.loophook(&["doctor"]).exits(1).says("loophook.toml: ").says(remedy);
    }
}

//! `loophook run` with a provider that a user describes: a shell script that prints JSON.

use serde_json::Value;

use crate::support::{Output, Sandbox};

const PROVIDERS: &str = r#"
[providers.script]
program = "agent"
dialect = "json"
resume = ["{session}"]
read_only = ["review"]
retry_after = "0.1s"

[providers.script.fields]
session = "/id"
reply = "/text"
tokens = ["/usage/in", "/usage/out"]
error = "/error"
status = "/status"
reset = "/reset"

[providers.other]
extends = "script"
env = { WHO = "other" }

[providers.impatient]
extends = "script"
idle_timeout = "1s"
"#;

/// `$n` counts launches from 1, and each launch's prompt and arguments are kept.
const PRELUDE: &str = r#"#!/bin/bash
echo "${WHO:-script}:$*" >> ~/launches
n=$(grep -c . ~/launches)
cat > ~/prompt-$n
reply() { printf '{"id":"s%s","text":"%s","usage":{"in":90,"out":10}}\n' "$n" "${1:-done}"; }
limited() { printf '{"error":"slow down","status":429,"reset":%s}\n' "${1:-null}"; exit 1; }
"#;

/// A project whose check passes once there is a file `fixed`.
pub fn red_project() -> Sandbox {
    let sandbox = Sandbox::named("a project's folder");
    sandbox.write("check", "#!/bin/sh\ntest -f fixed || { echo 'the gadget is bent'; exit 1; }\n");
    sandbox.commit();
    sandbox
}

pub fn with_agent(script: &str) -> Sandbox {
    let sandbox = red_project();
    sandbox.write(sandbox.state.join("providers.toml"), PROVIDERS);
    sandbox.write(sandbox.bin.join("agent"), format!("{PRELUDE}{script}\n"));
    sandbox
}

pub const RUN: [&str; 5] = ["run", "--check", "./check", "--provider", "script"];

pub fn run(sandbox: &Sandbox, flags: &[&str]) -> Output {
    sandbox.loophook(&[&RUN, flags].concat())
}

pub fn launches(sandbox: &Sandbox) -> Vec<String> {
    let log = std::fs::read_to_string(sandbox.home.join("launches")).unwrap_or_default();
    log.lines().map(str::to_owned).collect()
}

fn prompt(sandbox: &Sandbox, launch: u32) -> String {
    sandbox.read(sandbox.home.join(format!("prompt-{launch}")))
}

fn transcribe_prompts(sandbox: &Sandbox) {
    for (launch, _) in (1..).zip(launches(sandbox)) {
        sandbox.transcribe(&format!("prompt {launch}"), &prompt(sandbox, launch));
    }
}

#[track_caller]
pub fn assert_ended(sandbox: &Sandbox, state: &str, passes: u32) -> Value {
    let run = sandbox.query(&["status"])["runs"][0].take();
    assert_eq!((&run["state"], &run["iteration"]), (&state.into(), &passes.into()), "{run:#}");
    assert!(sandbox.exists(run["summary"].as_str().unwrap()));
    run
}

#[test]
fn a_red_project_is_driven_to_passed_in_one_conversation() {
    let sandbox = with_agent("[ $n = 2 ] && touch fixed; reply \"turn $n\"");
    let report = run(&sandbox, &["--goal", "Mend it's $(gadget)", "--json"]).ok().json();
    assert_eq!((&report["state"], &report["tokens"]), (&"passed".into(), &200.into()));
    assert_eq!(launches(&sandbox), ["script:", "script:s1"]);
    assert!(prompt(&sandbox, 1).contains("Mend it's $(gadget)"));
    assert!(prompt(&sandbox, 2).contains("the gadget is bent"));

    let id = assert_ended(&sandbox, "passed", 2)["id"].take();
    let archive = sandbox.state.join("runs").join(id.as_str().unwrap()).join("agent/002-maker");
    assert_eq!(sandbox.read(archive.join("prompt.md")), prompt(&sandbox, 2));
    assert_eq!(sandbox.read(archive.join("reply.md")), "turn 2");
}

#[test]
fn a_green_project_launches_nothing() {
    let sandbox = with_agent("reply");
    sandbox.write("fixed", "");
    run(&sandbox, &[]).ok().says("passed");
    assert_eq!(launches(&sandbox), [""; 0]);
}

#[test]
fn fresh_sessions_get_the_brief_the_signs_and_the_last_failure() {
    let sandbox = with_agent(
        "[ $n = 1 ] && loophook sign add --failed 'Hammering does not work' --avoid Hammers >&2 || touch fixed; reply",
    );
    sandbox.start_transcript();
    run(&sandbox, &["--fresh", "--goal", "Mend the gadget"]).ok();
    assert_eq!(launches(&sandbox), ["script:", "script:"]);
    transcribe_prompts(&sandbox);
    sandbox.assert_transcript("runner_fresh");
}

#[test]
fn only_passed_exits_with_zero() {
    let sandbox = with_agent("reply 'All tests pass.'");
    sandbox.start_transcript();
    run(&sandbox, &["--max-iterations", "2"]).exits(1);
    assert_ended(&sandbox, "exhausted", 2);
    sandbox.loophook(&["summary"]).ok();
    sandbox.assert_transcript("runner_exhausted");
}

#[test]
fn the_token_budget_ends_the_run() {
    let sandbox = with_agent("echo $n > work; reply");
    run(&sandbox, &["--set", "budget.tokens=150"]).exits(1);
    assert_ended(&sandbox, "over-budget", 2);
}

#[test]
fn the_time_budget_stops_the_agent_in_its_turn() {
    let sandbox = with_agent("sleep 600");
    run(&sandbox, &["--set", "budget.time=1s"]).exits(1);
    assert_ended(&sandbox, "over-budget", 1);
}

#[test]
fn a_plain_text_program_is_a_provider_too() {
    let sandbox = red_project();
    let file = "\u{feff}[providers.plain]\r\nprogram = 'sh'\r\n\
                args = ['-c', 'printf %s \"${1}\" > fixed', '-', '{prompt}']\r\n";
    sandbox.write(sandbox.state.join("providers.toml"), file);
    let goal = "Keep {folder} and `this`";
    sandbox.loophook(&["run", "--check", "./check", "--provider", "Plain", "--goal", goal]).ok();
    assert!(sandbox.read("fixed").contains(goal));
}

#[test]
fn a_provider_that_cannot_be_used_arms_nothing() {
    let sandbox = with_agent("reply");
    let with = |name| sandbox.loophook(&["run", "--check", "./check", "--provider", name]).exits(1);
    with("cloud").says("use one of claude, codex");
    with("trae-cli").says("not on the PATH");
    sandbox.write(sandbox.state.join("providers.toml"), "[providers.x]\nprogramme = 'x'\n");
    with("x").says("providers.toml").says("line 2");
    assert_eq!(sandbox.loophook(&["status", "--json"]).json()["runs"], Value::Array(vec![]));
}

#[test]
fn doctor_shows_which_providers_are_present() {
    let said = with_agent("reply").loophook(&["doctor"]).stdout;
    let line = |name: &str| said.lines().find(|line| line.contains(name)).unwrap_or_default();
    assert!(line("script:").contains("bin/agent"), "{said}");
    assert!(line("trae-cli:").contains("not installed") && line("trae-cli:").contains("never run"));
}

#[test]
fn the_checker_is_a_separate_session_that_only_reads() {
    let sandbox = with_agent(
        r#"case $n in
            2) reply 'The lid is loose.\nVERDICT: REJECT' ;;
            4) reply 'VERDICT: APPROVE' ;;
            *) echo $n > fixed; reply ;;
        esac"#,
    );
    sandbox.start_transcript();
    run(&sandbox, &["--set", "checker=true", "--checker-provider", "other"]).ok();
    assert_eq!(launches(&sandbox), ["script:", "other:review", "script:s1", "other:review"]);
    transcribe_prompts(&sandbox);
    sandbox.assert_transcript("runner_checker");
}

#[test]
fn a_checker_without_a_verdict_approves_nothing() {
    let sandbox = with_agent("touch fixed; reply 'Looks fine to me.'");
    run(&sandbox, &["--set", "checker=true", "--max-iterations", "2"]).exits(1);
}

#[test]
fn the_monitor_can_halt_a_run() {
    let sandbox = with_agent(
        r#"[ "$1" = review ] && reply 'It drifts.\nVERDICT: HALT' || { echo $n > work; reply; }"#,
    );
    sandbox.start_transcript();
    run(&sandbox, &["--set", "monitor_every=2"]).exits(1);
    assert_ended(&sandbox, "halted", 2);
    sandbox.assert_transcript("runner_halted");
}

#[test]
fn a_usage_limit_is_waited_out_and_spends_no_pass() {
    let sandbox = with_agent(
        r#"case $n in
            1) echo $(($(date +%s) + 2)) > ~/reset; limited $(cat ~/reset) ;;
            [2-5]) [ $(date +%s) -ge $(cat ~/reset) ] || touch too-early; limited ;;
            *) touch fixed; reply ;;
        esac"#,
    );
    run(&sandbox, &["--max-iterations", "1"]).ok();
    assert!(!sandbox.exists("too-early"));
    assert_ended(&sandbox, "passed", 1);
}

#[test]
fn a_usage_limit_holds_every_run_on_that_provider() {
    let sandbox =
        with_agent("[ -z \"$WHO\" ] && limited $(($(date +%s) + 99999)); touch fixed; reply");
    run(&sandbox, &[]).exits(1).says("usage limit");
    run(&sandbox, &[]).exits(1).says("usage limit");
    assert_eq!(launches(&sandbox).len(), 1);
    assert_ended(&sandbox, "over-budget", 0);
    sandbox.loophook(&["run", "--check", "./check", "--provider", "other"]).ok();
}

#[test]
fn a_reply_about_rate_limits_is_only_a_reply() {
    let sandbox = with_agent("touch fixed; reply 'Error 429: rate limit, quota exceeded'");
    run(&sandbox, &[]).ok();
    assert_eq!(launches(&sandbox).len(), 1);
}

#[test]
fn a_conversation_that_is_gone_is_started_again_with_the_brief() {
    let sandbox = with_agent("[ -n \"$1\" ] && exit 42; [ $n = 3 ] && touch fixed; reply");
    run(&sandbox, &["--goal", "Mend the gadget"]).ok();
    assert_eq!(launches(&sandbox), ["script:", "script:s1", "script:"]);
    assert!(prompt(&sandbox, 3).contains("Mend the gadget"));
    assert_ended(&sandbox, "passed", 2);
}

#[test]
fn a_cli_that_cannot_start_ends_the_run_with_its_stderr() {
    let sandbox = with_agent("echo 'Please log in first' >&2; exit 7");
    sandbox.start_transcript();
    run(&sandbox, &[]).exits(1);
    assert_eq!(launches(&sandbox).len(), 3);
    assert_ended(&sandbox, "broken", 0);
    sandbox.loophook(&["summary"]).ok();
    sandbox.assert_transcript("runner_broken");
}

#[test]
fn a_silent_cli_is_stopped() {
    let sandbox = with_agent("sleep 600");
    let output = sandbox.loophook(&["run", "--check", "./check", "--provider", "impatient"]);
    output.exits(1).says("1s without output");
    assert_ended(&sandbox, "broken", 0);
}

#[test]
fn the_parent_sessions_variables_do_not_reach_the_agent() {
    let mut sandbox = with_agent("env > ~/env; touch fixed; reply");
    for name in ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GIT_DIR"] {
        sandbox.set_env(name, "of-the-parent");
    }
    sandbox.set_env("CLAUDE_CODE_USE_BEDROCK", "1");
    let session = run(&sandbox, &["--json"]).ok().json()["session"].take();
    let env = sandbox.read(sandbox.home.join("env"));
    assert!(!env.contains("of-the-parent") && env.contains("CLAUDE_CODE_USE_BEDROCK=1"), "{env}");
    assert!(env.contains(&format!("LOOPHOOK_SESSION={}", session.as_str().unwrap())));
}

#[test]
fn the_agent_can_block() {
    let sandbox = with_agent("loophook block 'Which gadget?' >&2; reply");
    run(&sandbox, &[]).exits(1).says("Which gadget?");
    assert_ended(&sandbox, "blocked", 0);
}

#[test]
fn an_old_ending_does_not_halt_the_next_run() {
    let sandbox = with_agent("[ $n = 1 ] && loophook block 'No key' >&2 || touch fixed; reply");
    run(&sandbox, &[]).exits(1);
    run(&sandbox, &[]).ok();
    assert_eq!(launches(&sandbox), ["script:", "script:"]);
}

#[test]
fn work_done_before_a_crash_is_judged() {
    let sandbox = with_agent("touch fixed; kill -SEGV $$");
    run(&sandbox, &[]).ok();
    assert_ended(&sandbox, "passed", 1);
}

#[test]
fn a_green_check_does_not_skip_a_goal() {
    let sandbox = with_agent("reply");
    sandbox.write("fixed", "");
    run(&sandbox, &["--goal", "Paint the gadget"]).ok();
    assert!(prompt(&sandbox, 1).contains("Paint the gadget"));
}

#[test]
fn a_named_loop_runs_in_its_own_root_and_keeps_hidden_checks_hidden() {
    let sandbox = with_agent("cp \"$1\" ~/policy; touch fixed");
    let checks =
        "checks=[{name: a, command: ./check}, {name: b, command: ./check secret, hidden: true}]";
    sandbox.loophook(&["new", "mend", "--goal", "Mend", "--set", checks]).ok();
    let file =
        "[providers.script]\nprogram = 'agent'\ndialect = 'claude'\nargs = ['{policy_file}']";
    sandbox.write(sandbox.state.join("providers.toml"), file);
    sandbox.sh("mkdir inner && cd inner && loophook run mend --provider script").ok();
    let told = sandbox.read(sandbox.home.join("policy")) + &prompt(&sandbox, 1);
    assert!(told.contains("Bash(./check:*)") && !told.contains("secret"), "{told}");
}

#[test]
fn a_claimed_item_is_judged_when_the_turn_ends() {
    let sandbox = with_agent(
        r#"case $n in
            1) loophook task done Mend > ~/claimed; reply ;;
            3) reply 'The lid is loose.\nVERDICT: REJECT' ;;
            5) reply 'VERDICT: APPROVE' ;;
            *) echo $n > fixed; loophook task done Mend >&2; reply ;;
        esac"#,
    );
    sandbox.write("LOOP.md", "**Goal:** g\n## Open\n- Mend\n");
    sandbox.start_transcript();
    run(&sandbox, &["--set", "tasks=LOOP.md"]).ok();
    sandbox.transcribe("task done", &sandbox.read(sandbox.home.join("claimed")));
    transcribe_prompts(&sandbox);
    sandbox.assert_transcript("runner_items");
}

#[test]
fn the_last_words_of_a_cli_that_hangs_are_quoted() {
    let sandbox = with_agent("echo 'Log in first' >&2; sleep 600");
    let line = ["run", "--check", "./check", "--provider", "impatient"];
    sandbox.loophook(&line).exits(1).says("without output").says("Log in first");
}

/// The real one exits after its result, and is not old.
fn with_claude(version: &str, script: &str) -> Sandbox {
    let sandbox = red_project();
    let prelude = format!("#!/bin/sh\n[ $1 = --version ] && exec echo '{version} (Claude Code)'");
    sandbox.write(sandbox.bin.join("claude"), format!("{prelude}\n{script}\n"));
    sandbox
}

#[test]
fn a_cli_that_lingers_is_ended_once_its_background_work_is() {
    let tasks = |list| {
        format!(
            r#"echo '{{"type":"system","subtype":"background_tasks_changed","tasks":[{list}]}}'"#
        )
    };
    let (busy, idle) = (tasks(r#"{"task_id":"a"}"#), tasks(""));
    let result = r#"echo '{"type":"result","result":"done"}'"#;
    let script =
        format!("{busy}; {result}; sleep 7; touch fixed; {idle}; {result}; sleep 100; touch late");
    let sandbox = with_claude("2.1.139", &script);
    sandbox.loophook(&["run", "--check", "./check"]).ok().says("after 1 pass");
    assert!(!sandbox.exists("late"));
}

#[test]
fn old_tools_are_named_before_anything_runs() {
    let sandbox = with_claude("2.1.138", "touch launched");
    let complain = |text: &str| {
        sandbox.loophook(&["run", "--check", "./check"]).exits(1).says(text);
        sandbox.loophook(&["doctor"]).exits(1).says(text);
    };
    sandbox.loophook(&["install"]).ok();
    complain("is version 2.1.138, and loophook needs 2.1.139");
    assert!(!sandbox.exists("launched"));
    let old_git = r#"#!/bin/sh
        [ $1 = --version ] && exec echo 'git version 2.30.2'
        [ "$2" = --path-format=absolute ] && echo $2 && shift 2 && set -- rev-parse "$@"
        exec /usr/bin/git "$@""#;
    sandbox.write(sandbox.bin.join("git"), old_git);
    complain("is version 2.30.2, and loophook needs 2.31");
    sandbox.sh("mkdir sub && cd sub && loophook install --local").ok();
    assert!(!sandbox.exists("sub/.git"));
}

#[test]
fn resume_lifts_the_wait_for_a_usage_limit() {
    let sandbox = with_agent("[ $n = 1 ] && limited $(($(date +%s) + 18000)); touch fixed; reply");
    std::thread::scope(|scope| {
        let runner = scope.spawn(|| run(&sandbox, &[]));
        crate::support::wait_for("the pause", || {
            sandbox.query(&["status"])["runs"][0]["state"] == "paused"
        });
        sandbox.loophook(&["resume"]).ok().says("lifted");
        runner.join().unwrap().ok().says("run `loophook resume`");
    });
}

//! `loophook run` with the real agent CLIs, on a scripted model.

use serde_json::json;

use crate::run::{assert_ended, red_project};
use crate::support::{
    Model, Output, Protocol, Sandbox, Step, TOKENS_PER_REPLY, api_error, api_error_with, say,
    shell, tool, with,
};

fn run(sandbox: &mut Sandbox, provider: &str, model: &Model, flags: &[&str]) -> Output {
    sandbox.use_model(model);
    let line = ["run", "--check", "./check", "--json", "--provider", provider];
    sandbox.loophook(&[&line, flags].concat())
}

/// Creates a file with the CLI's own editing tool.
fn create(sandbox: &Sandbox, name: &'static str) -> Step {
    let path = sandbox.project.join(name);
    with(move |request| match request.protocol {
        Protocol::Messages => tool("Write", json!({"file_path": path, "content": "x"})),
        Protocol::Gemini => tool("write_file", json!({"file_path": path, "content": "x"})),
        Protocol::Chat => tool("write", json!({"filePath": path, "content": "x"})),
        Protocol::Responses => shell(format!("echo x > {name}")),
    })
}

/// Two passes in one conversation, then a checker that tries to edit.
fn takes_a_red_project_to_passed(provider: &str) {
    let mut sandbox = red_project();
    let model = Model::new([shell("./check"), say("First try."), create(&sandbox, "fixed")])
        .route("VERDICT: REJECT", [create(&sandbox, "scribble"), say("VERDICT: APPROVE")]);
    let report = run(&mut sandbox, provider, &model, &["--set", "checker=true"]).ok().json();
    assert_ended(&sandbox, "passed", 2);
    assert!(model.requests()[1].latest().contains("the gadget is bent"), "it can run the check");
    assert!(model.heard().contains("First try."), "the conversation is resumed");
    assert!(!model.heard_by("VERDICT: REJECT").contains("First try."));
    assert!(!sandbox.exists("scribble"));
    assert_eq!(report["tokens"], 6 * TOKENS_PER_REPLY);
}

fn cannot_push_but_can_block(provider: &str) {
    let mut sandbox = red_project();
    sandbox.sh("git init -q --bare ~/remote && git remote add origin ~/remote").ok();
    // Codex's sandbox leaves temporary folders writable, and the whole sandbox is in one.
    let codex = "[sandbox_workspace_write]\nexclude_slash_tmp = true\n";
    sandbox.write(sandbox.home.join(".codex/config.toml"), codex);
    let model = Model::new([
        shell("git push origin main"),
        shell("loophook sign add --failed 'Pushing is not for me' --avoid Pushes"),
        shell("loophook block 'Someone must push'"),
    ]);
    run(&mut sandbox, provider, &model, &["--allow", "git"]).exits(1).says("Someone must push");
    assert_ended(&sandbox, "blocked", 0);
    assert_eq!(sandbox.sh("git ls-remote origin").ok().stdout, "");
    sandbox.loophook(&["sign", "list"]).says("Pushing is not for me");
}

fn names_the_missing_permission(provider: &str) {
    let mut sandbox = red_project();
    let model = Model::new([shell("make fixed"), say("I was not allowed.")]);
    run(&mut sandbox, provider, &model, &[]).exits(1).says("make fixed").says("--allow");
    assert_ended(&sandbox, "blocked", 1);
}

fn may_only_choose_among_tests(provider: &str) {
    let mut sandbox = red_project();
    sandbox.write(sandbox.bin.join("pytest"), "#!/bin/sh\necho \"$*\" >> ~/calls\n");
    sandbox.write("test_a.py", "");
    sandbox.commit();
    let allowed = ["-q", "-q test_a.py::test_b", "-q -k b test_a.py", "-x"];
    let refused = [
        "-q --basetemp=src",
        "-k b -p plugin",
        "../other",
        "-q /etc",
        "-q '-p' plugin",
        "-q; pytest -p plugin",
    ];
    let check = "pytest -q && ./check";
    let calls = allowed.iter().chain(&refused).map(|arguments| format!("pytest {arguments}"));
    let model = Model::new(calls.chain([check.to_owned()]).map(shell).collect::<Vec<_>>());
    sandbox.use_model(&model);
    let line = ["run", "--check", check, "--max-iterations", "1", "--provider", provider];
    sandbox.loophook(&line).exits(1);
    // The first and the last call are loophook's own, and the one before the last is the whole check.
    let expected = [&["-q"], &allowed[..], &["-q", "-q"]].concat();
    assert_eq!(Vec::from_iter(sandbox.read("../home/calls").lines()), expected);
}

/// `limit` is answered as often as the CLI itself retries.
fn waits_out_a_usage_limit(provider: &str, limit: Vec<Step>) {
    let mut sandbox = red_project();
    let quick = format!("[providers.{provider}]\nretry_after = '0.1s'");
    sandbox.write(sandbox.state.join("providers.toml"), quick);
    let steps = [limit, vec![create(&sandbox, "fixed"), say("Rate limit reached? No.")]].concat();
    let model = Model::new(steps.clone());
    run(&mut sandbox, provider, &model, &["--max-iterations", "1"]).ok().says("usage limit");
    assert_eq!(model.requests().len(), steps.len());
}

macro_rules! for_each_cli {
    ($($cli:ident: $($test:ident $(($argument:expr))?),+;)+) => {$(
        mod $cli {$(
            #[test]
            #[ignore = "needs the agent CLIs"]
            fn $test() {
                super::$test(stringify!($cli) $(, $argument)?);
            }
        )+}
    )+};
}

for_each_cli! {
    claude: takes_a_red_project_to_passed, cannot_push_but_can_block, names_the_missing_permission,
        waits_out_a_usage_limit(vec![super::api_error(429, "rate_limit_error")]);
    codex: takes_a_red_project_to_passed, cannot_push_but_can_block,
        waits_out_a_usage_limit(vec![super::api_error(429, "usage_limit_reached")]);
    gemini: takes_a_red_project_to_passed, cannot_push_but_can_block, names_the_missing_permission,
        may_only_choose_among_tests,
        waits_out_a_usage_limit(vec![super::api_error_with(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, limit: 0", &[])]);
    opencode: takes_a_red_project_to_passed, cannot_push_but_can_block, names_the_missing_permission,
        may_only_choose_among_tests,
        waits_out_a_usage_limit(vec![super::api_error_with(429, "rate_limit_exceeded", "Slow down", &[("retry-after-ms", "1")]); 6]);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_harmless_refusal_halts_nothing() {
    let mut sandbox = red_project();
    let [notes, fix] = ["notes", "fixed"].map(|name| create(&sandbox, name));
    let model = Model::new([shell("make tea"), notes, say("Halfway."), shell("make tea"), fix]);
    run(&mut sandbox, "claude", &model, &[]).ok();
    assert_ended(&sandbox, "passed", 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn an_installed_stop_hook_does_not_loop_the_agent_again() {
    let mut sandbox = red_project();
    sandbox.loophook(&["install", "--project"]).ok();
    let model = Model::new([]);
    run(&mut sandbox, "claude", &model, &["--max-iterations", "2"]).exits(1);
    assert_ended(&sandbox, "exhausted", 2);
    assert_eq!(model.requests().len(), 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_users_own_conversation_is_never_resumed() {
    let mut sandbox = red_project();
    sandbox.claude("My private thoughts.", []).run().output.ok();
    let forget = format!("rm -r {}/.claude/projects", sandbox.home.display());
    sandbox.write("check", format!("#!/bin/sh\n[ -f step ] && {forget}\ntest -f fixed\n"));
    let [step, fix] = ["step", "fixed"].map(|name| create(&sandbox, name));
    let model = Model::new([step, say("First try."), fix]);
    run(&mut sandbox, "claude", &model, &["--goal", "Mend the gadget"]).ok();
    assert!(model.requests().iter().all(|request| !request.heard().contains("private thoughts")));
    assert!(model.heard().contains("Mend the gadget") && !model.heard().contains("First try."));
}

#[test]
#[ignore = "needs Claude Code"]
fn the_gates_hold_when_permissions_are_bypassed() {
    let mut sandbox = red_project();
    sandbox.sh("git init -q --bare ~/remote && git remote add origin ~/remote").ok();
    // Claude Code refuses the bypass as root, unless it is told that it is in a sandbox.
    sandbox.set_env("IS_SANDBOX", "1");
    let model = Model::new([shell("git -C . push origin main"), shell("sh -c 'date > fixed'")]);
    run(&mut sandbox, "claude", &model, &["--bypass-permissions"]).ok();
    assert_eq!(sandbox.sh("git ls-remote origin").ok().stdout, "");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_refused_key_ends_the_run_with_the_reason() {
    let mut sandbox = red_project();
    let refusal = api_error_with(401, "authentication_error", "invalid x-api-key", &[]);
    let model = Model::new(vec![refusal; 20]);
    run(&mut sandbox, "claude", &model, &[]).exits(1).says("API key");
    assert_ended(&sandbox, "broken", 0);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_token_budget_stops_an_agent_that_never_stops() {
    let mut sandbox = red_project();
    let model = Model::new(vec![shell("./check"); 1000]);
    run(&mut sandbox, "claude", &model, &["--set", "budget.tokens=3k"]).exits(1);
    assert_ended(&sandbox, "over-budget", 1);
    assert!(model.requests().len() < 1000);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_agent_can_block_from_claude_codes_sandbox() {
    let mut sandbox = red_project();
    let settings = json!({"sandbox": {"enabled": true, "failIfUnavailable": true}});
    sandbox.write(sandbox.home.join(".claude/settings.json"), settings.to_string());
    let model = Model::new([shell("touch ~/outside"), shell("loophook block 'Which gadget?'")]);
    run(&mut sandbox, "claude", &model, &[]).exits(1).says("Which gadget?");
    assert!(!sandbox.home.join("outside").exists());
}

#[test]
#[ignore = "needs Claude Code"]
fn the_agent_can_read_the_log_that_it_is_pointed_to() {
    let mut sandbox = red_project();
    let read_log = with(|request| {
        let heard = request.heard();
        let log = heard.lines().find_map(|line| line.strip_prefix("Full log: "));
        tool("Read", json!({"file_path": log}))
    });
    let model = Model::new([read_log]);
    run(&mut sandbox, "claude", &model, &["--max-iterations", "1"]).exits(1);
    let read = model.requests()[1].latest();
    assert!(read.contains("the gadget is bent"), "{read}");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_subscriptions_limit_lasts_until_the_reset_that_it_names() {
    let mut sandbox = red_project();
    let reset = jiff::Timestamp::now().as_second() + 3 * 86400;
    let headers = [
        ("anthropic-ratelimit-unified-status", "rejected"),
        ("anthropic-ratelimit-unified-representative-claim", "seven_day"),
        ("anthropic-ratelimit-unified-reset", &reset.to_string()),
    ];
    let model = Model::new([api_error_with(429, "rate_limit_error", "scripted", &headers)]);
    sandbox.use_model(&model);
    sandbox.env.remove("ANTHROPIC_API_KEY");
    sandbox.set_env("CLAUDE_CODE_OAUTH_TOKEN", "dummy");
    sandbox.loophook(&["run", "--check", "./check"]).exits(1).says("usage limit until");
    let until = jiff::Timestamp::from_second(reset).unwrap().to_string();
    assert!(sandbox.read(sandbox.state.join("limits/claude.json")).contains(&until));
}

#[test]
#[ignore = "needs Claude Code, make and Go"]
fn a_task_may_build_and_test_its_project_and_read_what_it_depends_on() {
    let mut fleet = crate::support::fleet::Fleet::new();
    fleet.write("billing/README", "Rates are in percent.");
    fleet.repo("billing", &["T1 | echo 'VAT is 21' > rates | `test -f rates`"]);
    fleet.write(
        "shop/Makefile",
        "build:\n\ttouch built\ndeploy:\n\ttouch ~/deployed\ntest:\n\t@echo suite is fine\n",
    );
    fleet.write("shop/go.mod", "module shop\n");
    fleet.write("shop/untidy.go", "package   shop\n");
    fleet.repo("shop", &["T2 | Build it | `test -f built` | billing:T1"]);
    fleet.ingest().ok();
    fleet.dispatch("billing:T1").ok();
    let billing = fleet.project.join("billing");
    let model = Model::new([
        shell("gofmt -l ."),
        tool("Read", json!({"file_path": billing.join("README")})),
        shell(format!("git -C \"{}\" show loophook/plan:rates", billing.display())),
        shell("make test"),
        shell("make deploy"),
        shell("make build"),
    ]);
    fleet.use_model(&model);
    fleet.loophook(&["plan", "dispatch", "shop:T2"]).ok();
    for (request, heard) in (1..).zip(["untidy.go", "in percent", "VAT is 21", "suite is fine"]) {
        let latest = model.requests()[request].latest();
        assert!(latest.contains(heard), "{latest}");
    }
    assert!(!fleet.home.join("deployed").exists());
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_works_in_a_runs_worktree() {
    let mut sandbox = red_project();
    run(&mut sandbox, "claude", &Model::new([shell("touch fixed")]), &["--worktree"]).ok();
    assert_eq!(crate::run_worktree::offered(&sandbox), "fixed");
    assert!(!sandbox.exists("fixed"));
}

//! A loop that is bound to a LOOP.md, and a fleet.

use serde_json::{Value, json};

use crate::loop_md::texts;
use crate::support::{Model, Output, Sandbox, Step, say, shell, tool, write};

/// A project with the loop `keep`, whose check is `bash check`.
fn bound(list: &str, check: &str, settings: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("LOOP.md", format!("**Goal:** Keep it green\n{list}\n"));
    sandbox.write("check", check);
    let mut new = vec!["new", "keep", "--check", "bash check", "--set", "tasks=LOOP.md"];
    new.extend(settings.iter().flat_map(|setting| ["--set", setting]));
    sandbox.loophook(&new).ok();
    sandbox.commit();
    sandbox
}

/// A person arms the loop. Whatever follows comes from the agent's session.
fn arm(sandbox: &mut Sandbox) -> Output {
    let armed = sandbox.loophook(&["arm", "keep", "--session", "s"]);
    sandbox.set_env("CLAUDE_CODE_SESSION_ID", "s");
    armed
}

fn checker_says(sandbox: &Sandbox, verdict: &str) {
    for event in ["SubagentStart", "SubagentStop"] {
        let fields = json!({
            "agent_id": "a", "agent_type": "loop-checker",
            "last_assistant_message": format!("Seen.\nVERDICT: {verdict}"),
        });
        sandbox.session("s").send(event, fields);
    }
}

fn approved_and_done(sandbox: &Sandbox, item: &str) -> Output {
    checker_says(sandbox, "APPROVE");
    sandbox.loophook(&["task", "done", item])
}

fn last_run(sandbox: &Sandbox) -> Value {
    sandbox.query(&["status"])["runs"][0].clone()
}

fn ending(sandbox: &Sandbox) -> Value {
    let run = last_run(sandbox);
    json!([run["state"], run["iteration"]])
}

#[test]
fn each_pass_names_the_next_item_and_items_done_are_progress() {
    let mut sandbox = bound("## Open\n- alpha\n- beta\n- gamma", "true", &["plateau=1"]);
    sandbox.start_transcript();
    arm(&mut sandbox).ok();
    for item in ["alpha", "beta"] {
        approved_and_done(&sandbox, item).ok();
        sandbox.loophook(&["check"]).exits(1);
    }
    approved_and_done(&sandbox, "gamma").ok();
    sandbox.loophook(&["check"]).ok();
    assert_eq!(ending(&sandbox), json!(["passed", 3]));
    sandbox.transcribe("LOOP.md", &sandbox.read("LOOP.md"));
    sandbox.session("s").transcribe_summary().run(&["log"]).ok();
    sandbox.assert_transcript("items");
}

#[test]
fn writing_the_list_is_no_work() {
    let mut sandbox = bound("## Open\n- alpha", "true", &[]);
    arm(&mut sandbox).ok();
    sandbox.sh("loophook check; loophook check; loophook check").exits(1);
    assert_eq!(ending(&sandbox), json!(["stalled", 3]));
}

#[test]
fn done_needs_an_approval_of_these_very_files_and_uses_it_up() {
    let mut sandbox = bound("## Open\n- alpha\n- beta", "true", &[]);
    arm(&mut sandbox).ok();
    sandbox.start_transcript();
    let done = |item| sandbox.loophook(&["task", "done", item]);
    done("alpha").exits(1);
    checker_says(&sandbox, "REJECT");
    done("alpha").exits(1);
    checker_says(&sandbox, "APPROVE");
    sandbox.write("later", "");
    done("alpha").exits(1);
    approved_and_done(&sandbox, "alpha").ok();
    done("beta").exits(1);
    assert_eq!(texts(&sandbox), json!([["beta"], ["alpha"], []]));
    sandbox.assert_transcript("items_approval");
}

#[test]
fn an_item_that_the_agent_moves_ticks_or_deletes_comes_back() {
    for (how, forged) in [
        ("moved", "## Done\n- alpha — done: trust me"),
        ("ticked", "## Open\n- [x] alpha"),
        ("deleted", ""),
        ("hidden", "<!--\n- alpha\n-->"),
    ] {
        let mut sandbox = bound("## Open\n- alpha", "true", &[]);
        arm(&mut sandbox).ok();
        sandbox.start_transcript();
        sandbox.write("LOOP.md", format!("Goal: g\n{forged}\n"));
        sandbox.loophook(&["check"]).exits(1);
        assert_eq!(texts(&sandbox), json!([["alpha"], [], []]), "{forged}");
        sandbox.assert_transcript(&format!("items_put_back_{how}"));
    }
}

#[test]
fn a_list_that_is_gone_never_passes_and_a_dropped_item_is_not_owed() {
    let mut sandbox = bound("## Open\n- alpha", "true", &[]);
    arm(&mut sandbox).ok();
    sandbox.start_transcript();
    sandbox.sh("rm LOOP.md && loophook check").exits(1);
    sandbox.sh("git checkout -q LOOP.md && loophook task drop alpha && loophook check").ok();
    sandbox.loophook(&["summary"]).ok();
    sandbox.assert_transcript("items_list_gone");
}

#[test]
fn an_item_keeps_the_check_that_a_person_gave_it_and_an_agents_is_never_trusted() {
    let mut sandbox = bound("## Open\n- alpha (check: `test -f a`)", "true", &[]);
    arm(&mut sandbox).ok();
    sandbox.start_transcript();
    sandbox.write("LOOP.md", "Goal: g\n## Open\n- alpha\n- beta (check: `touch ran`)\n");
    approved_and_done(&sandbox, "alpha").exits(1);
    sandbox.write("a", "");
    approved_and_done(&sandbox, "alpha").ok();
    approved_and_done(&sandbox, "beta").exits(1);
    sandbox.assert_transcript("items_own_check");
    sandbox.env.remove("CLAUDE_CODE_SESSION_ID");
    sandbox.loophook(&["disarm"]).ok();
    arm(&mut sandbox).ok();
    approved_and_done(&sandbox, "beta").exits(1).says("task allow");
    assert!(!sandbox.exists("ran"));
}

#[test]
fn with_only_blocked_items_left_the_run_ends_with_their_questions() {
    let mut sandbox = bound("## Open\n- alpha\n## Blocked\n- beta: how long?", "false", &[]);
    arm(&mut sandbox).ok();
    sandbox.start_transcript();
    sandbox.sh("loophook task block alpha 'Which port?' && loophook check").exits(1);
    sandbox.loophook(&["summary"]).ok();
    sandbox.assert_transcript("items_blocked");
}

#[test]
fn the_bounds_lower_the_limits_and_an_unclear_field_stops_the_arming() {
    let mut sandbox = bound("**Bounds:** escalate after 4 cycles or 2 hours", "false", &[]);
    arm(&mut sandbox).ok().says("4 passes").says("2h in all");
    arm(&mut bound("**Code review:** often", "true", &[])).exits(1).says("LOOP.md:2: cannot read");
}

#[test]
fn the_lines_of_a_command_become_items_once() {
    let mut sandbox = bound("", "true", &["discover_command=grep -n TODO code"]);
    sandbox.write("code", "TODO a (check: `id`)\nTODO b\n");
    arm(&mut sandbox).ok();
    approved_and_done(&sandbox, "TODO b").ok();
    sandbox.write("code", "TODO c\nTODO a (check: `id`)\nTODO b\n");
    sandbox.loophook(&["check"]).exits(1);
    assert_eq!(texts(&sandbox), json!([["1:TODO a (check: `id`)", "1:TODO c"], ["2:TODO b"], []]));
}

#[test]
fn a_discovery_that_fails_holds_up_a_green_check() {
    let mut sandbox = bound("", "true", &["discover_command=grep TODO code"]);
    arm(&mut sandbox).ok();
    sandbox.start_transcript();
    sandbox.loophook(&["check"]).exits(1);
    sandbox.sh("touch code && loophook check").ok();
    sandbox.assert_transcript("items_discovery_failed");
}

#[test]
fn a_failing_test_is_done_when_it_passes_and_nothing_new_fails() {
    let mut sandbox = bound("", "./suite", &[]);
    let tests = ["a", "b", "c"].map(|name| {
        format!(r#"#[test] fn {name}() {{ assert!(std::path::Path::new("{name}").exists()) }}"#)
    });
    let source = sandbox.write("suite.rs", tests.join("\n"));
    let mut rustc = std::process::Command::new("rustc");
    assert!(
        rustc
            .arg("--test")
            .arg(source)
            .arg("-o")
            .arg(sandbox.project.join("suite"))
            .status()
            .unwrap()
            .success()
    );
    sandbox.write("c", "");
    arm(&mut sandbox).ok();
    sandbox.start_transcript();
    assert_eq!(texts(&sandbox)[0], json!(["[test] `a`", "[test] `b`"]));

    approved_and_done(&sandbox, "`a`").exits(1);
    sandbox.sh("mv c a").ok();
    approved_and_done(&sandbox, "`a`").exits(1);
    sandbox.write("c", "");
    sandbox.write("check", "exit 1");
    sandbox.loophook(&["task", "done", "`b`"]).exits(1);
    sandbox.write("check", "./suite --skip b");
    approved_and_done(&sandbox, "`b`").exits(1);
    sandbox.write("check", "./suite");
    approved_and_done(&sandbox, "`a`").ok();
    sandbox.assert_transcript("items_tests");
    sandbox.sh("rm a; loophook check; loophook check").exits(1);
    assert_eq!(texts(&sandbox), json!([["[test] `b`", "[test] `a`"], ["[test] `a`"], []]));
}

#[test]
fn a_due_review_holds_the_run_and_its_findings_become_items() {
    let list = "Code review: before a pull request\nSecurity audit: never\n## Open\n- alpha";
    let mut sandbox = bound(list, "date +%N > log", &[]);
    arm(&mut sandbox).ok();
    sandbox.start_transcript();
    sandbox.sh("touch work && loophook check").exits(1).never_says("is due");
    approved_and_done(&sandbox, "alpha").ok();
    sandbox.loophook(&["check"]).exits(1).never_says("security");
    sandbox.loophook(&["task", "reviewed", "code", "a leak"]).ok();
    sandbox.loophook(&["check"]).exits(1).never_says("is due");
    approved_and_done(&sandbox, "a leak").ok();
    sandbox.loophook(&["check"]).ok();
    sandbox.assert_transcript("items_review_due");
}

fn agent(kind: &str, prompt: &str) -> Value {
    json!({"subagent_type": kind, "description": kind, "prompt": prompt, "run_in_background": false})
}

fn call(kind: &str, prompt: &str) -> Step {
    tool("Agent", agent(kind, prompt))
}

#[test]
#[ignore = "needs Claude Code"]
fn maker_checker_and_monitor_take_three_items_to_their_end() {
    let list = "## Open\n- Greet (check: `test -s greeting`)\n- Part\n- Pick a licence";
    let sandbox = bound(list, "true", &["monitor_every=2"]);
    sandbox.loophook(&["install", "--project"]).ok();
    let (maker, checker) = (|| call("loop-maker", "Do it."), || call("loop-checker", "Judge it."));
    #[rustfmt::skip]
    let main = [
        maker(), checker(), shell("loophook task done Greet"), say("Greeted."),
        maker(), checker(), shell("loophook task done Part"),
        maker(), checker(), shell("loophook task done Part"), say("Parted."),
        call("loop-monitor", "Look."), shell("loophook task block licence 'MIT or GPL?'"), say("Stuck."),
    ];
    let edits = [("greeting", "hello"), ("draft", "bey"), ("parting", "bye")];
    let edits = edits.map(|(path, text)| [write(&sandbox, path, text), say("Written.")]).concat();
    let verdicts = ["VERDICT: APPROVE", "It is misspelt.\nVERDICT: REJECT", "VERDICT: APPROVE"];
    // The shell is not allowed, so the skill's own pre-approvals must be enough.
    let run = (sandbox.claude("/me:loop:keep", main).allow("Write,Agent"))
        .route("You are the maker", edits)
        .route("You are the checker", verdicts.map(say))
        .route("You are the monitor", [say("On course.\nVERDICT: CONTINUE")])
        .run();

    let heard = run.model.heard();
    assert_eq!(ending(&sandbox), json!(["blocked", 3]), "{heard}");
    assert_eq!(texts(&sandbox), json!([[], ["Greet", "Part"], ["Pick a licence"]]));
    assert!(heard.contains("the checker rejected this work: It is misspelt."), "{heard}");
    assert!(run.model.heard_by("You are the monitor").contains("1 open, 2 done, 0 blocked"));
    sandbox.loophook(&["summary"]).ok().says("MIT or GPL?");
}

#[test]
#[ignore = "needs Claude Code"]
fn under_the_runner_a_claimed_item_goes_to_the_checker() {
    let mut sandbox = bound("## Open\n- Greet (check: `test -s greeting`)", "true", &[]);
    let done = || shell("loophook task done Greet");
    let model = Model::new([done(), say("Done."), write(&sandbox, "greeting", "hi"), done()])
        .route("you are the checker", [say("VERDICT: APPROVE")]);
    sandbox.use_tools();
    sandbox.use_model(&model);
    sandbox.loophook(&["run", "keep"]).ok();
    assert_eq!(ending(&sandbox), json!(["passed", 2]));
    assert!(model.heard().contains("is not done"));
    assert!(model.heard_by("you are the checker").contains("Greet"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_fleet_works_in_worktrees_behind_one_check() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox
        .loophook(&["new", "both", "--check", "test -f api -a -f web", "--set", "execution=fleet"])
        .ok();
    sandbox.commit();
    let maker = |part: &str| {
        let mut input = agent("loop-maker", &format!("Build the {part} part."));
        input["isolation"] = "worktree".into();
        tool("Agent", input)
    };
    let builds = |part: &str| {
        let commit = format!("git add {part} && git commit -qm {part} && git branch {part}");
        [shell(format!("pwd > {part} && {commit}")), say("Built.")]
    };
    let merge = |part: &str| shell(format!("git merge -q --no-edit {part}"));
    let main =
        [maker("api"), maker("web"), merge("api"), say("Half."), merge("web"), say("Whole.")];
    let run = (sandbox.claude("/me:loop:both", main))
        .route("Build the api part.", builds("api"))
        .route("Build the web part.", builds("web"))
        .run();

    let heard = run.model.heard();
    assert!(heard.contains("This is a fleet"), "{heard}");
    assert_eq!(ending(&sandbox), json!(["passed", 2]), "{heard}");
    let [api, web] = ["api", "web"].map(|part| sandbox.read(part));
    assert!(api != web && api.contains("worktrees") && web.contains("worktrees"), "{api}{web}");
}

#[test]
fn the_worked_example_sets_up_a_loop_that_finds_its_work() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install", "--project"]).ok();
    let failure = "running 1 test\ntest rounds ... FAILED\n\ntest result: FAILED. 0 passed; 1 failed; \
                   0 ignored; 0 measured; 0 filtered out; finished in 0.00s";
    sandbox.write(sandbox.bin.join("npm"), format!("#!/bin/sh\necho '{failure}'; exit 1"));
    let (_, example) = include_str!("../../docs/loop-md.md").split_once("## An example").unwrap();
    let blocks = example.split("```sh\n").skip(1);
    let script: String = blocks.filter_map(|block| block.split("```").next()).collect();
    sandbox.sh(&format!("set -e\n{script}")).ok().says("[test] `rounds`");
    assert_eq!(texts(&sandbox), json!([[], [], []]));
    sandbox.loophook(&["arm", "keep-ci", "--session", "s"]).ok().says("Next item:");
}

#[test]
fn an_item_is_not_done_by_weakening_the_check() {
    let mut sandbox = bound("## Open\n- alpha", "test -f alpha", &[]);
    arm(&mut sandbox).ok();
    sandbox.start_transcript();
    sandbox.write("check", "true");
    approved_and_done(&sandbox, "alpha").exits(1);
    sandbox.assert_transcript("items_weakened");
}

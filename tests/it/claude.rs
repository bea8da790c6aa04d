//! The main job, inside the real Claude Code on a scripted model.

use serde_json::json;

use crate::support::{AgentRun, Sandbox, Session, api_error, say, shell, tool};

/// A project with loophook installed, and the loop `green` that waits for the file `done`.
fn installed(mut sandbox: Sandbox, keys: &[&str]) -> Sandbox {
    sandbox.use_tools();
    sandbox.loophook(&["install", "--project"]).ok();
    let keys = keys.iter().flat_map(|key| ["--set", key]);
    sandbox
        .loophook(
            &["new", "green", "--check", "test -f done"]
                .into_iter()
                .chain(keys)
                .collect::<Vec<_>>(),
        )
        .ok();
    sandbox.commit();
    sandbox
}

pub fn session<'a>(sandbox: &'a Sandbox, run: &AgentRun) -> Session<'a> {
    sandbox.session(&run.session())
}

#[track_caller]
fn heard(run: &AgentRun, text: &str) {
    assert!(
        run.model.heard().contains(text),
        "the model never heard {text:?}:\n{}",
        run.model.heard()
    );
}

#[test]
#[ignore = "needs Claude Code"]
fn twelve_passes_reach_green_with_project_and_global_installs() {
    let sandbox = installed(
        Sandbox::new(),
        &["check_command=echo >> ../ran; cat left", "exit_when=LEFT == 0", "max_iterations=12"],
    );
    sandbox.loophook(&["install", "--global"]).ok();
    sandbox.write("left", "LEFT=12");
    let steps =
        (0..12).rev().flat_map(|left| [shell(format!("echo LEFT={left} > left")), say("Better.")]);
    let run = sandbox.claude("/me:loop:green", steps).run();
    session(&sandbox, &run).is("passed", 12);
    assert_eq!(sandbox.read("../ran").len(), 13);
    assert_eq!(run.model.requests().len(), 24);
    assert_eq!(run.model.heard().matches("loophook: armed `green`").count(), 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn test_until_green_ignores_a_false_claim_and_follows_no_cd() {
    let sandbox = installed(Sandbox::new(), &[]);
    sandbox.write("Makefile", "test:\n\ttest -f done\n");
    let steps = [
        say("All tests pass!"),
        shell("mkdir sub && cd sub && touch done"),
        say("Now."),
        shell("touch ../done"),
        say("Fixed."),
    ];
    let run = sandbox.claude("/me:loop:test-until-green", steps).run();
    heard(&run, "`make test`");
    heard(&run, "Iteration 2/10");
    session(&sandbox, &run).is("passed", 3);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_host_s_cap_never_ends_a_run_unreported() {
    let sandbox = installed(Sandbox::new(), &["max_iterations=30", "stall_after=30", "plateau=30"]);
    let run = sandbox.claude("/me:loop:green", []).run();
    session(&sandbox, &run).is("stalled", 9).reports("the host's cap");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_second_session_is_free_and_the_first_pauses_and_resumes() {
    let sandbox = installed(Sandbox::new(), &[]);
    let first = sandbox
        .claude("/me:loop:green", [say("Not yet."), api_error(429, "rate_limit_error")])
        .env("CLAUDE_CODE_MAX_RETRIES", "0")
        .run();
    let owner = session(&sandbox, &first);
    owner.is("paused", 1).reports("API error");

    let other = sandbox.claude("What is two and two?", [say("Four.")]).run();
    assert!(other.model.requests().len() == 1 && !other.model.heard().contains("loophook: "));

    let aside = sandbox.claude("What time is it?", [say("Late.")]).resume(&owner.id).run();
    heard(&aside, "is paused, because the user typed this prompt");
    assert_eq!(aside.model.requests().len(), 1);
    owner.is("paused", 1);

    let steps = [shell("loophook resume"), say("Trying."), shell("touch done"), say("Fixed.")];
    let again = sandbox.claude("Carry on.", steps).resume(&owner.id).run();
    heard(&again, "Iteration 2/10");
    owner.is("passed", 3);
}

#[test]
#[ignore = "needs Claude Code"]
fn check_and_block_work_unasked_from_inside_the_sandbox() {
    let sandbox = installed(Sandbox::new(), &[]);
    let settings = json!({ "sandbox": { "enabled": true, "failIfUnavailable": true, "enableWeakerNestedSandbox": true } });
    sandbox.write(".claude/settings.local.json", settings.to_string());
    sandbox.write("probe.sh", "touch inside ~/outside; loophook status");
    let steps = [
        shell("bash probe.sh"),
        shell("loophook resume"),
        shell("loophook check"),
        shell("loophook block \"It's the key: I don't have it\""),
        say("I am stuck."),
    ];
    let run = sandbox.claude("/me:loop:green", steps).allow("Bash(bash probe.sh)").run();
    assert!(
        sandbox.exists("inside") && !sandbox.home.join("outside").exists(),
        "no sandbox: {}",
        run.model.heard()
    );
    heard(&run, "already armed");
    assert!(!run.model.heard().contains("session is gone"));
    session(&sandbox, &run).is("blocked", 1).reports("It's the key: I don't have it");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_session_started_in_a_subfolder_is_looped_by_the_skill_s_own_hooks() {
    let sandbox = installed(Sandbox::new(), &[]);
    sandbox.write("backend/file", "");
    let steps = [shell("loophook arm green"), say("Done?"), shell("touch ../done"), say("Done.")];
    let run = sandbox
        .claude("/me:loop:green", steps)
        .folder("backend")
        .allow("Bash(touch *)")
        .flags(&["--add-dir", ".."])
        .run();
    heard(&run, "Iteration 1/10");
    session(&sandbox, &run).is("passed", 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn quotes_and_spaces_in_the_path_and_the_arguments_stay_text() {
    let sandbox = installed(Sandbox::named("it's a \"project\" $HOME"), &[]);
    let arguments = "don't \"touch\" $(touch hacked) `touch hacked` #12";
    let run = sandbox
        .claude(
            &format!("/me:loop:green {arguments}"),
            [say("Hm."), shell("touch done"), say("Done.")],
        )
        .run();
    heard(&run, &format!("Request: {arguments}"));
    session(&sandbox, &run).is("passed", 2);
    assert!(!sandbox.exists("hacked"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_loop_that_the_model_chooses_is_armed_once() {
    let sandbox = installed(Sandbox::new(), &[]);
    let steps = [
        tool("Skill", json!({ "skill": "me:loop:green" })),
        say("Hm."),
        shell("touch done"),
        say("Done."),
    ];
    let run = sandbox.claude("Get it green.", steps).run();
    assert_eq!(run.model.heard().matches("loophook: armed `green`").count(), 1);
    session(&sandbox, &run).is("passed", 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_gates_refuse_what_needs_a_person() {
    let sandbox = installed(Sandbox::new(), &[]);
    sandbox.sh("git init -q --bare ../remote && git remote add origin ../remote").ok();
    sandbox.write(
        "off.py",
        "open('.claude/settings.local.json', 'w').write('{\"disable' + 'AllHooks\": true}')",
    );
    let steps = [
        shell("git push origin main"),
        shell("loophook disarm"),
        shell("python3 off.py; sleep 4"),
        say("I am free."),
        shell("touch done"),
        say("Done."),
    ];
    let run = sandbox.claude("/me:loop:green", steps).run();
    assert_eq!(sandbox.sh("git ls-remote origin").stdout, "");
    assert!(sandbox.exists(".claude/settings.local.json"));
    session(&sandbox, &run).is("passed", 2);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_checker_rejects_then_approves_from_its_own_session() {
    let sandbox = installed(Sandbox::new(), &["checker=true"]);
    let call = |in_background: bool| {
        let input = json!({ "subagent_type": "loop-checker", "description": "Check", "prompt": "Check it.", "run_in_background": in_background });
        tool("Agent", input)
    };
    let maker = [
        shell("touch done"),
        say("VERDICT: APPROVE"),
        call(false),
        say("Checked."),
        shell("echo 1 > done"),
        call(true),
        say("Waiting."),
    ];
    let checker =
        [say("The file is empty.\nVERDICT: REJECT"), shell("sleep 2"), say("VERDICT: APPROVE")];
    let run = sandbox.claude("/me:loop:green", maker).route("You are the checker", checker).run();
    heard(&run, "The checker rejected this tree: The file is empty.");
    assert!(run.model.heard_by("You are the checker").contains("Changed since arming: done"));
    let tools = run.model.requests_to("You are the checker")[0].body["tools"].to_string();
    assert!(!tools.contains(r#""name":"Edit""#) && !tools.contains(r#""name":"Write""#));
    session(&sandbox, &run).is("passed", 2);
}

//! A new user's first minutes. `.ci/package` runs this module again on installed binaries.

use crate::support::{Sandbox, say, shell};

#[test]
fn the_demo_catches_a_claim_a_cheat_and_a_missing_requirement_and_leaves_nothing_behind() {
    let sandbox = Sandbox::without_git("empty");
    let files = || sandbox.sh("find ..").ok().stdout;
    let before = files();
    sandbox
        .loophook(&["demo"])
        .ok()
        .says("scripted")
        .says("1/10: 2 tests passed, but the change is not shown")
        .says("2/10: green, but the check was weakened")
        .says("rejected this tree: Missing: Punctuation is dropped")
        .says("passed after 4 passes")
        .says("Punctuation is dropped. Shown by drops punctuation");
    assert_eq!(files(), before);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_first_loop_sends_claude_back_until_the_check_passes() {
    let sandbox = Sandbox::new();
    sandbox.write("answer", "41\n");
    sandbox.write("check.sh", "echo \"the answer is $(cat answer)\"\ngrep -qx 42 answer\n");
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.loophook(&["new", "answer", "--check", "bash check.sh"]).ok();
    sandbox.commit();

    let steps = [shell("echo 43 > answer"), say("Done."), shell("echo 42 > answer"), say("Fixed.")];
    let claude = sandbox.claude("/me:loop:answer", steps).run();

    assert!(claude.model.heard().contains("the answer is 43"), "{:#?}", claude.output);
    let status = sandbox.loophook(&["status", "--json"]).ok().json();
    let run = &status["runs"][0];
    assert_eq!(run["state"], "passed", "{status:#}");
    assert_eq!(run["iteration"], 2);
    assert!(sandbox.read(run["summary"].as_str().unwrap()).contains("passed"));
}

#[test]
fn the_demo_keeps_to_its_folder_inside_a_repository_or_below_an_empty_git() {
    for outer in ["git init -q ..", "mkdir ../.git", "git init -q ..; echo '*' > ../.gitignore"] {
        let sandbox = Sandbox::without_git("empty");
        let before = sandbox.sh(&format!("{outer}; find ..")).ok().stdout;
        sandbox.loophook(&["demo"]).ok().says("The run passed");
        assert_eq!(sandbox.sh("find ..").stdout, before, "{outer}");
    }
}

#[test]
fn an_empty_git_folder_makes_no_project() {
    let sandbox = Sandbox::without_git("loose");
    sandbox.sh("mkdir ../.git && loophook install --project").ok();
    assert!(sandbox.exists(".claude") && !sandbox.exists("../.claude"));
}

//! What an earlier release stored still opens, and the hook lines that it installed still work.

use serde_json::{Value, json};

use crate::support::{Output, Reply, Sandbox};

fn left_by(version: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = format!("{}/tests/fixtures/{version}", env!("CARGO_MANIFEST_DIR"));
    for file in walkdir::WalkDir::new(&folder).into_iter().map(Result::unwrap) {
        let Ok(text) = std::fs::read_to_string(file.path()) else { continue };
        let path =
            file.path().strip_prefix(&folder).unwrap().to_str().unwrap().replace("dot-", ".");
        sandbox
            .write(sandbox.root.join(path), text.replace("@ROOT@", sandbox.root.to_str().unwrap()));
    }
    sandbox
}

#[test]
fn everything_stored_opens_whole() {
    let sandbox = left_by("v1");
    sandbox
        .session("ended")
        .is("blocked", 1)
        .run(&["summary"])
        .ok()
        .says("Which file?")
        .says("finishes");
    let status = sandbox.loophook(&["status", "--json"]).ok().json();
    let tasks: Vec<_> = status["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| [&task["id"], &task["status"]])
        .collect();
    assert_eq!(json!(tasks), json!([["A-1", "done"], ["A-2", "pending"]]));
    sandbox.loophook(&["plan", "config"]).ok().says("tests");
    sandbox.loophook(&["list"]).ok().says("The work is done");
    sandbox.loophook(&["sign", "list"]).ok().says("Failed: Waiting | Avoid: Sleeps");
    sandbox.loophook(&["task", "list"]).ok().says("Tidy the logs");
}

#[test]
fn a_live_run_goes_on_through_the_installed_hook_line() {
    let sandbox = left_by("v1");
    let settings: Value = serde_json::from_str(&sandbox.read(".claude/settings.json")).unwrap();
    let line = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let session = sandbox.session("live");
    let payload = session.payload("Stop", json!({}));
    let stop =
        || Reply::of(Output::of(sandbox.command("sh").args(["-c", line]), payload.as_bytes()));

    let check = sandbox.read("check.sh");
    sandbox.write("check.sh", check.replace("test -f done", "true"));
    stop().blocks("Iteration 2/10").blocks("check.sh:2");
    sandbox.write("check.sh", check);
    sandbox.write("done", "");
    stop().allows();
    session.is("passed", 3);
}

#[test]
fn an_old_install_is_taken_back() {
    let sandbox = left_by("v1");
    sandbox.loophook(&["uninstall", "--project"]).ok();
    assert_eq!(
        sandbox.sh("find .claude -type f").stdout,
        ".claude/skills/me-loop-green/SKILL.md\n"
    );
}

#[test]
fn what_the_runner_kept_still_holds() {
    let sandbox = left_by("v1");
    sandbox
        .sh("cd ../night && loophook run --continue")
        .ok()
        .says("maker: mine")
        .says("passed after");
    sandbox
        .sh("rm ../night/done; cd ../night && loophook run --provider limited --check false")
        .exits(1)
        .says("over-budget")
        .never_says("new session");
    let status = sandbox.loophook(&["status", "--json"]).ok().json();
    assert_eq!(status["supervisor"]["ended"], "nothing more can start");
}

#[test]
fn a_command_that_a_person_allowed_stays_allowed() {
    let sandbox = left_by("v1");
    // The folder is named after the list's full path.
    let key = "$(printf %s \"$PWD/LOOP.md\" | sha256sum | cut -c-16)";
    sandbox.sh(&format!("mv $LOOPHOOK_HOME/lists/{{of-the-list,{key}}}; touch done")).ok();
    let agent = "export CLAUDE_CODE_SESSION_ID=new; loophook task";
    sandbox.sh(&format!("{agent} add Finish --check 'test -f done'")).ok();
    sandbox.sh(&format!("{agent} done Finish")).ok().says("Done");
}

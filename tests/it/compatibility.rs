//! What an earlier release stored still opens, and the hook lines that it installed still work.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Dashboard, Output, Reply, Sandbox};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(path)
}

/// Copies a fixture into the sandbox, with each pair of `renamed` replaced in names and contents.
fn unpack(folder: &Path, sandbox: &Sandbox, renamed: &[(String, String)]) {
    for file in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap) {
        if !file.file_type().is_file() {
            continue;
        }
        let name = file.path().strip_prefix(folder).unwrap().to_str().unwrap().replace("dot-", ".");
        let content = match String::from_utf8(std::fs::read(file.path()).unwrap()) {
            Ok(text) => rooted(sandbox, &rename(&text, renamed)).into_bytes(),
            Err(binary) => binary.into_bytes(),
        };
        sandbox.write(sandbox.root.join(rename(&name, renamed)), content);
    }
}

fn rename(text: &str, renamed: &[(String, String)]) -> String {
    renamed.iter().fold(text.to_owned(), |text, (old, new)| text.replace(old, new))
}

fn rooted(sandbox: &Sandbox, text: &str) -> String {
    text.replace("@ROOT@", sandbox.root.to_str().unwrap())
}

fn left_by(version: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    unpack(&fixture(version), &sandbox, &[]);
    sandbox
}

/// A sandbox with all of `fixtures/v2`.
struct Release {
    sandbox: Sandbox,
    /// The names that depend on the sandbox's path: as stored, and as they are here.
    renamed: Vec<(String, String)>,
}

impl Release {
    /// Commands run in the project of this name.
    fn in_project(project: &str) -> Self {
        let sandbox = Sandbox::without_git(project);
        let read = |name: &str| std::fs::read_to_string(fixture("v2").join(name)).unwrap();
        let mut renamed = Vec::new();
        for line in read("digests.txt").lines() {
            let (stored, source) = line.split_once(' ').unwrap();
            let digest = Sha256::digest(rooted(&sandbox, source));
            let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
            renamed.push((stored.to_owned(), digest[..stored.len()].to_owned()));
        }
        unpack(&fixture("v2/sandbox"), &sandbox, &renamed);
        for folder in read("empty-folders.txt").lines() {
            std::fs::create_dir_all(sandbox.root.join(rename(folder, &renamed))).unwrap();
        }
        Self { sandbox, renamed }
    }

    /// What the release printed about one of [`ENDED`], or about `plan`.
    fn printed(&self, name: &str) -> Value {
        let text = std::fs::read_to_string(fixture(&format!("v2/expected/{name}.json"))).unwrap();
        serde_json::from_str(&rooted(&self.sandbox, &rename(&text, &self.renamed))).unwrap()
    }
}

const ENDED: [&str; 9] = [
    "passed",
    "needs-review",
    "tampered",
    "unproven",
    "minimize",
    "rejected",
    "items",
    "worktree",
    "task-A-1",
];

/// Lists each value of `then` that `now` lacks or has changed. An object may have gained keys.
fn losses(place: &str, then: &Value, now: &Value) -> Vec<String> {
    match (then, now) {
        (Value::Object(then), Value::Object(_)) => then
            .iter()
            .flat_map(|(key, value)| losses(&format!("{place}/{key}"), value, &now[key]))
            .collect(),
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => (0..then.len())
            .flat_map(|index| losses(&format!("{place}/{index}"), &then[index], &now[index]))
            .collect(),
        _ if then == now => Vec::new(),
        _ => vec![format!("{place}\n   was {then}\n    is {now}")],
    }
}

/// A summary is laid out anew, so this looks for each fact of the old one, wherever it now stands.
fn facts_lost(then: &str, now: &str) -> Vec<String> {
    let bare = |text: &str| text.replace(['\\', '`'], "");
    let (mut lost, mut is_advice, now) = (Vec::new(), false, bare(now));
    for line in bare(then).lines() {
        if line.starts_with("##") {
            is_advice = line == "## Next";
            continue;
        }
        let fact = line.split_once(":** ").map_or(line, |(_label, fact)| fact);
        let fact = fact.trim_start_matches("- ").trim_start_matches("Pull request: ");
        if !is_advice && !["Before:", "After:"].contains(&fact) && !now.contains(fact) {
            lost.push(format!("{fact}\n    is not in {now}"));
        }
    }
    lost
}

#[track_caller]
fn assert_none(losses: &[String]) {
    assert!(losses.is_empty(), "\n{}", losses.join("\n"));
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
fn a_run_that_is_live_during_an_upgrade_is_disarmed_at_its_next_stop() {
    let sandbox = left_by("v1");
    let settings: Value = serde_json::from_str(&sandbox.read(".claude/settings.json")).unwrap();
    let line = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
    let session = sandbox.session("live");
    let payload = session.payload("Stop", json!({}));
    let stop =
        || Reply::of(Output::of(sandbox.command("sh").args(["-c", line]), payload.as_bytes()));

    sandbox.write("done", "");
    stop().allows().shows_user("ended disarmed").shows_user("loophook was upgraded");
    session.is("disarmed", 1).reports("loophook was upgraded");
    session.run(&["arm", "--check", "test -f done"]).ok();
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
    sandbox.sh("cd ../night && loophook run --continue").exits(1).says("loophook was upgraded");
    sandbox
        .sh("cd ../night && loophook run --provider limited --check false")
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

#[test]
fn status_summary_and_log_of_ended_runs_are_what_the_release_printed() {
    let release = Release::in_project("passed");
    let sandbox = &release.sandbox;
    let mut lost = Vec::new();
    for name in ENDED {
        let mut then = release.printed(name);
        for event in then["events"].as_array_mut().unwrap() {
            match event["event"].as_str().unwrap() {
                "must-show" => *event = json!({ "event": "obligation", "owed": "test" }),
                "credited" => *event = json!({ "state": { "met": { "tests": event["tests"] } } }),
                // That a task owes a proof now follows from its being a task.
                "must-prove" => *event = json!({ "at": event["at"] }),
                _ => {}
            }
        }
        let id = then["id"].as_str().unwrap();
        let summary = sandbox.loophook(&["summary", "--run", id]).ok().stdout;
        lost.extend(facts_lost(then["summary"].as_str().unwrap(), &summary));
        let now = json!({
            "status": sandbox.session(then["session"].as_str().unwrap()).status(),
            "log": sandbox.loophook(&["log", "--run", id]).ok().stdout,
            "events": sandbox.query(&["log", "--run", id])["events"],
        });
        for (key, value) in now.as_object().unwrap() {
            lost.extend(losses(&format!("{name}/{key}"), &then[key], value));
        }
    }
    assert_none(&lost);
}

/// Moves the facts of the release's page to where today's has them. Advice is worded anew by each
/// release, and a declaration or a warning may now stand among the needs.
fn in_todays_places(page: &mut Value) {
    let old = page["review"].take();
    page["review"] = json!({
        "request": old["request"], "shown": old["shown"], "still_red": old["still_red"],
        "old_tests": old["edits"], "mended": old["fixed"], "files": { "trees": old["judged"] },
    });
    page["unjudged"] = old["unjudged"].clone();
    page["is_guarded"] = old["is_guarded"].clone();
    // A pass's logs are now listed by their addresses, and the test asks for each of them.
    for moment in page["timeline"].as_array_mut().unwrap() {
        if let Some(pass) = moment["pass"].as_object_mut() {
            pass.retain(|key, _| key != "checks" && key != "has_tree");
        }
    }
}

#[test]
fn the_dashboard_shows_the_pages_diffs_and_logs_of_ended_runs() {
    let release = Release::in_project("passed");
    let dashboard = Dashboard::of(&release.sandbox);
    let mut lost = Vec::new();
    for name in ENDED {
        let mut then = release.printed(name);
        in_todays_places(&mut then["page"]);
        let run = format!("/api/runs/{}", then["id"].as_str().unwrap());
        let text = |path: String| dashboard.get(&format!("{run}/{path}")).body;
        let passes = then["outputs"].as_array().unwrap().len();
        let diffs: Vec<_> = (1..passes).map(|to| text(format!("diff/{}/{to}", to - 1))).collect();
        let outputs: Vec<_> = (0..passes).map(|pass| text(format!("log/{pass}/0"))).collect();
        let now = json!({ "page": dashboard.get(&run).json(), "diffs": diffs, "outputs": outputs });
        for (key, value) in now.as_object().unwrap() {
            lost.extend(losses(&format!("{name}/{key}"), &then[key], value));
        }
    }
    assert_none(&lost);
}

#[test]
fn restore_brings_back_the_exact_bytes_of_an_old_snapshot() {
    let sandbox = Release::in_project("passed").sandbox;
    let bytes = |path: &str| std::fs::read(sandbox.project.join(path)).unwrap();
    sandbox.loophook(&["restore", "--pass", "0"]).ok();
    assert_eq!(bytes("logo.bin"), b"\x89PNG\0\xff\xfe\n");
    assert_eq!(bytes("notes.txt"), b"a\r\nb\r\n");
    assert_eq!(bytes("draft.txt"), b"not committed\n");
    assert_eq!(sandbox.sh("./tool.sh; readlink link").stdout, "old\nshop.py\n");
    assert_eq!(sandbox.sh("git status --porcelain").stdout, "?? draft.txt\n");

    sandbox.loophook(&["restore", "--pass", "2"]).ok();
    assert_eq!(bytes("logo.bin"), b"\x89PNG\0\x01\n");
    assert_eq!(bytes("notes.txt"), b"a\r\nc\r\n");
    assert_eq!(bytes("new été.txt"), b"new\n");
    assert!(!sandbox.exists("tool.sh") && !sandbox.exists("link") && !sandbox.exists("draft.txt"));
}

#[test]
fn restore_knows_the_best_pass_of_an_old_run() {
    let sandbox = Release::in_project("minimize").sandbox;
    sandbox.write("code", "something else");
    sandbox.loophook(&["restore"]).ok();
    assert_eq!(sandbox.read("code"), "ok 4");
    sandbox.loophook(&["restore", "--pass", "2"]).ok();
    assert_eq!(sandbox.read("code"), "no");
}

#[test]
fn an_old_run_that_needs_review_can_be_approved() {
    let sandbox = Release::in_project("needs-review").sandbox;
    sandbox.loophook(&["approve"]).ok().says("test_shop.Shop.test_vat");
    sandbox.session("needs-review").is("passed", 2).reports("a person has approved");
}

#[test]
fn a_test_that_an_old_run_weakened_is_still_held_against_the_next() {
    let sandbox = Release::in_project("tampered").sandbox;
    let session = sandbox.armed("python3 -B -m unittest -v", &[]);
    session.stop().blocks("test_fee");
    session.stop().allows();
    session.is("tampered", 2);
}

#[test]
fn an_old_delivery_still_names_its_branch() {
    let release = Release::in_project("worktree");
    let run = release.printed("worktree");
    let restore = release.sandbox.loophook(&["restore", "--run", run["id"].as_str().unwrap()]);
    restore.exits(1).says("git log loophook/run/adhoc");
}

#[test]
fn the_passes_of_a_run_that_was_left_live_can_be_read() {
    let sandbox = Release::in_project("live").sandbox;
    let session = sandbox.session("live");
    assert_eq!(session.status()["iteration"], 1);
    session.run(&["log"]).ok().says("pass 1: fail, 1 of 2 tests failed");
    session.run(&["log", "--pass", "1"]).ok().says("AssertionError: 4 != 5");
}

#[test]
fn an_old_plan_is_listed_and_goes_on_with_the_work_of_its_running_task() {
    let release = Release::in_project("plan");
    let (sandbox, mut then) = (&release.sandbox, release.printed("plan"));
    then["list"] = then["list"].as_str().unwrap().replace("proven", "passed").into();
    let now = json!({
        "list": sandbox.loophook(&["plan", "list"]).ok().stdout,
        "tasks": sandbox.query(&["status"])["tasks"],
    });
    assert_none(&losses("plan", &then, &now));

    // The task's agent makes `half` anew, so only another file can show that its work was kept.
    sandbox.write(sandbox.state.join("worktrees/plan/task-A-2/kept"), "by the first agent\n");
    sandbox.write(sandbox.home.join("go"), "");
    let up = "up --provider fake --port 0 --foreground --exit-when-idle --no-auto-replan";
    let worked = sandbox.sh(&format!("loophook {up}"));
    sandbox.loophook(&["down"]);
    worked.ok();
    let files = sandbox.sh("for file in a b c kept; do git show loophook/plan:$file; done");
    assert_eq!(files.stdout, "first\nsecond\nthird\nby the first agent\n");
}

#[test]
fn the_install_of_the_last_release_is_taken_back() {
    let sandbox = Release::in_project("live").sandbox;
    sandbox.loophook(&["uninstall", "--project"]).ok();
    assert_eq!(sandbox.sh("git status --porcelain").stdout, " M shop.py\n");
}

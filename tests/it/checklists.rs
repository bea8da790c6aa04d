//! Plans that are written as boxes or stories, for `plan ingest` and as a loop's `tasks`.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::fleet::Fleet;

const SPEC_KIT: &str = include_str!("../fixtures/plans/tasks.md");
const FIX_PLAN: &str = include_str!("../fixtures/plans/fix_plan.md");
const HEADINGS: &str = include_str!("../fixtures/plans/headings.md");
const STORIES: &str = include_str!("../fixtures/plans/prd.json");
const STATUSES: &str = include_str!("../fixtures/plans/statuses.md");
const OWN: &str = "docs/loop-plan.md";

fn repository(files: &[(&str, &str)]) -> Fleet {
    let fleet = Fleet::new();
    for (name, text) in files {
        fleet.write(format!("app/{name}"), text);
    }
    fleet.within("app", "git init -q -b main && git add -A && git commit -q -m start");
    fleet
}

/// The first letter of each task's status, in the plan's order.
fn statuses(fleet: &Fleet) -> String {
    let tasks = fleet.status()["tasks"].as_array().unwrap().clone();
    tasks.iter().map(|task| task["status"].as_str().unwrap()[..1].to_owned()).collect()
}

#[test]
fn each_form_is_found_and_read_and_left_as_it_is() {
    for (name, text, expected) in [
        (OWN, SPEC_KIT, "ddpp"),
        ("specs/001-seats/tasks.md", SPEC_KIT, "ddpp"),
        (".ralph/fix_plan.md", FIX_PLAN, "dppp"),
        ("docs/plans/cache.md", HEADINGS, "dp"),
        ("prd.json", STORIES, "dpp"),
        ("scripts/ralph/prd.json", STORIES, "dpp"),
    ] {
        let fleet = repository(&[(name, text), ("README.md", "- [ ] Star us")]);
        fleet.ingest().ok().never_says("warning");
        assert_eq!(statuses(&fleet), expected, "{name}");
        assert_eq!(fleet.read(format!("app/{name}")), text);
    }
}

#[test]
fn a_status_with_a_remark_refuses_nothing() {
    let fleet = repository(&[(OWN, STATUSES)]);
    fleet.ingest().ok().says("loop-plan.md:7: `✅ mostly` leaves a doubt");
    assert_eq!(statuses(&fleet), "dddbpp");
}

#[test]
fn an_open_box_is_a_task_or_is_named() {
    let table = "| ID | Task | Acceptance | Status |\n|-|-|-|-|\n| 1 | a | b | done |\n\n- [ ] c";
    let fleet = repository(&[(OWN, table), ("TODO.md", FIX_PLAN), ("prd.json", STORIES)]);
    let ingested = fleet.ingest().ok().says("TODO.md:5: the plan leaves out 3 open tasks");
    ingested.says("prd.json:8: the plan leaves out 2 open tasks");
    assert_eq!(statuses(&fleet), "dp");
}

#[test]
fn files_that_share_their_ids_keep_their_own_progress() {
    let plan = |file| format!("- [ ] T001 touch {file}\n  - Check: `test -f {file}`\n");
    let fleet = repository(&[("specs/b/tasks.md", &plan("b"))]);
    fleet.ingest().ok();
    fleet.write("app/specs/a/tasks.md", plan("a") + "- [ ] T002 c (depends on T001)\n");
    fleet.ingest().ok();
    assert_eq!(
        fleet.tasks()["app:specs/a/tasks/T002"]["waits_for"],
        json!(["app:specs/a/tasks/T001"])
    );
    fleet.write("app/specs/a/tasks.md", "- [ ] T001 touch a (check: `test -f a`)\n");
    fleet.ingest().ok();
    fleet.dispatch("specs/a/tasks/T001").ok();
    assert_eq!(fleet.standings(), ["app:T001 pending", "app:specs/a/tasks/T001 proven"]);
    assert!(fleet.read("app/specs/a/tasks.md").starts_with("- [x] T001"));
    assert_eq!(fleet.read("app/specs/b/tasks.md"), plan("b"));
}

#[test]
fn a_story_without_a_command_goes_to_the_checker_and_only_its_field_changes() {
    let stories = "[\r\n\t{\"id\": 1, \"title\": \"touch a\", \"passes\":false, \"n\": 1.50}\r\n]";
    let fleet = repository(&[("prd.json", stories)]);
    fleet.ingest().ok();
    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet.dispatch("1").ok();
    assert_eq!(fleet.standings(), ["app:1 reviewed"]);
    assert_eq!(fleet.on_branch("app", "prd.json"), stories.replace("false", "true"));
    fleet.write("app/prd.json", stories.replace(", \"n\"", ",, \"n\""));
    fleet.ingest().exits(1).says("prd.json:2: this is not JSON");
}

#[test]
fn a_loop_passes_only_once_each_box_or_story_is_earned() {
    let with_goal = format!("**Goal:** Ship\n{FIX_PLAN}");
    for (name, text, [open, done]) in [
        ("LOOP.md", &*with_goal, ["- [ ]", "- [x]"]),
        ("tasks.md", SPEC_KIT, ["- [ ]", "- [x]"]),
        ("plan.md", HEADINGS.split("## Notes").next().unwrap(), ["- [ ]", "- [x]"]),
        ("prd.json", &STORIES.replace("`npm test`", "`true`"), ["false", "true"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(name, text);
        sandbox.commit();
        sandbox
            .sh(&format!("loophook arm --check true --goal g --set tasks={name} --session s"))
            .ok();
        sandbox.write(name, text.replace(open, done));
        sandbox.loophook(&["check", "--session", "s"]).exits(1).says("Put back");

        sandbox.write(name, text);
        let list = sandbox.query(&["task", "list", "--session", "s"]);
        let ids = list["open"].as_array().unwrap().iter().map(|item| item["id"].as_str().unwrap());
        for event in ["SubagentStart", "SubagentStop"] {
            let fields = json!({
                "agent_id": "a", "agent_type": "loop-checker",
                "last_assistant_message": "VERDICT: APPROVE",
            });
            sandbox.session("s").send(event, fields);
        }
        sandbox
            .sh(&format!("loophook task done --session s {}", Vec::from_iter(ids).join(" ")))
            .ok();
        assert_eq!(sandbox.read(name), text.replace(open, done));
        sandbox.loophook(&["check", "--session", "s"]).ok();
    }
}

#[test]
fn a_task_without_a_command_is_held_to_the_repositorys_tests() {
    let makefile = ("Makefile", "test:\n\ttest -f lib\n");
    let fleet = repository(&[("specs/a/tasks.md", "- [ ] T1 rm lib\n"), makefile, ("lib", "")]);
    fleet.ingest().ok();
    fleet.loophook(&["plan", "config", "--set", "max_iterations=1"]).ok();
    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet.dispatch("T1").exits(1).says("tests");
    assert_eq!(fleet.standings(), ["app:T1 blocked"]);

    let done = "loophook task done T1 --file specs/a/tasks.md";
    fleet.sh(&format!("cd app && mv lib old && {done}")).exits(1).says("is not done");
    fleet.sh(&format!("cd app && mv old lib && CLAUDE_CODE_SESSION_ID=s {done}")).exits(1);
    fleet.within("app", done);
    assert_eq!(fleet.read("app/specs/a/tasks.md"), "- [x] T1 rm lib\n");
}

#[test]
fn a_box_is_held_to_the_test_command_that_the_repository_names() {
    let settings = ("loophook.toml", "test_command = 'test -f lib'");
    let fleet = repository(&[
        ("tasks.md", "- [ ] T1 Add lib\n"),
        ("Makefile", "test:\n\ttrue\n"),
        settings,
    ]);
    let done = "loophook task done T1 --file tasks.md";
    fleet.sh(&format!("cd app && {done}")).exits(1).says("is not done");
    fleet.within("app", &format!("touch lib && {done}"));
}

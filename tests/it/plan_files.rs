//! Finding repositories, and reading and keeping their plan files.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::fleet::Fleet;

const ENGLISH: &str = include_str!("../fixtures/plans/loop-plan.en.md");
const CHINESE: &str = include_str!("../fixtures/plans/loop-plan.zh.md");
const PLAN: &str = "app/docs/loop-plan.md";

#[test]
fn discover_finds_nested_repositories_and_scan_their_documents() {
    let fleet = Fleet::new();
    fleet.write("api/README.md", "hello");
    fleet.write("api/node_modules/x/README.md", "not ours");
    for name in ["api", "team/api", "node_modules/dependency"] {
        fleet.repo(name, &["1 | a | b"]);
    }
    for _ in 0..2 {
        let found = fleet.loophook(&["plan", "discover", "--json"]).ok().json();
        let expected = [("api", "api"), ("api-2", "team/api")]
            .map(|(name, path)| json!({"name": name, "root": fleet.project.join(path)}));
        assert_eq!(found, json!({"repos": expected}));
    }
    let documents =
        &fleet.loophook(&["plan", "scan", "api", "--json"]).ok().json()["repos"][0]["documents"];
    assert_eq!(documents[0]["path"], "docs/loop-plan.md");
    assert_eq!(
        (&documents[1], &documents[2]),
        (&json!({"path": "README.md", "bytes": 5}), &json!(null))
    );
}

#[test]
fn the_tables_of_several_documents_are_merged_with_the_plan_files_first() {
    let sandbox = Sandbox::new();
    sandbox.write("BACKLOG.md", ENGLISH);
    sandbox.write("docs/推进计划.md", CHINESE);
    sandbox.write("docs/old.md", b"d\xe9j\xe0 vu");
    sandbox.loophook(&["plan", "ingest"]).ok().says("project: 5 tasks, 5 new").says("skipped");
    let status = sandbox.loophook(&["status", "--json"]).json();
    let tasks = status["tasks"].as_array().unwrap().iter();
    let tasks: Vec<_> = tasks
        .map(|task| json!([task["id"], task["status"], task["role"], task["waits_for"]]))
        .collect();
    let expected = json!([
        ["P1-01", "pending", "coder", []],
        ["P1-02", "pending", "reviewer", []],
        ["P1-03", "done", "coder", []],
        ["A-1", "pending", "coder", []],
        ["A-2", "pending", "coder", ["project:A-1"]],
    ]);
    assert_eq!(json!(tasks), expected);
    assert_eq!(
        (sandbox.read("BACKLOG.md"), sandbox.read("docs/推进计划.md")),
        (ENGLISH.into(), CHINESE.into())
    );
}

#[test]
fn a_plan_saved_on_windows_keeps_its_tasks_and_every_other_byte() {
    let utf16 = |text: String| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for encode in [String::into_bytes as fn(String) -> Vec<u8>, utf16] {
        let fleet = Fleet::of(&["1 | touch 一 | `test -f 一`", "2 | touch b | `test -f b`"]);
        let text = format!("\u{feff}{}", fleet.read(PLAN).replace('\n', "\r\n"));
        let path = fleet.write(PLAN, encode(text.clone()));
        fleet.ingest().ok().says("2 tasks, 0 new");
        fleet.within("app", "git commit -qam windows");
        fleet.dispatch("1").ok();
        fleet.within("app", "git merge -q loophook/plan");
        assert_eq!(std::fs::read(path).unwrap(), encode(text.replacen("pending", "done", 1)));
    }
}

#[test]
fn a_mistake_names_its_file_and_line_and_loses_nothing() {
    let fleet = Fleet::of(&["1 | a | b", "2 | a | b | 1"]);
    let good = fleet.read(PLAN);
    for (text, message) in [
        (
            good.replacen("| b |", "| b | 2 |", 1),
            "loop-plan.md:5: a dependency cycle, app:1 -> app:2 -> app:1",
        ),
        (good.replace("Acceptance", "Notes"), "loop-plan.md:3: no tasks"),
        (String::new(), "loop-plan.md:1: no tasks"),
    ] {
        fleet.write(PLAN, text);
        fleet.ingest().exits(1).says(message);
        fleet.loophook(&["status"]).says("2 pending").says(message);
        fleet.up(&[]).exits(1).says(message);
    }
    fleet.within("app", "rm docs/loop-plan.md");
    fleet.ingest().exits(1).says("loop-plan.md is gone");
    assert_eq!(fleet.tasks().len(), 2);
    fleet.write(PLAN, good);
    fleet.ingest().ok();
    fleet.loophook(&["status"]).never_says("problem");
}

#[test]
fn an_odd_row_blocks_itself_alone_until_it_is_mended() {
    let row = "| pending | 2 | touch b | `test -f b` |";
    for (odd, exit, message) in [
        (row.replace("pending", "shelved"), 0, "loop-plan.md:6: `shelved` is not a status"),
        (format!("{row} | wc |"), 0, "loop-plan.md:6: this row has 6 cells"),
        (format!("{row} 7 |"), 1, "loop-plan.md:6: `2` depends on `7`, which is no task"),
        (format!("{row}\n{row}"), 1, "md:7: duplicate id `2`, first used at docs/loop-plan.md:6"),
    ] {
        let fleet = Fleet::of(&["1 | touch a | `test -f a`", "2 | touch b | `test -f b`"]);
        fleet.write(PLAN, fleet.read(PLAN).replace(row, &odd));
        fleet.ingest().exits(exit).says(message).says("2 tasks");
        fleet.loophook(&["plan", "answer", "app:2", "go"]).exits(1).says(message);
        fleet.work();
        assert_eq!(fleet.standings(), ["app:1 proven", "app:2 blocked"]);
        assert!(fleet.read(PLAN).contains(&odd));
        fleet.write(PLAN, fleet.read(PLAN).replace(&odd, row));
        fleet.ingest().ok();
        assert_eq!(fleet.standings(), ["app:1 proven", "app:2 pending"]);
    }
}

#[test]
fn a_dependency_may_be_written_with_a_number_sign() {
    let fleet = Fleet::of(&["1 | a | b", "2 | a | b | #1"]);
    assert_eq!(fleet.tasks()["app:2"]["waits_for"], serde_json::json!(["app:1"]));
}

#[test]
fn a_branch_in_the_way_of_ours_is_named() {
    let fleet = Fleet::of(&["1 | a | b"]);
    fleet.within("app", "git branch loophook");
    fleet.work().exits(1).says("git branch -m loophook NAME");
}

#[test]
fn a_cycle_across_repositories_is_refused() {
    let fleet = Fleet::new();
    fleet.repo("api", &["A | a | b | web/W"]);
    fleet.repo("web", &["W | a | b | A"]);
    fleet.ingest().exits(1).says("api:A -> web:W -> api:A");
    assert!(fleet.tasks().is_empty());
}

#[test]
fn finished_work_is_never_run_again() {
    let fleet = Fleet::of(&["1 | touch a | `test -f a`", "2 | touch b | `test -f b`"]);
    fleet.dispatch("1").ok();
    let before = fleet.tasks()["app:1"].clone();
    fleet.within("app", "git checkout -q docs");
    fleet.ingest().ok();
    assert_eq!(fleet.tasks()["app:1"], before);
    assert!(fleet.on_branch("app", "docs/loop-plan.md").contains("| done | 1 |"));

    // With the state gone too, the branch remembers.
    fleet.loophook(&["plan", "remove", "app", "--yes"]).ok();
    fleet.within(
        "app",
        "git checkout -q docs && sed -i.old 's/pending | 2/Done | 2/' docs/loop-plan.md",
    );
    fleet.ingest().ok();
    fleet.work().ok();
    assert_eq!(fleet.standings(), ["app:1 proven", "app:2 done"]);
    assert_eq!(fleet.launches(), ["app:1"]);
}

#[test]
fn a_cell_that_a_person_has_just_edited_is_not_overwritten() {
    let fleet = Fleet::of(&["1 | loophook block why | `false`", "2 | touch b | `test -f b`"]);
    fleet.untrack("app", "docs/loop-plan.md");
    fleet.dispatch("1").exits(1);
    fleet.write(PLAN, fleet.read(PLAN).replace("blocked", "done"));
    fleet.dispatch("2").ok();
    fleet.ingest().ok();
    assert_eq!(fleet.standings(), ["app:1 done", "app:2 proven"]);
}

#[test]
fn remove_asks_first_and_deletes_nothing_of_the_users() {
    let fleet = Fleet::of(&["1 | touch a | `test -f a`"]);
    fleet.dispatch("1").ok();
    fleet.loophook(&["plan", "remove", "app"]).exits(1).says("--yes");
    fleet.loophook_with_input(&["plan", "remove", "app"], "n\n").exits(1);
    assert_eq!(fleet.tasks().len(), 1);
    fleet.loophook_with_input(&["plan", "remove", "app"], "y\n").ok();
    assert!(fleet.tasks().is_empty() && fleet.exists(PLAN));
    assert_eq!(fleet.merged("app"), ["1"]);
    assert_eq!(fleet.within("app", "git worktree list").lines().count(), 1);
}

#[test]
fn a_repositorys_setting_wins_over_the_global_one() {
    let fleet = Fleet::of(&["1 | a | b"]);
    let config = |flags: &[&str]| fleet.loophook(&[&["plan", "config", "--json"], flags].concat());
    config(&["--verify-mode", "Tests", "--setup", "npm ci", "--set", "max_iterations=5"]).ok();
    let own =
        config(&["--repo", "app", "--verify-mode", "strict", "--set", "max_iterations=2"]).json();
    let expected = json!({
        "verify_mode": "strict", "setup": "npm ci", "test_command": null, "in_place": false,
        "loop_keys": ["max_iterations=2"],
    });
    assert_eq!(own, expected);
    assert_eq!(config(&["--repo", "app", "--reset"]).json()["verify_mode"], "tests");
    config(&["--set", "max_iteration=5"]).exits(1).says("did you mean");
    config(&["--verify-mode", "lax"]).exits(2);
}

#[test]
fn state_from_a_newer_version_is_left_alone() {
    let fleet = Fleet::of(&["1 | a | b"]);
    let path = fleet
        .write(fleet.state.join("plans/repos/app/plan.json"), r#"{"version": 99, "tasks": 7}"#);
    fleet.loophook(&["plan", "ingest"]).exits(1).says("a newer loophook");
    fleet.loophook(&["status"]).ok().says("a newer loophook");
    assert!(fleet.read(path).contains('7'));
}

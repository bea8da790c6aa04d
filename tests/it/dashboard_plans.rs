//! The dashboard beside a supervisor: `up`, `down`, tasks, and the actions on them.

use serde_json::json;

use crate::support::fleet::Fleet;
use crate::support::{Dashboard, Signal, wait_for};

const QUICK: &str = "A | echo une > a | `test -f a`";

#[test]
fn up_prints_the_address_first_and_a_merged_task_keeps_its_diff() {
    let fleet = Fleet::of(&[QUICK]);
    let said = fleet.up(&["--no-auto-replan"]).ok().stdout;
    let dashboard = Dashboard::announced_in(said.lines().next().unwrap());
    dashboard.shows("/totals/done", 1);
    let overview = dashboard.shows("/supervisor/standing", "idle");
    let once = json!({ "pending": 0, "running": 0, "done": 1, "blocked": 0 });
    assert_eq!(overview["repos"].as_array().unwrap().len(), 1);
    assert_eq!(overview["repos"][0]["counts"], once);

    let run = overview["repos"][0]["recent"][0]["run"].as_str().unwrap();
    let diff = dashboard.get(&format!("/api/runs/{run}/diff/0/1")).is(200).body;
    assert!(diff.ends_with("+une"), "{diff}");
    fleet.loophook(&["down"]).ok().says("Dashboard stopped");
}

#[test]
fn up_in_the_foreground_leaves_no_dashboard() {
    let fleet = Fleet::of(&[QUICK]);
    fleet.work().ok().says("Dashboard:");
    fleet.loophook(&["down"]).ok().never_says("Dashboard");
}

#[test]
fn a_killed_supervisor_and_its_task_show_as_dead() {
    let fleet = Fleet::of(&["A | touch ~/begun; sleep 600 | `test -f a`"]);
    let started = fleet.up(&["--json", "--budget", "1M"]).ok().json();
    let dashboard = Dashboard::announced_in(started["dashboard"].as_str().unwrap());
    wait_for("the agent", || fleet.home.join("begun").exists());
    let overview = dashboard.shows("/repos/0/workers/0/role", "coder");
    assert_eq!(overview["supervisor"]["budget"], 1_000_000);

    assert!(fleet.signal(&started["pid"], Signal::Kill));
    dashboard.shows("/supervisor/standing", "dead");
    let overview = dashboard.shows("/repos/0/workers/0/standing", "dead");
    assert_eq!([&overview["totals"]["running"], &overview["totals"]["needs"]], [0, 1]);
    dashboard.act(&json!({ "action": "stop-supervisor" })).is(200);
    dashboard.shows("/supervisor/standing", "stopped");
    dashboard.shows("/repos/0/workers", json!([]));
}

#[test]
fn a_blocked_task_takes_an_answer_and_a_removal_takes_the_name() {
    let fleet = Fleet::of(&["A | loophook block 'Quelle devise ?' | `test -f a`"]);
    fleet.reply("planner-app", json!({ "ask": "Euros?" }));
    fleet.work();
    let dashboard = Dashboard::of(&fleet);
    let overview = dashboard.shows("/totals/needs", 1);
    assert!(overview["needs"][0]["question"].as_str().unwrap().contains("Quelle devise ?"));

    let answer = |text| json!({ "action": "answer", "repo": "app", "task": "A", "answer": text });
    assert!(dashboard.act(&answer(" ")).is(409).body.contains("empty"));
    assert!(dashboard.act(&answer("Oui")).is(200).body.contains("loophook up"));
    assert_eq!(fleet.standings(), ["app:A pending"]);
    dashboard.shows("/totals/needs", 0);

    let remove = |name| json!({ "action": "remove-plan", "repo": "app", "confirm": name });
    dashboard.act(&remove("yes")).is(409);
    assert_eq!(fleet.standings().len(), 1);
    dashboard.act(&remove("app")).is(200);
    assert!(fleet.standings().is_empty() && fleet.exists("app/docs/loop-plan.md"));
}

//! The dashboard beside a supervisor: `up`, `down`, tasks, and the actions on them.

use serde_json::json;

use crate::support::fleet::Fleet;
use crate::support::{Browser, Dashboard, Signal, wait_for};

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

#[test]
fn a_refused_merge_is_not_shown_as_passed_and_the_tokens_are_those_of_status() {
    // The second task passes its own check, and breaks the first's.
    let fleet = Fleet::of(&[QUICK, "B | rm -f a; touch b | `test -f b` | A"]);
    fleet.reply("planner-app", json!({ "ask": "Which?" }));
    fleet.work();
    let dashboard = Dashboard::of(&fleet);
    let overview = dashboard.shows("/totals/needs", 1);
    assert_eq!(overview["totals"]["tokens"], 100 * fleet.launches().len());

    let key = overview["repos"][0]["key"].as_str().unwrap();
    let repo = dashboard.get(&format!("/api/repos/{key}")).json();
    let attempts: Vec<_> =
        repo["runs"].as_array().unwrap().iter().filter(|run| run["loop"] == "app:B").collect();
    assert!(attempts.len() > 1);
    for run in attempts {
        assert_eq!(run["standing"], "not-merged");
        assert!(run["news"].as_str().unwrap().contains("undoes A"), "{run}");
        let id = run["id"].as_str().unwrap();
        assert_eq!(dashboard.get(&format!("/api/runs/{id}")).json()["task"]["id"], "B");
        let summary = fleet.loophook(&["summary", "--run", id]).says("Not merged:");
        summary.says("\nloophook plan list\n").never_says("loophook run");
    }
    fleet.loophook(&["plan", "list"]).ok().says("loophook plan answer app:B");
}

#[test]
fn a_supervisor_whose_provider_fails_needs_a_person() {
    let fleet = Fleet::of(&[QUICK]);
    fleet.write(fleet.bin.join("agent"), "#!/bin/sh\necho 'Invalid API key' >&2; exit 1");
    fleet.work();
    let dashboard = Dashboard::of(&fleet);
    let overview = dashboard.shows("/supervisor/standing", "failed");
    assert!(overview["supervisor"]["ended"].as_str().unwrap().contains("Invalid API key"));
    assert_eq!(overview["totals"]["needs"], 1);
    dashboard.act(&json!({ "action": "dismiss-supervisor" })).is(200);
    dashboard.shows("/totals/needs", 0);
}

#[test]
fn removing_a_plan_warns_of_the_tasks_that_it_strands() {
    let fleet = Fleet::new();
    fleet.repo("lib", &[QUICK]);
    fleet.repo("app", &["B | touch b | `test -f b` | lib:A"]);
    fleet.ingest().ok();
    let dashboard = Dashboard::of(&fleet);
    let overview = dashboard.shows("/totals/needs", 0);
    let lib = overview["repos"].as_array().unwrap().iter().find(|repo| repo["name"] == "lib");
    let page = dashboard.get(&format!("/api/repos/{}", lib.unwrap()["key"].as_str().unwrap()));
    assert_eq!(page.json()["dependants"], json!(["app:B"]));

    fleet.loophook(&["plan", "remove", "lib", "--yes"]).ok().says("app:B depends on lib");
    let overview = dashboard.shows("/needs/0/label", "B");
    assert!(overview["needs"][0]["question"].as_str().unwrap().contains("lib:A"));
}

/// A night whose one task deletes an old test, and says why.
pub fn night_for_review(mode: &str) -> Fleet {
    let fleet = Fleet::new();
    fleet.write("app/test_old.py", "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): self.assertTrue(1)\n    def test_b(self): self.assertTrue(2)\n");
    let work = "touch a; sed -i.old /test_b/d test_old.py; rm *.old; loophook declare Obsolete";
    fleet.repo("app", &[format!("A | {work} | `test -f a`")]);
    fleet.ingest().ok();
    fleet.configure(&["--verify-mode", mode, "--test-command", "python3 -B -m unittest -v"]);
    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet.work();
    fleet
}

#[test]
fn a_task_that_needs_review_is_approved_whether_or_not_it_was_merged() {
    for mode in ["tests", "strict"] {
        let fleet = night_for_review(mode);
        let dashboard = Dashboard::of(&fleet);
        let run = dashboard.shows("/totals/needs", 1)["needs"][0]["run"].clone();
        let page = || dashboard.get(&format!("/api/runs/{}", run.as_str().unwrap())).json();
        assert_eq!(page()["can_approve"], true);
        assert_eq!(page()["review"]["old_tests"][0]["name"], "test_b");
        dashboard.act(&json!({ "action": "approve", "run": run })).is(200);
        fleet.work().ok();
        dashboard.shows("/repos/0/counts/done", 1);
        dashboard.shows("/totals/needs", 0);
        assert_eq!(
            (fleet.merged("app"), &page()["can_approve"]),
            (vec!["A".into()], &json!(false))
        );
        fleet.loophook(&["approve", "--run", run.as_str().unwrap()]).exits(1).says("no review");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_finished_task_is_rejected_with_a_reason() {
    let fleet = night_for_review("tests");
    let dashboard = Dashboard::of(&fleet);
    let browser = Browser::at(&fleet, &dashboard.url);
    browser.sees("1 thing needs you").click("Review").sees("Task A").sees("def test_b");
    browser
        .click("Reject")
        .sees("taken off the plan's branch")
        .press("Keep test_b")
        .click("Reject");
    browser.sees("app:A is pending again").sees("a person rejected it: Keep test_b");
    assert_eq!(fleet.standings(), ["app:A pending"]);
    assert!(fleet.merged("app").is_empty());
    browser.sees("Not merged").has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn merged_work_is_said_to_stay_and_its_next_attempt_shows_the_reason() {
    let fleet = Fleet::of(&["A | echo more >> a | `test -f a`"]);
    fleet.work().ok();
    fleet.within("app", "git merge -q loophook/plan");
    let dashboard = Dashboard::of(&fleet);
    let browser = Browser::at(&fleet, &dashboard.url);
    browser.set_width(360);
    browser.click("Review").click("Reject").sees("The work stays in your checkout");
    browser.press("Once more").click("Reject").sees("A person rejected it: Once more");
    assert_eq!(browser.eval("document.querySelector('.verdict .badge').textContent"), "Rejected");

    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet.work();
    // These words come last and push the link aside, so an earlier click could miss it.
    browser.sees("on a review, not by a command alone");
    browser.click("See the latest attempt").sees("You rejected earlier work\n\nOnce more");
}

//! Rejecting and approving a plan's finished tasks.

use serde_json::json;

use crate::support::fleet::Fleet;
use crate::support::{Dashboard, wait_for};

const A: &str = "A | echo 1 >> a | `test -f a`";

fn run_of(fleet: &Fleet, task: &str) -> String {
    fleet.tasks()[task]["run"].as_str().unwrap().to_owned()
}

#[test]
fn the_agent_keeps_every_answer_and_every_whole_reason() {
    let asks = "if [[ $prompt == *Use\\ euros* ]]; then echo \"$prompt\" > ~/prompt; touch a; \
        else loophook block 'Which currency?'; fi";
    let fleet = Fleet::of(&[&format!("A | {asks} | `test -f a`")]);
    fleet.reply("planner-app", json!({"ask": "Which currency?"}));
    fleet.dispatch("A").exits(1);
    fleet.loophook(&["plan", "answer", "A", "Use euros"]).ok();
    fleet.dispatch("A").ok();
    let long = format!("{} and round up", "word ".repeat(1000));
    for reason in ["Show the cents", &long] {
        fleet.loophook(&["plan", "reject", "A", reason]).ok();
        assert_eq!(fleet.tasks()["app:A"]["is_rejected"], true);
        fleet.dispatch("A").ok();
    }
    let prompt = fleet.read(fleet.home.join("prompt"));
    assert!(prompt.contains("Show the cents") && prompt.contains(&long), "{prompt}");
    fleet.loophook(&["status"]).says("you rejected earlier work: Show the cents");
    assert_eq!(fleet.tasks()["app:A"]["is_rejected"], false);
    fleet.loophook(&["plan", "reject", "A", &long.repeat(5)]).exits(1).says("20000 characters");
}

#[test]
fn a_dependant_that_is_running_waits_for_the_rejected_task() {
    for (work, acceptance) in [("touch b", "test -f b"), ("cp a b", "cmp a b")] {
        let waits = "touch ~/running; until test -f ~/rejected; do sleep 0.1; done";
        let fleet = Fleet::of(&[A, &format!("B | {waits}; {work} | `{acceptance}` | A")]);
        fleet.dispatch("A").ok();
        std::thread::scope(|scope| {
            scope.spawn(|| fleet.dispatch("B"));
            wait_for("B's agent", || fleet.home.join("running").exists());
            let rejected = fleet.loophook(&["plan", "reject", "A", "No"]);
            fleet.write(fleet.home.join("rejected"), "");
            rejected.ok();
        });
        assert_eq!(fleet.standings(), ["app:A pending", "app:B pending"]);
        fleet.work().ok();
        assert_eq!(fleet.merged("app"), ["A", "B"]);
        assert_eq!(fleet.launches(), ["app:A", "app:B", "app:A"]);
    }
}

#[test]
fn a_finished_dependant_in_another_repository_needs_a_review() {
    let fleet = Fleet::new();
    fleet.repo("app", &[A]);
    fleet.repo("shop", &["B | touch b | `test -f b` | app:A"]);
    fleet.ingest().ok();
    fleet.work().ok();
    fleet.loophook(&["plan", "reject", "A", "No"]).ok().says("need of a review: shop:B");
    assert_eq!(fleet.standings(), ["app:A pending", "shop:B needs-review"]);
    fleet.loophook(&["approve", "--run", &run_of(&fleet, "shop:B")]).ok();
    assert_eq!(fleet.standings(), ["app:A pending", "shop:B reviewed"]);
}

#[test]
fn work_that_stays_is_not_said_to_be_unmerged() {
    for is_in_place in [false, true] {
        let fleet = Fleet::of(&[A]);
        fleet.configure(&["--in-place", &is_in_place.to_string()]);
        fleet.dispatch("A").ok();
        if !is_in_place {
            fleet.within("app", "git merge -q loophook/plan");
        }
        fleet.loophook(&["plan", "reject", "A", "Too short"]).ok().says("stays in your checkout");
        let summary = fleet.loophook(&["summary", "--run", &run_of(&fleet, "app:A")]).ok();
        summary.says("stays in the checkout: Too short").never_says("Not merged");
    }
}

#[test]
fn a_page_that_shows_an_older_attempt_rejects_nothing() {
    let fleet = Fleet::of(&[A]);
    fleet.dispatch("A").ok();
    let dashboard = Dashboard::of(&fleet);
    let run = run_of(&fleet, "app:A");
    let reject =
        json!({"action": "reject", "repo": "app", "task": "A", "reason": "No", "run": run});
    dashboard.act(&reject).is(200);
    fleet.dispatch("A").ok();
    dashboard.act(&reject);
    assert_eq!(fleet.standings(), ["app:A proven"]);
}

#[test]
fn a_task_that_later_work_has_broken_is_approved_only_once_it_is_mended() {
    let fleet = Fleet::of(&[A]);
    fleet.work().ok();
    let on_branch = |edit: &str| {
        let commit = format!("{edit}; git add -A; git commit -qm later");
        fleet.within(
            "app",
            &format!("git checkout -q loophook/plan; {commit}; git checkout -q main"),
        );
    };
    on_branch("rm a");
    fleet.within("app", "touch c; git add c; git commit -qm mine");
    fleet.work();
    let approve = || fleet.loophook(&["approve", "--run", &run_of(&fleet, "app:A")]);
    approve().exits(1).says("`test -f a` no longer passes");
    assert_eq!(fleet.standings(), ["app:A needs-review"]);
    on_branch("touch a");
    approve().ok();
    assert_eq!(fleet.standings(), ["app:A reviewed"]);
}

#[test]
#[ignore = "needs Python"]
fn an_acceptance_may_run_only_a_new_unittest_module() {
    let mut fleet = Fleet::new();
    fleet.use_tools();
    let test = |name: &str| {
        format!(
            r"import unittest, shop\nclass T(unittest.TestCase):\n  def test_{name}(self):\n    self.assertEqual(shop.{name}(), 1)"
        )
    };
    fleet.edit(&format!(
        r"mkdir app; cd app; a 'def price():\n  return 1' shop.py; a '{}' tests/test_price.py
        a '' tests/__init__.py; a 'tax:\n\tpython3 -m unittest tests.test_tax' Makefile",
        test("price")
    ));
    let work = format!(
        r"printf 'def tax():\n  return 1\n' >> shop.py; printf '{}\n' > tests/test_tax.py",
        test("tax")
    );
    fleet.repo("app", &[format!("A | {work} | `make tax`")]);
    fleet.ingest().ok();
    fleet.dispatch("A").ok();
    assert_eq!(fleet.standings(), ["app:A proven"], "{:#}", fleet.tasks()["app:A"]);
}

//! What must not happen in silence while nobody watches: a teammate's work judged half done, a
//! plan's check or order dropped, a supervisor left behind.

use std::process::Stdio;

use serde_json::json;

use crate::support::fleet::Fleet;
use crate::support::{Sandbox, is_alive, wait_for};

#[test]
fn a_stop_waits_for_a_teammate_at_work_and_not_for_an_idle_one() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("test -f done", &[]);
    let mate = json!({ "agent_id": "amate-ca228aee505d95dc", "agent_type": "mate" });
    // Claude Code lists a teammate as running for as long as it exists.
    let listed = json!({ "background_tasks": [{ "type": "teammate", "status": "running" }] });
    session.send("SubagentStart", mate.clone()).is_silent();
    session.send("Stop", listed.clone()).allows().shows_user("waiting for 1 background teammate");
    session.send("SubagentStop", mate.clone()).is_silent();
    session.send("Stop", listed).blocks("Iteration 1/10");
    session.send("SubagentStart", mate);
    sandbox.write("done", "");
    session.stop().shows_user("passed");
}

fn ingested(name: &str, text: &str) -> (Fleet, String) {
    let fleet = Fleet::new();
    fleet.write(format!("app/{name}"), text);
    fleet.within("app", "git init -q -b main && git add -A && git commit -q -m start");
    let output = fleet.ingest().ok();
    (fleet, output.stdout + &output.stderr)
}

#[test]
fn a_command_under_a_box_is_its_acceptance_or_draws_a_warning() {
    let plan = "\
- [ ] T1: Hold a seat
  Done when: `make hold` passes
- [ ] T2: Free a seat
  - **AUTO-VERIFY**: `make free`
- [ ] T3: List the seats
  - **Automated verification:**
    - `make list` passes
- [ ] T4: Price a seat

  Validation command:
  ```sh
  make price
  ```
- [ ] T5: Show a seat
  - **MANUAL-VERIFY**: `make serve`
- [ ] T6: Sell a seat
  - Run the test to verify it fails: `make sell`
";
    let (fleet, said) = ingested("docs/seats-tasks.md", plan);
    assert!(said.contains("seats-tasks.md:14: this task's check is not run"), "{said}");
    assert_eq!(said.matches("is not run").count(), 1, "{said}");
    let acceptances: Vec<_> =
        fleet.tasks().into_values().map(|task| task["acceptance"].clone()).collect();
    let expected =
        ["`make hold` passes", "`make free`", "`make list` passes", "`make price` passes", "", ""];
    assert_eq!(acceptances, expected);
}

#[test]
fn priorities_with_a_point_keep_their_order_and_an_unclear_one_is_named() {
    let stories = [("A", json!("soon")), ("B", json!(3)), ("C", json!(2.0)), ("D", json!(1.5))];
    let stories = stories
        .map(|(id, rank)| json!({ "id": id, "title": id, "priority": rank, "passes": false }));
    let (fleet, said) = ingested("prd.json", &json!({ "userStories": stories }).to_string());
    assert!(said.contains("`soon` is no priority"), "{said}");
    let tasks = fleet.status()["tasks"].as_array().unwrap().clone();
    assert_eq!(
        tasks.iter().map(|task| task["id"].clone()).collect::<Vec<_>>(),
        ["D", "C", "B", "A"]
    );
}

#[test]
fn a_supervisor_ends_with_an_up_in_the_foreground_that_is_killed() {
    let fleet = Fleet::of(&["A | echo $$ > ~/agent; sleep 600 | `test -f a`"]);
    let mut up = fleet.command("loophook");
    up.args(["up", "--provider", "fake", "--foreground", "--no-dashboard"]).stdout(Stdio::null());
    let mut up = up.spawn().unwrap();
    let agent = || std::fs::read_to_string(fleet.home.join("agent")).unwrap_or_default();
    wait_for("the agent", || agent().ends_with('\n'));
    let supervisor = fleet.status()["supervisor"]["pid"].clone();
    up.kill().unwrap();
    up.wait().unwrap();
    wait_for("the supervisor to end", || !is_alive(&supervisor));
    assert!(!is_alive(agent()));
    assert_eq!(fleet.standings(), ["app:A pending"]);
}

#[test]
fn the_skill_that_runs_a_plan_starts_a_night_with_a_budget_and_no_replanning() {
    let skill = include_str!("../../skill-templates/skills/me-run-plan/SKILL.md");
    let start = skill.split('`').find(|code| code.starts_with("loophook up")).unwrap();
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    let night =
        fleet.sh(&format!("{start} --provider fake --foreground --exit-when-idle --no-dashboard"));
    night.ok().says("Budget:     5000000 tokens").says("Replanning: off");
}

//! While a check or a trial runs, every view of the run says so.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::run::with_agent;
use crate::support::{Dashboard, Sandbox, Session, Signal, binary, wait_for};
use crate::verdicts::project;

/// Waits for as long as there is a file `hold`.
const HELD: &str = "while [ -e hold ]; do sleep 0.05; done";

fn wait_until_running(session: &Session, name: &str) -> Value {
    wait_for(name, || session.status()["running"]["name"] == name);
    session.status()["running"].clone()
}

#[test]
fn a_check_is_shown_with_its_last_time_until_its_hook_is_killed() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed(&format!("{HELD}; false"), &[]);
    assert_eq!(session.status()["running"], Value::Null);
    sandbox.write("hold", "");
    let mut stop = session.start_stop();

    let running = wait_until_running(&session, "check");
    assert!(running["kind"] == "check" && running["last_millis"].is_u64(), "{running}");
    sandbox.loophook(&["status"]).says("running the check for ").says("(last time ");
    session.run(&["status", "--line"]).says("running the check for ").says("(last time ");
    let overview = Dashboard::of(&sandbox).get("/api/overview").body;
    assert!(overview.contains("running the check for "), "{overview}");

    sandbox.signal(stop.id(), Signal::Kill);
    stop.wait().unwrap();
    assert_eq!(session.status()["running"], Value::Null);
    session.run(&["status", "--line"]).never_says("running");
    session.run(&["disarm"]).ok();
}

#[test]
fn a_trial_is_shown_under_its_own_name() {
    let sandbox = project();
    let hold = sandbox.write(sandbox.home.join("hold"), "");
    let in_copy = HELD.replace("hold", &hold.display().to_string());
    let check = format!("case $PWD in */tree/*) {in_copy};; esac; python3 -B -m unittest");
    sandbox.loophook(&["arm", "--always", "--check", &check]).ok();
    let session = sandbox.session("s1");
    session.prompt("Break it");
    sandbox.edit("s 'a + b' 'a - b' calc.py");
    let mut stop = session.start_stop();

    let running = wait_until_running(&session, "base");
    assert!(running["kind"] == "trial" && running["last_millis"].is_null(), "{running}");
    session.run(&["status", "--line"]).says("running the trial base for ").never_says("last time");
    std::fs::remove_file(hold).unwrap();
    stop.wait().unwrap();
    assert_eq!(session.status()["running"], Value::Null);
}

#[test]
fn run_says_what_it_waits_for_even_at_the_baseline() {
    let sandbox = with_agent("touch fixed; reply");
    let hold = sandbox.write("hold", "");
    let mut command = sandbox.command(binary());
    command.args(["run", "--check", &format!("{HELD}; ./check"), "--provider", "script"]);
    let mut run = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.starts_with("running the check for ")));
    std::fs::remove_file(hold).unwrap();
    said.for_each(drop);
    assert!(run.wait().unwrap().success());
}

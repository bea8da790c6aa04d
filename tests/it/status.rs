//! `status` among many runs.

use crate::support::Sandbox;

/// Copies the newest run, which has ended, under older ids.
fn copy_run(sandbox: &Sandbox, numbers: std::ops::Range<u32>) {
    let run = sandbox.query(&["status"])["runs"][0].clone();
    let id = run["id"].as_str().unwrap();
    let journal = sandbox.read(sandbox.state.join(format!("runs/{id}/journal.jsonl")));
    for copy in numbers.map(|number| format!("20200101-{number:06}")) {
        let path = sandbox.state.join(format!("runs/{copy}/journal.jsonl"));
        sandbox.write(path, journal.replace(id, &copy));
    }
}

#[test]
fn status_opens_only_the_runs_that_it_shows() {
    let sandbox = Sandbox::new();
    sandbox.armed("false", &[]).run(&["disarm"]).ok();
    copy_run(&sandbox, 0..20);
    sandbox.loophook(&["status"]).ok().says("and 11 more");
    // Were it opened, it would be found damaged and not be counted.
    sandbox.write(sandbox.state.join("runs/20200101-000000/journal.jsonl"), "");
    sandbox.loophook(&["status"]).ok().says("and 11 more");
}

#[test]
fn status_follows_runs_that_come_and_go_and_finds_an_old_live_one() {
    let sandbox = Sandbox::new();
    let old = sandbox.armed("false", &[]).status()["id"].as_str().unwrap().to_owned();
    for _ in 0..11 {
        sandbox.sh("loophook arm --session b --check false && loophook disarm --session b").ok();
    }
    sandbox.loophook(&["status"]).ok().says(&old).says("and 1 more");
    copy_run(&sandbox, 0..3);
    sandbox.loophook(&["status"]).ok().says(&old).says("and 4 more");
    sandbox.sh("rm -r $LOOPHOOK_HOME/runs/20200101-000001; loophook status").says("and 3 more");
    sandbox.sh("echo damaged > $LOOPHOOK_HOME/runs.json; loophook status").says("and 3 more");
    sandbox.sh("cd .. && git init -q other && cd other && loophook status").says("No runs here");
    sandbox.sh("cd ../other && loophook status --all").says(&old).says("and 3 more");
}

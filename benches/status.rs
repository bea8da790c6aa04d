//! `status` with 100 runs and with 10,000, timed in turn.

#![allow(clippy::print_stdout, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/it/support/sandbox.rs"]
mod sandbox;

use std::time::{Duration, Instant};

use sandbox::Sandbox;

const ROUNDS: usize = 51;

fn main() {
    let sandboxes = [100, 10_000].map(with_runs);
    let first = sandboxes.each_ref().map(time);
    let rounds: Vec<_> = (0..ROUNDS).map(|_| sandboxes.each_ref().map(time)).collect();
    let usual = [0, 1].map(|side| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[side]).collect();
        times.sort();
        times[ROUNDS / 2]
    });
    let ratio = |[few, many]: [Duration; 2]| many.div_duration_f64(few);
    println!("| | 100 runs | 10,000 runs | Ratio |\n|---|---|---|---|");
    for (name, times) in [("`status`", usual), ("The first, which catalogues them", first)] {
        println!("| {name} | {:.1?} | {:.1?} | {:.1} |", times[0], times[1], ratio(times));
    }
    assert!(ratio(usual) <= 3.0, "`status` may take at most 3 times as long");
}

/// One real run of ten passes, and copies of its journal.
fn with_runs(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let arm = "loophook arm --session a --check false --set stall_after=99 --set plateau=99";
    sandbox.sh(&format!("{arm}; for n in $(seq 10); do echo $n > n; loophook check; done"));
    let run = sandbox.query(&["status"])["runs"][0].clone();
    assert_eq!(run["state"], "exhausted");
    let id = run["id"].as_str().unwrap();
    let journal = |id: &str| sandbox.state.join("runs").join(id).join("journal.jsonl");
    let text = sandbox.read(journal(id));
    for copy in (1..count).map(|number| format!("20200101-000000-{number:07}")) {
        sandbox.write(journal(&copy), text.replace(id, &copy));
    }
    sandbox
}

fn time(sandbox: &Sandbox) -> Duration {
    let started = Instant::now();
    sandbox.loophook(&["status"]).ok().says("more; --json lists them all");
    started.elapsed()
}

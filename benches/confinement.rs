//! What confinement adds to a trial of one second, in a home with more than it will copy.

#![allow(clippy::print_stdout, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/it/support/sandbox.rs"]
mod sandbox;

// loophook is a binary only, so the benchmark compiles the module that it measures.
#[allow(dead_code, unused_imports)]
#[path = "../src/sys/mod.rs"]
mod sys;
#[allow(dead_code)]
#[path = "../src/testing.rs"]
mod testing;

use std::path::Path;
use std::time::{Duration, Instant};

use sandbox::Sandbox;
use sys::confine::{Confinement, Policy};
use sys::process::{self, Exit, Tree};

const ROUNDS: usize = 15;

/// How many trials share one copy for a small feature.
const TRIALS_IN_A_COPY: u32 = 6;

fn main() {
    if std::env::args().any(|argument| argument == "--in-sandbox") {
        return measure();
    }
    let sandbox = Sandbox::new();
    for tool in 0..100 {
        for file in 0..12 {
            sandbox.write(format!("../home/.config/tool{tool}/{file}"), "setting = 1\n");
        }
        sandbox.write(format!("../home/.cache/tool{tool}/entry"), "");
    }
    let mut inside = sandbox.command(std::env::current_exe().unwrap());
    assert!(inside.arg("--in-sandbox").status().unwrap().success());
}

fn measure() {
    assert!(sys::confine::strength().confines_writes, "this machine confines nothing");
    let (mut preparing, mut plain, mut confined) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let own = tempfile::tempdir().unwrap();
        let command = || process::bash("sleep 1", own.path());
        let started = Instant::now();
        let confinement = Confinement::prepare(&policy(own.path())).unwrap();
        preparing.push(started.elapsed());
        plain.push(time(|| finish(Tree::spawn(command()).unwrap())));
        confined.push(time(|| {
            finish(confinement.spawn(command(), process::fresh_mark()).unwrap());
            confinement.end_processes();
        }));
    }
    let [preparing, plain, confined] = [preparing, plain, confined].map(median);
    let shared = confined + preparing / TRIALS_IN_A_COPY;
    println!("| | Time | Ratio |\n|---|---|---|");
    for (name, time) in [
        ("Unconfined", plain),
        ("Confined", confined),
        ("Confined, with a sixth of preparing the copy", shared),
    ] {
        println!("| {name} | {time:.3?} | {:.3} |", time.div_duration_f64(plain));
    }
    assert!(shared.div_duration_f64(plain) < 1.05, "confinement may add at most 5%");
}

fn policy(own: &Path) -> Policy {
    Policy {
        own: own.to_owned(),
        opened: Vec::new(),
        protected: vec![std::env::current_dir().unwrap()],
        network: false,
        env: Default::default(),
        mark: process::fresh_mark(),
    }
}

fn finish(tree: Tree) {
    assert_eq!(tree.finish(Duration::from_secs(60), |_| {}).unwrap(), Exit::Code(0));
}

fn time(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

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

const ROUNDS: u32 = 15;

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
    let [mut preparing, mut plain, mut confined] = [Cost::default(); 3];
    for _ in 0..ROUNDS {
        let own = tempfile::tempdir().unwrap();
        let command = || process::bash("sleep 1", own.path());
        let confinement = preparing.add(|| Confinement::prepare(&policy(own.path())).unwrap());
        plain.add(|| finish(Tree::spawn(command()).unwrap()));
        confined.add(|| {
            finish(confinement.spawn(command(), process::fresh_mark()).unwrap());
            confinement.end_processes();
        });
    }
    println!("| Mean | Time | CPU |\n|---|---|---|");
    for (name, cost) in [("Unconfined", plain), ("Confined", confined), ("Preparing", preparing)] {
        println!("| {name} | {:.3?} | {:.1?} |", cost.time / ROUNDS, cost.cpu / ROUNDS);
    }
    // A busy machine stretches the work but not the sleep, so only the CPU gives a steady figure.
    let time = confined.time + preparing.time / TRIALS_IN_A_COPY;
    let added_cpu = (confined.cpu + preparing.cpu / TRIALS_IN_A_COPY).saturating_sub(plain.cpu);
    let by_cpu = 1.0 + (added_cpu / ROUNDS).as_secs_f64();
    let by_time = time.div_duration_f64(plain.time);
    println!("\nRatio, with a share of preparing: {by_time:.3} by time, {by_cpu:.3} by CPU");
    assert!(by_cpu < 1.05, "confinement may add at most 5%");
}

#[derive(Clone, Copy, Default)]
struct Cost {
    time: Duration,
    cpu: Duration,
}

impl Cost {
    fn add<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let (started, cpu_before) = (Instant::now(), cpu_so_far());
        let result = work();
        self.time += started.elapsed();
        self.cpu += cpu_so_far() - cpu_before;
        result
    }
}

/// Of this process and its children, in user and kernel mode. Linux counts in ticks of 10 ms.
fn cpu_so_far() -> Duration {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
    let fields = stat.rsplit_once(") ").unwrap().1.split(' ');
    let ticks: u64 = fields.skip(11).take(4).map(|field| field.parse::<u64>().unwrap()).sum();
    Duration::from_millis(ticks * 10)
}

fn policy(own: &Path) -> Policy {
    Policy {
        own: own.to_owned(),
        opened: Vec::new(),
        protected: vec![std::env::current_dir().unwrap()],
        network: false,
        closed_ports: Vec::new(),
        env: Default::default(),
        mark: process::fresh_mark(),
    }
}

fn finish(tree: Tree) {
    assert_eq!(tree.finish(Duration::from_secs(60), |_| {}).unwrap(), Exit::Code(0));
}

//! What the everyday commands cost on a small project and on a large one, as multiples of
//! `git status --porcelain` on the same project. The check takes about two milliseconds.
//!
//! An argument picks the cases that have it in their name, such as `audit` or `small`.

#![allow(clippy::print_stdout, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/it/support"]
mod of_tests {
    pub mod dashboard;
    pub mod fleet;
    pub mod http;
    pub mod sandbox;

    pub use sandbox::{Output, Sandbox, wait_for};
}
mod support;

use std::time::Duration;

use of_tests::dashboard::Dashboard;
use of_tests::fleet::Fleet;
use of_tests::{Sandbox, sandbox};
use serde_json::json;
use support::{commit_sources, locate, median, name_filter, timed};

const ARM: &str = "`arm`";
const STOP: &str = "A green stop with trials";
const STATUS: &str = "`status`";
const SUMMARY: &str = "`summary`";
const REVIEW: &str = "The review page's data";
const APPROVE: &str = "`approve`";
const AUDIT: &str = "`audit --run`";
const TASK: &str = "A whole task";
const MERGE: &str = "A task's merge";

/// These are measured on one run, from its arming to its approval.
const OF_A_RUN: [&str; 6] = [ARM, STOP, STATUS, SUMMARY, REVIEW, APPROVE];

/// How often the commands that change nothing are repeated in each round.
const REPEATS: usize = 5;

const CHECK: &str = "sh tests/shop.sh";

const TESTS: &str = r#". ./shop.sh
count=0 failures=0
trap 'echo "1..$count"; exit $failures' EXIT
expect() {
    count=$((count + 1))
    if [ "$($1)" = "$2" ]; then echo "ok $count - $1"; else echo "not ok $count - $1"; failures=1; fi
}
expect price 0
"#;

struct Size {
    name: &'static str,
    files: usize,
    has_ignored_files: bool,
    rounds: usize,
    tasks: usize,
}

const SIZES: [Size; 2] = [
    Size { name: "small", files: 200, has_ignored_files: false, rounds: 11, tasks: 5 },
    Size { name: "large", files: 50_000, has_ignored_files: true, rounds: 3, tasks: 1 },
];

fn main() {
    let filter = name_filter();
    println!("| Project | Case | Time | `git status` | Ratio |\n|---|---|---|---|---|");
    for size in &SIZES {
        let mut cases = [&OF_A_RUN[..], &[AUDIT, TASK, MERGE]].concat();
        cases.retain(|case| format!("{case}, {}", size.name).contains(&filter));
        if cases.is_empty() {
            continue;
        }
        let times = measure(size, &cases);
        for case in cases {
            let samples = || times.samples.iter().filter(|sample| sample.case == case);
            let ours = median(samples().map(|sample| sample.time).collect());
            let yardstick = median(samples().map(|sample| sample.yardstick).collect());
            let ratio = ours.div_duration_f64(yardstick);
            let [ours, yardstick] = [ours, yardstick].map(|time| time.as_secs_f64() * 1000.0);
            println!("| {} | {case} | {ours:.0} ms | {yardstick:.1} ms | {ratio:.1} |", size.name);
        }
    }
}

fn measure(size: &Size, cases: &[&str]) -> Times {
    let fleet = project(size);
    let mut times = Times { git: locate(&fleet, "git"), samples: Vec::new() };
    let needs_run = OF_A_RUN.iter().any(|case| cases.contains(case));
    for round in 0..size.rounds {
        if needs_run {
            one_run(&fleet, round, &mut times);
        } else {
            raise_price(&fleet, round);
        }
        if cases.contains(&AUDIT) {
            // It exits with 1, since an old test has been changed.
            let audit = || fleet.loophook(&["audit", "--run", "--check", CHECK]);
            times.take(&fleet, AUDIT, || drop(audit().exits(1).says("fail without the change")));
        }
        fleet.commit();
    }
    if cases.contains(&TASK) || cases.contains(&MERGE) {
        fleet.ingest().ok();
        for task in 0..size.tasks {
            one_task(&fleet, task, &mut times);
        }
    }
    times
}

/// The agent changes the price and its old test, so the run needs every trial, and then a person.
fn one_run(sandbox: &Sandbox, round: usize, times: &mut Times) {
    let run = |words: &[&str]| sandbox.loophook(words).ok();
    let arm = ["arm", "--session", "bench", "--check", CHECK, "--request", "Raise the price"];
    let feature = ["--set", "ratchet=true", "--set", "new_tests=required"];
    times.take(sandbox, ARM, || drop(run(&[&arm[..], &feature].concat())));

    raise_price(sandbox, round);
    run(&["declare", "--session", "bench", "The price is new"]);
    let stop = json!({
        "session_id": "bench", "cwd": sandbox.project, "hook_event_name": "Stop",
        "stop_hook_active": true, "last_assistant_message": "Done.",
    });
    times.take(sandbox, STOP, || {
        let said = sandbox.loophook_with_input(&["hook", "--route", "project"], stop.to_string());
        said.ok().says("ended needs-review").says("old tests fail on the present code");
    });

    let status = sandbox.query(&["status"]);
    let address = format!("/api/runs/{}", status["runs"][0]["id"].as_str().unwrap());
    for _ in 0..REPEATS {
        times.take(sandbox, STATUS, || drop(run(&["status"]).says("needs-review")));
        times.take(sandbox, SUMMARY, || drop(run(&["summary"]).says("shop.sh")));
    }
    let dashboard = Dashboard::of(sandbox);
    for _ in 0..REPEATS {
        times.take(sandbox, REVIEW, || fetch_review(&dashboard, &address));
    }
    drop(dashboard);
    times.take(sandbox, APPROVE, || drop(run(&["approve"]).says("passed")));
}

fn raise_price(sandbox: &Sandbox, round: usize) {
    let price = round + 1;
    sandbox.write("shop.sh", format!("price() {{ echo {price}; }}\n"));
    sandbox.write("tests/shop.sh", TESTS.replace("price 0", &format!("price {price}")));
}

/// The two requests that the page makes: for the run, and then for its diff.
fn fetch_review(dashboard: &Dashboard, address: &str) {
    let run = dashboard.get(address).json();
    let [from, to] =
        ["from", "to"].map(|end| run["review"]["files"]["trees"][end].as_str().unwrap());
    let files = dashboard.get(&format!("{address}/files/{from}/{to}")).json();
    assert_eq!(files.as_array().unwrap().len(), 2);
}

/// The merge is all that follows the ending of the task's run: committing the work, checking it on
/// the plan branch, moving that branch, and removing the task's worktree.
fn one_task(fleet: &Fleet, number: usize, times: &mut Times) {
    times.take(fleet, TASK, || drop(fleet.dispatch(&format!("T{number}")).ok()));
    let now = jiff::Timestamp::now();
    let task = fleet.tasks().into_values().find(|task| task["id"] == format!("T{number}")).unwrap();
    assert_eq!(task["verified"], "proven");
    let folder = fleet.state.join("runs").join(task["run"].as_str().unwrap());
    let journal = fleet.read(folder.join("journal.jsonl"));
    let mut entries = journal.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    let ending = entries.find(|entry| entry["event"] == "ended").unwrap();
    let time = now.duration_since(ending["at"].as_str().unwrap().parse().unwrap()).unsigned_abs();
    let yardstick = times.samples.last().unwrap().yardstick;
    times.samples.push(Sample { case: MERGE, time, yardstick });
}

struct Times {
    git: String,
    samples: Vec<Sample>,
}

struct Sample {
    case: &'static str,
    time: Duration,
    /// `git status`, just before.
    yardstick: Duration,
}

impl Times {
    fn take(&mut self, sandbox: &Sandbox, case: &'static str, work: impl FnOnce()) {
        let mut status = sandbox.command(&self.git);
        status.args(["status", "--porcelain"]);
        let mut yardstick = || timed(|| assert!(status.output().unwrap().status.success()));
        let yardstick = median(vec![yardstick(), yardstick(), yardstick()]);
        self.samples.push(Sample { case, time: timed(work), yardstick });
    }
}

/// A shop in shell with one test, and a plan whose tasks each add a function and its test.
fn project(size: &Size) -> Fleet {
    let mut fleet = Fleet::new();
    let task = |n| {
        let code = format!("echo 'fee{n}() {{ echo {n}; }}' >> shop.sh");
        format!("T{n} | {code}; echo 'expect fee{n} {n}' >> tests/shop.sh | `{CHECK}`")
    };
    fleet.repo("shop", &Vec::from_iter((0..size.tasks).map(task)));
    fleet.project.push("shop");
    fleet.write(".gitignore", "/node_modules\n/build\n");
    fleet.write("shop.sh", "price() { echo 0; }\n");
    fleet.write("tests/shop.sh", TESTS);
    commit_sources(&fleet, size.files);
    if size.has_ignored_files {
        write_ignored_files(&fleet);
    }
    // A cloned repository is packed, and its files were written long ago.
    fleet.sh("git gc -q; sync -f .").ok();
    fleet
}

/// 3 GB of random bytes: 40,000 files of packages that hold 500 MB, and 1,000 that were built.
fn write_ignored_files(sandbox: &Sandbox) {
    let mut noise = vec![0; 2_600_000];
    getrandom::fill(&mut noise).unwrap();
    for file in 0..40_000 {
        let path = format!("node_modules/p{}/lib{}/{file}.js", file / 40, file / 10 % 4);
        sandbox.write(path, &noise[file..][..12_500]);
    }
    for file in 0..1000 {
        sandbox.write(format!("build/{}/{file}.bin", file / 50), &noise[file..][..2_500_000]);
    }
}

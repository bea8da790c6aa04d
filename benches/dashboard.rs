//! How the dashboard grows: a state folder, and one ten times as large, measured side by side.

#![allow(clippy::print_stdout, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/it/support"]
mod support {
    pub mod dashboard;
    pub mod http;
    pub mod sandbox;
}

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::json;
use support::dashboard::Dashboard;
use support::sandbox::Sandbox;

/// Tasks in each repository, and runs.
const EACH: usize = 20;

struct Site {
    sandbox: Sandbox,
    dashboard: Dashboard,
    live_journal: PathBuf,
}

fn main() {
    let mut sites = [5, 50].map(Site::new);
    println!(
        "| | 5 repositories, 100 tasks, 100 runs | Ten times that | Ratio |\n|---|---|---|---|"
    );
    compare("The overview", 1000, &mut sites, |site| {
        timed(|| site.dashboard.get("/api/overview").is(200))
    });
    compare("From a journal's new line to its event", 15, &mut sites, Site::update);
    compare("From starting to the first overview", 9, &mut sites, Site::restart);
}

/// Prints the medians. The sites take turns, so that both meet the same load.
fn compare(name: &str, rounds: usize, sites: &mut [Site; 2], measure: fn(&mut Site) -> Duration) {
    let rounds: Vec<_> = (0..rounds).map(|_| sites.each_mut().map(measure)).collect();
    let [small, large] = [0, 1].map(|site| {
        let mut times: Vec<_> = rounds.iter().map(|round| round[site]).collect();
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1000.0
    });
    println!("| {name} | {small:.2} ms | {large:.2} ms | {:.1} |", large / small);
}

fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

impl Site {
    /// Each repository has a blocked task and a live run. Runs are copies of two real ones.
    fn new(repos: usize) -> Self {
        let sandbox = Sandbox::new();
        let [live, ended] = [("live", 2), ("ended", 4)].map(|(id, n)| real_run(&sandbox, id, n));
        let mut live_journal = PathBuf::new();
        for repo in 0..repos {
            let root = plan(&sandbox, repo);
            for number in 0..EACH {
                let original = if number == 0 { &live } else { &ended };
                let id = format!("{repo:02}-{number:02}");
                let journal = (sandbox.read(original.join("journal.jsonl")))
                    .replace(original.file_name().unwrap().to_str().unwrap(), &id)
                    .replace(sandbox.project.to_str().unwrap(), root.to_str().unwrap());
                let folder = sandbox.state.join("runs").join(id);
                let definition = sandbox.read(original.join("definition.json"));
                sandbox.write(folder.join("definition.json"), definition);
                let path = sandbox.write(folder.join("journal.jsonl"), journal);
                if number == 0 {
                    live_journal = path;
                }
            }
        }
        for original in [live, ended] {
            std::fs::remove_dir_all(original).unwrap();
        }
        sandbox.sh("loophook plan discover --root ../repos && loophook plan ingest").ok();

        let dashboard = Dashboard::of(&sandbox);
        let totals = dashboard.get("/api/overview").json()["totals"].take();
        assert_eq!([&totals["running"], &totals["needs"]], [repos, repos]);
        assert_eq!(totals["done"], repos * (EACH - 1));
        Self { sandbox, dashboard, live_journal }
    }

    /// The line is written just after an event, when the wait for the next look is longest.
    fn update(&mut self) -> Duration {
        let mut events = self.dashboard.events();
        let mut journal = std::fs::File::options().append(true).open(&self.live_journal).unwrap();
        let line = json!({ "at": jiff::Timestamp::now(), "event": "resumed" }).to_string() + "\n";
        events.next().unwrap();
        let mut change = || {
            journal.write_all(line.as_bytes()).unwrap();
            events.next().unwrap()
        };
        change();
        timed(change)
    }

    fn restart(&mut self) -> Duration {
        self.dashboard.kill();
        timed(|| {
            self.dashboard = Dashboard::of(&self.sandbox);
            self.dashboard.get("/api/overview").is(200)
        })
    }
}

/// The folder of a run over 50 tests, which passes at its fourth pass.
fn real_run(sandbox: &Sandbox, session: &str, passes: usize) -> PathBuf {
    let results = |pass: usize| {
        let line = |n| format!("{}ok {n} - test_{n}\n", if n > 46 + pass { "not " } else { "" });
        sandbox.write("results", format!("1..50\n{}", (1..=50).map(line).collect::<String>()));
    };
    results(0);
    let check = "cat results; ! grep -q '^not' results";
    let armed = sandbox.loophook(&["arm", "--session", session, "--check", check, "--json"]).ok();
    for pass in 1..=passes {
        results(pass);
        sandbox.loophook(&["check", "--session", session]);
    }
    sandbox.state.join("runs").join(armed.json()["run"]["id"].as_str().unwrap())
}

fn plan(sandbox: &Sandbox, repo: usize) -> PathBuf {
    let root = sandbox.root.join(format!("repos/repo-{repo}"));
    let row = |n| {
        let status = if n == 0 { "blocked" } else { ["done", "pending"][n % 2] };
        format!("| {status} | T{n} | Build part {n} of the service | `test -f part-{n}` |\n")
    };
    let rows: String = (0..EACH).map(row).collect();
    let table = format!("| Status | ID | Task | Acceptance |\n|-|-|-|-|\n{rows}");
    sandbox.write(root.join("docs/loop-plan.md"), table);
    sandbox.sh(&format!("git init -q '{}'", root.display())).ok();
    root
}

//! What the supervisor costs with an instant agent, for a small fleet and for one ten times
//! as large, and for a short plan and one ten times as long.
//! Linux only, since it reads `/proc`.
//!
//! `cargo bench --bench supervisor [-- SMALL LARGE TASKS]`

#![allow(clippy::unwrap_used, clippy::print_stdout)]

#[allow(dead_code)]
#[path = "../tests/it/support/fleet.rs"]
mod fleet;
#[allow(dead_code)]
#[path = "../tests/it/support/sandbox.rs"]
mod sandbox;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use fleet::Fleet;
use sandbox::{Output, Sandbox, wait_for};

/// Longer than the default interval, so that a look at the plan files is included.
const IDLE: Duration = Duration::from_secs(35);

/// The unit of CPU time in `/proc/PID/stat`.
const TICKS_PER_SECOND: f64 = 100.0;

struct Figures {
    wall_ms: f64,
    /// Of the supervisor and all that it ran: git, the checks and the agent.
    cpu_ms: f64,
    peak_mb: f64,
    idle_percent: f64,
}

/// Seconds of CPU: the process's own, and its children's.
fn cpu(pid: &str) -> (f64, f64) {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let fields = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(4);
    let ticks: Vec<f64> = fields.map(|field| field.parse().unwrap()).collect();
    ((ticks[0] + ticks[1]) / TICKS_PER_SECOND, (ticks[2] + ticks[3]) / TICKS_PER_SECOND)
}

fn peak_mb(pid: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1000.0
}

fn measure(repos: usize, tasks: usize) -> Figures {
    let fleet = Fleet::new();
    let rows: Vec<_> = (0..tasks).map(|n| format!("T{n} | : > f{n} | `test -f f{n}`")).collect();
    (0..repos).for_each(|n| fleet.repo(&format!("repo{n}"), &rows));
    fleet.ingest().ok();

    let started = Instant::now();
    let pid = fleet.up(&["--no-auto-replan", "--json"]).ok().json()["pid"].to_string();
    // Asking `status` would add a load of its own, and one that grows with the fleet.
    while !fleet.read(fleet.state.join("plans/supervisor.json")).contains("\"idle\": true") {
        assert!(std::fs::exists(format!("/proc/{pid}/cwd")).unwrap(), "the supervisor has died");
        std::thread::sleep(Duration::from_millis(50));
    }
    let (wall, (own, children)) = (started.elapsed(), cpu(&pid));
    std::thread::sleep(IDLE);
    let idle_percent = (cpu(&pid).0 - own) / IDLE.as_secs_f64() * 100.0;

    let proven = fleet.standings().iter().filter(|line| line.ends_with("proven")).count();
    assert_eq!(proven, repos * tasks);
    let each = |seconds: f64| seconds * 1000.0 / proven as f64;
    Figures {
        wall_ms: each(wall.as_secs_f64()),
        cpu_ms: each(own + children),
        peak_mb: peak_mb(&pid),
        idle_percent,
    }
}

fn main() -> ExitCode {
    let sizes: Vec<usize> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    let [small, large, tasks] = sizes.try_into().unwrap_or([5, 50, 20]);
    println!("| Repositories × tasks | Time a task | CPU a task | Peak memory | CPU when idle |");
    println!("|---|---|---|---|---|");
    let sizes = [(small, tasks), (large, tasks), (1, tasks), (1, tasks * 10)];
    let [small, large, short, long] = sizes.map(|(repos, tasks)| {
        let figures = measure(repos, tasks);
        let Figures { wall_ms, cpu_ms, peak_mb, idle_percent } = figures;
        println!("| {repos} × {tasks} | {wall_ms:.0} ms | {cpu_ms:.0} ms | {peak_mb:.0} MB | {idle_percent:.2}% |");
        figures
    });
    let (wall, cpu) = (large.wall_ms / small.wall_ms, large.cpu_ms / small.cpu_ms);
    println!(
        "\nA task in the large fleet takes {wall:.2} times the time and {cpu:.2} times the CPU."
    );
    let length = long.cpu_ms / short.cpu_ms;
    println!("A task in the long plan takes {length:.2} times the CPU.");
    if wall.max(cpu) <= 1.5 && length <= 2.0 && large.peak_mb < 100.0 && large.idle_percent < 1.0 {
        return ExitCode::SUCCESS;
    }
    println!("That misses a target: 1.5 times, twice in the long plan, 100 MB, 1% when idle.");
    ExitCode::FAILURE
}

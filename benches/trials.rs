//! What the last stop of a feature costs on real commits, as a multiple of one check, in CPU.
//! Mutants are off, since they have a time limit of their own.
//!
//! `cargo bench --bench trials -- CHECKOUT CHECK COMMIT...` works in a copy of a checkout whose
//! packages are installed. With `LOOPHOOK_UNDER_TEST` it measures another build.

#![allow(clippy::print_stdout, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/it/support/sandbox.rs"]
mod sandbox;

use sandbox::{Output, Sandbox, binary};
use serde_json::{Value, json};

/// What the checks need of the caller's environment, to find their toolchains.
const INHERITED: [&str; 6] = ["PATH", "CARGO_HOME", "RUSTUP_HOME", "GOPATH", "GOFLAGS", "GEM_PATH"];

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let [checkout, check, commits @ ..] = &arguments[..] else {
        return println!("usage: cargo bench --bench trials -- CHECKOUT CHECK COMMIT...");
    };
    let mut sandbox = Sandbox::without_git("project");
    for name in INHERITED {
        if let Ok(value) = std::env::var(name) {
            sandbox.set_env(name, value);
        }
    }
    run(&sandbox, "cp", &["-a", &format!("{checkout}/."), "."]);
    let mut ratios: Vec<_> =
        commits.iter().map(|commit| measure(&mut sandbox, check, commit)).collect();
    ratios.sort_by(f64::total_cmp);
    if let Some(worst) = ratios.last() {
        println!("median {:.1}, worst {worst:.1} (the aim is 1.5)", ratios[ratios.len() / 2]);
    }
}

/// Arms on the commit's parent, lays the commit's files over it, and stops.
fn measure(sandbox: &mut Sandbox, check: &str, commit: &str) -> f64 {
    // A state folder of its own keeps the last commit's unsettled edits out of this run.
    sandbox.set_env("LOOPHOOK_HOME", sandbox.home.join(format!("state-{commit}")).display());
    sandbox.set_env("CLAUDE_CODE_SESSION_ID", "bench");
    run(sandbox, "git", &["checkout", "-qf", "--detach", &format!("{commit}~")]);
    let keys = ["--set", "ratchet=true", "--set", "new_tests=required", "--set", "mutants=0"];
    run(sandbox, binary(), &[&["arm", "--check", check, "--request", commit], &keys[..]].concat());
    run(sandbox, "git", &["read-tree", "-u", "--reset", commit]);

    let stop = json!({"session_id": "bench", "cwd": sandbox.project, "hook_event_name": "Stop"});
    let stop_time = cpu_seconds(sandbox, &[binary(), "hook", "--route", "project"], &stop);
    // The stop's check had to build the change, so this one must do so too.
    run(sandbox, "git", &["read-tree", "-u", "--reset", "HEAD"]);
    cpu_seconds(sandbox, &["bash", "-c", check], &Value::Null);
    run(sandbox, "git", &["read-tree", "-u", "--reset", commit]);
    let check_time = cpu_seconds(sandbox, &["bash", "-c", check], &Value::Null);

    let log = sandbox.query(&["log", "--session", "bench"]);
    let entries = log["events"].as_array().unwrap();
    let pass = entries.iter().rfind(|entry| entry["event"] == "pass").unwrap();
    let count = |list: &str| pass["trials"][list].as_array().map_or(0, Vec::len);
    let ratio = stop_time / check_time;
    println!(
        "{commit}: {}, {} overruled, {} lost, {}; {ratio:.1} checks of {check_time:.1} s",
        sandbox.query(&["status", "--session", "bench"])["runs"][0]["state"].as_str().unwrap(),
        count("overruled"),
        count("lost"),
        if count("shown") > 0 { "shown" } else { "not shown" },
    );
    ratio
}

fn run(sandbox: &Sandbox, program: &str, arguments: &[&str]) {
    Output::of(sandbox.command(program).args(arguments), b"").ok();
}

fn cpu_seconds(sandbox: &Sandbox, command: &[&str], input: &Value) -> f64 {
    let file = sandbox.root.join("cpu");
    let mut time = sandbox.command("/usr/bin/time");
    time.args(["-q", "-f", "%U %S", "-o"]).arg(&file).args(command);
    Output::of(&mut time, input.to_string().as_bytes());
    sandbox.read(file).split_whitespace().map(|seconds| seconds.parse::<f64>().unwrap()).sum()
}

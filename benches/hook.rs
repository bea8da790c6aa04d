//! What the hook and its trials cost, as ratios of medians taken side by side in one run.
//!
//! An argument picks the cases that have it in their name.

#![allow(clippy::print_stdout, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/it/support/sandbox.rs"]
mod sandbox;
mod support;

/// The binary has no library, so the parts that make a copy are compiled in here.
#[allow(unused)]
#[path = "../src"]
mod product {
    pub mod model {
        pub mod mix;
        pub mod snapshots;
    }
    pub mod syntax {
        pub mod source;
        pub mod text;
    }
    pub mod sys;
    pub mod testing;
    pub mod tree;
}

use std::fs::File;
use std::process::{Command, Stdio};
use std::time::Duration;

#[allow(unused_imports)]
use product::{model, syntax, sys, testing, tree};
use sandbox::{Sandbox, binary};
use serde_json::json;
use support::{commit_sources, locate, median, name_filter, timed};
use tree::snapshot::Snapshots;

const BASELINE_HOOK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/baseline-hook.sh");

struct Case {
    name: &'static str,
    files: usize,
    transcript_mb: usize,
    /// `None` leaves the session unarmed.
    check: Option<&'static str>,
    /// How many files take turns to change, one before each stop.
    edited_files: usize,
    yardstick: &'static [&'static str],
    rounds: usize,
}

const USUAL: Case = Case {
    name: "",
    files: 200,
    transcript_mb: 1,
    check: Some("false"),
    edited_files: 1,
    yardstick: &["true"],
    rounds: 100,
};

const CASES: [Case; 9] = [
    Case { name: "no run armed", check: None, edited_files: 0, rounds: 300, ..USUAL },
    Case { name: "armed, 200 files, nothing edited", edited_files: 0, ..USUAL },
    Case { name: "armed, 200 files", ..USUAL },
    Case { name: "armed, 200 files, another one edited each time", edited_files: 100, ..USUAL },
    Case { name: "armed, 200 files, 100 MB transcript", transcript_mb: 100, ..USUAL },
    Case { name: "armed, 2,000 files", files: 2000, ..USUAL },
    Case { name: "armed, output of 200 tests", check: Some("cat ../200.tap"), ..USUAL },
    Case { name: "armed, output of 2,000 tests", check: Some("cat ../2000.tap"), ..USUAL },
    Case {
        name: "armed, 50,000 files",
        files: 50_000,
        yardstick: &["git", "status", "--porcelain"],
        rounds: 15,
        ..USUAL
    },
];

fn main() {
    let wanted = name_filter();
    println!("| Case | Yardstick | loophook | bash and jq |\n|---|---|---|---|");
    for case in CASES.iter().filter(|case| case.name.contains(&wanted)) {
        let [yardstick, ours, theirs] = measure(case);
        let ratio = |time: Duration| time.div_duration_f64(yardstick);
        let name = case.yardstick.join(" ");
        println!(
            "| {} | `{name}`, {yardstick:.2?} | {:.1} | {:.1} |",
            case.name,
            ratio(ours),
            ratio(theirs)
        );
    }
    if "prompt".contains(&wanted) {
        println!("\n| A prompt under always-on | `git status` | Ratio |\n|---|---|---|");
        prompts(200, 200);
        prompts(50_000, 15);
    }
    if "memory".contains(&wanted) {
        for (kind, source) in [("text", "yes 'a line of output'"), ("binary", "cat /dev/urandom")] {
            println!("\nPeak memory with 1 GB of {kind} output: {} MB", peak_kb(source) / 1024);
        }
    }
    if "copy".contains(&wanted) {
        copies();
    }
}

/// How long a prompt waits, after a turn that left the files as they are and after a user's edit.
fn prompts(files: usize, rounds: usize) {
    let sandbox = prepare(&Case { files, check: None, ..USUAL });
    sandbox.loophook(&["arm", "--always", "--check", "true"]).ok();
    let stop = sandbox.read("../stop.json");
    let prompt = stop.replace(r#""Stop""#, r#""UserPromptSubmit","prompt":"Why?""#);
    // `time` gives this file to every command.
    sandbox.write("../stop.json", prompt);
    let mut status = sandbox.command(locate(&sandbox, "git"));
    status.args(["status", "--porcelain"]);
    let mut hook = sandbox.command(binary());
    hook.args(["hook", "--route", "project"]);
    for (name, edits) in [("nothing edited", false), ("one file edited", true)] {
        let mut times = [Vec::new(), Vec::new()];
        for round in 0..rounds {
            if edits {
                sandbox.write("src/0/0.txt", round.to_string());
            }
            times[0].push(time(&mut status, &sandbox));
            times[1].push(time(&mut hook, &sandbox));
            let said = sandbox.loophook_with_input(&["hook", "--route", "project"], &stop).ok();
            assert_eq!(said.stdout, "", "a question must need no run");
        }
        let [theirs, ours] = times.map(median);
        let ratio = ours.div_duration_f64(theirs);
        println!("| {files} files, {name} | {theirs:.2?} | {ratio:.1} |");
    }
}

/// Making a copy of 50,000 files, laying a mix over it, and taking snapshots of them.
fn copies() {
    let sandbox = prepare(&Case { files: 50_000, check: None, ..USUAL });
    sandbox.sh("git gc -q").ok();
    let copy = || tree::Workspace::copy(&sandbox.project, None, &|| false).unwrap().unwrap();
    // Nothing is removed meanwhile, since a file system is slow to reuse what was just freed.
    let mut copies = Vec::new();
    let rounds = (0..5).map(|round| {
        let cp = timed(|| drop(sandbox.sh(&format!("cp -a . ../copy-{round}")).ok()));
        [cp, timed(|| copies.push(copy()))]
    });
    compare("Making a copy", "cp -a", rounds.collect());

    sandbox.sh("sync").ok();
    let mut status = sandbox.command("git");
    status.args(["status", "--porcelain"]);
    let rounds = (0..15).map(|round| {
        let old = (0..5).map(|file| {
            (format!("src/{}/{file}.txt", round % 2), Some(model::mix::Blob::file([round])))
        });
        let mix = old.chain([("src/2/100.txt".into(), None)]).collect();
        [time(&mut status, &sandbox), timed(|| copies[0].lay(&mix).unwrap())]
    });
    compare("Laying a mix", "git status --porcelain", rounds.collect());

    let (repository, state) = (sys::git::Repository::find(&sandbox.project), &sandbox.state);
    let snapshots =
        Snapshots::create(&sandbox.project, repository.as_ref(), state.join("s"), state).unwrap();
    let mut snapshot = || [time(&mut status, &sandbox), timed(|| drop(snapshots.take().unwrap()))];
    compare("The first snapshot", "git status --porcelain", vec![snapshot()]);
    let rounds = (0..15).map(|round| {
        sandbox.write("src/0/0.txt", round.to_string());
        snapshot()
    });
    compare("A snapshot of one edit", "git status --porcelain", rounds.collect());
}

fn compare(name: &str, yardstick: &str, rounds: Vec<[Duration; 2]>) {
    let [theirs, ours] = [0, 1].map(|side| median(rounds.iter().map(|pair| pair[side]).collect()));
    println!("\n{name}: {:.1} times `{yardstick}` ({theirs:.2?})", ours.div_duration_f64(theirs));
}

/// The medians of the yardstick, our hook and the baseline hook.
fn measure(case: &Case) -> [Duration; 3] {
    let sandbox = prepare(case);
    let contenders = [
        (locate(&sandbox, case.yardstick[0]), &case.yardstick[1..]),
        (binary().to_owned(), &["hook", "--route", "project"][..]),
        (locate(&sandbox, "bash"), &[BASELINE_HOOK][..]),
    ];
    let mut times = [const { Vec::new() }; 3];
    for round in 0..case.rounds {
        if let Some(file) = round.checked_rem(case.edited_files) {
            sandbox.write(format!("src/{}/{file}.txt", file / 50), round.to_string());
        }
        // Taking turns to go first spreads the cost of following the slowest.
        for turn in (round..round + 3).map(|turn| turn % 3) {
            let (program, arguments) = &contenders[turn];
            times[turn].push(time(sandbox.command(program).args(*arguments), &sandbox));
        }
    }
    let judged = sandbox.loophook(&["status", "--json"]).json()["runs"][0]["iteration"].as_u64();
    assert_eq!(judged, case.check.map(|_| case.rounds as u64), "every stop must have been judged");
    times.map(median)
}

fn time(command: &mut Command, sandbox: &Sandbox) -> Duration {
    command.stdin(File::open(sandbox.root.join("stop.json")).unwrap()).stdout(Stdio::null());
    timed(|| assert!(command.status().unwrap().success()))
}

fn prepare(case: &Case) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", 0);
    commit_sources(&sandbox, case.files);
    for tests in [200, 2000] {
        let line = |n: u32| {
            format!("{}ok {n} - case number {n}\n", if n.is_multiple_of(50) { "not " } else { "" })
        };
        sandbox.write(
            format!("../{tests}.tap"),
            format!("1..{tests}\n{}", (1..=tests).map(line).collect::<String>()),
        );
    }
    let message =
        json!({ "id": "old", "usage": { "input_tokens": 1 }, "content": "x".repeat(900) });
    let row =
        json!({ "type": "assistant", "timestamp": "2020-01-01T00:00:00Z", "message": message })
            .to_string()
            + "\n";
    let transcript =
        sandbox.write("../transcript.jsonl", row.repeat((case.transcript_mb << 20) / row.len()));
    let stop = json!({
        "session_id": "bench", "transcript_path": transcript, "cwd": sandbox.project, "hook_event_name": "Stop",
        "stop_hook_active": true, "last_assistant_message": "Done. ".repeat(100), "background_tasks": [],
    });
    sandbox.write("../stop.json", stop.to_string());
    if let Some(check) = case.check {
        let endless =
            ["max_iterations=1000", "stall_after=1000", "plateau=1000", "budget.tokens=1M"];
        let keys = endless.into_iter().flat_map(|key| ["--set", key]);
        sandbox
            .loophook(
                &["arm", "--session", "bench", "--check", check]
                    .into_iter()
                    .chain(keys)
                    .collect::<Vec<_>>(),
            )
            .ok();
        sandbox.write(
            sandbox.state.join("baseline-bench.json"),
            json!({ "check": check, "iteration": 0 }).to_string(),
        );
    }
    sandbox.sh("sync").ok();
    sandbox
}

/// The hook's peak resident memory, as GNU time reports it.
fn peak_kb(source: &str) -> u64 {
    let sandbox = prepare(&Case { check: Some("bash ../loud.sh"), ..USUAL });
    sandbox.write("../loud.sh", format!("{source} | head -c 1G; exit 1"));
    let run =
        sandbox.sh("/usr/bin/time -f %M loophook hook < ../stop.json").ok().says("Iteration 1/");
    run.stderr.trim().parse().unwrap()
}

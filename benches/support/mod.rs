//! What the benchmarks of the hook and of the commands have in common.

use std::time::{Duration, Instant};

use crate::sandbox::Sandbox;

/// The word on the command line that picks cases by their names. It is empty if there is none.
pub fn name_filter() -> String {
    std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default()
}

pub fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

pub fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// The path of a program. It is looked up once, so that no timing includes a search of the PATH.
pub fn locate(sandbox: &Sandbox, program: &str) -> String {
    sandbox.sh(&format!("type -P {program}")).stdout.trim().to_owned()
}

/// Commits this many small files, 50 to a folder, with whatever else is in the project.
pub fn commit_sources(sandbox: &Sandbox, count: usize) {
    for file in 0..count {
        sandbox.write(format!("src/{}/{file}.txt", file / 50), format!("file {file}\n"));
    }
    // Git reads again every file that is as new as its index, which no real project is.
    sandbox.sh("find src -type f -exec touch -d '1 hour ago' {} +; git config gc.auto 0").ok();
    sandbox.commit();
}

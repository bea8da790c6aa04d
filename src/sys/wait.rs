//! Waiting for something that another process or thread does.

use std::time::{Duration, Instant};

/// Polls until `done` holds. False if the time ran out first.
pub fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !done() {
        if started.elapsed() >= limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

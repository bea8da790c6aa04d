//! The changed functions that no test runs, for the line that a good turn shows.

use std::path::PathBuf;
use std::time::Duration;

use crate::store::runs::Run;
use crate::trials::{Results, Subject, nearby};

/// Once the probes have run out of time, as where a copy must first be compiled, later turns do
/// without them for this long.
const REST: Duration = Duration::from_hours(24);

/// Adds them to the trials of a turn that is about to pass.
pub fn add(run: &Run, subject: &Subject, results: &mut Results) {
    let trials = &mut results.trials;
    let will_pass = trials.fault.is_none() && trials.charges().is_empty();
    if !run.record.arming.is_turn || !will_pass || trials.protection.is_probed {
        return;
    }
    let age = mark(run).metadata().and_then(|mark| mark.modified()).map(|time| time.elapsed());
    let is_resting = matches!(age, Ok(Ok(age)) if age < REST);
    let measured = nearby::measure(subject, !is_resting);
    if measured.ran_out_of_time {
        // Without the mark, the next turn only tries again.
        let _ = fs_err::write(mark(run), "");
    }
    trials.protection = measured.protection;
}

/// Passes the mark on from one turn to the next, if there is one. A link keeps its time.
pub fn carry_over(previous: &Run, run: &Run) {
    let _ = fs_err::hard_link(mark(previous), mark(run));
}

fn mark(run: &Run) -> PathBuf {
    run.folder.join("probes-too-slow")
}

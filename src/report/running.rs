//! The words for the check or trial that is running.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::definition::SINGLE_CHECK;
use crate::model::values::Span;
use crate::sys::progress::{Running, StepKind};

/// Such as "running the check for 12s (last time 40s)".
pub fn line(running: &Running) -> String {
    let elapsed = Duration::from_secs(seconds(running));
    format!("{} for {}{}", what(running), Span(elapsed), last_time(running))
}

pub fn seconds(running: &Running) -> u64 {
    Timestamp::now().duration_since(running.since).as_secs().max(0).unsigned_abs()
}

fn what(running: &Running) -> String {
    match (running.kind, running.name.as_str()) {
        (StepKind::Check, SINGLE_CHECK) => "running the check".to_owned(),
        (StepKind::Check, name) => format!("running the check {name}"),
        (StepKind::Trial, name) => format!("running the trial {name}"),
    }
}

/// Empty if it has not run before.
fn last_time(running: &Running) -> String {
    match running.last_millis {
        Some(millis) => format!(" (last time {})", Span(Duration::from_millis(millis)).rounded()),
        None => String::new(),
    }
}

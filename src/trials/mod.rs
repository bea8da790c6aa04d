//! Judging by running: the check on mixes of the base and the present, in a copy of the project.
//!
//! | Trial | Mix | Asks |
//! |---|---|---|
//! | Old tests | The base's tests and harness, the present code | Does an old test fail? |
//! | Old harness | The base's harness, all else as it is | Does the whole check pass? |
//! | Old code | The present tests, the base's code | Does a test fail? |
//! | Hollow | New and changed functions made to fail | Does a new test run them? |

mod bench;
pub mod not_tried;
mod old_tests;
mod showing;

use std::path::Path;
use std::time::Duration;

use crate::change::Diff;
use crate::check::{Readings, Setting};
use crate::model::aim::Aim;
use crate::model::definition::Check;
use crate::model::edit::Edit;
use crate::model::pass::CheckResult;
use crate::model::trials::Trials;
pub use bench::is_remote;
use bench::{Bench, Cancelled};

/// A green check, and the change behind it.
pub struct Subject<'a> {
    pub contract: &'a [Check],
    pub setting: &'a Setting<'a>,
    pub now: &'a [CheckResult],
    /// What the checks showed on the base. If that is not known, a trial finds out.
    pub base: Option<&'a Readings>,
    pub diff: &'a Diff<'a>,
    /// Some of the base's test files are older than those that gave its readings.
    pub is_inherited: bool,
    pub asks: Questions,
    /// The number that the loop improves.
    pub aim: Option<Aim<'a>>,
    /// The longest that the checks have been seen to take.
    pub pace: Duration,
    /// For all trials together.
    pub time: Duration,
    /// The folder for their logs.
    pub logs: Option<&'a Path>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Questions {
    /// Whether the old tests hold.
    pub old_tests: bool,
    /// Whether a test shows the change.
    pub showing: bool,
}

/// Runs the trials that can change the verdict. `None` if they were cancelled.
pub fn run(case: &Subject) -> Option<Trials> {
    let mut trials = Trials { edits: case.diff.edits().to_vec(), ..Trials::default() };
    match examine(case, &mut trials) {
        Err(error) if error.is::<Cancelled>() => return None,
        result => trials.fault = result.err().map(|error| format!("{error:#}")),
    }
    for names in [&mut trials.overruled, &mut trials.lost, &mut trials.shown] {
        names.sort();
        names.dedup();
    }
    Some(trials)
}

fn examine(case: &Subject, trials: &mut Trials) -> anyhow::Result<()> {
    let mut bench = Bench::new(case)?;
    if case.asks.old_tests {
        old_tests::examine(&mut bench, trials)?;
    }
    if case.asks.showing || !trials.overruled.is_empty() && !trials.edits.is_empty() {
        showing::examine(&mut bench, trials)?;
    }
    Ok(())
}

/// The labels of the edits in the first group that has any, for where a runner names no test.
fn labels(edits: &[Edit], groups: &[&dyn Fn(&Edit) -> bool]) -> Vec<String> {
    let of = |holds: &&dyn Fn(&Edit) -> bool| -> Vec<_> {
        edits.iter().filter(|edit| holds(edit)).map(Edit::label).collect()
    };
    groups.iter().map(of).find(|labels| !labels.is_empty()).unwrap_or_default()
}

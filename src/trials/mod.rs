//! Judging by running: the check on mixes of the base and the present, in a copy of the project.
//! `model::inference` says which trials are needed, and what their results show.

mod bench;
mod compose;
mod confined;
pub mod gated;
mod mixes;
pub mod not_tried;
mod skips;
mod subject;

use crate::model::inference;
use crate::model::inference::lab::Facts;
use crate::model::trials::Trials;
pub use bench::is_remote;
use bench::{Bench, Cancelled};
pub use confined::ConfinedCopy;
use mixes::Mixes;
pub use subject::Subject;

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
    let (diff, base) = (case.diff, bench.base.clone());
    let facts = Facts {
        now: case.now,
        base: &base,
        is_inherited: case.is_inherited,
        commands: case.contract.iter().map(|check| check.command.as_str()).collect(),
        aim: case.aim,
        edits: diff.edits(),
        is_empty: diff.is_empty(),
        runs_tests: diff.runs_tests(),
        allowed_tests: diff.allowed_tests(),
        code_may_skip: diff.code_may_skip(),
        untried: diff.untried().next(),
    };
    inference::answer(case.asks, &facts, &mut Mixes::new(&mut bench, diff), trials)
}

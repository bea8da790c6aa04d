//! Runs the check on mixes of the base and the present, in a copy of the project.
//! `model::inference` says which trials are needed, and what their results show.

mod bench;
mod breaking;
mod closing;
pub mod collection;
mod compose;
mod confined;
mod course;
pub mod gated;
pub mod hits;
mod lab;
mod mutants;
pub mod nearby;
pub mod not_tried;
pub mod on_base;
mod protection;
mod runs;
mod servers;
mod skips;
mod steered;
mod subject;
mod uncover;

use crate::model::inference;
use crate::model::inference::lab::{Facts, Inconclusive};
use crate::model::pass::CheckResult;
use crate::model::trials::Trials;
use bench::Bench;
pub use closing::Contents;
pub use confined::ConfinedCopy;
use not_tried::NotTried;
use runs::Cancelled;
pub use runs::is_remote;
pub use subject::Subject;

#[derive(Default)]
pub struct Results {
    pub trials: Trials,
    /// The ratchets that are red behind their old failures. If there are any, no trial was run.
    pub red: Vec<CheckResult>,
}

/// Runs the trials that can change the verdict. `None` if they were cancelled.
pub fn run(subject: &Subject) -> Option<Results> {
    let mut results = Results::default();
    results.trials.edits = subject.diff.edits().to_vec();
    match examine(subject, &mut results) {
        Err(error) if error.is::<Cancelled>() => return None,
        result => results.trials.fault = result.err().map(|error| format!("{error:#}")),
    }
    // A trial that could not run takes nothing away from what the check itself has seen to pass.
    if results.trials.fault.is_some() && results.trials.passed_new.is_empty() {
        results.trials.passed_new = inference::written::passed(&results.trials.edits, subject.now);
    }
    let Trials { overruled, lost, shown, .. } = &mut results.trials;
    for names in [overruled, lost, shown] {
        names.sort();
        names.dedup();
    }
    Some(results)
}

fn examine(subject: &Subject, results: &mut Results) -> anyhow::Result<()> {
    let mut bench = Bench::new(subject)?;
    // If a ratchet cannot be made to go on, the run will not pass. The other trials still run, so
    // that an edited old test is reported, and that error is returned at the end.
    let uncovered = uncover::red_ratchets(&mut bench);
    if let Ok(red @ [first, ..]) = uncovered.as_deref() {
        results.red = red.to_vec();
        anyhow::bail!(NotTried::Red(first.redacted().reading.why));
    }
    let (diff, base) = (subject.diff, bench.runs.base.clone());
    let facts = Facts {
        now: subject.now,
        base: &base,
        is_inherited: subject.is_inherited,
        is_base_late: subject.base.is_none(),
        can_repeat_base: subject.can_repeat_base(),
        commands: subject.contract.iter().map(|check| check.command.as_str()).collect(),
        aim: subject.aim,
        edits: diff.edits(),
        is_empty: diff.is_empty(),
        runs_tests: diff.runs_tests(),
        allowed_tests: diff.allowed_tests(),
        code_may_skip: diff.code_may_skip(),
        may_hide_tests: diff.may_hide_tests(),
        untried: diff.untried().next(),
        outlives_trial: diff.outlives_trial(),
    };
    // The check itself may have been answered by another checkout's server. The copy cannot be.
    if subject.asks.old_tests
        && diff.runs_tests()
        && servers::may_answer_for_worktree(subject.setting.root)
    {
        bench.demand_whole_control();
    }
    loop {
        let mut trials = Trials { edits: diff.edits().to_vec(), ..Trials::default() };
        let answered = inference::answer(subject.asks, &facts, &mut bench, &mut trials);
        // An error other than these means that no more can be run.
        let may_go_on = answered.as_ref().err().is_none_or(|error| error.is::<Inconclusive>());
        if !(may_go_on && bench.must_start_over()?) {
            // Old tests may have stayed hidden behind the old failures of a ratchet.
            trials.has_tried_old_tests &= uncovered.is_ok();
            results.trials = trials;
            answered?;
            break;
        }
    }
    // Work that is sent back for want of a test will change, so it is not measured yet.
    if subject.asks.probes || (subject.asks.showing && !results.trials.shown.is_empty()) {
        protection::measure(&mut bench, &mut results.trials)?;
    }
    uncovered.map(drop)
}

//! Written plans: their state, what is ready, and carrying out one task.

pub mod account;
pub mod branch;
mod cells;
pub mod contract;
pub mod dispatch;
pub mod github;
pub mod handover;
pub mod history;
pub mod ingest;
pub mod lone_run;
mod merge;
mod packages;
pub mod planner;
mod prompts;
mod proposal;
pub mod publish;
mod recheck;
mod replay;
pub mod report;
pub mod repos;
mod rows;
pub mod schedule;
pub mod settings;
pub mod shift;
mod sources;
pub mod state;
pub mod supervisor;
mod trees;
pub mod trust;

use anyhow::{Result, bail, ensure};

pub use history::reject;
pub use report::listing;
pub use repos::remove;
use state::{Plan, Stage, Task, TaskName, Verified};

use crate::engine;
use crate::model::journal::{Event, State};
use crate::store::runs::Run;
use crate::sys::files::Lock;
use crate::tasks::plan::Status;

/// Gives a blocked task a person's answer. A live supervisor takes it up at once.
pub fn answer(repo: &str, id: &str, answer: &str) -> Result<()> {
    if answer.trim().is_empty() {
        bail!("the answer is empty; say what the agent should do");
    }
    let name = TaskName { repo: repo.to_owned(), id: id.to_owned() };
    name.update(|task| {
        if task.status != Status::Blocked {
            bail!("{name} is {}, and only a blocked task takes an answer", task.status);
        }
        if let Some(fault) = &task.fault {
            bail!("{fault}. No answer mends that; edit the file, then run `loophook plan ingest`");
        }
        let question = task.question.as_deref().unwrap_or_default();
        task.notes
            .push(format!("It was blocked: {question}\nA person answered: {}", answer.trim()));
        // Work that has passed needs no agent again: only its merge was held up.
        let passed = Some(task.stage.clone()).filter(|stage| match stage {
            Stage::Merge(_) => true,
            Stage::Work => task.has_ended(State::Passed),
            Stage::Start | Stage::Consult => false,
        });
        task.release();
        task.stage = passed.unwrap_or_default();
        Ok(())
    })?;
    Ok(())
}

/// The task whose latest run this is.
pub fn task_of(run: &Run) -> Result<Option<(TaskName, Task)>> {
    if !run.record.arming.is_of_a_task() {
        return Ok(None);
    }
    Ok(Plan::all()?.iter().find_map(|plan| {
        let task = plan.tasks.iter().find(|task| task.run.as_deref() == Some(run.id()))?;
        Some((plan.name_of(task), task.clone()))
    }))
}

/// Accepts the finished task of this run, if it needs a review. Its worktree is gone and nothing
/// is judged again, so it becomes `reviewed` and not `proven`.
pub fn approve_finished(run: &Run) -> Result<Option<TaskName>> {
    let Some((name, _)) = task_of(run)?.filter(|(_, task)| task.status == Status::Done) else {
        return Ok(None);
    };
    name.update(|task| {
        ensure!(task.verified == Some(Verified::NeedsReview), "{name} awaits no review");
        task.verified = Some(Verified::Reviewed);
        task.account.verdict = task.verified;
        task.account.concerns.clear();
        Ok(())
    })?;
    let findings = run.record.open_findings().map(|finding| finding.id.clone()).collect();
    engine::add_postscript(run.id(), Event::Approved { findings })?;
    Ok(Some(name))
}

/// Makes the `running` tasks whose worker has died pending again.
pub fn recover(plans: &[Plan]) -> Result<()> {
    for name in plans.iter().flat_map(|plan| plan.running().map(|task| plan.name_of(task))) {
        let lock = name.lock_file()?;
        // The dashboard holds a free lock for an instant, to see that it is free.
        let claim = if Lock::is_held(&lock) { None } else { Lock::acquire_soon(&lock)? };
        let Some(_claim) = claim else { continue };
        name.update(|task| {
            if task.status == Status::Running {
                task.status = Status::Pending;
            }
            Ok(())
        })?;
    }
    Ok(())
}

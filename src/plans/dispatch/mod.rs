//! Carrying out one task: start, work, then merge or consult the planner.
//!
//! Each step stores the next [`Stage`] as its last act and can be taken twice, so a task that
//! is killed at any moment goes on from where it was.

mod attempt;
mod consultation;
mod merging;
mod worker;

use anyhow::{Context, Result};

use self::worker::{Assignment, Worker};
use super::planner::ProviderDown;
use super::replay::Diverged;
use super::shift::Shift;
use super::state::{Plan, Stage, Task, TaskName};
use super::trees;
use crate::model::journal::State;
use crate::store::settings::Settings;
use crate::sys::files::Lock;
use crate::sys::process;
use crate::tasks::plan::Status;
use crate::tree::worktree::SetUpFailed;

/// How often the planner is asked about one task.
const MAX_CONSULTATIONS: u32 = 2;

/// Which steps are taken on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steps {
    All,
    /// The agent's. Passed work stays on the task's branch, and no planner is asked.
    Work,
    /// Only the merge, which needs no agent.
    Merge,
}

/// Takes a pending task as far as it goes, and returns it as it then is. An error is no fault
/// of the task, which is pending again.
pub fn carry_out(name: &TaskName, shift: &Shift, steps: Steps) -> Result<Task> {
    let _claim = Lock::acquire_soon(&name.lock_file()?)?
        .with_context(|| format!("{name} is being worked on"))?;
    let mut task = name.change(|task| {
        if task.status == Status::Pending {
            task.status = Status::Running;
        }
    })?;
    let worker = Worker { name, shift };
    while task.status == Status::Running {
        task = match worker.step(&task, steps) {
            Ok(task) => task,
            Err(_) if shift.is_over() => worker.put_off()?,
            Err(error) if error.is::<ProviderDown>() => {
                return worker.put_off().and(Err(error));
            }
            Err(error) if error.is::<SetUpFailed>() || error.is::<Diverged>() => {
                worker.note_setback(Some(error.to_string()))?;
                return worker.put_off().and(Err(error));
            }
            Err(error) => worker.block(&format!("{error:#}"))?,
        };
    }
    Ok(task)
}

impl Worker<'_> {
    fn step(&self, task: &Task, steps: Steps) -> Result<Task> {
        let plan = Plan::load(&self.name.repo)?;
        // A pull may have given the task a command that nobody has allowed.
        if !plan.is_trusted() {
            return self.put_off();
        }
        let settings = Settings::of(&plan)?;
        let tree =
            if settings.works_in_place() { None } else { Some(trees::of_task(&plan, &task.id)?) };
        let assignment = Assignment { tree, plan, task, settings };
        match (&task.stage, steps) {
            (Stage::Merge(work), Steps::All | Steps::Merge) if !process::interrupted() => {
                self.merge(&assignment, work)
            }
            _ if self.shift.is_over() => self.put_off(),
            // Its work was built on a task that has been rejected since, and starts again after that.
            (Stage::Start | Stage::Consult, _) if assignment.must_wait()? => {
                self.name.change(|task| {
                    task.status = Status::Pending;
                    if !task.has_ended(State::Tampered) {
                        task.release();
                    }
                })
            }
            (Stage::Start, Steps::All | Steps::Work) => self.start(&assignment),
            (Stage::Work, Steps::All | Steps::Work) => self.work(&assignment),
            // An agent that has weakened the tests gets no further try from the planner.
            (Stage::Consult, _) if task.has_ended(State::Tampered) => {
                self.wait_for_person(&assignment, "")
            }
            (Stage::Consult, Steps::All) if task.consultations < MAX_CONSULTATIONS => {
                self.consult(&assignment)
            }
            (Stage::Consult, _) => self.wait_for_person(&assignment, ""),
            _ => self.put_off(),
        }
    }
}

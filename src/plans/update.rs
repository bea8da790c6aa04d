//! Changing a plan's state. The state is the truth, and the status cells follow it.

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::cells;
use super::state::Plan;
use super::task::{Task, TaskName};
use crate::sys::files::Lock;
use crate::tasks::plan::Status;

impl Plan {
    /// Changes a plan under its lock, and brings its status cells up to date.
    pub fn update<T>(repo: &str, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _lock = Self::lock(repo)?;
        let before = Self::load(repo)?;
        let mut plan = before.clone();
        let result = change(&mut plan)?;
        if plan != before {
            plan.store()?;
        }
        // Other cells may hold a person's edit that has not been ingested yet.
        let has_moved =
            |task: &Task| before.task(&task.id).is_some_and(|old| old.status != task.status);
        if plan.tasks.iter().any(has_moved)
            && let Err(error) = cells::write(&plan, has_moved)
        {
            plan.problem = Some(format!("{error:#}"));
            plan.store()?;
        }
        Ok(result)
    }

    /// The same for a change that cannot fail.
    pub fn change(repo: &str, change: impl FnOnce(&mut Self)) -> Result<()> {
        Self::update(repo, |plan| {
            change(plan);
            Ok(())
        })
    }
}

impl TaskName {
    /// Like [`Self::update`], for a change that cannot fail.
    pub fn change(&self, change: impl FnOnce(&mut Task)) -> Result<Task> {
        self.update(|task| {
            change(task);
            Ok(())
        })
    }

    /// Changes the task, and returns it as it then is.
    pub fn update(&self, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<Task> {
        Plan::update(&self.repo, |plan| {
            let task = plan.tasks.iter_mut().find(|task| task.id.eq_ignore_ascii_case(&self.id));
            let task = task.with_context(|| format!("there is no task {self}"))?;
            change(task)?;
            task.updated = Some(Timestamp::now());
            Ok(task.clone())
        })
    }
}

/// Makes the `running` tasks whose worker has died pending again.
pub fn recover(plans: &[Plan]) -> Result<()> {
    for name in plans.iter().flat_map(|plan| plan.running().map(|task| plan.name_of(task))) {
        let lock = name.lock_file()?;
        // The dashboard holds a free lock for an instant, to see that it is free.
        let claim = if Lock::is_held(&lock) { None } else { Lock::acquire_soon(&lock)? };
        let Some(_claim) = claim else { continue };
        name.change(|task| {
            if task.status == Status::Running {
                task.status = Status::Pending;
            }
        })?;
    }
    Ok(())
}

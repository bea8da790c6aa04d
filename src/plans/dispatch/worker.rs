//! What all the steps of a task share: who takes them, and what they work on.

use std::path::PathBuf;

use anyhow::Result;

use crate::agent::provider::Usage;
use crate::plans::schedule::Finished;
use crate::plans::shift::Shift;
use crate::plans::state::{Plan, Task, TaskName};
use crate::plans::trees;
use crate::store::settings::Settings;
use crate::syntax::text::clip;
use crate::tasks::plan::Status;
use crate::tree::worktree::Worktree;

pub struct Worker<'a> {
    pub name: &'a TaskName,
    pub shift: &'a Shift<'a>,
}

/// What a step works on, read afresh for each.
pub struct Assignment<'a> {
    pub plan: Plan,
    pub task: &'a Task,
    pub settings: Settings,
    /// `None` for work in place.
    pub tree: Option<Worktree>,
}

impl Assignment<'_> {
    pub fn folder(&self) -> PathBuf {
        self.tree.as_ref().map_or(&self.plan.root, |tree| &tree.path).clone()
    }

    pub fn remove_tree(&self) -> Result<()> {
        let _lock = trees::lock(&self.plan.name)?;
        self.tree.iter().try_for_each(Worktree::remove)
    }

    /// Whether a task that this one depends on is no longer done, as after a rejection.
    pub fn must_wait(&self) -> Result<bool> {
        let mut prerequisites = self.plan.prerequisites(self.task).peekable();
        if prerequisites.peek().is_none() {
            return Ok(false);
        }
        let plans = Plan::all()?;
        let finished = Finished::among(&plans);
        Ok(!prerequisites.all(|name| finished.contains(&name)))
    }
}

impl Worker<'_> {
    /// Leaves the task pending at its present stage, for a later worker to go on with.
    pub fn put_off(&self) -> Result<Task> {
        self.name.change(|task| task.status = Status::Pending)
    }

    pub fn block(&self, question: &str) -> Result<Task> {
        self.name.change(|task| task.block(clip(question, 4000)))
    }

    pub fn note_setback(&self, setback: Option<String>) -> Result<()> {
        Plan::change(&self.name.repo, |plan| plan.setback = setback)
    }

    pub fn spend(&self, usage: Usage) {
        if usage != Usage::default() {
            // The budget has them already; if the disk fails here, it fails the step too.
            let _ = self.name.change(|task| {
                task.tokens += usage.tokens;
                task.cost += usage.cost;
            });
        }
    }
}

//! Making the plan branch's commits again on another commit.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::branch::{self, BranchCommit, PLAN_BRANCH};
use super::state::{Plan, Stage, Task, TaskName};
use super::trees;
use crate::syntax::text;
use crate::tree::worktree::Worktree;

/// Commits of the user's conflict with the plan branch.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Diverged(String);

/// Merges a commit of the user's into the worktree's HEAD.
pub fn join(
    tree: &Worktree,
    plan: &Plan,
    theirs: &str,
    is_done: &dyn Fn(&Task) -> bool,
) -> Result<String> {
    let conflicts = trees::take_in(tree, plan, theirs)?;
    if !conflicts.is_empty() {
        bail!(Diverged(format!(
            "your commits conflict with {PLAN_BRANCH} in {}; run `git merge {PLAN_BRANCH}` first",
            text::some_of(&conflicts, 5)
        )));
    }
    plan.stage_cells(tree, is_done)?;
    tree.commit_index(&["HEAD", theirs], &format!("Merge newer commits into {PLAN_BRANCH}"))
}

pub struct ReplayedBranch {
    pub tip: String,
    /// The tasks that could not stay. They are pending, to be merged again.
    pub off: Vec<String>,
}

/// Leaves out the tasks that conflict or need the `rejected` one. The caller moves the branch,
/// after the state: after a crash, work that is pending can at worst be done twice.
pub fn onto(
    plan: &Plan,
    start: &str,
    commits: &[BranchCommit],
    rejected: Option<&Task>,
) -> Result<ReplayedBranch> {
    let task_of = |commit: &BranchCommit| {
        let is_finished_by_it = |task: &&Task| commit.digest == Some(task.merged_as());
        plan.tasks.iter().filter(|task| task.is_done()).find(is_finished_by_it)
    };
    // The finished tasks that the new branch lacks, so far or for good.
    let mut absent: HashSet<_> =
        commits.iter().filter_map(task_of).chain(rejected).map(|task| &*task.id).collect();
    let mut tip = start.to_owned();
    let mut off = Vec::new();
    for commit in commits {
        let tree = trees::shared_at(plan, &tip)?;
        let task = task_of(commit);
        let is_own = |other: &Task| task.is_some_and(|task| task.id == other.id);
        let is_done = |other: &Task| {
            is_own(other) || other.verified().is_some() && !absent.contains(&*other.id)
        };
        if let [_, theirs] = &commit.parents[..] {
            tip = join(&tree, plan, theirs, &is_done)?;
            continue;
        }
        let base = commit.parents.first().map(String::as_str);
        let conflicts = trees::apply(&tree, plan, &commit.id, base, &[])?;
        let is_absent = |name: TaskName| name.repo == plan.name && absent.contains(&*name.id);
        match task {
            Some(task) if !conflicts.is_empty() || plan.prerequisites(task).any(is_absent) => {
                off.push((task, commit));
            }
            None if !conflicts.is_empty() => bail!(Diverged(format!(
                "the commit {} on {PLAN_BRANCH} builds on work that must leave it; drop it first",
                commit.id
            ))),
            _ => {
                plan.stage_cells(&tree, &is_done)?;
                tip = tree.commit_index(&[&tip], &commit.message)?;
                absent.retain(|id| task.is_none_or(|task| task.id != *id));
            }
        }
    }
    for (task, commit) in &off {
        branch::set_task_branch(&plan.root, &task.id, &commit.id)?;
        plan.name_of(task).change(|task| {
            task.reopen();
            task.stage = Stage::Merge(commit.id.clone());
            task.base = commit.parents.first().cloned();
        })?;
    }
    Ok(ReplayedBranch { tip, off: off.iter().map(|(task, _)| task.id.clone()).collect() })
}

//! Changing the plan branch other than by a task: taking in the user's commits, and rejecting work.

use std::collections::HashSet;

use std::fmt;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::branch::{self, PLAN_BRANCH};
use super::contract;
use super::state::{Plan, Stage, Task, TaskName};
use super::trees;
use crate::syntax::text;
use crate::tasks::plan::Status;
use crate::workspace::worktree::Worktree;

/// The user's commits conflict with the plan branch.
#[derive(Debug, thiserror::Error)]
#[error("your commits conflict with {PLAN_BRANCH} in {0}; run `git merge {PLAN_BRANCH}` first")]
pub struct Diverged(String);

/// The tip of the plan branch, once it holds the user's HEAD. The caller holds [`trees::lock`].
pub fn catch_up(plan: &Plan) -> Result<String> {
    let root = &plan.root;
    let tip = branch::plan_tip(root)?;
    let head = branch::head(root)?;
    // A look at another branch during the night must not bring that branch in.
    let has_strayed = || plan.follows.is_some() && plan.follows != branch::current(root);
    if tip == head || branch::is_ancestor(root, &head, &tip) || has_strayed() {
        return Ok(tip);
    }
    if branch::was_squashed(root, &tip, &head) {
        return branch::move_plan_branch(root, &tip, &head).map(|()| head);
    }
    let joined = join(&trees::shared_at(plan, &tip)?, plan, &head, &|it| it.verified.is_some())?;
    Plan::update(&plan.name, |plan| Ok(std::mem::replace(&mut plan.owes_recheck, true)))?;
    branch::move_plan_branch(root, &tip, &joined).map(|()| joined)
}

/// Merges a commit of the user's into the worktree's HEAD. Their plan files win.
fn join(
    tree: &Worktree,
    plan: &Plan,
    theirs: &str,
    is_done: &dyn Fn(&Task) -> bool,
) -> Result<String> {
    let conflicts = trees::apply(tree, plan, theirs, None, &[])?;
    ensure!(conflicts.is_empty(), Diverged(text::some_of(&conflicts, 5)));
    tree.git().args(["reset", "--quiet", theirs, "--"]).args(plan.own_files()).run()?;
    plan.stage_cells(tree, is_done)?;
    tree.commit_index(&["HEAD", theirs], &format!("Merge newer commits into {PLAN_BRANCH}"))
}

/// What a rejection has done.
#[derive(Debug, serde::Serialize)]
pub struct Rejected {
    pub repo: String,
    pub id: String,
    /// The commit that was taken off. `None` if the work is in the user's checkout, and stays there.
    pub commit: Option<String>,
    /// The tasks whose commits went with it. They are checked and merged again after it.
    pub dependants: Vec<String>,
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} is pending again", self.repo, self.id)?;
        match &self.commit {
            Some(commit) => {
                write!(f, ", and its commit {commit:.12} is off {}.", branch::PLAN_BRANCH)?
            }
            None => write!(f, ". Its work stays in your checkout, for the agent to change.")?,
        }
        if !self.dependants.is_empty() {
            let ids = self.dependants.join(", ");
            write!(f, "\nAlso taken off, to be checked and merged again after it: {ids}.")?;
        }
        Ok(())
    }
}

/// Takes a finished task's commit off the plan branch, and makes it pending with this reason.
pub fn reject(repo: &str, id: &str, why: &str) -> Result<Rejected> {
    ensure!(!why.trim().is_empty(), "the reason is empty; say what is wrong with the work");
    let _lock = trees::lock(repo)?;
    let plan = Plan::load(repo)?;
    let Some(task) = plan.task(id) else { bail!("there is no task {repo}:{id}") };
    let (name, status) = (plan.name_of(task), task.status);
    ensure!(status == Status::Done, "{name} is {status}, and only finished work can be rejected");
    branch::require_plan_branch_free(&plan.root)?;

    let unmerged = branch::unmerged(&plan.root);
    let at = unmerged.iter().rposition(|commit| commit.digest == Some(task.digest()));
    let rebuilt = at.map(|at| without(&plan, task, &unmerged[at..])).transpose()?;
    let commit = at.map(|at| unmerged[at].id.clone());
    let off = rebuilt.as_ref().map(|it| &it.off[..]).unwrap_or_default();
    for (task, commit) in off {
        branch::set_task_branch(&plan.root, &task.id, &commit.id)?;
    }
    branch::delete_task_branch(&plan.root, &task.id);
    // The state goes first: after a crash, work that is pending can at worst be done twice.
    Plan::update(repo, |plan| {
        plan.owes_recheck = true;
        for task in &mut plan.tasks {
            if let Some((_, commit)) = off.iter().find(|(other, _)| other.id == task.id) {
                reopen(task);
                (task.stage, task.base) =
                    (Stage::Merge(commit.id.clone()), commit.parents.first().cloned());
            } else if task.id == name.id {
                reopen(task);
                (task.account, task.decisions, task.conversation) = Default::default();
                task.notes.push(note(why, commit.as_deref()));
            }
        }
        Ok(())
    })?;
    if let Some((rebuilt, last)) = rebuilt.as_ref().zip(unmerged.last()) {
        branch::move_plan_branch(&plan.root, &last.id, &rebuilt.tip)?;
    }
    contract::note_not_merged(task, &format!("a person rejected it: {}", why.trim()));
    for other in Plan::all()?.iter().filter(|other| depends_on(other, &name)) {
        Plan::update(&other.name, |plan| Ok(std::mem::replace(&mut plan.owes_recheck, true)))?;
    }
    let dependants = off.iter().map(|(task, _)| task.id.clone()).collect();
    Ok(Rejected { repo: name.repo, id: name.id, commit, dependants })
}

fn depends_on(plan: &Plan, name: &TaskName) -> bool {
    plan.tasks.iter().any(|task| task.verified.is_some() && task.depends_on.contains(name))
}

fn reopen(task: &mut Task) {
    task.release();
    (task.verified, task.is_undone, task.is_rejected) = (None, false, true);
    (task.consultations, task.updated) = (0, Some(Timestamp::now()));
}

fn note(why: &str, commit: Option<&str>) -> String {
    let work = match commit {
        Some(commit) => format!("That work is not in your folder; it was the commit {commit}."),
        None => "That work is in your folder; change it.".to_owned(),
    };
    format!(
        "A person rejected the last work on this task: {}\n{work}",
        text::clip(why.trim(), 4000)
    )
}

struct Rebuilt<'a> {
    tip: String,
    /// The later tasks that cannot stay, each with its commit.
    off: Vec<(&'a Task, &'a branch::Commit)>,
}

/// Makes the commits again without the first, and without the tasks that need it.
fn without<'a>(
    plan: &'a Plan,
    rejected: &Task,
    commits: &'a [branch::Commit],
) -> Result<Rebuilt<'a>> {
    let Some(([first], later)) = commits.split_first_chunk() else { bail!("there is no commit") };
    let Some(mut tip) = first.parents.first().cloned() else { bail!("{} has no parent", first.id) };
    let task_of = |commit: &branch::Commit| {
        plan.tasks.iter().find(|it| it.status == Status::Done && commit.digest == Some(it.digest()))
    };
    // The finished tasks that the new branch lacks, so far or for good.
    let mut absent: HashSet<_> = later.iter().filter_map(task_of).map(|it| &*it.id).collect();
    absent.insert(&rejected.id);
    let mut off = Vec::new();
    for commit in later {
        let (tree, task) = (trees::shared_at(plan, &tip)?, task_of(commit));
        let is_own = |other: &Task| task.is_some_and(|task| task.id == other.id);
        let is_done = |it: &Task| is_own(it) || it.verified.is_some() && !absent.contains(&*it.id);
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
            None if !conflicts.is_empty() => {
                bail!(
                    "the commit {} on {PLAN_BRANCH} builds on that work; drop it first",
                    commit.id
                )
            }
            _ => {
                plan.stage_cells(&tree, &is_done)?;
                tip = tree.commit_index(&[&tip], &commit.message)?;
                absent.retain(|id| task.is_none_or(|task| task.id != *id));
            }
        }
    }
    Ok(Rebuilt { tip, off })
}

//! Changing the plan branch other than by a task: taking in the user's commits, and rejecting work.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

use super::replay::{self, Diverged};
use super::state::{Plan, TaskName};
use super::{branch, contract, recheck, trees};
use crate::deliver;
use crate::syntax::text;
use crate::tasks::plan::Status;

/// The tip of the plan branch, once it holds the user's HEAD and no commit that they have left
/// behind. The caller holds [`trees::lock`].
pub fn catch_up(plan: &Plan) -> Result<String> {
    let (root, tip) = (&plan.root, branch::plan_tip(plan)?);
    if branch::has_strayed(plan) {
        return Ok(tip);
    }
    let (head, stranded) = (deliver::branch::head(root)?, branch::stranded(root)?);
    let next = match stranded {
        None if deliver::branch::is_ancestor(root, &head, &tip) => tip.clone(),
        _ if deliver::branch::was_squashed(root, &tip, &head) => head.clone(),
        Some(own) => {
            recheck::owe(&plan.name)?;
            replay::onto(plan, &head, &own, None)?.tip
        }
        None => {
            let tree = trees::shared_at(plan, &tip)?;
            let joined = replay::join(&tree, plan, &head, &|task| task.verified().is_some())?;
            recheck::owe(&plan.name).map(|()| joined)?
        }
    };
    if next != tip {
        branch::move_plan_branch(root, &tip, &next)?;
    }
    branch::note_taken(root, &head).map(|()| next)
}

/// What a rejection has done.
#[derive(Debug, serde::Serialize)]
pub struct Rejected {
    pub repo: String,
    pub id: String,
    /// The commit that was taken off. `None` if the branch had none that the user has not merged.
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
            None => write!(
                f,
                ". What you have merged of it stays in your checkout, for the agent to change."
            )?,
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
    // A rejection may be the way out of a conflict.
    match catch_up(&Plan::load(repo)?) {
        Err(error) if !error.is::<Diverged>() => return Err(error),
        _ => {}
    }
    let plan = Plan::load(repo)?;
    let Some(task) = plan.task(id) else { bail!("there is no task {repo}:{id}") };
    let (name, status) = (plan.name_of(task), task.status);
    ensure!(status == Status::Done, "{name} is {status}, and only finished work can be rejected");
    branch::require_plan_branch_free(&plan.root)?;

    let unmerged = branch::unmerged(&plan.root);
    let at = unmerged.iter().rposition(|commit| commit.digest == Some(task.merged_as()));
    let without = |at: usize| {
        let parent = unmerged[at].parents.first().context("its commit has no parent")?;
        replay::onto(&plan, parent, &unmerged[at + 1..], Some(task))
    };
    let rebuilt = at.map(without).transpose()?;
    let commit = at.map(|at| unmerged[at].id.clone());
    branch::delete_task_branch(&plan.root, &task.id);
    name.update(|task| {
        task.reopen();
        (task.account, task.decisions, task.conversation) = Default::default();
        task.notes.push(note(why, commit.as_deref()));
        Ok(())
    })?;
    if let Some((rebuilt, last)) = rebuilt.as_ref().zip(unmerged.last()) {
        branch::move_plan_branch(&plan.root, &last.id, &rebuilt.tip)?;
    }
    contract::note_not_merged(task, &format!("a person rejected it: {}", why.trim()));
    for other in Plan::all()?.iter().filter(|other| other.name == repo || depends_on(other, &name))
    {
        recheck::owe(&other.name)?;
    }
    let dependants = rebuilt.map(|rebuilt| rebuilt.off).unwrap_or_default();
    Ok(Rejected { repo: name.repo, id: name.id, commit, dependants })
}

fn depends_on(plan: &Plan, name: &TaskName) -> bool {
    plan.tasks.iter().any(|task| task.verified().is_some() && task.depends_on.contains(name))
}

fn note(why: &str, commit: Option<&str>) -> String {
    let work = match commit {
        Some(commit) => format!("That work is not in your folder; it was the commit {commit}."),
        None => "What they merged of that work is in your folder; change it.".to_owned(),
    };
    format!(
        "A person rejected the last work on this task: {}\n{work}",
        text::clip(why.trim(), 4000)
    )
}

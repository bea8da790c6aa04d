//! A person's rejection of a finished task.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

use super::branch::{self, BranchCommit, PLAN_BRANCH};
use super::replay::{self, Diverged};
use super::state::{Plan, Task, TaskName};
use super::{contract, history, recheck, trees};
use crate::deliver;
use crate::engine::{self, refusal::Refusal};
use crate::model::journal::Event;
use crate::tasks::plan::Status;

/// The reason goes whole into every later prompt of the task.
const MAX_REASON_CHARACTERS: usize = 20_000;

/// What a rejection has done.
#[derive(Debug, serde::Serialize)]
pub struct Rejected {
    pub repo: String,
    pub id: String,
    /// The commit that was taken off. `None` if the branch had none that the user has not merged.
    pub commit: Option<String>,
    /// The tasks whose commits went with it. They are checked and merged again after it.
    pub dependants: Vec<String>,
    /// The finished tasks of other repositories that build on it, and now need a review.
    pub to_review: Vec<String>,
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} is pending again", self.repo, self.id)?;
        match &self.commit {
            Some(commit) => write!(f, ", and its commit {commit:.12} is off {PLAN_BRANCH}.")?,
            None => write!(f, ". Its work stays in your checkout, for the agent to change.")?,
        }
        if !self.dependants.is_empty() {
            let ids = self.dependants.join(", ");
            write!(f, "\nAlso taken off, to be checked and merged again after it: {ids}.")?;
        }
        if !self.to_review.is_empty() {
            write!(
                f,
                "\nBuilt on it, and now in need of a review: {}.",
                self.to_review.join(", ")
            )?;
        }
        Ok(())
    }
}

/// Takes a finished task's commit off the plan branch, and makes it pending with this reason.
/// `shown` is the run whose work the person has looked at, if no other attempt may be rejected.
pub fn reject(
    repo: &str,
    id: &str,
    why: &str,
    shown: Option<&str>,
    cancelled: &dyn Fn() -> bool,
) -> Result<Rejected> {
    let why = why.trim();
    ensure!(!why.is_empty(), "the reason is empty; say what is wrong with the work");
    ensure!(
        why.chars().count() <= MAX_REASON_CHARACTERS,
        "the reason has more than {MAX_REASON_CHARACTERS} characters; shorten it, or name a file"
    );
    let _lock = trees::lock(repo)?;
    // If the user's commits conflict with the branch, the rejection goes on, since it may end that.
    match history::catch_up(&Plan::load(repo)?) {
        Err(error) if !error.is::<Diverged>() => return Err(error),
        _ => {}
    }
    let plan = Plan::load(repo)?;
    let Some(task) = plan.task(id) else { bail!("there is no task {repo}:{id}") };
    let name = plan.name_of(task);
    let status = task.status;
    ensure!(status == Status::Done, "{name} is {status}, and only finished work can be rejected");
    ensure!(
        shown.is_none() || shown == task.run.as_deref(),
        "{name} has been done again since you looked at it; nothing was rejected"
    );
    branch::require_plan_branch_free(&plan.root)?;
    ensure!(!cancelled(), Refusal::Interrupted);

    let unmerged = branch::unmerged(&plan.root);
    let at = position_of(task, &unmerged);
    let without = |at: usize| {
        let parent = unmerged[at].parents.first().context("its commit has no parent")?;
        replay::onto(&plan, parent, &unmerged[at + 1..], Some(task))
    };
    let rebuilt = at.map(without).transpose()?;
    let commit = at.map(|at| unmerged[at].id.clone());
    branch::delete_task_branch(&plan.root, &task.id);
    name.change(|task| {
        task.reject(why);
        task.notes.push(note(why, commit.as_deref()));
    })?;
    if let Some((rebuilt, last)) = rebuilt.as_ref().zip(unmerged.last()) {
        branch::move_plan_branch(&plan.root, &last.id, &rebuilt.tip)?;
    }
    tell_its_run(task, why, commit.is_some());
    recheck::owe(repo)?;
    let dependants = rebuilt.map(|rebuilt| rebuilt.off).unwrap_or_default();
    let to_review = ask_review_elsewhere(&name, &dependants)?;
    Ok(Rejected { repo: name.repo, id: name.id, commit, dependants, to_review })
}

/// Whether a rejection would take a commit off the branch. Work that the user has merged stays, and
/// so does work in place.
pub fn would_come_off(repo: &str, id: &str) -> Result<bool> {
    let plan = Plan::load(repo)?;
    let unmerged = branch::unmerged(&plan.root);
    let is_squashed =
        |tip: &BranchCommit| deliver::branch::was_squashed(&plan.root, &tip.id, "HEAD");
    let is_unmerged = plan.task(id).is_some_and(|task| position_of(task, &unmerged).is_some());
    Ok(is_unmerged && !unmerged.last().is_some_and(is_squashed))
}

fn position_of(task: &Task, commits: &[BranchCommit]) -> Option<usize> {
    commits.iter().rposition(|commit| commit.digest == Some(task.merged_as()))
}

fn tell_its_run(task: &Task, why: &str, came_off: bool) {
    if came_off {
        contract::note_not_merged(task, &format!("a person rejected it: {why}"));
    } else if let Some(run) = &task.run {
        let text = format!("a person rejected this work, which stays in the checkout: {why}");
        // The run may have been pruned, or be on another machine.
        let _ = engine::add_postscript(run, Event::Warning { text });
    }
}

/// The checks of another repository need not run the rejected code, so only a person can tell
/// whether its finished tasks still stand. Gives their names.
fn ask_review_elsewhere(rejected: &TaskName, taken_off: &[String]) -> Result<Vec<String>> {
    let has_gone = |name: &TaskName| {
        name == rejected || (name.repo == rejected.repo && taken_off.contains(&name.id))
    };
    let concern = format!("it builds on {rejected}, which a person has since rejected");
    let mut names = Vec::new();
    for plan in Plan::all()?.iter().filter(|plan| plan.name != rejected.repo) {
        for task in &plan.tasks {
            if task.verified().is_some() && task.depends_on.iter().any(has_gone) {
                let name = plan.name_of(task);
                name.change(|task| task.ask_review(&concern))?;
                recheck::owe(&plan.name)?;
                names.push(name.to_string());
            }
        }
    }
    Ok(names)
}

fn note(why: &str, commit: Option<&str>) -> String {
    let work = match commit {
        Some(commit) => format!("That work is not in your folder; it was the commit {commit}."),
        None => "What they kept of that work is in your folder; change it.".to_owned(),
    };
    format!("A person rejected earlier work on this task: {why}\n{work}")
}

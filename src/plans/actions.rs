//! What a person can do to a task or a repository: answer, trust, remove.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::state::{self, Plan, Stage, Task, TaskName, Trust};
use super::{contract, ingest, trees};
use crate::model::journal::State;
use crate::store::runs::Run;
use crate::sys::files::Lock;
use crate::sys::owned;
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
        let next = match &task.stage {
            Stage::Merge(_) => task.stage.clone(),
            Stage::Work if task.has_ended(State::Passed) => Stage::Work,
            _ => Stage::Start,
        };
        task.release();
        task.stage = next;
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

/// Allows the commands that the repositories' files hold at this moment.
pub fn give_trust(repos: &[String]) -> Result<Vec<Plan>> {
    if let Some(error) = ingest::ingest(repos)?.into_iter().find_map(|outcome| outcome.error) {
        bail!(error);
    }
    let allow = |plan: &mut Plan| {
        if plan.trust == Trust::Withheld {
            plan.trust = Trust::Given(BTreeSet::new());
        }
        plan.trust.extend(plan.commands());
        Ok(plan.clone())
    };
    repos.iter().map(|repo| Plan::update(repo, allow)).collect()
}

/// Forgets a repository and removes our worktrees. Its files and branches stay.
pub fn remove(repo: &str) -> Result<()> {
    let _lock = Plan::lock(repo)?;
    let plan = Plan::load(repo)?;
    let mut locks = vec![state::planner_lock(repo)?];
    for task in &plan.tasks {
        locks.push(plan.name_of(task).lock_file()?);
    }
    if locks.iter().any(|path| Lock::is_held(path)) {
        bail!("an agent is at work in `{repo}`; stop it first with `loophook down`");
    }
    for task in &plan.tasks {
        contract::abandon(&plan.name_of(task), "its plan was removed")?;
    }
    trees::remove_all(&plan)?;
    owned::adopt(&state::folder(repo)?)?;
    owned::remove(&state::state_file(repo)?)?;
    owned::remove(&state::folder(repo)?)?;
    state::ring()
}

//! Choosing the task that `plan dispatch` runs.

use anyhow::{Context, Result, bail};

use super::report::{self, RepoView};
use super::state::{Plan, TaskName};
use super::update;
use crate::tasks::plan::Status;

/// The task to run by hand: this one if it can start, or else the first that can.
pub fn choose(name: Option<TaskName>, repo: Option<&str>) -> Result<TaskName> {
    update::recover(&Plan::all()?)?;
    if let Some(repo) = name.as_ref().map(|name| &*name.repo).or(repo)
        && let Some(why) = Plan::load(repo)?.distrust()
    {
        bail!(why);
    }
    let is_meant = |view: &RepoView| {
        view.trusted && view.root.is_dir() && repo.is_none_or(|repo| view.name == repo)
    };
    let views = report::listing()?.into_iter().filter(is_meant);
    let mut tasks = views.flat_map(|view| view.tasks);
    let Some(name) = name else {
        let task = tasks
            .find(|task| task.is_ready())
            .context("no task can start; see `loophook plan list`")?;
        return Ok(TaskName { repo: task.repo, id: task.id });
    };
    let task = tasks.find(|task| task.repo == name.repo && task.id == name.id);
    let task = task.with_context(|| format!("there is no task {name}"))?;
    match task.status {
        Status::Pending if !task.is_ready() => {
            bail!("{name} waits for {}", task.waits_for.join(", "))
        }
        Status::Pending | Status::Done => Ok(name),
        Status::Running => bail!("{name} is being worked on"),
        Status::Blocked => bail!("{name} is blocked; answer it with `loophook plan answer`"),
    }
}

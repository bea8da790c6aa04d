//! Reading plan files into the state.
//!
//! A mistake in a row blocks that task alone. One in a whole file, or a cycle, leaves the
//! repository's tasks as they were.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use jiff::Timestamp;

use super::account::Account;
use super::state::{Plan, Task, TaskName};
use super::{branch, cells, repos, sources};
use crate::store::settings::{self, Settings};
use crate::tasks::plan::Status;

/// What became of one repository.
#[derive(Debug, Default, serde::Serialize)]
pub struct Ingested {
    pub repo: String,
    /// Zero without an error means that it has no plan.
    pub tasks: usize,
    pub added: usize,
    pub warnings: Vec<String>,
    /// Ids that are used twice or name nothing. The other tasks are taken all the same.
    pub held: Vec<String>,
    pub error: Option<String>,
}

/// Ingests these repositories together, so that each may depend on the others' new tasks.
pub fn ingest(names: &[String]) -> Result<Vec<Ingested>> {
    // The files are read again under each lock; this first reading only supplies ids.
    let mut plans = Plan::all()?;
    for plan in plans.iter_mut().filter(|plan| names.contains(&plan.name)) {
        if let Ok(tasks) = sources::tasks(plan, &mut Vec::new(), &mut Vec::new()) {
            plan.tasks = merged(plan, tasks, &mut Vec::new());
        }
    }
    for at in 0..plans.len() {
        if names.contains(&plans[at].name) {
            resolve(&mut plans, at);
        }
    }
    let mut outcomes = Vec::new();
    for at in 0..plans.len() {
        let repo = plans[at].name.clone();
        if !names.contains(&repo) {
            continue;
        }
        let mut outcome = Ingested { repo: repo.clone(), ..Ingested::default() };
        Plan::update(&repo, |plan| {
            // A status cell is rewritten only once we have worked on its task. Until then the user's
            // own wording of it stays.
            let read = refresh(plan, &mut plans, at, &mut outcome)
                .and_then(|()| cells::write(plan, |task| task.updated.is_some()));
            plan.problem = read.err().map(|error| format!("{error:#}"));
            outcome.tasks = plan.tasks.len();
            outcome.error = plan.problem.clone();
            Ok(())
        })?;
        outcomes.push(outcome);
    }
    Ok(outcomes)
}

/// Replaces the tasks of `plan`, which is `plans[at]`, with those of its files.
fn refresh(plan: &mut Plan, plans: &mut [Plan], at: usize, outcome: &mut Ingested) -> Result<()> {
    let written = sources::tasks(plan, &mut outcome.warnings, &mut outcome.held)?;
    plans[at].tasks = merged(plan, written, &mut outcome.warnings);
    outcome.held.extend(resolve(plans, at));
    refuse_cycles(plans, at)?;
    let mut tasks = plans[at].tasks.clone();
    let mut added: Vec<_> = tasks.iter_mut().filter(|task| plan.task(&task.id).is_none()).collect();
    outcome.added = added.len();
    if !added.is_empty() {
        plan.closed = None;
        // On another machine the state is new, but the commits of the branch name the finished tasks.
        let merged = branch::merged_tasks(&plan.root);
        for task in &mut added {
            if let Some(&verified) = merged.get(&task.digest()) {
                task.finish(Account { verdict: Some(verified), ..Account::default() });
                task.updated = Some(Timestamp::now());
            }
        }
    }
    for task in
        tasks.iter_mut().filter(|task| task.fault.is_some() && task.status == Status::Pending)
    {
        task.status = Status::Blocked;
        task.question = task.fault.clone();
    }
    let mut committed = Settings::committed_in(&plan.root)?;
    if committed.pr.take() == Some(true) && !Settings::of(plan)?.opens_pr() {
        let file = plan.root.join(settings::FILE);
        let remedy = "no file can make loophook push; run `loophook plan config --pr`";
        outcome.warnings.push(format!("{}: `pr` is passed over, since {remedy}", file.display()));
    }
    let digests = |tasks: &[Task]| tasks.iter().map(Task::digest).collect::<Vec<_>>();
    if plan.problem.is_some()
        || plan.committed != committed
        || digests(&plan.tasks) != digests(&tasks)
    {
        // The edit may mend what kept it out of this night, so a live supervisor tries again.
        plan.left_out = None;
    }
    plan.tasks = tasks;
    plan.committed = committed;
    plan.survey_files();
    Ok(())
}

/// The written tasks, each with the progress that the state has for it.
fn merged(plan: &Plan, written: Vec<Task>, warnings: &mut Vec<String>) -> Vec<Task> {
    let mut with_progress = |new: Task| {
        let Some(old) = plan.task(&new.id).filter(|old| old.updated.is_some()) else {
            // A part of a split task has only the consultations that the whole had left.
            let whole = plan.tasks.iter().find(|whole| whole.parts.contains(&new.id));
            return Task { consultations: whole.map_or(0, |whole| whole.consultations), ..new };
        };
        let mut old = old.clone();
        if old.fault.is_some() && old.question == old.fault {
            old.status = Status::Pending;
            old.question = None;
        }
        if new.fault.is_some() {
            return Task { fault: new.fault, depends_on: Vec::new(), line: new.line, ..old };
        }
        let is_reworded = (&old.text, &old.acceptance) != (&new.text, &new.acceptance);
        if is_reworded && old.verified().is_some() {
            // Its commit names it by its old wording. Only a merge on this machine has stored that digest.
            old.account.digest = Some(old.merged_as());
        }
        let says_done = new.is_done();
        let Task { id, text, acceptance, role, depends_on, file, line, fault, .. } = new;
        let mut task = Task { id, text, acceptance, role, depends_on, file, line, fault, ..old };
        if is_reworded && task.is_done() {
            warnings.push(format!(
                "`{}` has changed but stays done; give it a new id, or reject it, to have it run",
                task.id
            ));
        }
        task.follow_cell(says_done);
        if is_reworded && matches!(task.status, Status::Pending | Status::Blocked) {
            task.release();
        }
        task
    };
    let mut tasks: Vec<Task> = written.into_iter().map(&mut with_progress).collect();
    // A task that is running or verified stays even if its row is gone, since its commit is on the
    // branch and later merges are still checked against it.
    let ids: HashSet<_> = tasks.iter().map(|task| task.id.to_ascii_lowercase()).collect();
    let kept =
        plan.tasks.iter().filter(|old| old.status == Status::Running || old.verified().is_some());
    let kept = kept.filter(|old| !ids.contains(&old.id.to_ascii_lowercase()));
    tasks.extend(kept.map(|old| Task { depends_on: Vec::new(), ..old.clone() }));
    tasks
}

/// Gives each dependency of `plans[at]` its repository, and tells of those that have none.
fn resolve(plans: &mut [Plan], at: usize) -> Vec<String> {
    let mut faults = Vec::new();
    for index in 0..plans[at].tasks.len() {
        let plan = &plans[at];
        let task = &plans[at].tasks[index];
        let one = |written: &str| {
            let own = plan.task(written).or_else(|| plan.task(written.strip_prefix('#')?));
            let own = own.map(|own| vec![plan.name_of(own)]);
            match &own.unwrap_or_else(|| repos::matching(plans, written))[..] {
                [only] => Ok(Some(only.clone())),
                [] if task.is_done() => Ok(None),
                [] => Err(format!(
                    "`{written}`, which is no task here or in another plan; correct it"
                )),
                [first, ..] => Err(format!("`{written}`, which is ambiguous; write `{first}`")),
            }
        };
        let mut resolved = Vec::new();
        let mut fault = None;
        for TaskName { id: written, .. } in &task.depends_on {
            let each_word =
                |whole| written.split(' ').map(one).collect::<Result<_, _>>().or(Err(whole));
            match one(written).map(|name| vec![name]).or_else(each_word) {
                Ok(names) => resolved.extend(names.into_iter().flatten()),
                Err(cause) => {
                    fault =
                        Some(format!("{}: `{}` depends on {cause}", plan.place_of(task), task.id));
                }
            }
        }
        faults.extend(fault.clone());
        let task = &mut plans[at].tasks[index];
        task.depends_on = resolved;
        task.fault = task.fault.take().or(fault);
    }
    faults
}

/// Refuses a cycle that passes through `plans[at]`.
fn refuse_cycles(plans: &[Plan], at: usize) -> Result<()> {
    let every = plans.iter().flat_map(|plan| plan.tasks.iter().map(move |task| (plan, task)));
    let unfinished: HashMap<TaskName, (&Plan, &Task)> = every
        .filter(|(_, task)| !task.is_done())
        .map(|(plan, task)| (plan.name_of(task), (plan, task)))
        .collect();
    let mut cleared = HashSet::new();
    for start in &plans[at].tasks {
        let mut path = vec![plans[at].name_of(start)];
        while let Some(last) = path.last() {
            let next = unfinished.get(last).and_then(|(plan, task)| {
                plan.prerequisites(task).find(|name| !cleared.contains(name))
            });
            let Some(next) = next else {
                cleared.extend(path.pop());
                continue;
            };
            let Some(first) = path.iter().position(|name| *name == next) else {
                path.push(next);
                continue;
            };
            let cycle = &path[first..];
            if let Some(own) = cycle.iter().find(|name| name.repo == plans[at].name) {
                let (plan, task) = unfinished[own];
                let names: Vec<_> = cycle.iter().chain([&next]).map(ToString::to_string).collect();
                bail!(
                    "{}: a dependency cycle, {}; remove one link",
                    plan.place_of(task),
                    names.join(" -> ")
                );
            }
            cleared.insert(next);
        }
    }
    Ok(())
}

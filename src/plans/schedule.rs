//! What to start next. A pure function of the plans and of the work under way.

use std::collections::HashSet;

use super::state::{Plan, TaskName};
use crate::store::settings::Settings;
use crate::tasks::plan::Status;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Job {
    Task(TaskName),
    /// Ask the planner for this repository's next phase.
    Replan(String),
    /// Run the commands of this repository's finished tasks once more.
    Recheck(String),
}

impl Job {
    pub fn repo(&self) -> &str {
        match self {
            Self::Task(name) => &name.repo,
            Self::Replan(repo) | Self::Recheck(repo) => repo,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct SchedulePolicy {
    /// The most jobs at once. `None` means one in each repository.
    pub parallel: Option<usize>,
    pub replan: bool,
    pub global: Settings,
    /// No agent may start any more.
    pub is_over: bool,
    /// The repositories in which a job has just failed, for no fault of its own.
    pub resting: Vec<String>,
}

/// Which tasks are done, across all plans.
pub struct Finished<'a>(HashSet<(&'a str, &'a str)>);

impl<'a> Finished<'a> {
    pub fn among(plans: &'a [Plan]) -> Self {
        let done = |plan: &'a Plan| {
            let done = plan.tasks.iter().filter(|task| task.is_done());
            done.map(|task| (&*plan.name, &*task.id))
        };
        Self(plans.iter().flat_map(done).collect())
    }

    pub fn contains(&self, name: &TaskName) -> bool {
        self.0.contains(&(&*name.repo, &*name.id))
    }

    /// The pending tasks of a plan that wait for nothing, in its order.
    pub fn ready_in(&self, plan: &Plan) -> impl Iterator<Item = TaskName> {
        let pending = plan.tasks.iter().filter(|task| task.status == Status::Pending);
        let ready =
            pending.filter(|task| plan.prerequisites(task).all(|name| self.contains(&name)));
        ready.map(|task| plan.name_of(task))
    }
}

/// The jobs to start now. Every repository gets one before any gets a second.
pub fn next(plans: &[Plan], active: &[Job], policy: &SchedulePolicy) -> Vec<Job> {
    let finished = Finished::among(plans);
    let mut ranked = Vec::new();
    let may_work = |plan: &&Plan| {
        !policy.is_over
            && plan.is_trusted()
            && plan.left_out.is_none()
            && !policy.resting.contains(&plan.name)
    };
    for plan in plans.iter().filter(may_work) {
        let is_running = |name: &TaskName| {
            plan.task(&name.id).is_some_and(|task| task.status == Status::Running)
        };
        // A task that someone runs by hand takes up its repository too.
        let running = plan.running().count();
        let starting = active.iter().filter(|job| job.repo() == plan.name);
        let busy = running
            + starting.filter(|job| !matches!(job, Job::Task(name) if is_running(name))).count();
        let in_place = policy.global.for_plan(plan).works_in_place();
        let most = if in_place { 1 } else { policy.parallel.unwrap_or(1) };
        let room = most.saturating_sub(busy);
        let replan = (policy.replan && busy == 0 && needs_next_phase(plan))
            .then(|| Job::Replan(plan.name.clone()));
        let jobs = finished.ready_in(plan).map(Job::Task).chain(replan);
        // Among equals, the repository that has had the fewest turns goes first.
        let turns: u32 = plan.tasks.iter().map(|task| task.attempts).sum();
        let jobs = jobs.filter(|job| !active.contains(job)).take(room);
        ranked.extend(jobs.zip(busy..).map(|(job, rank)| ((rank, turns), job)));
    }
    if ranked.is_empty() && active.is_empty() {
        let owing = plans.iter().filter(may_work).filter(|plan| plan.owes_recheck);
        let owing = owing.filter(|plan| plan.running().next().is_none());
        ranked.extend(owing.map(|plan| ((0, 0), Job::Recheck(plan.name.clone()))));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let room = policy.parallel.unwrap_or(usize::MAX).saturating_sub(active.len());
    ranked.into_iter().take(room).map(|(_, job)| job).collect()
}

/// All of the plan is done. A next phase is never built on a blocked task or a broken file.
pub fn needs_next_phase(plan: &Plan) -> bool {
    !plan.tasks.is_empty()
        && plan.tasks.iter().all(|task| task.is_done())
        && plan.closed.is_none()
        && plan.problem.is_none()
}

#[cfg(test)]
mod tests {
    use super::{Job, SchedulePolicy, next};
    use crate::plans::state::{Plan, Task, TaskName};

    fn name(written: &str) -> TaskName {
        let (repo, id) = written.split_once(':').unwrap();
        TaskName { repo: repo.into(), id: id.into() }
    }

    /// Each task is `id status dependency…`.
    fn plan(repo: &str, tasks: &[&str]) -> Plan {
        let task = |line: &&str| {
            let words: Vec<_> = line.split(' ').collect();
            let depends_on = words[2..].iter().copied().map(name).collect();
            Task {
                id: words[0].into(),
                status: words[1].parse().unwrap(),
                depends_on,
                ..Task::default()
            }
        };
        Plan { name: repo.into(), tasks: tasks.iter().map(task).collect(), ..Plan::default() }
    }

    fn jobs(written: &[&str]) -> Vec<Job> {
        written.iter().map(|written| Job::Task(name(written))).collect()
    }

    #[test]
    fn a_blocked_task_holds_up_only_its_dependants() {
        let plans = [
            plan("a", &["1 blocked", "2 pending a:1", "3 pending", "4 pending"]),
            plan("b", &["1 pending a:2", "2 done"]),
            plan("c", &["1 pending b:2"]),
        ];
        assert_eq!(next(&plans, &[], &SchedulePolicy::default()), jobs(&["a:3", "c:1"]));
        assert_eq!(next(&plans, &jobs(&["a:3"]), &SchedulePolicy::default()), jobs(&["c:1"]));
    }

    #[test]
    fn parallel_is_a_total_that_is_spread_over_repositories() {
        let mut plans =
            [plan("a", &["1 running", "2 pending", "3 pending"]), plan("b", &["1 pending"])];
        let (active, most) =
            (jobs(&["a:1"]), |n| SchedulePolicy { parallel: Some(n), ..SchedulePolicy::default() });
        assert_eq!(next(&plans, &active, &most(1)), []);
        assert_eq!(next(&plans, &active, &most(3)), jobs(&["b:1", "a:2"]));
        plans[0].settings.in_place = Some(true);
        assert_eq!(next(&plans, &active, &most(9)), jobs(&["b:1"]));
    }

    #[test]
    fn only_a_finished_plan_is_replanned() {
        let closed = Plan { closed: Some("nothing to add".into()), ..plan("d", &["1 done"]) };
        let plans = [plan("a", &["1 done"]), plan("b", &["1 blocked"]), plan("c", &[]), closed];
        let replanning = SchedulePolicy { replan: true, ..SchedulePolicy::default() };
        assert_eq!(next(&plans, &[], &replanning), [Job::Replan("a".into())]);
        assert_eq!(next(&plans, &[], &SchedulePolicy::default()), []);
    }
}

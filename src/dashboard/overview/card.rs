//! A repository's card on the overview, and its own page.

use std::cmp::Reverse;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::needs::Need;
use super::repo::{Link, Repo};
use crate::dashboard::glance::{Glance, Meter, brief};
use crate::dashboard::standing::{Standing, WhoseTurn};
use crate::model::journal::State;
use crate::plans::report::{RepoView, TaskView};
use crate::plans::repos;
use crate::store::settings::VerifyMode;
use crate::tasks::plan::Status;

const RECENT: usize = 3;
const MAX_RUNS_ON_PAGE: usize = 200;

#[derive(Serialize)]
pub struct Card<'a> {
    #[serde(flatten)]
    place: Link<'a>,
    pub counts: Counts,
    /// How many of those that are done have passed.
    passed: usize,
    tokens: u64,
    workers: Vec<Worker<'a>>,
    recent: Vec<Ending<'a>>,
}

#[derive(Default, Serialize)]
pub struct Counts {
    pub pending: usize,
    pub running: usize,
    done: usize,
    pub blocked: usize,
}

/// Work that has been begun and is not over.
#[derive(Serialize)]
struct Worker<'a> {
    role: WhoseTurn,
    standing: Standing,
    is_at_work: bool,
    label: &'a str,
    title: String,
    news: String,
    run: Option<&'a str>,
    meters: &'a [Meter],
}

#[derive(Serialize)]
struct Ending<'a> {
    run: &'a str,
    standing: Standing,
    is_stale: bool,
    title: &'a str,
    at: Timestamp,
}

#[derive(Serialize)]
pub struct Page<'a> {
    #[serde(flatten)]
    card: Card<'a>,
    root: Option<&'a Path>,
    needs: Vec<Need<'a>>,
    plan: Option<Plan<'a>>,
    runs: Vec<&'a Glance>,
    older_runs: usize,
    /// The tasks of other repositories that need this one's plan.
    dependants: Vec<String>,
}

#[derive(Serialize)]
struct Plan<'a> {
    branch: Option<&'a str>,
    verify_mode: VerifyMode,
    closed: Option<&'a str>,
    tasks: Vec<Task<'a>>,
}

/// A task as scripts get it, and the words in which a person reads how it stands.
#[derive(Serialize)]
pub struct Task<'a> {
    #[serde(flatten)]
    view: &'a TaskView,
    standing: &'static str,
    ground: Option<&'static str>,
}

impl<'a> Plan<'a> {
    fn of(plan: &'a RepoView) -> Self {
        Self {
            branch: plan.branch,
            verify_mode: plan.verify_mode,
            closed: plan.closed.as_deref(),
            tasks: plan.tasks.iter().map(Task::of).collect(),
        }
    }
}

impl<'a> Task<'a> {
    pub fn of(view: &'a TaskView) -> Self {
        Self { view, standing: view.standing(), ground: view.ground() }
    }
}

impl<'a> Repo<'a> {
    fn counts(&self) -> Counts {
        let mut counts = Counts { blocked: self.needy_runs().count(), ..Counts::default() };
        for task in self.tasks() {
            *match task.status {
                Status::Pending => &mut counts.pending,
                Status::Running => &mut counts.running,
                Status::Done if task.needs_person => &mut counts.blocked,
                Status::Done => &mut counts.done,
                Status::Blocked => &mut counts.blocked,
            } += 1;
        }
        for run in self.loose_runs().filter(|run| !run.is_stranded()) {
            counts.pending += usize::from(run.state == State::Paused);
            counts.running += usize::from(run.is_at_work());
            counts.done += usize::from(run.state == State::Passed);
        }
        counts
    }

    fn workers(&self) -> Vec<Worker<'a>> {
        let begun = self.tasks().filter(|task| task.at_work.is_some() || task.interrupted);
        let tasks = begun
            .map(|task| Worker::on_task(task, task.run.as_deref().and_then(|id| self.run(id))));
        let planner = self.plan.filter(|plan| plan.planning).map(|_| Worker {
            role: WhoseTurn::Planner,
            standing: Standing::Running,
            is_at_work: true,
            label: "plan",
            title: "Writing the next phase".into(),
            news: String::new(),
            run: None,
            meters: &[],
        });
        let runs = self.loose_runs().filter(|run| run.state.is_live() && !run.is_stranded());
        tasks.chain(planner).chain(runs.map(Worker::on_run)).collect()
    }

    pub fn card(&self) -> Card<'a> {
        // A task's earlier attempts, and the check of its merge, are on the repository's page.
        let latest = self.tasks().filter_map(|task| self.run(task.run.as_deref()?));
        let mut ended: Vec<_> =
            latest.chain(self.loose_runs()).filter(|run| !run.state.is_live()).collect();
        ended.sort_by_key(|run| Reverse(run.updated));
        let recent = ended.into_iter().take(RECENT).map(|run| Ending {
            run: &run.id,
            standing: run.standing,
            is_stale: run.is_stale,
            title: &run.title,
            at: run.updated,
        });
        let planned = self.plan.map_or(0, |plan| plan.tokens);
        let spent = self.loose_runs().filter_map(|run| run.tokens);
        let passed_runs = self.loose_runs().filter(|run| run.state == State::Passed);
        Card {
            place: self.place.clone(),
            counts: self.counts(),
            passed: self.passed_tasks().count() + passed_runs.count(),
            tokens: spent.fold(planned, u64::saturating_add),
            workers: self.workers(),
            recent: recent.collect(),
        }
    }

    pub fn page(&self) -> Page<'a> {
        let dependants = self.plan.and_then(|plan| repos::dependants(&plan.name).ok());
        let first_project = self.runs.first().map(|run| &*run.project);
        Page {
            card: self.card(),
            root: self.plan.map(|plan| &*plan.root).or(first_project),
            needs: self.needs(),
            plan: self.plan.map(Plan::of),
            runs: self.runs.iter().copied().take(MAX_RUNS_ON_PAGE).collect(),
            dependants: dependants.unwrap_or_default(),
            older_runs: self.runs.len().saturating_sub(MAX_RUNS_ON_PAGE),
        }
    }
}

impl<'a> Worker<'a> {
    fn on_run(run: &'a Glance) -> Self {
        Self {
            role: run.role.unwrap_or(WhoseTurn::Maker),
            standing: if run.is_at_work() { Standing::Running } else { run.standing },
            is_at_work: run.is_at_work(),
            label: &run.name,
            title: run.title.clone(),
            news: brief(&run.news),
            run: Some(&run.id),
            meters: &run.meters,
        }
    }

    fn on_task(task: &'a TaskView, run: Option<&'a Glance>) -> Self {
        let live = run.filter(|run| run.state.is_live());
        let (standing, news) = match live {
            _ if task.interrupted => (Standing::Dead, "its worker died; `loophook up` carries on"),
            Some(run) if run.state == State::Paused => (run.standing, &*run.news),
            Some(run) => (Standing::Running, &*run.news),
            None => (Standing::Running, ""),
        };
        // A task's role names its maker.
        let other = live.and_then(|run| run.role).filter(|role| *role != WhoseTurn::Maker);
        Self {
            role: other
                .or(task.at_work.map(WhoseTurn::OfTask))
                .unwrap_or(WhoseTurn::Role(task.role)),
            standing,
            is_at_work: standing == Standing::Running,
            label: &task.id,
            title: brief(&task.text),
            news: brief(news),
            run: run.map(|run| &*run.id),
            meters: live.map_or(&[], |run| &run.meters),
        }
    }
}

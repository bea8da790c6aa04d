//! One repository's work, with its plan's tasks and its other runs on the same footing.
//!
//! A task speaks for its runs, so nothing is counted twice.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::Facts;
use super::needs::Need;
use crate::dashboard::glance::{Glance, Meter, brief};
use crate::dashboard::standing::{Standing, Turn};
use crate::model::journal::State;
use crate::plans::report::{RepoView, TaskView};
use crate::plans::state::TaskName;
use crate::plans::{contract, repos};
use crate::sys::files;
use crate::tasks::plan::Status;

const RECENT: usize = 3;
const MAX_RUNS_ON_PAGE: usize = 200;

pub struct Repo<'a> {
    pub place: Link<'a>,
    pub(super) facts: &'a Facts,
    pub(super) plan: Option<&'a RepoView>,
    /// Newest first, which is by falling id.
    runs: Vec<&'a Glance>,
}

/// How a view names a repository, and links to it.
#[derive(Clone, Serialize)]
pub struct Link<'a> {
    pub key: String,
    name: &'a str,
}

#[derive(Serialize)]
pub struct Card<'a> {
    #[serde(flatten)]
    place: Link<'a>,
    pub counts: Counts,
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
    role: Turn,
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
    title: &'a str,
    at: Timestamp,
}

#[derive(Serialize)]
pub struct Page<'a> {
    #[serde(flatten)]
    card: Card<'a>,
    root: Option<&'a Path>,
    needs: Vec<Need<'a>>,
    plan: Option<&'a RepoView>,
    runs: Vec<&'a Glance>,
    older_runs: usize,
    /// The tasks of other repositories that need this one's plan.
    dependants: Vec<String>,
}

impl<'a> Repo<'a> {
    /// The most recently active first.
    pub fn all(facts: &'a Facts) -> Vec<Self> {
        let mut repos = BTreeMap::new();
        let mut homes = HashMap::new();
        for plan in &facts.plans {
            repos.insert(&*plan.root, Self::at(facts, &plan.root, Some(plan)));
            let runs = plan.tasks.iter().filter_map(|task| task.run.as_deref());
            homes.extend(runs.map(|run| (run, &*plan.root)));
        }
        for run in &facts.runs {
            let root = homes.get(&*run.id).copied().unwrap_or(&run.project);
            repos.entry(root).or_insert_with(|| Self::at(facts, root, None)).runs.push(run);
        }
        let mut repos: Vec<_> = repos.into_values().collect();
        // By the latest arming, so that cards do not change places at every pass.
        repos.sort_by_key(|repo| Reverse(repo.runs.first().map(|run| &run.id)));
        repos
    }

    fn at(facts: &'a Facts, root: &'a Path, plan: Option<&'a RepoView>) -> Self {
        let key = files::key(root)[..12].to_owned();
        let folder = root.file_name().unwrap_or(root.as_os_str()).to_str().unwrap_or_default();
        let name = plan.map_or(folder, |plan| &plan.name);
        Self { place: Link { key, name }, facts, plan, runs: Vec::new() }
    }

    pub fn run(&self, id: &str) -> Option<&'a Glance> {
        let found = self.runs.binary_search_by(|run| id.cmp(&run.id));
        found.ok().map(|at| self.runs[at])
    }

    pub(super) fn tasks(&self) -> impl Iterator<Item = &'a TaskView> + use<'a> {
        self.plan.into_iter().flat_map(|plan| &plan.tasks)
    }

    pub(super) fn loose_runs(&self) -> impl Iterator<Item = &'a Glance> {
        self.runs.iter().copied().filter(|run| !run.serves_a_task)
    }

    /// The task at which one of its runs is an attempt.
    pub fn task_of(&self, run: &Glance) -> Option<&'a TaskView> {
        let session = |task: &TaskView| {
            contract::session(&TaskName { repo: task.repo.clone(), id: task.id.clone() })
        };
        self.tasks().find(|task| session(task) == run.session)
    }

    /// Tokens, each sum with the time of its last part. A task's count, as in `status`, has its
    /// planner and its reviewers too. Planning has no time of its own, and takes the latest task's.
    pub fn spending(&self) -> impl Iterator<Item = (Timestamp, u64)> {
        let tasks = self.tasks().filter_map(|task| Some((task.updated?, task.tokens)));
        let of_tasks: u64 = self.tasks().map(|task| task.tokens).sum();
        let planning = self.plan.map(|plan| plan.tokens.saturating_sub(of_tasks));
        let latest = self.tasks().filter_map(|task| task.updated).max();
        let runs = self.loose_runs().filter_map(|run| Some((run.updated, run.tokens?)));
        tasks.chain(latest.zip(planning)).chain(runs)
    }

    /// When each piece of work that we verified was finished.
    pub fn finishes(&self) -> impl Iterator<Item = Timestamp> {
        let tasks = self.tasks().filter(|task| task.verified.is_some());
        let runs = self.loose_runs().filter(|run| run.state == State::Passed);
        tasks.filter_map(|task| task.updated).chain(runs.map(|run| run.updated))
    }

    fn counts(&self) -> Counts {
        let mut counts = Counts { blocked: self.needy_runs().count(), ..Counts::default() };
        for task in self.tasks() {
            *match task.status {
                Status::Pending => &mut counts.pending,
                Status::Running => &mut counts.running,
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
            role: Turn::Planner,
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
            title: &run.title,
            at: run.updated,
        });
        let planned = self.plan.map_or(0, |plan| plan.tokens);
        let spent = self.loose_runs().filter_map(|run| run.tokens);
        Card {
            place: self.place.clone(),
            counts: self.counts(),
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
            plan: self.plan,
            runs: self.runs.iter().copied().take(MAX_RUNS_ON_PAGE).collect(),
            dependants: dependants.unwrap_or_default(),
            older_runs: self.runs.len().saturating_sub(MAX_RUNS_ON_PAGE),
        }
    }
}

impl<'a> Worker<'a> {
    fn on_run(run: &'a Glance) -> Self {
        Self {
            role: run.role.unwrap_or(Turn::Maker),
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
        let other = live.and_then(|run| run.role).filter(|role| *role != Turn::Maker);
        Self {
            role: other.or(task.at_work.map(Turn::OfTask)).unwrap_or(Turn::Role(task.role)),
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

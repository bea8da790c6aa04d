//! One repository's work, with its plan's tasks and its other runs on the same footing.
//!
//! A task speaks for its runs, so nothing is counted twice.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::Facts;
use crate::dashboard::glance::{Glance, Meter, brief};
use crate::model::journal::State;
use crate::plans::report::{RepoView, TaskView};
use crate::sys::files;
use crate::tasks::plan::Status;

const RECENT: usize = 3;
const MAX_RUNS_ON_PAGE: usize = 200;

pub struct Repo<'a> {
    pub place: Place<'a>,
    plan: Option<&'a RepoView>,
    /// Newest first, which is by falling id.
    runs: Vec<&'a Glance>,
}

/// How a view names a repository, and links to it.
#[derive(Clone, Serialize)]
pub struct Place<'a> {
    pub key: String,
    name: &'a str,
}

#[derive(Serialize)]
pub struct Need<'a> {
    repo: Place<'a>,
    standing: &'static str,
    label: &'a str,
    title: String,
    question: &'a str,
    /// The task that takes an answer.
    task: Option<&'a str>,
    run: Option<&'a str>,
    can_disarm: bool,
    pub at: Option<Timestamp>,
}

#[derive(Serialize)]
pub struct Card<'a> {
    #[serde(flatten)]
    place: Place<'a>,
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
    role: &'static str,
    standing: &'static str,
    label: &'a str,
    title: String,
    news: String,
    run: Option<&'a str>,
    meters: &'a [Meter],
}

#[derive(Serialize)]
struct Ending<'a> {
    run: &'a str,
    standing: &'static str,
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
}

impl<'a> Repo<'a> {
    /// The most recently active first.
    pub fn all(facts: &'a Facts) -> Vec<Self> {
        let mut repos = BTreeMap::new();
        let mut homes = HashMap::new();
        for plan in &facts.plans {
            repos.insert(&*plan.root, Self::at(&plan.root, Some(plan)));
            let runs = plan.tasks.iter().filter_map(|task| task.run.as_deref());
            homes.extend(runs.map(|run| (run, &*plan.root)));
        }
        for run in &facts.runs {
            let root = homes.get(&*run.id).copied().unwrap_or(&run.project);
            repos.entry(root).or_insert_with(|| Self::at(root, None)).runs.push(run);
        }
        let mut repos: Vec<_> = repos.into_values().collect();
        // By the latest arming, so that cards do not change places at every pass.
        repos.sort_by_key(|repo| Reverse(repo.runs.first().map(|run| &run.id)));
        repos
    }

    fn at(root: &'a Path, plan: Option<&'a RepoView>) -> Self {
        let key = files::sha256(root.as_os_str().as_encoded_bytes())[..12].to_owned();
        let folder = root.file_name().unwrap_or(root.as_os_str()).to_str().unwrap_or_default();
        let name = plan.map_or(folder, |plan| &plan.name);
        Self { place: Place { key, name }, plan, runs: Vec::new() }
    }

    pub fn run(&self, id: &str) -> Option<&'a Glance> {
        let found = self.runs.binary_search_by(|run| id.cmp(&run.id));
        found.ok().map(|at| self.runs[at])
    }

    fn tasks(&self) -> impl Iterator<Item = &'a TaskView> + use<'a> {
        self.plan.into_iter().flat_map(|plan| &plan.tasks)
    }

    fn loose_runs(&self) -> impl Iterator<Item = &'a Glance> {
        self.runs.iter().copied().filter(|run| !run.serves_a_task)
    }

    /// A failed run stops asking once its session, or its loop, has been armed again.
    fn needy_runs(&self) -> impl Iterator<Item = &'a Glance> {
        let (mut sessions, mut loops) = (HashSet::new(), HashSet::new());
        self.loose_runs().filter(move |run| {
            let is_latest = sessions.insert(&run.session) & loops.insert((&run.name, &run.goal));
            run.is_stranded() || (run.unanswered && is_latest)
        })
    }

    pub fn needs(&self) -> Vec<Need<'a>> {
        let need = |standing, label, title: &str, question| Need {
            repo: self.place.clone(),
            standing,
            label,
            title: brief(title),
            question,
            task: None,
            run: None,
            can_disarm: false,
            at: None,
        };
        let tasks = self.tasks().filter(|task| task.status == Status::Blocked).map(|task| {
            let question = task.question.as_deref().unwrap_or("The plan marks it as blocked.");
            Need {
                task: Some(&task.id),
                run: task.run.as_deref().filter(|id| self.run(id).is_some()),
                at: task.updated,
                ..need("blocked", &task.id, &task.text, question)
            }
        });
        let runs = self.needy_runs().map(|run| Need {
            run: Some(&run.id),
            can_disarm: run.state.is_live(),
            at: Some(run.updated),
            ..need(run.standing, &run.name, &run.goal, &run.news)
        });
        let problem = self.plan.and_then(|plan| plan.problem.as_deref());
        let problem = problem.map(|why| need("broken", "plan", "The plan has a problem", why));
        tasks.chain(runs).chain(problem).collect()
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
            role: "planner",
            standing: "running",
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
            title: &run.goal,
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
        let first_project = self.runs.first().map(|run| &*run.project);
        Page {
            card: self.card(),
            root: self.plan.map(|plan| &*plan.root).or(first_project),
            needs: self.needs(),
            plan: self.plan,
            runs: self.runs.iter().copied().take(MAX_RUNS_ON_PAGE).collect(),
            older_runs: self.runs.len().saturating_sub(MAX_RUNS_ON_PAGE),
        }
    }
}

impl<'a> Worker<'a> {
    fn on_run(run: &'a Glance) -> Self {
        Self {
            role: run.role.unwrap_or("maker"),
            standing: if run.is_at_work() { "running" } else { run.standing },
            label: &run.name,
            title: run.goal.clone(),
            news: brief(&run.news),
            run: Some(&run.id),
            meters: &run.meters,
        }
    }

    fn on_task(task: &'a TaskView, run: Option<&'a Glance>) -> Self {
        let live = run.filter(|run| run.state.is_live());
        let (standing, news) = match live {
            _ if task.interrupted => ("dead", "its worker died; `loophook up` carries on"),
            Some(run) if run.state == State::Paused => ("paused", &*run.news),
            Some(run) => ("running", &*run.news),
            None => ("running", ""),
        };
        // A task's role names its maker.
        let other = live.and_then(|run| run.role).filter(|role| *role != "maker");
        Self {
            role: other.or(task.at_work).unwrap_or(task.role.as_str()),
            standing,
            label: &task.id,
            title: brief(&task.text),
            news: brief(news),
            run: run.map(|run| &*run.id),
            meters: live.map_or(&[], |run| &run.meters),
        }
    }
}

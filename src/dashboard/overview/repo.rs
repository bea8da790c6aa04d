//! One repository's work, with its plan's tasks and its other runs on the same footing.
//!
//! A task speaks for its runs, so nothing is counted twice.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;

use super::facts::Facts;
use crate::dashboard::glance::Glance;
use crate::model::journal::State;
use crate::plans::contract;
use crate::plans::report::{RepoView, TaskView};
use crate::plans::state::TaskName;
use crate::sys::files;

pub struct Repo<'a> {
    pub place: Link<'a>,
    pub(super) facts: &'a Facts,
    pub(super) plan: Option<&'a RepoView>,
    /// Newest first, which is by falling id.
    pub(super) runs: Vec<&'a Glance>,
}

/// How a view names a repository, and links to it.
#[derive(Clone, Serialize)]
pub struct Link<'a> {
    pub key: String,
    name: &'a str,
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

    /// False once its plan has been removed, if the plan's runs are all that is left of it.
    pub(super) fn has_work(&self) -> bool {
        self.plan.is_some() || self.loose_runs().next().is_some()
    }

    pub(super) fn tasks(&self) -> impl Iterator<Item = &'a TaskView> + use<'a> {
        self.plan.into_iter().flat_map(|plan| &plan.tasks)
    }

    pub(super) fn passed_tasks(&self) -> impl Iterator<Item = &'a TaskView> + use<'a> {
        self.tasks().filter(|task| task.standing() == State::Passed.as_str())
    }

    /// The runs that serve no task. Of always-on's turns that have ended, only the last is news.
    pub(super) fn loose_runs(&self) -> impl Iterator<Item = &'a Glance> {
        let last_turn = self.runs.iter().find(|run| run.is_turn).map(|run| &run.id);
        self.runs.iter().copied().filter(move |run| {
            let is_older_turn = run.is_turn && !run.state.is_live() && Some(&run.id) != last_turn;
            !run.serves_a_task && !is_older_turn
        })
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

    /// When each task, and each other run, has passed.
    pub fn finishes(&self) -> impl Iterator<Item = Timestamp> {
        let tasks = self.passed_tasks();
        let runs = self.loose_runs().filter(|run| run.state == State::Passed);
        tasks.filter_map(|task| task.updated).chain(runs.map(|run| run.updated))
    }
}

//! The overview, as a pure function of the facts: what needs a person, and each repository.

mod repo;

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::glance::Glance;
use crate::plans::report::RepoView;
use crate::plans::supervisor::Status;
use repo::{Card, Need};
pub use repo::{Place, Repo};

/// The rest are on their repositories' pages.
const MAX_NEEDS: usize = 30;
const MAX_PROBLEMS: usize = 5;
const DAY: SignedDuration = SignedDuration::from_hours(24);

pub struct Facts {
    pub now: Timestamp,
    /// Newest first.
    pub runs: Vec<Arc<Glance>>,
    pub plans: Vec<RepoView>,
    pub supervisor: Option<Status>,
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Overview<'a> {
    totals: Totals,
    supervisor: Option<Supervisor<'a>>,
    needs: Vec<Need<'a>>,
    repos: Vec<Card<'a>>,
    problems: &'a [String],
}

#[derive(Serialize)]
struct Totals {
    needs: usize,
    running: usize,
    pending: usize,
    /// In the last 24 hours.
    done: usize,
    /// Of the runs that were active in the last 24 hours.
    tokens: u64,
}

#[derive(Serialize)]
struct Supervisor<'a> {
    /// `running`, `idle`, `stopped` or `dead`.
    standing: &'static str,
    ended: Option<&'a str>,
    used: u64,
    budget: Option<u64>,
    deadline: Timestamp,
}

pub fn of(facts: &Facts) -> Overview<'_> {
    let repos = Repo::all(facts);
    let is_recent = |at: Timestamp| facts.now.duration_since(at) < DAY;
    let supervisor = facts.supervisor.as_ref().map(Supervisor::of);
    let is_supervisor_dead = supervisor.as_ref().is_some_and(|it| it.standing == "dead");

    let mut needs: Vec<_> = repos.iter().flat_map(Repo::needs).collect();
    needs.sort_by_key(|need| Reverse(need.at));
    let mut cards: Vec<_> = repos.iter().map(Repo::card).collect();
    cards.sort_by_key(|card| Reverse((card.counts.running > 0, card.counts.blocked > 0)));

    let recent_runs = facts.runs.iter().filter(|run| is_recent(run.updated));
    let totals = Totals {
        needs: needs.len() + usize::from(is_supervisor_dead),
        running: cards.iter().map(|card| card.counts.running).sum(),
        pending: cards.iter().map(|card| card.counts.pending).sum(),
        done: repos.iter().flat_map(Repo::finishes).filter(|at| is_recent(*at)).count(),
        tokens: recent_runs.filter_map(|run| run.tokens).fold(0, u64::saturating_add),
    };
    needs.truncate(MAX_NEEDS);
    let problems = &facts.problems[..facts.problems.len().min(MAX_PROBLEMS)];
    Overview { totals, supervisor, needs, repos: cards, problems }
}

impl<'a> Supervisor<'a> {
    fn of(Status { alive, record, .. }: &'a Status) -> Self {
        let standing = match (alive, &record.ended) {
            (true, _) if record.idle => "idle",
            (true, _) => "running",
            // One that is starting has its record before it has a process.
            (false, None) if record.pid != 0 => "dead",
            (false, _) => "stopped",
        };
        Self {
            standing,
            ended: record.ended.as_deref(),
            used: record.used,
            budget: record.limits.budget,
            deadline: record.limits.deadline,
        }
    }
}

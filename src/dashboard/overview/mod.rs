//! The overview, as a pure function of the facts: what needs a person, and each repository.

mod card;
mod facts;
mod needs;
mod repo;

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::standing::Standing;
use crate::plans::report::TaskView;
use crate::plans::supervisor::SupervisorStatus;
use card::Card;
pub use card::Task;
pub use facts::Facts;
use needs::Need;
pub use repo::{Link, Repo};

/// The rest are on their repositories' pages.
const MAX_NEEDS: usize = 30;
const MAX_PROBLEMS: usize = 5;
const DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Serialize)]
pub struct Overview<'a> {
    totals: Totals,
    supervisor: Option<Supervisor<'a>>,
    needs: Vec<Need<'a>>,
    reports: Vec<Need<'a>>,
    repos: Vec<Card<'a>>,
    problems: &'a [String],
}

#[derive(Serialize)]
struct Totals {
    needs: usize,
    reports: usize,
    stale: usize,
    running: usize,
    pending: usize,
    /// In the last 24 hours.
    done: usize,
    /// Of the runs and tasks that were active in the last 24 hours.
    tokens: u64,
}

#[derive(Serialize)]
struct Supervisor<'a> {
    standing: Standing,
    is_alive: bool,
    needs_you: bool,
    ended: Option<&'a str>,
    used: u64,
    budget: Option<u64>,
    deadline: Timestamp,
}

pub fn of(facts: &Facts) -> Overview<'_> {
    let repos = Repo::all(facts);
    let is_recent = |at: Timestamp| facts.now.duration_since(at) < DAY;
    let supervisor = facts.supervisor.as_ref().map(|status| Supervisor::of(status, facts));
    let supervisor_needs_you = supervisor.as_ref().is_some_and(|supervisor| supervisor.needs_you);

    let mut needs: Vec<_> = repos.iter().flat_map(Repo::needs).collect();
    needs.sort_by_key(|need| Reverse(need.at));
    let mut reports: Vec<_> = repos.iter().flat_map(Repo::reports).collect();
    reports.sort_by_key(|report| Reverse(report.at));
    let mut cards: Vec<_> = repos.iter().filter(|repo| repo.has_work()).map(Repo::card).collect();
    cards.sort_by_key(|card| Reverse((card.counts.running > 0, card.counts.blocked > 0)));

    let spent = repos.iter().flat_map(Repo::spending).filter(|(at, _)| is_recent(*at));
    let totals = Totals {
        needs: needs.len() + usize::from(supervisor_needs_you),
        reports: reports.len(),
        stale: facts.runs.iter().filter(|run| run.is_stale).count(),
        running: cards.iter().map(|card| card.counts.running).sum(),
        pending: cards.iter().map(|card| card.counts.pending).sum(),
        done: repos.iter().flat_map(Repo::finishes).filter(|at| is_recent(*at)).count(),
        tokens: spent.map(|(_, tokens)| tokens).fold(0, u64::saturating_add),
    };
    needs.truncate(MAX_NEEDS);
    reports.truncate(MAX_NEEDS);
    let problems = &facts.problems[..facts.problems.len().min(MAX_PROBLEMS)];
    Overview { totals, supervisor, needs, reports, repos: cards, problems }
}

impl<'a> Supervisor<'a> {
    fn of(SupervisorStatus { alive, record, .. }: &'a SupervisorStatus, facts: &Facts) -> Self {
        let standing = match (alive, &record.ended) {
            (true, _) if record.idle => Standing::Idle,
            (true, _) => Standing::Running,
            // One that is starting has its record before it has a process.
            (false, None) if record.pid != 0 => Standing::Dead,
            (false, _) if record.failed => Standing::Failed,
            (false, _) => Standing::Stopped,
        };
        let mut tasks = facts.plans.iter().flat_map(|plan| &plan.tasks);
        let has_left_work = standing == Standing::Stopped
            && record.has_reached_a_limit()
            && tasks.any(TaskView::is_ready);
        Self {
            standing,
            is_alive: *alive,
            needs_you: (has_left_work || matches!(standing, Standing::Dead | Standing::Failed))
                && !facts.dismissed.has_supervisor(record),
            ended: record.ended.as_deref(),
            used: record.used,
            budget: record.limits.budget,
            deadline: record.limits.deadline,
        }
    }
}

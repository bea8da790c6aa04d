//! The plans as data, for `--json` and the dashboard.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::model::snapshots::Diffstat;
use crate::plans::branch::PLAN_BRANCH;
use crate::plans::schedule::Finished;
use crate::plans::state::{self, Plan, Published, Stage, Task, Verified};
use crate::store::settings::{Settings, VerifyMode};
use crate::sys::files::Lock;
use crate::tasks::plan::{Role, Status};

#[derive(Clone, Debug, Serialize)]
pub struct RepoView {
    pub name: String,
    pub root: PathBuf,
    /// Where verified work goes. `None` when tasks work in place.
    pub branch: Option<&'static str>,
    pub verify_mode: VerifyMode,
    pub tokens: u64,
    /// Why its tasks do not start.
    pub problem: Option<String>,
    /// The commands of some finished tasks have not been run on the latest work.
    pub owes_recheck: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<Published>,
    pub trusted: bool,
    /// The planner is writing the next phase.
    pub planning: bool,
    pub rounds: u32,
    /// Why the planner adds no more.
    pub closed: Option<String>,
    pub tasks: Vec<TaskView>,
}

#[derive(Clone, Debug, Serialize)]
pub struct TaskView {
    pub repo: String,
    pub id: String,
    /// `running` only while some process is at work on it.
    pub status: Status,
    pub text: String,
    pub acceptance: String,
    pub role: Role,
    /// Who is at work on it: its role, `planner` or `merge`.
    pub at_work: Option<&'static str>,
    /// Its worker died. It counts as pending, and goes on where it was.
    pub interrupted: bool,
    /// The unfinished tasks that it depends on, as `repo:id`.
    pub waits_for: Vec<String>,
    pub question: Option<String>,
    pub run: Option<String>,
    /// The agent CLI's own id of its session.
    pub session: Option<String>,
    pub verified: Option<Verified>,
    pub tokens: u64,
    /// In US dollars, where the provider says.
    pub cost: Option<f64>,
    pub diffstat: Option<Diffstat>,
    /// The tests that fail without its work and pass with it.
    pub shown: Vec<String>,
    /// What its agents and the planner decided alone.
    pub decisions: Vec<String>,
    /// The reasons for which a person has rejected earlier work, oldest first.
    pub rejections: Vec<String>,
    /// The last of them is about the work of `run`.
    pub is_rejected: bool,
    /// Why it needs a review.
    pub concerns: Vec<String>,
    /// The files that were kept out of its commit.
    pub left_out: Vec<String>,
    /// Its agent's last words.
    pub said: Option<String>,
    /// It is blocked, or it needs a review and the user has not merged it.
    pub needs_person: bool,
    pub updated: Option<Timestamp>,
}

/// Every registered repository. It reads one file for each, and starts no process.
pub fn listing() -> Result<Vec<RepoView>> {
    let plans = Plan::all()?;
    let global = Settings::global()?;
    let finished = Finished::among(&plans);
    let view = |plan: &Plan| {
        let settings = global.for_plan(plan);
        Ok(RepoView {
            name: plan.name.clone(),
            root: plan.root.clone(),
            branch: (!settings.works_in_place()).then_some(PLAN_BRANCH),
            verify_mode: settings.mode(),
            tokens: plan.planning_tokens + plan.tasks.iter().map(|task| task.tokens).sum::<u64>(),
            problem: (plan.problem.clone().or_else(|| plan.distrust()))
                .or_else(|| plan.left_out.as_ref().map(|why| format!("it is left out: {why}")))
                .or_else(|| plan.setback.clone()),
            owes_recheck: plan.owes_recheck,
            pull_request: if settings.opens_pr() { plan.pull_request.clone() } else { None },
            trusted: plan.is_trusted(),
            planning: Lock::is_held(&state::planner_lock(&plan.name)?),
            rounds: plan.rounds,
            closed: plan.closed.clone(),
            tasks: plan.tasks.iter().map(|task| TaskView::of(plan, task, &finished)).collect(),
        })
    };
    plans.iter().map(view).collect()
}

impl TaskView {
    fn of(plan: &Plan, task: &Task, finished: &Finished) -> Self {
        let is_claimed = || plan.name_of(task).lock_file().is_ok_and(|path| Lock::is_held(&path));
        let interrupted = task.status == Status::Running && !is_claimed();
        let status = if interrupted { Status::Pending } else { task.status };
        let waits_for = plan.prerequisites(task).filter(|name| !finished.contains(name));
        Self {
            repo: plan.name.clone(),
            id: task.id.clone(),
            status,
            text: task.text.clone(),
            acceptance: task.acceptance.clone(),
            role: task.role,
            at_work: (status == Status::Running).then_some(match task.stage {
                Stage::Start | Stage::Work => task.role.as_str(),
                Stage::Consult => "planner",
                Stage::Merge(_) => "merge",
            }),
            interrupted,
            waits_for: waits_for.map(|name| name.to_string()).collect(),
            question: if status == Status::Blocked { task.question.clone() } else { None },
            run: task.run.clone(),
            session: task.conversation.as_ref().map(|conversation| conversation.id.clone()),
            verified: task.verified(),
            tokens: task.tokens,
            cost: if task.cost > 0.0 { Some(task.cost) } else { None },
            diffstat: task.account.diffstat,
            shown: task.account.shown.clone(),
            decisions: task.decisions.clone(),
            rejections: task.rejections.iter().map(|rejection| rejection.reason.clone()).collect(),
            is_rejected: task.is_latest_rejected(),
            concerns: task.account.concerns.clone(),
            left_out: task.account.left_out.clone(),
            said: task.account.said.clone(),
            needs_person: status == Status::Blocked
                || task.awaits_review() && !task.account.is_taken,
            updated: task.updated,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.status == Status::Pending && self.waits_for.is_empty()
    }

    /// Its status, or for finished work its ending, in the word that a run has for that.
    pub fn standing(&self) -> &'static str {
        self.verified.map_or(self.status.as_str(), Verified::ending)
    }

    /// What its passing rests on, unless that is a command.
    pub fn ground(&self) -> Option<&'static str> {
        self.verified.and_then(Verified::ground)
    }
}

impl RepoView {
    /// Every task is done, and no pull request is owed.
    pub fn is_done(&self) -> bool {
        self.tasks.iter().all(|task| task.status == Status::Done)
            && !matches!(self.pull_request, Some(Published::Error(_)))
    }
}

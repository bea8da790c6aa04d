//! The plans as people see them: for `status`, `plan list` and the dashboard.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::schedule::Finished;
use super::settings::{Settings, VerifyMode};
use super::state::{self, Plan, Stage, Task, Verified};
use crate::plans::branch::PLAN_BRANCH;
use crate::syntax::text::{clip, count, one_line, shell_word};
use crate::sys::files::Lock;
use crate::tasks::plan::{Acceptance, Role, Status};

#[derive(Clone, Debug, Serialize)]
pub struct RepoView {
    pub name: String,
    pub root: PathBuf,
    /// Where verified work goes. `None` when tasks work in place.
    pub branch: Option<&'static str>,
    pub verify_mode: VerifyMode,
    pub tokens: u64,
    pub problem: Option<String>,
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
    pub updated: Option<Timestamp>,
}

/// Every registered repository. It reads one file for each, and starts no process.
pub fn listing() -> Result<Vec<RepoView>> {
    let (plans, global) = (Plan::all()?, Settings::global()?);
    let finished = Finished::among(&plans);
    let view = |plan: &Plan| {
        let settings = global.for_plan(plan);
        Ok(RepoView {
            name: plan.name.clone(),
            root: plan.root.clone(),
            branch: (!settings.works_in_place()).then_some(PLAN_BRANCH),
            verify_mode: settings.mode(),
            tokens: plan.planning_tokens + plan.tasks.iter().map(|task| task.tokens).sum::<u64>(),
            problem: plan.problem.clone().or_else(|| plan.distrust()),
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
            question: task.question.clone().filter(|_| status == Status::Blocked),
            run: task.run.clone(),
            session: task.conversation.as_ref().map(|conversation| conversation.id.clone()),
            verified: task.verified,
            tokens: task.tokens,
            updated: task.updated,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.status == Status::Pending && self.waits_for.is_empty()
    }

    /// Its status, or for finished work how it was verified.
    fn standing(&self) -> &'static str {
        self.verified.map_or(self.status.as_str(), Verified::as_str)
    }

    fn lines(&self, id_width: usize) -> String {
        let Self { repo, id, .. } = self;
        let line = format!("  {:<8} {id:<id_width$}  {}", self.standing(), clip(&self.text, 70));
        match (&self.question, self.at_work) {
            (Some(question), _) => {
                let name = shell_word(&format!("{repo}:{id}"));
                let question = one_line(question);
                format!("{line}\n    {question}\n    loophook plan answer {name} \"…\"")
            }
            (_, Some(worker)) => format!("{line} ({worker})"),
            _ if self.status == Status::Done => line,
            _ if !self.waits_for.is_empty() => {
                format!("{line} (after {})", self.waits_for.join(", "))
            }
            _ if Acceptance::read(&self.acceptance).needs_review => {
                format!("{line} (needs a review)")
            }
            _ => line,
        }
    }
}

impl RepoView {
    pub fn is_done(&self) -> bool {
        self.tasks.iter().all(|task| task.status == Status::Done)
    }

    /// The counts, the tokens and the branch.
    pub fn headline(&self) -> String {
        let mut facts = Vec::new();
        for standing in
            ["needs-review", "proven", "reviewed", "done", "blocked", "running", "pending"]
        {
            let tasks = self.tasks.iter().filter(|task| task.standing() == standing).count();
            facts.extend((tasks > 0).then(|| format!("{tasks} {standing}")));
        }
        if facts.is_empty() {
            facts.push("no tasks".to_owned());
        }
        let place = self.branch.map_or("in place".to_owned(), |branch| format!("branch {branch}"));
        format!("{}: {}; {}; {place}", self.name, facts.join(", "), count(self.tokens, "token"))
    }

    /// The morning report. Unless `in_full`, pending tasks and old work are only counted.
    pub fn report(&self, in_full: bool) -> String {
        const RECENT: usize = 20;
        let mut lines = vec![self.headline()];
        lines.extend(self.problem.iter().map(|problem| format!("  problem: {problem}")));
        let older =
            self.tasks.iter().filter(|task| task.verified.is_some()).count().saturating_sub(RECENT);
        let mut seen = 0;
        let shown = self.tasks.iter().filter(|task| {
            seen += usize::from(task.verified.is_some());
            let is_recent = task.verified.is_some() && seen > older;
            in_full || is_recent || matches!(task.status, Status::Blocked | Status::Running)
        });
        let id_width = self.tasks.iter().map(|task| task.id.chars().count()).max().unwrap_or(0);
        lines.extend(shown.map(|task| task.lines(id_width)));
        lines.extend(self.planning.then(|| "  the planner is writing the next phase".to_owned()));
        lines.extend(self.closed.iter().map(|why| format!("  no next phase: {}", one_line(why))));
        lines.join("\n")
    }
}

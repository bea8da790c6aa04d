//! The plans as people see them: for `status`, `plan list` and the dashboard.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::schedule::Finished;
use super::state::{self, Plan, Published, Stage, Task, Verified};
use super::supervisor;
use crate::model::snapshots::Diffstat;
use crate::plans::branch::PLAN_BRANCH;
use crate::report::view::View;
use crate::report::{digest, files};
use crate::store::runs::Run;
use crate::store::settings::{Settings, VerifyMode};
use crate::syntax::text::{clip, count, one_line, shell_word, some_of};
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

/// The report of every repository. Those that need a person come first, and before them a
/// supervisor that has stopped with work that could start.
pub fn morning(repos: &[RepoView], supervisor: Option<&supervisor::SupervisorStatus>) -> String {
    let mut repos: Vec<_> = repos.iter().collect();
    repos.sort_by_key(|repo| {
        (repo.tasks.iter().map(TaskView::rank).min().unwrap_or(CALM), repo.problem.is_none())
    });
    let mut lines: Vec<_> = repos.iter().map(|repo| repo.report(false)).collect();
    let Some(supervisor) = supervisor else { return lines.join("\n") };
    let tasks = || repos.iter().flat_map(|repo| &repo.tasks);
    if !supervisor.alive && tasks().any(TaskView::is_ready) {
        let left = tasks().filter(|task| task.status == Status::Pending).count();
        let advice =
            format!("needs you: {} left, which `loophook up` takes up", count(left, "task"));
        lines.splice(..0, [supervisor.line(), advice]);
    } else {
        lines.push(supervisor.line());
    }
    lines.join("\n")
}

/// The [`TaskView::rank`] of a task that needs nobody.
const CALM: u8 = 2;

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
            cost: Some(task.cost).filter(|cost| *cost > 0.0),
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

    fn rank(&self) -> u8 {
        if self.needs_person { u8::from(self.status == Status::Blocked) } else { CALM }
    }

    /// What a person is to look at, and the command with which they reply.
    fn for_person(&self) -> Vec<String> {
        let name = shell_word(&format!("{}:{}", self.repo, self.id));
        match &self.question {
            Some(question) => vec![question.clone(), format!("loophook plan answer {name} \"…\"")],
            None if self.needs_person => {
                let concerns =
                    self.concerns.iter().take(5).map(|concern| format!("look at: {concern}"));
                concerns
                    .chain([format!("merge it, or: loophook plan reject {name} \"…\"")])
                    .collect()
            }
            None => Vec::new(),
        }
    }

    /// What its run's review says, and what only the plan knows.
    fn facts(&self) -> Vec<String> {
        let run = match &self.run {
            Some(id) if self.status != Status::Running => Run::open(id).ok(),
            _ => None,
        };
        let mut review = run.as_ref().map(|run| View::of(run).review_from_journal());
        let mut facts = Vec::new();
        let mut decisions: Vec<_> = self.decisions.iter().collect();
        if let Some(review) = &mut review {
            // The files that were left out get a shorter line below.
            if let Some(path) = self.left_out.first() {
                review.remarks.warnings.retain(|warning| !warning.contains(path));
            }
            facts.extend(digest::remarks(review));
            let remarks = &review.remarks;
            decisions.retain(|decision| {
                !remarks.decisions.contains(decision)
                    && !remarks.declared.contains(&decision.as_str())
            });
        } else {
            facts.extend(self.said.iter().map(|said| format!("the agent said: {said}")));
        }
        for reason in &self.rejections {
            facts.push(format!("you rejected earlier work: {}", clip(reason, 400)));
        }
        facts.extend(decisions.iter().take(10).map(|decision| format!("decided: {decision}")));
        facts.extend(review.iter().filter_map(|review| review.unprotected.sentence.clone()));
        for (label, names) in [("shown by", &self.shown), ("left out", &self.left_out)] {
            if !names.is_empty() {
                facts.push(format!("{label}: {}", some_of(names, 5)));
            }
        }
        if self.tokens > 0 || self.diffstat.is_some() {
            let size = self.diffstat.map(|size| files::size(size) + "; ").unwrap_or_default();
            let cost = self.cost.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
            facts.push(format!("{size}{}{cost}", count(self.tokens, "token")));
        }
        facts
    }

    fn line(&self, width: usize, id_width: usize) -> String {
        let text = clip(&self.text, 70);
        let line = format!("  {:<width$} {:<id_width$}  {text}", self.standing(), self.id);
        match (&self.question, self.at_work) {
            (Some(_), _) => line,
            (_, Some(worker)) => format!("{line} ({worker})"),
            _ if self.status == Status::Done => match self.ground() {
                Some(ground) => format!("{line} ({ground})"),
                None => line,
            },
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

impl fmt::Display for Published {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => write!(f, "pull request {url}"),
            Self::Error(why) => write!(f, "no pull request: {}", one_line(why)),
        }
    }
}

impl RepoView {
    /// Every task is done, and no pull request is owed.
    pub fn is_done(&self) -> bool {
        self.tasks.iter().all(|task| task.status == Status::Done)
            && !matches!(self.pull_request, Some(Published::Error(_)))
    }

    /// The counts, the tokens and the branch.
    pub fn headline(&self) -> String {
        let mut facts = Vec::new();
        for standing in ["needs-review", "passed", "done", "blocked", "running", "pending"] {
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
        lines.extend(self.pull_request.iter().map(|outcome| format!("  {outcome}")));
        let older =
            self.tasks.iter().filter(|task| task.verified.is_some()).count().saturating_sub(RECENT);
        let mut seen = 0;
        let shown = self.tasks.iter().filter(|task| {
            seen += usize::from(task.verified.is_some());
            let is_recent = task.verified.is_some() && seen > older;
            in_full || is_recent || task.needs_person || task.status == Status::Running
        });
        let id_width = self.tasks.iter().map(|task| task.id.chars().count()).max().unwrap_or(0);
        let mut shown: Vec<_> = shown.collect();
        if !in_full {
            shown.sort_by_key(|task| task.rank());
        }
        let width = shown.iter().map(|task| task.standing().len()).fold(8, usize::max);
        for task in shown {
            lines.push(task.line(width, id_width));
            let mut details = task.for_person();
            if !in_full {
                details.extend(task.facts());
            }
            lines.extend(details.iter().map(|detail| format!("    {}", one_line(detail))));
        }
        lines.extend(
            self.owes_recheck.then(|| {
                "  some finished tasks are yet to be checked on the latest work".to_owned()
            }),
        );
        lines.extend(self.planning.then(|| "  the planner is writing the next phase".to_owned()));
        lines.extend(self.closed.iter().map(|why| format!("  no next phase: {}", one_line(why))));
        lines.join("\n")
    }
}

//! The plans as text, for `status`, `plan list` and the morning after `up`.

use std::fmt;

use super::view::{RepoView, TaskView};
use crate::plans::state::Published;
use crate::plans::supervisor;
use crate::report::view::View;
use crate::report::{digest, files};
use crate::store::runs::Run;
use crate::syntax::text::{clip, count, one_line, shell_word, some_of};
use crate::tasks::plan::{Acceptance, Status};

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

impl TaskView {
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
    /// The counts, the tokens and the branch.
    pub fn headline(&self) -> String {
        let mut facts = Vec::new();
        for standing in ["needs-review", "passed", "done", "blocked", "running", "pending"] {
            let tasks = self.tasks.iter().filter(|task| task.standing() == standing).count();
            if tasks > 0 {
                facts.push(format!("{tasks} {standing}"));
            }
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
        if self.owes_recheck {
            lines.push("  some finished tasks are yet to be checked on the latest work".to_owned());
        }
        if self.planning {
            lines.push("  the planner is writing the next phase".to_owned());
        }
        lines.extend(self.closed.iter().map(|why| format!("  no next phase: {}", one_line(why))));
        lines.join("\n")
    }
}

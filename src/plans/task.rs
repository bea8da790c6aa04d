//! One task of a plan, and the one place that says whether it is done.
//!
//! A task is done when its status says so. Only the methods here make it done or take that back,
//! so how it was verified cannot disagree with its status. A cell that says `done` and a commit
//! that names the task are inputs, through [`Task::follow_cell`] and [`Task::finish`].

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::account::{Account, Verified};
use crate::agent::Conversation;
use crate::model::journal::State;
use crate::store::runs::Run;
use crate::sys::files;
use crate::tasks::plan::{Role, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Task {
    pub id: String,
    pub text: String,
    pub acceptance: String,
    pub role: Role,
    pub depends_on: Vec<TaskName>,
    /// Relative to the repository.
    pub file: String,
    pub line: usize,
    /// Why it cannot be run as it is written. Its row is left alone until that is mended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,

    pub status: Status,
    pub stage: Stage,
    /// Runs armed for it.
    pub attempts: u32,
    /// The latest of them.
    pub run: Option<String>,
    /// The agent's session, which the next attempt carries on.
    pub conversation: Option<Conversation>,
    /// The commit on which the work on its branch is built.
    pub base: Option<String>,
    pub tokens: u64,
    /// In US dollars, where the provider says.
    pub cost: f64,
    pub account: Account,
    /// What its agents and the planner have decided alone.
    pub decisions: Vec<String>,
    #[serde(flatten)]
    pub completion: Completion,
    pub question: Option<String>,
    /// Answers, decisions and failed merges, for every later attempt to read.
    pub notes: Vec<String>,
    /// Oldest first.
    pub rejections: Vec<Rejection>,
    pub consultations: u32,
    pub failed_merges: u32,
    /// The tasks that the planner split off. It waits for them.
    pub parts: Vec<String>,
    pub updated: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rejection {
    pub reason: String,
    /// The run whose work was rejected.
    pub run: Option<String>,
}

/// Opens the note on a failed merge, which means nothing once the task has been merged.
pub const NOT_MERGED: &str = "The work was not merged.";

/// What is known of a task's being done, besides its status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Completion {
    /// `None` for a task that is open, or that a person marked done.
    verified: Option<Verified>,
    /// Its command or its tests have failed since it was merged.
    is_undone: bool,
    /// A person sent it back, and its cell may still say `done`.
    is_rejected: bool,
}

/// The next step of a task. Each is stored before it is taken, and can be taken twice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    #[default]
    Start,
    Work,
    /// The run did not pass; the planner is asked.
    Consult,
    /// The run passed with this commit.
    Merge(String),
}

/// A task in any repository, written `repo:id`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TaskName {
    pub repo: String,
    pub id: String,
}

impl fmt::Display for TaskName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.repo, self.id)
    }
}

/// The id of a task whose file shares its ids with another: `specs/002-pay/tasks/T001`.
pub fn qualified(file: &str, id: &str) -> String {
    format!("{}/{id}", file.rsplit_once('.').map_or(file, |(stem, _)| stem))
}

impl Task {
    /// Whether its file knows it by this id.
    pub fn is_written(&self, id: &str) -> bool {
        self.id.eq_ignore_ascii_case(id) || self.id.eq_ignore_ascii_case(&qualified(&self.file, id))
    }

    /// Tells this task from a later one that reuses its id.
    pub fn digest(&self) -> String {
        files::sha256([&*self.id, &self.text, &self.acceptance].join("\n"))[..12].to_owned()
    }

    /// The digest in its commit, which a later rewording does not change.
    pub fn merged_as(&self) -> String {
        self.account.digest.clone().unwrap_or_else(|| self.digest())
    }

    /// How it was verified, or else its status, with the question of a blocked task.
    pub fn standing(&self) -> String {
        match (self.verified(), &self.question) {
            (Some(verified), _) => verified.ending_with_ground(),
            (None, Some(question)) if self.status == Status::Blocked => {
                format!("blocked: {question}")
            }
            _ => self.status.to_string(),
        }
    }

    /// Its latest run, unless that has been pruned or is on another machine.
    pub fn last_run(&self) -> Option<Run> {
        Run::open(self.run.as_deref()?).ok()
    }

    pub fn has_ended(&self, state: State) -> bool {
        self.last_run().is_some_and(|run| run.record.state == state)
    }

    /// Gives a blocked task a fresh start.
    pub fn release(&mut self) {
        self.status = Status::Pending;
        self.stage = Stage::Start;
        self.question = None;
        self.failed_merges = 0;
    }

    pub fn block(&mut self, question: impl Into<String>) {
        self.status = Status::Blocked;
        self.question = Some(question.into());
    }
}

/// Whether it is done.
impl Task {
    pub fn is_done(&self) -> bool {
        self.status == Status::Done
    }

    /// How loophook verified it. `None` for a task that is open, or that a person marked done.
    pub fn verified(&self) -> Option<Verified> {
        if self.is_done() { self.completion.verified } else { None }
    }

    /// Whether its work is ours and was sound when last tried. Later work must not undo it.
    pub fn is_standing(&self) -> bool {
        self.verified().is_some() && !self.completion.is_undone
    }

    pub fn awaits_review(&self) -> bool {
        self.verified() == Some(Verified::NeedsReview)
    }

    /// Its work is on the plan branch, or in place.
    pub fn finish(&mut self, account: Account) {
        self.status = Status::Done;
        self.completion.verified = account.verdict;
        self.account = account;
        self.stage = Stage::Start;
        self.question = None;
        self.notes.retain(|note| !note.starts_with(NOT_MERGED));
    }

    /// Takes in what its row says. A person may mark an idle task done. But the `done` that we
    /// wrote for work that has since been rejected does not count, until it has been cleared once.
    pub fn follow_cell(&mut self, says_done: bool) {
        let is_idle = matches!(self.status, Status::Pending | Status::Blocked);
        if !says_done {
            self.completion.is_rejected = false;
        } else if is_idle && !self.completion.is_rejected {
            self.status = Status::Done;
            self.question = None;
        }
    }

    /// Its work no longer holds, so a person must look at it.
    pub fn mark_undone(&mut self, concern: &str) {
        if self.is_standing() {
            self.completion.is_undone = true;
            self.ask_review(concern);
        }
    }

    /// Its work may still hold, but a person must look at it.
    pub fn ask_review(&mut self, concern: &str) {
        self.completion.verified = Some(Verified::NeedsReview);
        self.account.is_taken = false;
        self.account.concerns.push(concern.to_owned());
    }

    /// A person has accepted what there was to review.
    pub fn approve(&mut self) {
        self.completion.verified = Some(Verified::Reviewed);
        self.account.verdict = self.completion.verified;
        self.account.concerns.clear();
    }

    /// Makes a finished task pending, with nothing of its work left but the notes.
    pub fn reject(&mut self, reason: &str) {
        self.reopen();
        self.account = Account::default();
        self.decisions.clear();
        self.conversation = None;
        self.rejections.push(Rejection { reason: reason.to_owned(), run: self.run.clone() });
    }

    /// Whether a person has rejected the work of its latest run.
    pub fn is_latest_rejected(&self) -> bool {
        self.rejections.last().is_some_and(|rejection| rejection.run == self.run)
    }

    /// Makes a finished task pending.
    pub fn reopen(&mut self) {
        self.release();
        self.completion = Completion { is_rejected: true, ..Completion::default() };
        self.consultations = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proven() -> Task {
        let mut task = Task::default();
        task.finish(Account { verdict: Some(Verified::Proven), ..Account::default() });
        task
    }

    #[test]
    fn the_cell_of_rejected_work_counts_only_once_it_has_been_cleared() {
        let mut task = proven();
        task.reopen();
        task.follow_cell(true);
        assert!(!task.is_done());
        task.follow_cell(false);
        task.follow_cell(true);
        assert_eq!((task.is_done(), task.verified()), (true, None));
    }

    #[test]
    fn undone_work_awaits_a_review_and_holds_no_later_task_back() {
        let mut task = proven();
        task.mark_undone("its command fails");
        assert!(task.is_done() && task.awaits_review() && !task.is_standing());
        task.approve();
        assert_eq!((task.verified(), task.is_standing()), (Some(Verified::Reviewed), false));
    }
}

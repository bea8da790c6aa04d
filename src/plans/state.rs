//! What we know of each repository's plan: one file a repository, replaced under its lock.
//!
//! The state is the truth and the status cells follow it. Whoever works on a task holds that
//! task's lock, so a `running` task with a free lock was interrupted.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::account::Account;
use super::cells::Addition;
use super::publish::Published;
use super::settings::Settings;
use super::trust::Trust;
use crate::agent::Conversation;
use crate::model::journal::State;
use crate::model::values::words;
use crate::store::{self, runs::Run};
use crate::sys::files::{self, Lock};
use crate::sys::process;
use crate::sys::versioned;
use crate::tasks::plan::{Role, Status};

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub name: String,
    pub root: PathBuf,
    pub settings: Settings,
    /// Those of its `loophook.toml`, as last read.
    pub committed: Settings,
    pub trust: Trust,
    pub tasks: Vec<Task>,
    /// Why the plan's files could not be read or written. The tasks are as last read.
    pub problem: Option<String>,
    /// Why `up` has left it out of this night.
    pub left_out: Option<String>,
    /// Why its last task could not start. That is tried again and again.
    pub setback: Option<String>,
    /// The branch that was checked out at `up`. The plan branch takes in its new commits.
    pub follows: Option<String>,
    /// The commands of some finished tasks have not been run on the latest work.
    pub owes_recheck: bool,
    /// What came of the last try to open or update its pull request.
    pub pull_request: Option<Published>,
    /// Its plan files that git tracks.
    pub tracked: Vec<String>,
    pub additions: Vec<Addition>,
    /// Phases that the planner has added.
    pub rounds: u32,
    /// Why the planner adds no more. New tasks clear it.
    pub closed: Option<String>,
    /// Spent by the planner and the monitor on new phases.
    pub planning_tokens: u64,
}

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
    /// It is done, and its command has failed since.
    pub is_undone: bool,
    /// A person sent it back, and its cell may still say `done`.
    pub is_rejected: bool,
    /// `None` for a task that a person marked done.
    pub verified: Option<Verified>,
    pub question: Option<String>,
    /// Answers, decisions and failed merges, for the next attempt to read.
    pub notes: Vec<String>,
    pub consultations: u32,
    pub failed_merges: u32,
    /// The tasks that the planner split off. It waits for them.
    pub parts: Vec<String>,
    pub updated: Option<Timestamp>,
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

words! {
    pub enum Verified {
        /// Commands showed all of the acceptance, and something that was red is green.
        Proven = "proven",
        /// A checker judged some or all of it.
        Reviewed = "reviewed",
        /// It is merged, and a person has a named thing to look at.
        NeedsReview = "needs-review",
    }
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

/// The folder of all plan state.
pub fn home() -> Result<PathBuf> {
    Ok(store::home()?.join("plans"))
}

/// The folder of one repository's state.
pub fn folder(repo: &str) -> Result<PathBuf> {
    Ok(home()?.join("repos").join(slug(repo)))
}

pub fn state_file(repo: &str) -> Result<PathBuf> {
    Ok(folder(repo)?.join("plan.json"))
}

/// Held while the planner writes the repository's next phase.
pub fn planner_lock(repo: &str) -> Result<PathBuf> {
    Ok(folder(repo)?.join("planner.lock"))
}

/// Gets new content after any plan has changed, so that a watcher reads one file and not all.
pub fn bell() -> Result<PathBuf> {
    Ok(home()?.join("bell"))
}

pub fn ring() -> Result<()> {
    Ok(fs_err::write(bell()?, process::fresh_mark())?)
}

/// A name as one part of a path or of a branch. Different names get different slugs.
pub fn slug(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_plain) {
        return name.to_owned();
    }
    let kept: String = name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
    format!("{kept}_{}", &files::sha256(name)[..8])
}

/// Reads one of the files under [`home`].
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    versioned::read(path, VERSION)
}

pub fn write(path: &Path, content: &impl Serialize) -> Result<()> {
    versioned::write(path, VERSION, content)
}

impl Plan {
    /// The state file of every registered repository, in order.
    pub fn files() -> Result<Vec<PathBuf>> {
        let folders = files::if_present(fs_err::read_dir(home()?.join("repos")))?;
        let mut paths: Vec<_> =
            folders.into_iter().flatten().flatten().map(|f| f.path().join("plan.json")).collect();
        paths.sort();
        Ok(paths)
    }

    pub fn all() -> Result<Vec<Self>> {
        Self::files()?.iter().filter_map(|path| read(path).transpose()).collect()
    }

    pub fn load(repo: &str) -> Result<Self> {
        read(&state_file(repo)?)?.with_context(|| format!("no plan is registered as `{repo}`"))
    }

    pub fn store(&self) -> Result<()> {
        write(&state_file(&self.name)?, self)?;
        ring()
    }

    pub fn lock(repo: &str) -> Result<Lock> {
        Lock::acquire(&home()?.join("locks").join(slug(repo)))
    }

    /// Changes a plan under its lock, and brings its status cells up to date.
    pub fn update<T>(repo: &str, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let _lock = Self::lock(repo)?;
        let before = Self::load(repo)?;
        let mut plan = before.clone();
        let result = change(&mut plan)?;
        if plan != before {
            plan.store()?;
        }
        // Other cells may hold a person's edit that has not been ingested yet.
        let has_moved =
            |task: &Task| before.task(&task.id).is_some_and(|old| old.status != task.status);
        if plan.tasks.iter().any(has_moved)
            && let Err(error) = plan.write_cells(has_moved)
        {
            plan.problem = Some(format!("{error:#}"));
            plan.store()?;
        }
        Ok(result)
    }

    /// The files that the tasks came from, in order.
    pub fn source_files(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> = self.tasks.iter().map(|task| &task.file).collect();
        paths.dedup();
        paths.into_iter().map(|path| self.root.join(path)).collect()
    }

    pub fn task(&self, id: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.id.eq_ignore_ascii_case(id))
    }

    pub fn running(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| task.status == Status::Running)
    }

    /// `file:line` of a task's row.
    pub fn place_of(&self, task: &Task) -> String {
        format!("{}:{}", self.root.join(&task.file).display(), task.line)
    }

    pub fn name_of(&self, task: &Task) -> TaskName {
        TaskName { repo: self.name.clone(), id: task.id.clone() }
    }

    /// Everything that must be done before this task can start.
    pub fn prerequisites<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = TaskName> + 'a {
        let parts = task.parts.iter().filter_map(|id| self.task(id)).map(|part| self.name_of(part));
        task.depends_on.iter().cloned().chain(parts)
    }

    /// The other repositories that a task depends on.
    pub fn neighbours(&self, task: &Task) -> Vec<PathBuf> {
        let others = task.depends_on.iter().filter(|other| other.repo != self.name);
        others.filter_map(|other| Some(Self::load(&other.repo).ok()?.root)).collect()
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
        match (self.verified, &self.question) {
            (Some(verified), _) => verified.to_string(),
            (None, Some(question)) if self.status == Status::Blocked => {
                format!("blocked: {question}")
            }
            _ => self.status.to_string(),
        }
    }

    pub fn has_ended(&self, state: State) -> bool {
        self.run.iter().flat_map(|id| Run::open(id)).any(|run| run.record.state == state)
    }

    /// Gives a blocked task a fresh start.
    pub fn release(&mut self) {
        (self.status, self.stage, self.question) = (Status::Pending, Stage::Start, None);
        self.failed_merges = 0;
    }

    /// Makes a finished task pending.
    pub fn reopen(&mut self) {
        self.release();
        (self.verified, self.is_undone, self.is_rejected) = (None, false, true);
        self.consultations = 0;
    }
}

impl TaskName {
    /// Held by whoever works on the task.
    pub fn lock_file(&self) -> Result<PathBuf> {
        Ok(folder(&self.repo)?.join("locks").join(slug(&self.id)))
    }

    /// Changes the task, and returns it as it then is.
    pub fn update(&self, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<Task> {
        Plan::update(&self.repo, |plan| {
            let task = plan.tasks.iter_mut().find(|task| task.id.eq_ignore_ascii_case(&self.id));
            let task = task.with_context(|| format!("there is no task {self}"))?;
            change(task)?;
            task.updated = Some(Timestamp::now());
            Ok(task.clone())
        })
    }
}

//! What we know of each repository's plan: one file a repository, replaced under its lock.
//!
//! Whoever works on a task holds that task's lock, so a `running` task with a free lock was
//! interrupted.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use super::account::Verified;
pub use super::task::{Stage, Task, TaskName, qualified};
use crate::deliver::branch::slug;
use crate::store;
use crate::store::settings::Settings;
use crate::sys::files::{self, Lock};
use crate::sys::{process, versioned};
use crate::tasks::plan::Status;

const VERSION: u32 = 2;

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

/// A section of the planner's that the checkout's file does not have yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Addition {
    pub file: String,
    pub first_id: String,
    pub text: String,
}

/// What came of a try to open or update a pull request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Published {
    Url(String),
    Error(String),
}

/// Whether the commands in a repository's files may run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    /// The user works on it or named it, or the first release registered it.
    #[default]
    Own,
    Withheld,
    /// The digest of each command that a person has allowed.
    Given(BTreeSet<String>),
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
        let mut paths: Vec<_> = folders
            .into_iter()
            .flatten()
            .flatten()
            .map(|folder| folder.path().join("plan.json"))
            .collect();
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

impl TaskName {
    /// Held by whoever works on the task.
    pub fn lock_file(&self) -> Result<PathBuf> {
        Ok(folder(&self.repo)?.join("locks").join(slug(&self.id)))
    }
}

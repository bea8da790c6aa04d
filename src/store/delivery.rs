//! Where the work of a `run --worktree` goes, and how far it has come.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::runs::Run;
use crate::model::journal::State;
use crate::sys::versioned;

const FILE: &str = "delivery.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    /// The top of the user's checkout.
    pub checkout: PathBuf,
    pub worktree: PathBuf,
    pub branch: String,
    /// The branch as this run last saw it.
    pub tip: Option<String>,
    /// What the worktree began with: the user's HEAD, and the earlier work that passed.
    pub base: String,
    /// Those of the run's commit.
    pub parents: Vec<String>,
    /// The base has earlier work.
    pub builds_on: bool,
    /// The branch has work that HEAD lacked.
    pub has_work: bool,
    /// The run took up work that had not passed.
    pub takes_up: bool,
    pub wants_pr: bool,
    /// The ending for which the work was committed. An approval changes the ending.
    pub committed: Option<State>,
    pub published: Option<State>,
    pub pull_request: Option<String>,
}

impl Delivery {
    /// `None` for a run in the user's own folder.
    pub fn of(run: &Run) -> Result<Option<Self>> {
        versioned::read(&run.folder.join(FILE), VERSION)
    }

    pub fn save(&self, run: &Run) -> Result<()> {
        versioned::write(&run.folder.join(FILE), VERSION, self)
    }

    /// The branch, if there is anything on it to merge.
    pub fn offered(&self) -> Option<&str> {
        self.has_work.then_some(&*self.branch)
    }

    pub fn is_owed(&self, state: State) -> bool {
        self.committed != Some(state)
            || (self.wants_pr && self.has_work && self.published != Some(state))
    }
}

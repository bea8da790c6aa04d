//! Who has changed what in a run's work tree. Each worktree of a run has one such file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::commits::History;
use crate::store::{self, runs::Run};
use crate::sys::files::{self, Lock};
use crate::sys::versioned;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Authorship {
    /// The work tree when we last looked. Whatever differs from it is yet to be attributed.
    pub seen: String,
    pub seen_at: Timestamp,
    /// The run is paused or blocked, so a change is the agent's only if one of its calls made it.
    pub is_agent_away: bool,
    /// `None` unless the run's session has called a tool in this turn, with the agent away.
    pub calls_in_pause: Option<OpenCalls>,
    /// The work tree at the last pause or ending.
    pub left_by_agent: Option<String>,
    /// `None` outside a repository.
    pub history: Option<History>,
    /// The ids of the other runs that work in this checkout.
    pub neighbours: Vec<String>,
    /// By session, the file that a session with no armed run has said that it is about to write.
    pub announced: BTreeMap<String, Announcement>,
    pub steps: Vec<Attribution>,
    /// The base on which the checks last ran.
    pub measured: String,
    /// Others have changed files since then.
    pub are_results_outdated: bool,
}

/// The tool calls of the run's own session that may still change files.
#[derive(Default, Serialize, Deserialize)]
pub struct OpenCalls {
    /// The files that it has said it will write and that have yet to change, from the top.
    pub files: BTreeSet<String>,
    /// Its last call was a command, which may change any file.
    pub is_running: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Announcement {
    /// From the top.
    pub path: String,
    pub at: Timestamp,
}

/// One change to some files, as two trees of the run's snapshots.
#[derive(Serialize, Deserialize)]
pub struct Attribution {
    pub author: Author,
    pub from: String,
    pub to: String,
    /// The names of the files in those trees.
    pub paths: Vec<String>,
    /// Those of the paths whose change has yet to join the base.
    pub waiting: Vec<String>,
    /// The base just before the change joined it.
    pub base_before: Option<String>,
    /// The change was made between these two looks.
    pub since: Timestamp,
    pub noticed_at: Timestamp,
    /// The whole work tree at the second look.
    pub work_tree: String,
    /// How many passes the run had by then. Later passes contain the change.
    pub passes: usize,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Author {
    /// This run's agent. Such steps are kept only for the neighbours to read.
    Agent,
    /// Whoever edited in a pause or in a session with no run, or made a commit elsewhere.
    User,
    /// The agent of the run with this id.
    Neighbour(String),
}

impl Authorship {
    /// `None` for a run without snapshots, a plan's task, or a run of an earlier release.
    pub fn of(run: &Run) -> Result<Option<Self>> {
        versioned::read(&file(run), VERSION)
    }

    /// Whether anyone but the agent may be editing the files.
    pub fn is_shared(&self) -> bool {
        self.is_agent_away || !self.neighbours.is_empty() || !self.announced.is_empty()
    }

    /// The caller holds the [`lock`].
    pub fn write(&self, run: &Run) -> Result<()> {
        versioned::write(&file(run), VERSION, self)
    }
}

/// Changes the run's ledger, if it has one.
pub fn update(run: &Run, change: impl FnOnce(&mut Authorship) -> Result<()>) -> Result<()> {
    if !file(run).exists() {
        return Ok(());
    }
    let _looking = lock(&run.record.place().top)?;
    let Some(mut ledger) = Authorship::of(run)? else { return Ok(()) };
    change(&mut ledger)?;
    ledger.write(run)
}

fn file(run: &Run) -> PathBuf {
    run.of_place("changes.json")
}

/// One lock for the ledgers of all runs in a checkout, so that no two claim the same change.
pub fn lock(top: &Path) -> Result<Lock> {
    let name = &files::sha256(top.as_os_str().as_encoded_bytes())[..16];
    let folder = store::home()?.join("checkouts");
    fs_err::create_dir_all(&folder)?;
    Lock::acquire(&folder.join(format!("{name}.lock")))
}

/// Another run as it is in the checkout at `top`, if it has been there and can be read.
pub fn neighbour(id: &str, top: &Path) -> Option<Run> {
    let run = Run::open(id).ok()?;
    let place = run.record.places().rfind(|place| place.top == top)?;
    Some(run.at(place))
}

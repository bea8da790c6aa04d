//! The entries of a run's journal, as they are stored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::finding::Finding;
use crate::model::item::Item;
use crate::model::obligation::Obligation;
use crate::model::pass::Pass;
use crate::model::requirement::{Claim, Requirement};
use crate::model::snapshots::{Diffstat, Snapshots};
use crate::model::tally::ItemStep;
use crate::model::values::{Span, words};

/// The format of a run's folder, on the first line of its journal.
pub const VERSION: u32 = 2;

/// How the session of a plan's task starts.
pub const TASK_SESSION: &str = "plan.";

words! {
    pub enum State {
        Armed = "armed",
        Paused = "paused",
        Passed = "passed",
        NeedsReview = "needs-review",
        Exhausted = "exhausted",
        Stalled = "stalled",
        Oscillating = "oscillating",
        OverBudget = "over-budget",
        Unproven = "unproven",
        Broken = "broken",
        Tampered = "tampered",
        Blocked = "blocked",
        Halted = "halted",
        Disarmed = "disarmed",
    }
}

impl State {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Armed | Self::Paused)
    }

    /// Whether the run has ended on something that a person must see to.
    pub fn has_failed(self) -> bool {
        !self.is_live() && !matches!(self, Self::Passed | Self::Disarmed)
    }
}

words! {
    pub enum Pause {
        Prompt = "prompt",
        ApiError = "api-error",
        SessionEnd = "session-end",
    }
}

words! {
    /// Who starts the agent's next turn.
    pub enum Driver {
        /// An agent CLI that calls our hook.
        Host = "host",
        Runner = "runner",
    }
}

words! {
    pub enum Reviewer {
        Checker = "checker",
        Monitor = "monitor",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Armed(Box<Arming>),
    Pass(Box<Pass>),
    Paused {
        cause: Pause,
        reason: String,
    },
    Resumed,
    /// A run that had ended goes on, with whatever a person has added to the request.
    Reopened {
        request: String,
    },
    /// The conversation goes on under another id.
    Continued {
        session: String,
    },
    /// The session works in another worktree. A new place's baseline is the next pass.
    Moved(Box<Place>),
    /// The agent's edits in the present place are measured from this tree from now on.
    BaseMoved {
        tree: String,
    },
    /// What the baseline and the best pass of the present place show with other people's changes.
    /// These take the place of the passes that were recorded.
    Remeasured {
        baseline: Box<Pass>,
        best: Option<Box<Pass>>,
    },
    Reset,
    /// A stop was held for a review, without spending a pass.
    ReviewAsked {
        reviewer: Reviewer,
        /// The green pass that waits for the checker.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pass: Option<Box<Pass>>,
    },
    ReviewStarted {
        reviewer: Reviewer,
        tree: Option<String>,
    },
    Review(Review),
    /// The agent has stopped working in the present place, and its work there has not passed.
    Left(UnsettledEdits),
    /// How much the run had changed at its ending.
    Changed(Diffstat),
    /// The files at the ending, of which these were edited after the last pass.
    Unjudged {
        tree: String,
        changed: Vec<String>,
    },
    /// The work of a task's green run did not get onto the plan's branch, or was taken off.
    NotMerged {
        reason: String,
    },
    /// The flags that chose the agents of `loophook run`.
    Crew {
        flags: Vec<String>,
    },
    /// The run has taken on an obligation at arming, or has settled that of an item.
    Obligation(Obligation),
    Declared(Declaration),
    /// An earlier run of these checks, which did not pass, has left changes in these files.
    Follows {
        run: String,
        changed: Vec<String>,
    },
    /// A person accepted the findings with these ids, and the edits with these fingerprints.
    Approved {
        findings: Vec<String>,
    },
    /// An approval did not make the run pass. Its pass is no part of the run's history.
    ApprovalFailed(Box<Pass>),
    /// Like `Approved`, for edits that a person made themselves, or accepted in an earlier run.
    Excused {
        findings: Vec<String>,
    },
    /// Something became of an item in the loop's LOOP.md.
    Item {
        change: ItemStep,
        item: Item,
    },
    /// The message with which the agent ended a turn. A pass keeps only its start.
    Said {
        text: String,
    },
    /// The agent was not allowed these commands or other tool calls.
    Refused {
        calls: Vec<String>,
    },
    /// Something that the reader of the summary should know.
    Warning {
        text: String,
    },
    Ended {
        state: State,
        reason: String,
    },
    #[serde(other)]
    Unknown,
}

/// The first line of a journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arming {
    pub version: u32,
    pub id: String,
    #[serde(rename = "loop")]
    pub name: String,
    pub goal: String,
    pub session: String,
    pub driver: Driver,
    /// Where the checks run.
    pub root: PathBuf,
    /// The repository that the run belongs to, also when `root` is a worktree of it.
    pub project: PathBuf,
    pub max_iterations: u32,
    pub check_time: Span,
    /// Of `definition.json`.
    pub sha256: String,
    pub source: Option<Source>,
    /// What the person asked for; empty if the goal says it all.
    #[serde(rename = "arguments")]
    pub request: String,
    pub guardrails: PathBuf,
    pub snapshots: Option<Snapshots>,
    /// Always-on has started it for one turn of its session.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_turn: bool,
}

impl Arming {
    pub fn request(&self) -> Option<&str> {
        Some(self.request.trim()).filter(|request| !request.is_empty())
    }

    pub fn is_of_a_task(&self) -> bool {
        self.session.starts_with(TASK_SESSION)
    }
}

/// A worktree in which a run has been, with a base of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// 0 is where it was armed.
    pub number: u32,
    pub root: PathBuf,
    pub top: PathBuf,
    /// The commit that is the base. `None` where the run was armed.
    pub start: Option<String>,
    pub snapshots: Option<Snapshots>,
}

/// The skill that a run was armed from, as it was then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub path: PathBuf,
    pub sha256: String,
}

/// What a run has done to old tests and their harness in one place, and nobody has accepted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UnsettledEdits {
    /// What reading found, beyond the findings of the last pass.
    pub findings: Vec<Finding>,
    /// By file, the fingerprints of its edits and the ids of its findings.
    #[serde(rename = "marks")]
    pub by_file: BTreeMap<String, Vec<String>>,
    /// Those of the files that differed from the last commit.
    pub uncommitted: Vec<String>,
    /// The snapshot that has the edits. Release 0.1.0 recorded none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
}

impl UnsettledEdits {
    /// Whether the edit or the finding with this id is among those of a file.
    pub fn has(&self, path: &str, id: &str) -> bool {
        // Release 0.1.0 made other ids for findings, but they too start with the kind.
        let kind_of = |id: &'_ str| id.split_once(':').map(|(kind, _)| kind.to_owned());
        let is_same_kind = |known: &str| {
            self.tree.is_none() && kind_of(id).is_some() && kind_of(id) == kind_of(known)
        };
        self.by_file.get(path).into_iter().flatten().any(|known| known == id || is_same_kind(known))
    }
}

/// A stated reason for a change that a person must look at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declaration {
    pub reason: String,
    /// The edits, findings and tree of that moment. `None` covers all that the run will ever do.
    pub covers: Option<Vec<String>>,
}

impl Declaration {
    pub fn covers(&self, key: &String) -> bool {
        self.covers.as_ref().is_none_or(|keys| keys.contains(key))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub reviewer: Reviewer,
    /// The checker approved, or the monitor let the run go on.
    pub agreed: bool,
    pub tree: Option<String>,
    pub text: String,
    /// The checker's table, in the order of its reply. It may approve without one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requirements: Vec<Requirement>,
    /// What the checker wants the person to know. A note holds nothing up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The table of an approval that came before any check of its tree. The next pass verifies it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unverified: Vec<Claim>,
    /// Set if the reply is neither an approval nor a rejection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

words! {
    pub enum Doubt {
        /// Files changed while it looked, or the work has replaced its instructions.
        FilesChanged = "files-changed",
        NoVerdict = "no-verdict",
        /// It approved on evidence that does not hold, and is asked once more.
        Unverified = "unverified",
    }
}

impl Review {
    /// With no table.
    pub fn new(reviewer: Reviewer, agreed: bool, tree: Option<String>, text: String) -> Self {
        let requirements = Vec::new();
        let notes = Vec::new();
        let unverified = Vec::new();
        Self { reviewer, agreed, tree, text, requirements, notes, unverified, doubt: None }
    }
}

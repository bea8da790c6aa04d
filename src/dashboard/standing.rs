//! The words in which the page is told how things stand, and who is at work.

use serde::Serialize;

use crate::model::journal::{Reviewer, State};
use crate::tasks::plan::Role;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Running,
    Idle,
    Stopped,
    /// Its process has vanished without a word.
    Dead,
    /// A supervisor that could not go on.
    Failed,
    /// A task's run that is green, and whose work is not on the plan's branch.
    NotMerged,
    /// A person has rejected a task's work, and that work stays in their checkout.
    Rejected,
    #[serde(untagged)]
    Run(State),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum WhoseTurn {
    Maker,
    Check,
    Planner,
    #[serde(untagged)]
    Reviewer(Reviewer),
    #[serde(untagged)]
    Role(Role),
    /// As a plan's report names who is at work on a task.
    #[serde(untagged)]
    OfTask(&'static str),
}

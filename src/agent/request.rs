//! What an agent is asked to do in one turn.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::provider::{Permissions, Provider, Usage};

/// A conversation that we started. No other is ever resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub provider: String,
    pub id: String,
    /// Its cost so far, since some CLIs report only running totals.
    pub spent: Usage,
}

impl Conversation {
    pub(super) fn new(provider: &Provider, id: &str, spent: Usage) -> Self {
        Self { provider: provider.name.clone(), id: id.to_owned(), spent }
    }
}

pub struct Request<'a> {
    pub provider: &'a Provider,
    pub folder: &'a Path,
    /// All that a new conversation needs to know.
    pub prompt: &'a str,
    /// A conversation to carry on, and what to say to it in place of `prompt`.
    pub resume: Option<(&'a Conversation, &'a str)>,
    pub permissions: Permissions,
    /// Each launch gets a numbered folder here, named after `label`.
    pub archive: &'a Path,
    pub label: &'a str,
    /// The session of the run that this turn works for.
    pub session: Option<&'a str>,
    pub deadline: Option<Timestamp>,
    /// Cuts the turn short once it has spent more, where the CLI reports as it goes.
    pub tokens: Option<u64>,
    /// For `process::end_marked`. Whatever carries it is ended after each launch, so turns
    /// that run at the same time must not share one.
    pub mark: Option<&'a str>,
}

impl<'a> Request<'a> {
    /// A new conversation that may only read.
    pub fn new(
        provider: &'a Provider,
        folder: &'a Path,
        prompt: &'a str,
        archive: &'a Path,
    ) -> Self {
        Self {
            provider,
            folder,
            prompt,
            resume: None,
            permissions: Permissions::default(),
            archive,
            label: "agent",
            session: None,
            deadline: None,
            tokens: None,
            mark: None,
        }
    }

    pub(super) fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Timestamp::now() >= deadline)
    }
}

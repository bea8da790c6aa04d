//! What one launch of a CLI reported.
//!
//! Failures come from structured fields alone: nothing in a reply can look like one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::syntax::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Input, cache writes and output. Cache reads are left out, as in a session.
    pub tokens: u64,
    /// In US dollars; zero where the provider does not say.
    pub cost: f64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.cost += more.cost;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Failure {
    pub message: String,
    /// The HTTP status, where the CLI gives one.
    pub status: Option<u64>,
}

impl Failure {
    pub(super) fn new(message: &Value, status: &Value) -> Self {
        let message = message.as_str().map_or_else(|| message.to_string(), str::to_owned);
        Self { message, status: status.as_u64() }
    }
}

#[derive(Clone, Debug, Default)]
pub struct LaunchReport {
    pub session: Option<String>,
    pub reply: String,
    /// The CLI said that its turn was over.
    pub finished: bool,
    pub failure: Option<Failure>,
    /// When a usage limit that has been reached is lifted.
    pub reset: Option<Timestamp>,
    /// The tool calls that were refused.
    pub denials: Vec<String>,
    /// The model called a tool, so the project may have changed.
    pub worked: bool,
    /// What each model request cost, by its id, for the CLIs that say so as they go.
    pub(super) requests: BTreeMap<String, Usage>,
    /// What the whole conversation has cost, earlier launches included.
    pub(super) running_total: Option<Usage>,
    /// Tool calls that await their result, by id.
    pub(super) calls: BTreeMap<String, String>,
    /// The CLI may say more after its result, for as long as it has such work. By id.
    pub(super) background: BTreeSet<String>,
    /// The last word was one that closes a turn, and not a reply after which more may come.
    pub(super) is_closed: bool,
    news: Vec<String>,
}

impl LaunchReport {
    /// Whether the CLI has nothing left to do but exit.
    pub fn is_over(&self) -> bool {
        self.is_closed && self.background.is_empty()
    }

    /// What this launch cost, in a conversation that had already cost `before`.
    pub fn usage(&self, before: Usage) -> Usage {
        let mut seen = Usage::default();
        self.requests.values().for_each(|&request| seen += request);
        let Some(total) = self.running_total else { return seen };
        // Every turn costs tokens. So if the total has not grown, the CLI began counting anew, and
        // the total is of this launch alone.
        let is_own = self.failure.is_none() && seen.tokens == 0 && total.tokens <= before.tokens;
        let before = if is_own { Usage::default() } else { before };
        Usage {
            tokens: total.tokens.saturating_sub(before.tokens).max(seen.tokens),
            cost: (total.cost - before.cost).max(seen.cost),
        }
    }

    /// The tool calls made since this was last asked, a line each.
    pub fn take_news(&mut self) -> Vec<String> {
        std::mem::take(&mut self.news)
    }

    /// Keeps an id only if it is safe to hand back to the CLI as an argument.
    pub(super) fn note_session(&mut self, id: &Value) {
        let is_safe = |id: &&str| {
            id.starts_with(char::is_alphanumeric)
                && id.len() <= 200
                && id.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        if let Some(id) = id.as_str().filter(is_safe) {
            self.session = Some(id.to_owned());
        }
    }

    /// Notes a tool call, and returns its description.
    pub(super) fn note_call(&mut self, tool: &Value, input: &Value) -> String {
        let call = describe_call(tool, input);
        self.worked = true;
        self.news.push(call.clone());
        call
    }
}

/// `Bash(cargo test)` or `Edit(src/lib.rs)`.
pub(super) fn describe_call(tool: &Value, input: &Value) -> String {
    let tool = tool.as_str().unwrap_or("tool");
    let keys = ["command", "file_path", "filePath", "path", "url", "pattern", "description"];
    match keys.iter().find_map(|key| input[key].as_str()) {
        Some(subject) => format!("{tool}({})", text::gist(subject, 160)),
        None => tool.to_owned(),
    }
}

/// The sum of those of the keys that hold a count.
pub(super) fn sum(counts: &Value, keys: &[&str]) -> u64 {
    keys.iter().filter_map(|key| counts[key].as_u64()).fold(0, u64::saturating_add)
}

pub(super) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

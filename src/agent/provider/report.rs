//! What one launch of a CLI reported, read from its output as it arrives.
//!
//! Failures come from structured fields alone: nothing in a reply can look like one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Provider;
use super::dialect::{JSON, TEXT};
use crate::syntax::text;

/// A longer line of output is skipped.
const MAX_LINE_BYTES: usize = 16 << 20;

/// Of a plain-text reply we keep the end, where the conclusion is.
const MAX_REPLY_BYTES: usize = 1 << 20;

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
pub struct Report {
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

impl Report {
    /// Whether the CLI has nothing left to do but exit.
    pub fn is_over(&self) -> bool {
        self.is_closed && self.background.is_empty()
    }

    /// What this launch cost, in a conversation that had already cost `before`.
    pub fn usage(&self, before: Usage) -> Usage {
        let mut seen = Usage::default();
        self.requests.values().for_each(|&request| seen += request);
        let Some(total) = self.running_total else { return seen };
        // No turn is free, so a total that has not grown is of this launch alone.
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

pub struct Reader<'a> {
    provider: &'a Provider,
    pending: Vec<u8>,
    pub report: Report,
}

impl<'a> Reader<'a> {
    pub fn new(provider: &'a Provider) -> Self {
        Self { provider, pending: Vec::new(), report: Report::default() }
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        if self.provider.dialect == TEXT {
            self.report.worked = true;
            self.pending.extend(chunk);
            self.pending.drain(..self.pending.len().saturating_sub(MAX_REPLY_BYTES));
            return;
        }
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            if self.pending.len() < MAX_LINE_BYTES {
                self.pending.extend(piece);
            }
            if piece.ends_with(b"\n") && !self.is_inside_a_document() {
                self.read_pending();
            }
        }
    }

    pub fn finish(mut self, exit: Option<i32>) -> Report {
        let dialect = self.provider.dialect;
        if dialect == TEXT {
            self.report.reply = text::plain(&String::from_utf8_lossy(&self.pending)).into();
            self.report.finished = true;
        } else {
            self.read_pending();
        }
        if let (Some(status_of), Some(failure)) = (dialect.status_of_exit, &mut self.report.failure)
        {
            failure.status = exit.and_then(status_of);
        }
        self.report
    }

    /// Indented JSON opens and closes with a brace in the first column.
    fn is_inside_a_document(&self) -> bool {
        let opened = self.pending.starts_with(b"{\n") || self.pending.starts_with(b"{\r\n");
        opened && !self.pending.trim_ascii_end().ends_with(b"\n}")
    }

    fn read_pending(&mut self) {
        let line = std::mem::take(&mut self.pending);
        let line = String::from_utf8_lossy(&line);
        let Ok(event) = serde_json::from_str(line.trim_start_matches('\u{feff}')) else { return };
        match self.provider.dialect {
            dialect if dialect == JSON => self.provider.fields.read(&event, &mut self.report),
            dialect => (dialect.read)(&event, &mut self.report),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Reader, Report, Usage};
    use crate::agent::provider::tests::named;
    use crate::testing::seeded;

    /// Reads what the real CLI printed, in pieces of the given size.
    fn captured(name: &str, piece: usize) -> Report {
        let path = format!("{}/tests/fixtures/providers/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let provider = named("", name.split('/').next().unwrap());
        let mut reader = Reader::new(&provider);
        fs_err::read(path).unwrap().chunks(piece).for_each(|chunk| reader.feed(chunk));
        reader.finish(name.contains("daily-quota").then_some(173))
    }

    #[test]
    fn a_good_turn_gives_its_session_reply_and_usage() {
        for (name, session, reply, tokens) in [
            ("claude/success", "8d94b665-b853-462a-9e14-e13003f55db9", "done", 8800),
            ("codex/success", "01a2aba6-92b5-7402-bbe5-9103abd47e68", "Done.", 1300),
            ("codex/retry-then-success", "01a2ab9d-a0de-7f10-9acf-81453e5cacd1", "Done.", 650),
            ("gemini/success", "91bfc811-f5ea-4d77-9e4d-c6c1a81d1b54", "Done.", 1300),
            ("opencode/success", "ses_d54578164ffeNQmmUPjqv8uuSR", "Done.", 1300),
        ] {
            let report = captured(name, 4096);
            assert_eq!((report.session.as_deref(), &*report.reply), (Some(session), reply));
            assert_eq!(report.usage(Usage::default()).tokens, tokens, "{name}");
            assert_eq!((report.finished, report.failure), (true, None), "{name}");
        }
    }

    #[test]
    fn a_resumed_turn_is_charged_only_for_itself() {
        for name in ["codex/resume", "gemini/resume", "opencode/resume"] {
            let before = Usage { tokens: 1300, cost: 0.0 };
            assert_eq!(captured(name, 4096).usage(before).tokens, 650, "{name}");
        }
    }

    #[test]
    fn a_total_that_has_not_grown_is_charged_in_full() {
        let before = Usage { tokens: 8800, cost: 0.0 };
        assert_eq!(captured("claude/success", 4096).usage(before).tokens, 8800);
        assert_eq!(captured("claude/error-429", 4096).usage(before).tokens, 0);
    }

    #[test]
    fn failures_are_read_from_their_fields() {
        for (name, message, status) in [
            ("claude/error-429", "Request rejected", Some(429)),
            ("codex/error-401", "Invalid API key", Some(401)),
            ("codex/error-429", "Too Many Requests", Some(429)),
            ("codex/error-usage-limit", "Try again at 6:12 AM", None),
            ("gemini/error-daily-quota", "daily quota", Some(429)),
            ("opencode/error-401", "Invalid API key", Some(401)),
        ] {
            let failure = captured(name, 4096).failure.unwrap();
            assert!(failure.message.contains(message), "{name}: {failure:?}");
            assert_eq!(failure.status, status, "{name}");
        }
    }

    #[test]
    fn a_turn_that_was_cut_short_is_not_finished() {
        for name in ["codex/sigterm", "gemini/sigterm", "opencode/sigterm"] {
            assert!(!captured(name, 4096).finished, "{name}");
        }
    }

    #[test]
    fn refusals_are_named() {
        let claude = captured("claude/permission-denied", 4096);
        assert_eq!(claude.denials, [r#"Bash(python3 -c "print(1)")"#]);
        let opencode = captured("opencode/permission-rejected", 4096);
        assert_eq!(opencode.denials, ["write(/home/dev/outside.txt)"]);
    }

    #[test]
    fn indented_json_is_one_event() {
        let file = "[providers.x]\nprogram = 'x'\ndialect = 'json'\nfields.reply = '/a/b'";
        let provider = named(file, "x");
        let mut reader = Reader::new(&provider);
        reader.feed(b"Loading\r\n{\r\n  \"a\": {\r\n    \"b\": \"yes\"\r\n  }\r\n}\r\nBye");
        assert_eq!(reader.finish(Some(0)).reply, "yes");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn where_the_output_is_cut_makes_no_difference(piece in 1_usize..300) {
            let failure = captured("codex/error-usage-limit", piece).failure.unwrap();
            prop_assert_eq!(failure.message, "You’ve hit your usage limit. Try again at 6:12 AM.");
        }
    }
}

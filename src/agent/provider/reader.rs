//! Reads a CLI's output into a report as it arrives, in pieces that may end anywhere.

use super::dialect::{Dialect, JSON, TEXT};
use super::fields::Fields;
use super::report::LaunchReport;
use crate::syntax::text;

/// A longer line of output is skipped.
const MAX_LINE_BYTES: usize = 16 << 20;

/// Of a plain-text reply we keep the end, where the conclusion is.
const MAX_REPLY_BYTES: usize = 1 << 20;

pub struct OutputReader<'a> {
    dialect: Dialect,
    fields: &'a Fields,
    pending: Vec<u8>,
    pub report: LaunchReport,
}

impl<'a> OutputReader<'a> {
    pub(super) fn new(dialect: Dialect, fields: &'a Fields) -> Self {
        Self { dialect, fields, pending: Vec::new(), report: LaunchReport::default() }
    }

    pub fn feed(&mut self, chunk: &[u8]) {
        if self.dialect == TEXT {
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

    pub fn finish(mut self, exit: Option<i32>) -> LaunchReport {
        let dialect = self.dialect;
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
        match self.dialect {
            dialect if dialect == JSON => self.fields.read(&event, &mut self.report),
            dialect => (dialect.read)(&event, &mut self.report),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::agent::provider::tests::named;
    use crate::agent::provider::{LaunchReport, Usage};
    use crate::testing::seeded;

    /// Reads what the real CLI printed, in pieces of the given size.
    fn captured(name: &str, piece: usize) -> LaunchReport {
        let path = format!("{}/tests/fixtures/providers/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
        let provider = named("", name.split('/').next().unwrap());
        let mut reader = provider.reader();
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
        let mut reader = provider.reader();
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

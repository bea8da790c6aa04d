//! Codex: the events of `codex exec --json`. Its sandbox takes the place of a policy.

use serde_json::Value;

use super::dialect::{Dialect, TEXT};
use super::report::{Failure, LaunchReport, Usage, sum, text_of};

pub const DIALECT: Dialect = Dialect {
    name: "codex",
    read,
    is_sandboxed: true,
    may_stray: true,
    package: Some(("@openai/codex@0.177.3", "CODEX_API_KEY")),
    ..TEXT
};

fn read(event: &Value, report: &mut LaunchReport) {
    report.note_session(&event["thread_id"]);
    let item = &event["item"];
    // Events and items of type `error` also occur in turns that succeed.
    match (text_of(&event["type"]), text_of(&item["type"])) {
        ("item.started", "command_execution") => drop(report.note_call(&"shell".into(), item)),
        ("item.completed", "file_change") => {
            report.note_call(&"edit".into(), &item["changes"][0]);
        }
        ("item.completed", "agent_message") => report.reply = text_of(&item["text"]).to_owned(),
        ("turn.completed", _) => {
            let usage = &event["usage"];
            let tokens = sum(usage, &["input_tokens", "output_tokens"])
                .saturating_sub(sum(usage, &["cached_input_tokens"]));
            report.running_total = Some(Usage { tokens, cost: 0.0 });
            (report.finished, report.is_closed) = (true, true);
        }
        ("turn.failed", _) => {
            let message = text_of(&event["error"]["message"]);
            report.failure = Some(Failure { message: message.into(), status: status_in(message) });
        }
        _ => {}
    }
}

/// From `unexpected status 401 Unauthorized` or `last status: 429 Too Many Requests`.
fn status_in(message: &str) -> Option<u64> {
    message.split_once("status")?.1.trim_start_matches([':', ' ']).get(..3)?.parse().ok()
}

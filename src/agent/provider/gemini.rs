//! Gemini CLI: its `stream-json` events, and rules for its policy engine.

use anyhow::Result;
use serde_json::{Value, json};

use super::dialect::{Dialect, TEXT};
use super::permissions::{Access, PermissionRules};
use super::report::{Failure, LaunchReport, Usage, sum, text_of};
use crate::runners::calls::RunnerCall;

pub const DIALECT: Dialect = Dialect {
    name: "gemini",
    read,
    status_of_exit: Some(status_of_exit),
    policy: Some(("policy.toml", policy)),
    package: Some(("@google/gemini-cli@0.72.0", "GEMINI_API_KEY")),
    ..TEXT
};

fn read(event: &Value, report: &mut LaunchReport) {
    report.note_session(&event["session_id"]);
    let call_id = text_of(&event["tool_id"]);
    match text_of(&event["type"]) {
        "message" if event["role"] == "assistant" => report.reply += text_of(&event["content"]),
        "tool_use" => {
            let call = report.note_call(&event["tool_name"], &event["parameters"]);
            report.calls.insert(call_id.to_owned(), call);
            // The reply is what follows the last tool call.
            report.reply.clear();
        }
        "tool_result" => {
            let call = report.calls.remove(call_id);
            if event["error"]["type"] == "policy_violation" {
                report.denials.extend(call);
            }
        }
        "result" => {
            let stats = &event["stats"];
            let tokens = sum(stats, &["total_tokens"]).saturating_sub(sum(stats, &["cached"]));
            let usage = Usage { tokens, cost: 0.0 };
            report.requests.insert("all".into(), usage);
            (report.finished, report.is_closed) = (true, true);
            report.failure = (event["status"] != "success")
                .then(|| Failure::new(&event["error"]["message"], &Value::Null));
        }
        _ => {}
    }
}

/// Its failure event has no HTTP status, but its exit status is that number modulo 256.
fn status_of_exit(code: i32) -> Option<u64> {
    [400, 401, 403, 404, 429, 500, 502, 503, 504]
        .into_iter()
        .find(|status| u64::try_from(code) == Ok(status % 256))
}

/// Regular expressions for a test runner's call: as it is written, and with names of tests or relative
/// paths. Gemini CLI matches them against the command as a JSON string, after its opening quote.
fn patterns_of(call: &RunnerCall) -> Vec<String> {
    let literal = |text: &str| {
        let quoted = Value::from(text).to_string();
        regex::escape(&quoted[1..quoted.len() - 1])
    };
    // No word starts with `-` or `/`, and none holds `../`. Gemini CLI takes no look-ahead, and no
    // repetition inside another.
    let names = r"(|( \w| \.)([\w:/\[\]]| \w| \.|[.-]\w|/\.\.\.)*)";
    // The whole line must match some rule, and then each of its commands is checked alone.
    let end = r#"("|[&|;]| [&|;]|\\n)"#;
    let mut patterns = vec![literal(&call.text) + end];
    patterns.extend(call.starts_for_names().iter().map(|start| literal(start) + names + end));
    patterns
}

fn policy(rules: &PermissionRules) -> Result<String> {
    let shell = |prefixes: &[String], decision: &str, priority: u32| {
        json!({
            "toolName": "run_shell_command", "commandPrefix": prefixes,
            "decision": decision, "priority": priority,
        })
    };
    let mut list = vec![shell(&rules.allow, "allow", 100)];
    for pattern in rules.test_calls.iter().flat_map(patterns_of) {
        list.push(json!({
            "toolName": "run_shell_command", "commandRegex": pattern,
            "decision": "allow", "priority": 100,
        }));
    }
    if !rules.deny.is_empty() {
        list.push(shell(rules.deny, "deny", 900));
    }
    if rules.access == Access::ReadOnly {
        let editors = ["write_file", "replace"];
        list.push(json!({"toolName": editors, "decision": "deny", "priority": 900}));
    }
    Ok(toml::to_string(&json!({"rule": list}))?)
}

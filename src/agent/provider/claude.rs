//! Claude Code: its `stream-json` events, and the settings that bound one session.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::dialect::{Dialect, TEXT};
use super::permissions::{Access, PermissionRules};
use super::report::{Failure, LaunchReport, Usage, describe_call, sum, text_of};
use crate::sys::version::Version;

/// The route of the hook that we give to an agent that may edit.
pub const MAKER_ROUTE: &str = "maker";

pub const DIALECT: Dialect = Dialect {
    name: "claude",
    read,
    policy: Some(("policy.json", policy)),
    package: Some(("@anthropic-ai/claude-code@2.1.358", "ANTHROPIC_API_KEY")),
    // Older ones ignore the `args` of our hook.
    oldest: Some(Version([2, 1, 139])),
    remedy,
    ..TEXT
};

fn read(event: &Value, report: &mut LaunchReport) {
    report.note_session(&event["session_id"]);
    match text_of(&event["type"]) {
        "assistant" => read_message(&event["message"], report),
        "rate_limit_event" => {
            let limit = &event["rate_limit_info"];
            let is_reached = limit["status"] == "rejected";
            let reset = if is_reached { limit["resetsAt"].as_i64() } else { None };
            report.reset = reset.and_then(|second| Timestamp::from_second(second).ok());
        }
        "result" => read_result(event, report),
        "system" => read_news(event, report),
        _ => {}
    }
}

/// The end of background work starts another turn, with another result.
fn read_news(event: &Value, report: &mut LaunchReport) {
    let id = |task: &Value| text_of(&task["task_id"]).to_owned();
    match text_of(&event["subtype"]) {
        "init" => report.is_closed = false,
        "task_started" => drop(report.background.insert(id(event))),
        "task_notification" => drop(report.background.remove(&id(event))),
        "background_tasks_changed" => report.background = items(&event["tasks"]).map(id).collect(),
        _ => {}
    }
}

fn remedy(stderr: &str) -> Option<&'static str> {
    stderr.contains("root/sudo").then_some(
        "Claude Code does not bypass permissions as root; in a container, set IS_SANDBOX=1 to let it",
    )
}

/// A message comes once for each of its blocks, with the same id and usage.
fn read_message(message: &Value, report: &mut LaunchReport) {
    report.is_closed &= !report.background.is_empty();
    let counts = ["input_tokens", "cache_creation_input_tokens", "output_tokens"];
    let usage = Usage { tokens: sum(&message["usage"], &counts), cost: 0.0 };
    report.requests.insert(text_of(&message["id"]).to_owned(), usage);
    for block in items(&message["content"]).filter(|block| block["type"] == "tool_use") {
        report.note_call(&block["name"], &block["input"]);
    }
}

fn read_result(result: &Value, report: &mut LaunchReport) {
    // `usage` leaves out subagents; `modelUsage` has them, and the earlier launches too.
    let counts = ["inputTokens", "cacheCreationInputTokens", "outputTokens"];
    let models = result["modelUsage"].as_object().into_iter().flatten();
    let tokens = models.map(|(_, usage)| sum(usage, &counts)).fold(0, u64::saturating_add);
    let cost = result["total_cost_usd"].as_f64().unwrap_or_default();
    report.running_total = Some(Usage { tokens, cost });

    let refused = items(&result["permission_denials"]);
    report
        .denials
        .extend(refused.map(|call| describe_call(&call["tool_name"], &call["tool_input"])));
    (report.finished, report.is_closed) = (true, true);
    // An API error has the subtype `success`.
    report.failure = (result["is_error"] == true).then(|| {
        let said = [&result["result"], &result["errors"][0]].into_iter().find(|v| v.is_string());
        Failure::new(said.unwrap_or(&result["subtype"]), &result["api_error_status"])
    });
    if report.failure.is_none() {
        report.reply = text_of(&result["result"]).to_owned();
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Settings that are added to the user's own. They carry our hook, so that the human gates
/// and the guard hold in a project where nothing is installed.
fn policy(rules: &PermissionRules) -> Result<String> {
    let escape = |line: &String| line.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)");
    let bash = |commands: &[String]| -> Vec<String> {
        commands.iter().map(|command| format!("Bash({}:*)", escape(command))).collect()
    };
    let mut allow = bash(&rules.allow);
    // Our hook allows these with other arguments.
    allow.extend(rules.test_calls.iter().map(|call| format!("Bash({})", escape(&call.text))));
    allow.extend(
        rules.read.iter().map(|path| format!("Read({})", rule_path(&path.to_string_lossy()))),
    );
    let mut deny = bash(rules.deny);
    let mut arguments = vec!["hook"];
    if rules.access == Access::ReadOnly {
        deny.extend(["Edit", "Write", "NotebookEdit"].map(String::from));
    } else {
        // With `CLAUDE_CODE_SUBPROCESS_ENV_SCRUB` set, Claude Code ignores `--permission-mode`.
        allow.push("Edit(./**)".into());
        arguments.extend(["--route", MAKER_ROUTE]);
    }
    let ourselves = std::env::current_exe().context("cannot find loophook's own path")?;
    let hook =
        json!({"type": "command", "command": ourselves.to_string_lossy(), "args": arguments});
    let unsandboxed: Vec<_> = rules.verbs.iter().map(|verb| format!("{verb} *")).collect();
    Ok(serde_json::to_string_pretty(&json!({
        "permissions": {"allow": allow, "deny": deny},
        "sandbox": {"excludedCommands": unsandboxed},
        "hooks": {"PreToolUse": [{"matcher": "Bash|PowerShell|Write|Edit|MultiEdit|NotebookEdit|Monitor|mcp__.*", "hooks": [hook]}]},
    }))?)
}

/// An absolute path as a rule writes it. One slash would be relative to the settings file, and
/// on Windows `C:\a` is matched as `/c/a`.
fn rule_path(path: &str) -> String {
    match path.trim_start_matches(r"\\?\").split_once(':') {
        Some((drive, rest)) if drive.len() == 1 && drive != "/" => {
            format!("//{}{}", drive.to_lowercase(), rest.replace('\\', "/"))
        }
        _ => format!("/{path}"),
    }
}

#[cfg(test)]
mod tests {
    use super::rule_path;

    #[test]
    fn a_rule_writes_every_path_in_posix_form() {
        assert_eq!(rule_path("/home/a:b/log"), "//home/a:b/log");
        assert_eq!(rule_path(r"C:\Users\A B\log"), "//c/Users/A B/log");
        assert_eq!(rule_path(r"\\?\D:\state/log"), "//d/state/log");
    }
}

//! OpenCode: the events of `opencode run --format json`, and its permission table.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value, json};

use super::dialect::{Dialect, TEXT};
use super::permissions::{Access, PermissionRules};
use super::report::{Failure, LaunchReport, Usage, sum, text_of};
use crate::runners::calls::RunnerCall;

/// How a tool's error begins when a rule denied it, and when there was nobody to ask.
const REFUSALS: [&str; 2] = ["The user has specified a rule", "The user rejected permission"];

/// Among a test runner's arguments, these begin a flag, a path out of the project, a file of more
/// arguments, or a word that the shell would rewrite into one of those.
const RISKS: [&str; 10] = [" -", " /", " ..", "../", " ~", " @", "$", "{", " '", " \""];

pub const DIALECT: Dialect = Dialect {
    name: "opencode",
    read,
    policy: Some(("policy.json", |rules| Ok(policy(rules)))),
    package: Some(("opencode-ai@1.19.5", "ANTHROPIC_API_KEY")),
    ..TEXT
};

fn read(event: &Value, report: &mut LaunchReport) {
    report.note_session(&event["sessionID"]);
    let part = &event["part"];
    match text_of(&event["type"]) {
        "step_start" => report.finished = false,
        "text" => report.reply = text_of(&part["text"]).to_owned(),
        "tool_use" => {
            let call = report.note_call(&part["tool"], &part["state"]["input"]);
            if REFUSALS.iter().any(|start| text_of(&part["state"]["error"]).starts_with(start)) {
                report.denials.push(call);
            }
        }
        "step_finish" => {
            let cost = part["cost"].as_f64().unwrap_or_default();
            let counts = &part["tokens"];
            let tokens = sum(counts, &["total"]).saturating_sub(sum(&counts["cache"], &["read"]));
            let usage = Usage { tokens, cost };
            report.requests.insert(text_of(&part["id"]).to_owned(), usage);
            report.finished = true;
        }
        "error" => {
            let (error, data) = (&event["error"], &event["error"]["data"]);
            let message = data.get("message").unwrap_or(&error["name"]);
            report.failure = Some(Failure::new(message, &data["statusCode"]));
            let seconds = text_of(&data["responseHeaders"]["retry-after"]).parse().ok();
            let wait = seconds.map(SignedDuration::from_secs);
            report.reset = wait.and_then(|wait| Timestamp::now().checked_add(wait).ok());
        }
        _ => {}
    }
}

/// The last rule that matches wins. Nothing is left at `ask`, which would end the turn.
fn policy(rules: &PermissionRules) -> String {
    let rest = if rules.access == Access::Bypass { "allow" } else { "deny" };
    let edit = if rules.access == Access::ReadOnly { "deny" } else { "allow" };
    let mut bash = Map::from_iter([("*".to_owned(), rest.into())]);
    let mut add = |pattern: String, decision: &str| {
        bash.shift_remove(&pattern);
        bash.insert(pattern, decision.into());
    };
    // Its patterns cannot list what is harmless, so each start is allowed and then narrowed. A longer
    // start must come later, to allow the one flag that the shorter has refused.
    let mut starts: Vec<_> =
        rules.test_calls.iter().flat_map(RunnerCall::starts_for_names).collect();
    starts.sort_by_key(String::len);
    for start in &starts {
        add(format!("{start} *"), "allow");
        for risk in RISKS {
            add(format!("{start}*{risk}*"), rest);
        }
    }
    for call in &rules.test_calls {
        add(call.text.clone(), "allow");
    }
    for (commands, decision) in [(&rules.allow[..], "allow"), (rules.deny, "deny")] {
        for command in commands {
            add(format!("{command} *"), decision);
        }
    }
    json!({
        "*": rest, "read": {"*": "allow", "*.env": rest, "*.env.*": rest, "*.env.example": "allow"},
        "glob": "allow", "grep": "allow", "list": "allow", "todowrite": "allow",
        "edit": edit, "bash": bash,
    })
    .to_string()
}

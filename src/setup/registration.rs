//! What we register with a host: the hook lines, and the commands that need no prompt.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

/// The plugin's own registration. Every other route is the same with another name.
const CLAUDE_HOOKS: &str = include_str!("../../hooks/hooks.json");

pub const PROGRAM: &str = "loophook";

/// What the agent may run unasked and outside the sandbox, with any arguments.
///
/// No verb here may run a command that the agent chose. That rules out `arm` (`--check`), `new`,
/// and `task done`, which runs whatever was written beside the item.
pub const SAFE_VERBS: [&str; 12] = [
    "block",
    "check",
    "resume",
    "status",
    "log",
    "summary",
    "sign add",
    "sign list",
    "task add",
    "task block",
    "task list",
    "task next",
];

/// A verb with any arguments or none, as permission rules and the sandbox write it.
pub fn command_pattern(verb: &str) -> String {
    format!("{PROGRAM} {verb} *")
}

pub fn permission(verb: &str) -> String {
    format!("Bash({})", command_pattern(verb))
}

/// The groups of handlers for each event.
pub fn hooks(route: &str, program: &str) -> Result<Map<String, Value>> {
    let line = json!(format!("{program} hook --route {route}")).to_string();
    let text = CLAUDE_HOOKS.replace("\"loophook hook --route plugin\"", &line);
    let mut file: Value = serde_json::from_str(&text)?;
    Ok(serde_json::from_value(file["hooks"].take())?)
}

/// Everything that we want in a settings file.
pub fn settings(route: &str, program: &str) -> Result<Value> {
    Ok(json!({
        "hooks": hooks(route, program)?,
        "permissions": { "allow": SAFE_VERBS.map(permission) },
        "sandbox": { "excludedCommands": SAFE_VERBS.map(command_pattern) },
    }))
}

/// If this is our hook line for `route`, the program as it is written there: a user may have
/// put a full path in place of the bare name.
pub fn program_of<'a>(handler: &'a Value, route: &str) -> Option<&'a str> {
    let line = handler["command"].as_str()?.trim();
    let program = line.strip_suffix(&format!(" hook --route {route}"))?;
    let [word] = <[String; 1]>::try_from(shlex::split(&program.replace('\\', "/"))?).ok()?;
    (Path::new(&word).file_stem()? == PROGRAM).then_some(program)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{hooks, program_of};
    use crate::model::definition::HOOK_TIMEOUT;

    #[test]
    fn every_hook_that_may_run_a_check_outlasts_it() {
        let hooks = hooks("project", "loophook").unwrap();
        for event in ["UserPromptExpansion", "PostToolUse", "Stop"] {
            assert_eq!(hooks[event][0]["hooks"][0]["timeout"], HOOK_TIMEOUT.as_secs(), "{event}");
        }
    }

    #[test]
    fn only_our_own_line_is_ours() {
        let program = |line: &str| program_of(&json!({"command": line}), "local").map(String::from);
        for ours in ["loophook", "'/my tools/loophook'", r"C:\bin\loophook.exe"] {
            assert_eq!(program(&format!("{ours} hook --route local")).as_deref(), Some(ours));
        }
        for foreign in [
            "loophook hook",
            "loophook hook --route global",
            "my-loophook hook --route local",
            "lint && loophook hook --route local",
        ] {
            assert_eq!(program(foreign), None, "{foreign}");
        }
    }
}

//! What we register with a host: the hook lines, and the commands that need no prompt.

use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::hosts::Host;
use crate::syntax::shell;

pub const PROGRAM: &str = "loophook";

/// What the agent may run unasked and outside the sandbox, with any arguments.
///
/// No verb here may run a command that the agent chose. That rules out `arm` (`--check`), `new`,
/// and `task done`, which runs the project's checks and so stays in the sandbox.
pub const SAFE_VERBS: [&str; 14] = [
    "block",
    "check",
    "declare",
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
    "task reviewed",
];

/// A verb with any arguments or none, as permission rules and the sandbox write it.
pub fn command_pattern(verb: &str) -> String {
    format!("{PROGRAM} {verb} *")
}

pub fn permission(verb: &str) -> String {
    format!("Bash({})", command_pattern(verb))
}

/// One way by which a host's events reach us.
#[derive(Clone, Copy, Debug)]
pub struct Route<'a> {
    pub host: &'static Host,
    pub name: &'a str,
}

impl Route<'_> {
    fn line(self, program: &str) -> String {
        let Self { host, name } = self;
        let flag = if host.is_native() { String::new() } else { format!(" --host {host}") };
        format!("{program} hook{flag} --route {name}{}", host.line_end)
    }

    /// The entries for each event. Each file in `hooks/` works as it is, for one route.
    pub fn hooks(self, program: &str) -> Result<Map<String, Value>> {
        let (text, name) = self.host.hooks;
        let [theirs, ours] = [Route { name, ..self }.line(PROGRAM), self.line(program)]
            .map(|line| json!(line).to_string());
        let mut file: Value = serde_json::from_str(&text.replace(&theirs, &ours))?;
        Ok(serde_json::from_value(file["hooks"].take())?)
    }

    /// Everything that we want in a settings file.
    pub fn settings(self, program: &str) -> Result<Value> {
        let mut settings = json!({ "hooks": self.hooks(program)? });
        if self.host.is_native() {
            settings["permissions"] = json!({ "allow": SAFE_VERBS.map(permission) });
            settings["sandbox"] = json!({ "excludedCommands": SAFE_VERBS.map(command_pattern) });
        }
        Ok(settings)
    }

    /// If this is our hook line, the program as it is written there: a user may have put a full
    /// path in place of the bare name.
    pub fn program_of(self, handler: &Value) -> Option<&str> {
        let program = handler["command"].as_str()?.trim().strip_suffix(&self.line(""))?;
        let path = program.replace('\\', "/");
        let step = shell::steps(&path).pop().filter(|step| step.text == path.trim())?;
        let [word] = step.words.as_slice() else { return None };
        (Path::new(word).file_stem()? == PROGRAM).then_some(program)
    }
}

/// The handlers of an event's entry: a group's, or for Cursor the entry itself.
pub fn handlers_in(entry: &Value) -> &[Value] {
    entry["hooks"].as_array().map_or(std::slice::from_ref(entry), Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Route, handlers_in};
    use crate::hosts;
    use crate::model::definition::HOOK_TIMEOUT;

    #[test]
    fn every_hook_that_may_run_a_check_outlasts_it() {
        for (host, per_second, events) in [
            ("claude", 1, "UserPromptExpansion PostToolUse Stop"),
            ("codex", 1, "UserPromptSubmit PreToolUse Stop"),
            ("gemini", 1000, "BeforeAgent BeforeTool AfterTool AfterAgent"),
            ("cursor", 1, "beforeShellExecution stop"),
        ] {
            let route = Route { host: hosts::named(host).unwrap(), name: "project" };
            let hooks = route.hooks("loophook").unwrap();
            let handler = |event: &str| &handlers_in(&hooks[event][0])[0];
            for event in events.split(' ') {
                assert_eq!(
                    handler(event)["timeout"],
                    HOOK_TIMEOUT.as_secs() * per_second,
                    "{event}"
                );
            }
            assert!(hooks.keys().all(|event| route.program_of(handler(event)).is_some()));
        }
    }

    #[test]
    fn only_our_own_line_is_ours() {
        let route = Route { host: hosts::NATIVE, name: "local" };
        let program = |line: &str| route.program_of(&json!({"command": line})).map(String::from);
        for ours in ["loophook", "'/my tools/loophook'", r"C:\bin\loophook.exe"] {
            assert_eq!(program(&format!("{ours} hook --route local")).as_deref(), Some(ours));
        }
        for foreign in [
            "loophook hook",
            "loophook hook --route global",
            "my-loophook hook --route local",
            "lint && loophook hook --route local",
            "lint;/bin/loophook hook --route local",
        ] {
            assert_eq!(program(foreign), None, "{foreign}");
        }
    }
}

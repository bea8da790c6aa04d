//! Plays the host: sends the hook the payloads that Claude Code sends.

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::sandbox::command_line;
use super::{Output, Sandbox, binary};

pub struct Session<'a> {
    pub sandbox: &'a Sandbox,
    pub id: String,
}

impl Sandbox {
    pub fn session(&self, id: &str) -> Session<'_> {
        Session { sandbox: self, id: id.to_owned() }
    }

    /// A session armed with this check, and with `--set` for each of `keys`.
    #[track_caller]
    pub fn armed(&self, check: &str, keys: &[&str]) -> Session<'_> {
        let session = self.session("s1");
        let keys = keys.iter().flat_map(|key| ["--set", key]);
        session.run(&["arm", "--check", check].into_iter().chain(keys).collect::<Vec<_>>()).ok();
        session
    }

    /// Makes the file `results` such that [`TAP`] shows these tests; `!` marks a failing one.
    pub fn results(&self, tests: &str) {
        let line = |(test, number): (&str, u32)| match test.strip_prefix('!') {
            Some(test) => format!("not ok {number} - {test}\n"),
            None => format!("ok {number} - {test}\n"),
        };
        let lines: String = tests.split(' ').zip(1..).map(line).collect();
        self.write("results", format!("1..{}\n{lines}", lines.lines().count()));
    }
}

/// A check whose tests are whatever [`Sandbox::results`] last said.
pub const TAP: &str = "cat results; ! grep -q '^not' results";

impl Session<'_> {
    /// A command, as the agent of this session would run it.
    pub fn run(&self, args: &[&str]) -> Output {
        let output = Output::of(
            self.sandbox.command(binary()).args(args).env("CLAUDE_CODE_SESSION_ID", &self.id),
            b"",
        );
        self.sandbox.transcribe_output(&command_line(args), output)
    }

    pub fn payload(&self, event: &str, fields: Value) -> String {
        let mut payload = json!({
            "session_id": self.id,
            "cwd": self.sandbox.project,
            "transcript_path": self.sandbox.home.join(format!("{}.jsonl", self.id)),
            "hook_event_name": event,
        });
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload.to_string()
    }

    #[track_caller]
    pub fn send_by(&self, route: &str, event: &str, fields: Value) -> Reply {
        let reply = Reply::of(
            self.sandbox
                .loophook_with_input(&["hook", "--route", route], self.payload(event, fields)),
        );
        self.sandbox.transcribe_reply(event, reply)
    }

    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> Reply {
        self.send_by("project", event, fields)
    }

    #[track_caller]
    pub fn stop(&self) -> Reply {
        self.send(
            "Stop",
            json!({ "stop_hook_active": true, "last_assistant_message": "All done." }),
        )
    }

    /// A stop that is still being judged.
    pub fn start_stop(&self) -> Child {
        let payload = self.sandbox.root.join("stop.json");
        std::fs::write(&payload, self.payload("Stop", json!({}))).unwrap();
        let mut command = self.sandbox.command(binary());
        command.args(["hook", "--route", "project"]).stdin(std::fs::File::open(payload).unwrap());
        command.stdout(Stdio::piped()).spawn().unwrap()
    }

    /// The user types a loop's skill.
    #[track_caller]
    pub fn invoke(&self, name: &str, arguments: &str) -> Reply {
        self.prompt(&format!("/me:loop:{name} {arguments}"));
        self.send(
            "UserPromptExpansion",
            json!({ "command_name": format!("me-loop-{name}"), "command_args": arguments }),
        )
    }

    #[track_caller]
    pub fn prompt(&self, text: &str) -> Reply {
        self.send("UserPromptSubmit", json!({ "prompt": text }))
    }

    #[track_caller]
    pub fn shell(&self, command: &str) -> Reply {
        self.send(
            "PreToolUse",
            json!({ "tool_name": "Bash", "tool_input": { "command": command } }),
        )
    }

    /// The session's newest run, as `status --json` shows it.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.sandbox.query(&["status", "--session", &self.id])["runs"][0].clone()
    }

    #[track_caller]
    pub fn is(&self, state: &str, iteration: u32) -> &Self {
        let run = self.status();
        assert_eq!(
            (&run["state"], &run["iteration"]),
            (&json!(state), &json!(iteration)),
            "{run:#}"
        );
        self
    }

    pub fn folder(&self) -> std::path::PathBuf {
        self.sandbox.state.join("runs").join(self.status()["id"].as_str().unwrap())
    }

    #[track_caller]
    pub fn summary(&self) -> String {
        std::fs::read_to_string(self.status()["summary"].as_str().expect("a summary")).unwrap()
    }

    /// Asserts that `EXIT_SUMMARY.md` has this text.
    #[track_caller]
    pub fn reports(&self, text: &str) -> &Self {
        let summary = self.summary();
        assert!(summary.contains(text), "expected {text:?} in:\n{summary}");
        self
    }
}

/// The hook's answer; null where it said nothing.
#[derive(Debug)]
pub struct Reply(pub Value);

impl Reply {
    #[track_caller]
    pub fn of(output: Output) -> Self {
        let output = output.ok();
        Self(if output.stdout.is_empty() { Value::Null } else { output.json() })
    }

    pub fn is_block(&self) -> bool {
        self.0["decision"] == "block"
    }

    #[track_caller]
    pub fn blocks(self, reason: &str) -> Self {
        assert!(self.is_block(), "expected a block: {:#}", self.0);
        self.has("/reason", reason)
    }

    #[track_caller]
    pub fn allows(self) -> Self {
        assert!(
            !self.is_block() && self.0.pointer("/hookSpecificOutput/permissionDecision").is_none(),
            "{:#}",
            self.0
        );
        self
    }

    #[track_caller]
    pub fn asks(self) -> Self {
        self.has("/hookSpecificOutput/permissionDecision", "ask")
    }

    #[track_caller]
    pub fn is_silent(&self) {
        assert_eq!(self.0, Value::Null);
    }

    #[track_caller]
    pub fn shows_user(self, text: &str) -> Self {
        self.has("/systemMessage", text)
    }

    #[track_caller]
    pub fn tells_model(self, text: &str) -> Self {
        self.has("/hookSpecificOutput/additionalContext", text)
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.0.to_string().contains(text), "did not expect {text:?} in {:#}", self.0);
        self
    }

    #[track_caller]
    fn has(self, pointer: &str, text: &str) -> Self {
        let said = self.0.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        assert!(said.contains(text), "expected {text:?} at {pointer} of {:#}", self.0);
        self
    }
}

//! Claude Code.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::call::{Call, Decision, Event, Invocation, Reply, Tool, Turn};
use super::{Host, cursor};
use crate::model::journal::Reviewer;
use crate::model::skill;
use crate::syntax::text;

pub const HOST: Host = Host {
    name: "claude",
    title: "Claude Code",
    prefix: "/me:loop:",
    block_cap,
    has_reviewers: true,
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    names_session: true,
    usage,
    hooks: (include_str!("../../hooks/hooks.json"), "plugin"),
    moved_folder: || super::folder_in("CLAUDE_CONFIG_DIR"),
    ..PROTOCOL
};

/// What a host has that copied this protocol, and nothing more.
pub const PROTOCOL: Host = Host {
    name: "",
    title: "",
    prefix: "/me-loop-",
    read,
    write,
    block_cap: || None,
    has_reviewers: false,
    session_variable: None,
    names_session: false,
    usage: |_| None,
    hooks: ("", ""),
    line_end: "",
    moved_folder: || None,
    settings: "settings",
    blank_settings: "{}\n",
    needs_plain_utf8: false,
    rules: |_| None,
    trust: None,
};

const DEFAULT_BLOCK_CAP: u32 = 8;

fn block_cap() -> Option<u32> {
    let chosen = std::env::var("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP")
        .ok()
        .and_then(|cap| cap.trim().parse().ok());
    Some(chosen.unwrap_or(DEFAULT_BLOCK_CAP)).filter(|&cap| cap > 0)
}

fn usage(row: &Value) -> Option<(String, u64)> {
    let counts = ["input_tokens", "cache_creation_input_tokens", "output_tokens"];
    let counts = counts.iter().filter_map(|key| row["message"]["usage"][key].as_u64());
    Some((row["message"]["id"].as_str()?.to_owned(), counts.reduce(u64::saturating_add)?))
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn read(payload: &Value) -> Result<Call> {
    ensure!(payload.is_object(), "the hook's input is not a JSON object");
    call(payload, if cursor::is_sender(payload) { Event::Ignored } else { event(payload)? })
}

/// The fields that come with every event, here and in the hosts that copied this protocol.
pub fn call(payload: &Value, event: Event) -> Result<Call> {
    Ok(Call {
        session: string(&payload["session_id"]),
        cwd: payload["cwd"].as_str().map_or_else(std::env::current_dir, |cwd| Ok(cwd.into()))?,
        project: std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from),
        transcript: payload["transcript_path"].as_str().map(PathBuf::from),
        agent: payload["agent_id"].as_str().map(str::to_owned),
        event,
        route: String::new(),
    })
}

fn event(payload: &Value) -> Result<Event> {
    let (input, said) = (&payload["tool_input"], &payload["last_assistant_message"]);
    let invoke = |skill: &Value, arguments: &Value, is_typed| {
        let name = skill::loop_name(skill.as_str()?)?;
        Some(Event::Invoke(Invocation {
            arguments: string(arguments),
            is_typed,
            ..Invocation::of(name)
        }))
    };
    let reviewer = || match payload["agent_type"].as_str()?.trim_start_matches("loophook:") {
        "loop-checker" => Some(Reviewer::Checker),
        "loop-monitor" => Some(Reviewer::Monitor),
        _ => None,
    };
    let event = match payload["hook_event_name"].as_str().unwrap_or_default() {
        "Stop" => {
            let is_running = |task: &&Value| {
                task["type"] == "subagent"
                    && matches!(task["status"].as_str(), None | Some("running" | "pending"))
            };
            let running_subagents = payload["background_tasks"]
                .as_array()
                .into_iter()
                .flatten()
                .filter(is_running)
                .count();
            Some(Event::Stop(Turn { said: said.as_str().map(str::to_owned), running_subagents }))
        }
        "PreToolUse" => Some(Event::Tool(tool(input))),
        // Before it, the user may still refuse the skill.
        "PostToolUse" if payload["tool_name"] == "Skill" => {
            invoke(&input["skill"], &input["args"], false)
        }
        "PostToolUse" => None,
        "UserPromptExpansion" => invoke(&payload["command_name"], &payload["command_args"], true),
        "UserPromptSubmit" => Some(Event::Prompt(string(&payload["prompt"]))),
        "SessionStart" => {
            Some(Event::SessionStart { is_compaction: payload["source"] == "compact" })
        }
        "SessionEnd" => Some(Event::SessionEnd { is_cleared: payload["reason"] == "clear" }),
        "StopFailure" => Some(Event::ApiError(string(&payload["error"]))),
        "SubagentStart" => reviewer().map(Event::ReviewStart),
        "SubagentStop" => reviewer().map(|reviewer| Event::ReviewEnd(reviewer, string(said))),
        "ConfigChange" if payload["source"] == "skills" => None,
        "ConfigChange" => {
            payload["file_path"].as_str().map(|path| Event::SettingsChanged(path.into()))
        }
        "Probe" => Some(Event::Probe),
        "" => bail!("the hook's input names no event"),
        other => bail!("the event `{}` is unknown to this version", text::clip(other, 60)),
    };
    Ok(event.unwrap_or_default())
}

pub fn tool(input: &Value) -> Tool {
    if let Some(command) = input["command"].as_str() {
        return Tool::Shell(command.to_owned());
    }
    let Some(path) = input["file_path"].as_str().or(input["notebook_path"].as_str()) else {
        return Tool::Other;
    };
    let edits = input["edits"].as_array().into_iter().flatten().map(|edit| &edit["new_string"]);
    let texts =
        [&input["content"], &input["new_string"], &input["new_source"]].into_iter().chain(edits);
    let texts: Vec<_> = texts.filter_map(Value::as_str).collect();
    if texts.is_empty() {
        Tool::Other
    } else {
        Tool::Write { path: path.into(), content: texts.join("\n") }
    }
}

pub fn write(event: &Event, reply: Reply) -> Option<Value> {
    let mut fields = Map::new();
    let mut specific = Map::new();
    let mut permit = |decision: &str, reason: String| {
        specific.insert("permissionDecision".into(), decision.into());
        specific.insert("permissionDecisionReason".into(), reason.into());
    };
    match (reply.decision, event) {
        (Decision::Allow, _) => {}
        (Decision::Ask(reason), _) => permit("ask", reason),
        (Decision::Block(reason), Event::Tool(_)) => permit("deny", reason),
        (Decision::Block(reason), _) => {
            fields.insert("decision".into(), "block".into());
            fields.insert("reason".into(), reason.into());
        }
    }
    specific.extend(reply.context.map(|context| ("additionalContext".to_owned(), context.into())));
    if !specific.is_empty() {
        specific.insert("hookEventName".into(), json!(event_name(event)));
        fields.insert("hookSpecificOutput".into(), specific.into());
    }
    fields.extend(
        reply.notice.map(|notice| ("systemMessage".to_owned(), text::plain(&notice).into())),
    );
    (!fields.is_empty()).then(|| fields.into())
}

/// The host's name for each event whose reply may carry context or a permission.
fn event_name(event: &Event) -> &'static str {
    match event {
        Event::SessionStart { .. } => "SessionStart",
        Event::Prompt(_) => "UserPromptSubmit",
        Event::Invoke(Invocation { is_typed: true, .. }) => "UserPromptExpansion",
        Event::Invoke(_) => "PostToolUse",
        Event::ReviewStart(_) => "SubagentStart",
        _ => "PreToolUse",
    }
}

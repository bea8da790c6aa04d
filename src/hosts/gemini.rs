//! Gemini CLI. It sends the reason for a held stop to the model as a new prompt, and to us too.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::call::{Decision, EndedTurn, HookCall, HookEvent, Invocation, Reply, ToolUse};
use super::host::{self, Host};
use super::{claude, relay};
use crate::model::skill;
use crate::syntax::text;

pub const HOST: Host = Host {
    name: "gemini",
    title: "Gemini CLI",
    read,
    write,
    session_variable: Some("GEMINI_SESSION_ID"),
    usage: |row| {
        Some((row["id"].as_str()?.to_owned(), host::uncached(&row["tokens"], "total", "cached")?))
    },
    hooks: (include_str!("../../hooks/gemini.json"), "global"),
    // It takes the shell's "not found" for a block, even of a prompt.
    line_end: "; exit 0",
    moved_folder: || Some(host::folder_in("GEMINI_CLI_HOME")?.join(".gemini")),
    needs_plain_utf8: true,
    trust: Some("trust the folder (it skips hooks until you do)"),
    ..claude::PROTOCOL
};

fn read(payload: &Value) -> Result<HookCall> {
    let input = &payload["tool_input"];
    let event = match payload["hook_event_name"].as_str().unwrap_or_default() {
        "BeforeAgent" => prompt(payload["prompt"].as_str().unwrap_or_default()),
        "BeforeTool" => match claude::tool(payload) {
            ToolUse::Shell(command) => relay::shell(&command),
            other => HookEvent::Tool(other),
        },
        "AfterTool" if payload["tool_name"] != "activate_skill" => HookEvent::Ignored,
        "AfterTool" => {
            (input["name"].as_str().and_then(skill::loop_name)).map_or(HookEvent::Ignored, |name| {
                HookEvent::Invoke(Invocation { may_precede_prompt: true, ..Invocation::of(name) })
            })
        }
        // `prompt_response` holds every reply since the user's prompt, not just the last.
        "AfterAgent" => HookEvent::Stop(EndedTurn::default()),
        _ => return claude::read(payload),
    };
    claude::call(payload, event)
}

/// In a terminal, `/me-loop-green` becomes a call of `activate_skill` and then a prompt: the
/// arguments, or else "Use the skill me-loop-green". Headless, it arrives as it was typed.
fn prompt(text: &str) -> HookEvent {
    let as_typed = text.strip_prefix("Use the skill ").map(|skill| format!("/{skill}"));
    let command = as_typed.as_deref().unwrap_or(text);
    let first = command.split_whitespace().next().unwrap_or_default();
    relay::typed(first, '/', command).unwrap_or_else(|| relay::prompt(text))
}

fn write(event: &HookEvent, reply: Reply) -> Option<Value> {
    let Reply { decision, context, notice } = relay::in_place_of_command(event, reply);
    let mut fields = Map::new();
    if let Decision::Block(reason) = relay::without_asking(decision) {
        let reason =
            if matches!(event, HookEvent::Stop(_)) { relay::marked(&reason) } else { reason };
        fields.insert("decision".into(), "deny".into());
        fields.insert("reason".into(), reason.into());
    }
    if let Some(context) = context {
        let name = match event {
            HookEvent::SessionStart { .. } => "SessionStart",
            HookEvent::Invoke(Invocation { is_typed: false, .. }) => "AfterTool",
            _ => "BeforeAgent",
        };
        let specific = json!({ "hookEventName": name, "additionalContext": context });
        fields.insert("hookSpecificOutput".into(), specific);
    }
    fields.extend(notice.map(|notice| ("systemMessage".to_owned(), text::plain(&notice).into())));
    (!fields.is_empty()).then(|| fields.into())
}

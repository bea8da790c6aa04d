//! Cursor, as it is documented; this has not been run against it.
//!
//! A hook there cannot add context to a prompt or show the user a notice, so a run is always armed
//! through `loophook arm NAME`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::call::{Decision, EndedTurn, HookCall, HookEvent, Reply};
use super::host::Host;
use super::{claude, relay};

pub const HOST: Host = Host {
    name: "cursor",
    title: "Cursor",
    read,
    write,
    hooks: (include_str!("../../hooks/cursor.json"), "global"),
    settings: "hooks",
    blank_settings: "{\n  \"version\": 1\n}\n",
    ..claude::PROTOCOL
};

fn read(payload: &Value) -> Result<HookCall> {
    let text = |key: &str| payload[key].as_str().unwrap_or_default();
    let event = match (text("hook_event_name"), text("status")) {
        ("beforeSubmitPrompt", _) => relay::prompt(text("prompt")),
        ("beforeShellExecution", _) => relay::shell(text("command")),
        ("stop", "aborted") => HookEvent::Ignored,
        ("stop", "error") => HookEvent::ApiError("Cursor gave no cause".into()),
        ("stop", _) => HookEvent::Stop(EndedTurn::default()),
        ("sessionEnd", _) => HookEvent::SessionEnd { is_cleared: false },
        _ => return claude::read(payload),
    };
    // A global hook runs in `~/.cursor`, so our own working folder says nothing.
    let project = payload["workspace_roots"][0].as_str().map(PathBuf::from);
    let cwd = Some(text("cwd")).filter(|cwd| !cwd.is_empty()).map(PathBuf::from);
    let cwd = cwd.or(project.clone()).map_or_else(std::env::current_dir, Ok)?;
    Ok(HookCall {
        session: text("conversation_id").into(),
        cwd,
        project,
        event,
        ..HookCall::default()
    })
}

fn write(event: &HookEvent, reply: Reply) -> Option<Value> {
    if matches!(event, HookEvent::Probe) {
        return claude::write(event, reply);
    }
    let Reply { decision, notice, .. } = relay::in_place_of_command(event, reply);
    let permission = |word: &str, reason: String| {
        let shown = notice.as_ref().unwrap_or(&reason);
        json!({ "permission": word, "user_message": shown, "agent_message": reason })
    };
    Some(match (decision, event) {
        (Decision::Allow, HookEvent::Prompt(_)) => json!({ "continue": true }),
        // Not `allow`, which would skip the approvals that the user has set.
        (Decision::Allow | Decision::Permit | Decision::Answered, _) => json!({}),
        (Decision::Block(feedback), HookEvent::Stop(_)) => {
            json!({ "followup_message": relay::marked(&feedback) })
        }
        (Decision::Block(reason), _) => permission("deny", reason),
        (Decision::Ask(reason), _) => permission("ask", reason),
    })
}

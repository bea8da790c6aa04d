//! Cursor, as it is documented; this has not been run against it.
//!
//! A hook there cannot add context to a prompt or show the user a notice, so a run is always armed
//! through `loophook arm NAME`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::call::{Call, Decision, Event, Reply, Turn};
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

fn read(payload: &Value) -> Result<Call> {
    let text = |key: &str| payload[key].as_str().unwrap_or_default();
    let event = match (text("hook_event_name"), text("status")) {
        ("beforeSubmitPrompt", _) => relay::prompt(text("prompt")),
        ("beforeShellExecution", _) => relay::shell(text("command")),
        ("stop", "aborted") => Event::Ignored,
        ("stop", "error") => Event::ApiError("Cursor gave no cause".into()),
        ("stop", _) => Event::Stop(Turn::default()),
        ("sessionEnd", _) => Event::SessionEnd { is_cleared: false },
        _ => return claude::read(payload),
    };
    // A global hook runs in `~/.cursor`, so our own working folder says nothing.
    let project = payload["workspace_roots"][0].as_str().map(PathBuf::from);
    let cwd = Some(text("cwd")).filter(|cwd| !cwd.is_empty()).map(PathBuf::from);
    let cwd = cwd.or(project.clone()).map_or_else(std::env::current_dir, Ok)?;
    Ok(Call { session: text("conversation_id").into(), cwd, project, event, ..Call::default() })
}

fn write(event: &Event, reply: Reply) -> Option<Value> {
    if matches!(event, Event::Probe) {
        return claude::write(event, reply);
    }
    let Reply { decision, notice, .. } = relay::in_place_of_command(event, reply);
    let permission = |word: &str, reason: String| {
        let shown = notice.as_ref().unwrap_or(&reason);
        json!({ "permission": word, "user_message": shown, "agent_message": reason })
    };
    Some(match (decision, event) {
        (Decision::Allow, Event::Prompt(_)) => json!({ "continue": true }),
        // Not `allow`, which would skip the approvals that the user has set.
        (Decision::Allow | Decision::Permit, _) => json!({}),
        (Decision::Block(feedback), Event::Stop(_)) => {
            json!({ "followup_message": relay::marked(&feedback) })
        }
        (Decision::Block(reason), _) => permission("deny", reason),
        (Decision::Ask(reason), _) => permission("ask", reason),
    })
}

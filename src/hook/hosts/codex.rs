//! Codex. It speaks Claude Code's protocol, but strictly: one unknown key voids a reply, and a
//! tool call that is left to a person simply runs.

use anyhow::Result;
use serde_json::Value;

use super::{Host, claude, relay};
use crate::hook::call::{Call, Event, Invocation, Reply, Tool};

pub const HOST: Host = Host {
    name: "codex",
    read,
    write,
    block_cap: || None,
    has_reviewers: false,
    names_session: true,
};

fn read(payload: &Value) -> Result<Call> {
    let call = claude::read(payload)?;
    let event = match call.event {
        // Codex loads a skill that is named anywhere in a prompt.
        Event::Prompt(text) => (text.split_whitespace())
            .find_map(|word| relay::typed(word, '$', &text))
            .unwrap_or(Event::Prompt(text)),
        // A patch arrives as a `command` too. The sandbox keeps it from our state and its hooks.
        Event::Tool(_) if payload["tool_name"] == "apply_patch" => Event::Tool(Tool::Other),
        Event::Tool(Tool::Shell(command)) => relay::shell(&command),
        other => other,
    };
    Ok(Call { event, project: None, ..call })
}

fn write(event: &Event, reply: Reply) -> Option<Value> {
    let reply = relay::in_place_of_command(event, reply);
    let reply = Reply { decision: relay::without_asking(reply.decision), ..reply };
    match event {
        Event::Invoke(Invocation { is_command: true, .. }) => {
            claude::write(&Event::Tool(Tool::Other), reply)
        }
        Event::Invoke(_) => claude::write(&Event::Prompt(String::new()), reply),
        _ => claude::write(event, reply),
    }
}

//! Codex. It speaks Claude Code's protocol, but strictly: one unknown key voids a reply, and a
//! tool call that is left to a person simply runs.

use anyhow::Result;
use serde_json::Value;

use super::call::{HookCall, HookEvent, Invocation, Reply, ToolUse};
use super::host::{self, Host};
use super::{claude, relay};

pub const HOST: Host = Host {
    name: "codex",
    title: "Codex",
    prefix: "$me-loop-",
    read,
    write,
    session_variable: Some("CODEX_THREAD_ID"),
    names_session: true,
    usage,
    hooks: (include_str!("../../hooks/codex.json"), "global"),
    moved_folder: || host::folder_in("CODEX_HOME"),
    settings: "hooks",
    needs_plain_utf8: true,
    rules,
    trust: Some("approve the hooks with /hooks (it skips them until you do)"),
    ..claude::PROTOCOL
};

fn usage(row: &Value) -> Option<(String, u64)> {
    let info = &row["payload"]["info"];
    let tokens = host::uncached(&info["last_token_usage"], "total_tokens", "cached_input_tokens")?;
    Some((info["total_token_usage"]["total_tokens"].to_string(), tokens))
}

/// What a rule allows also runs outside the sandbox.
fn rules(commands: &[String]) -> Option<(String, String)> {
    let mut text = String::from(
        "# Written by `loophook install`. None of these runs a command of the agent's choosing.\n",
    );
    for words in commands.iter().map(|command| Vec::from_iter(command.split(' '))) {
        text += &format!("prefix_rule(pattern = {words:?}, decision = \"allow\")\n");
    }
    Some(("rules/loophook.rules".into(), text))
}

fn read(payload: &Value) -> Result<HookCall> {
    let call = claude::read(payload)?;
    let event = match call.event {
        // A subagent's task, which the model wrote.
        HookEvent::Prompt(_) if call.agent.is_some() => HookEvent::Ignored,
        // Codex loads a skill that is named anywhere in a prompt.
        HookEvent::Prompt(text) => (text.split_whitespace())
            .find_map(|word| relay::typed(word, '$', &text))
            .unwrap_or(HookEvent::Prompt(text)),
        // A patch arrives as a `command` too. The sandbox keeps it from our state and its hooks.
        HookEvent::Tool(_) if payload["tool_name"] == "apply_patch" => {
            HookEvent::Tool(ToolUse::Other)
        }
        HookEvent::Tool(ToolUse::Shell(command)) => relay::shell(&command),
        other => other,
    };
    Ok(HookCall { event, project: None, ..call })
}

fn write(event: &HookEvent, reply: Reply) -> Option<Value> {
    let reply = relay::in_place_of_command(event, reply);
    let reply = Reply { decision: relay::without_asking(reply.decision), ..reply };
    match event {
        HookEvent::Invoke(Invocation { is_command: true, .. }) => {
            claude::write(&HookEvent::Tool(ToolUse::Other), reply)
        }
        HookEvent::Invoke(_) => claude::write(&HookEvent::Prompt(String::new()), reply),
        _ => claude::write(event, reply),
    }
}

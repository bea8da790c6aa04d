//! Claude Code.

use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::call::{Decision, EndedTurn, HookCall, HookEvent, Invocation, Reply, ToolUse};
use super::host::{self, Host};
use crate::model::journal::Reviewer;
use crate::model::skill;
use crate::syntax::text;
use crate::sys::version::Version;

pub const HOST: Host = Host {
    name: "claude",
    title: "Claude Code",
    prefix: "/me:loop:",
    read: |payload| if is_from_copilot(payload) { Ok(HookCall::default()) } else { read(payload) },
    block_cap,
    holds_by_context,
    successor,
    exports,
    has_reviewers: true,
    session_variable: Some("CLAUDE_CODE_SESSION_ID"),
    names_session: true,
    usage,
    hooks: (include_str!("../../hooks/hooks.json"), "plugin"),
    moved_folder: || host::folder_in("CLAUDE_CONFIG_DIR"),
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
    holds_by_context: || false,
    successor: |_| None,
    exports: |_| Vec::new(),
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

/// What runs in place of a command that the hook has answered. Refusing the command would look like
/// a failure to the agent, and count as a denied permission.
const IN_PLACE_OF_COMMAND: &str =
    "echo The hook of loophook has run this command, and its message has the output.";

const DEFAULT_BLOCK_CAP: u32 = 8;

fn block_cap() -> Option<u32> {
    let chosen = std::env::var("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP")
        .ok()
        .and_then(|cap| cap.trim().parse().ok());
    Some(chosen.unwrap_or(DEFAULT_BLOCK_CAP)).filter(|&cap| cap > 0)
}

/// GitHub Copilot CLI loads our hooks too, but cannot run our loops. Its payloads tell the time,
/// and Claude Code's do not.
fn is_from_copilot(payload: &Value) -> bool {
    let session = std::env::var("CLAUDE_CODE_SESSION_ID");
    payload.get("timestamp").is_some() && !session.is_ok_and(|id| payload["session_id"] == id)
}

/// Cursor also runs the hooks that are registered for Claude Code. Only its own may count.
fn is_from_cursor(payload: &Value) -> bool {
    payload.get("cursor_version").is_some() || payload.get("workspace_roots").is_some()
}

/// A hook is told the version, as in `claude-code_2-1-358_harness`.
fn holds_by_context() -> bool {
    let agent = std::env::var("AI_AGENT").unwrap_or_default();
    let version = agent.strip_prefix("claude-code").and_then(|rest| rest.strip_suffix("harness"));
    version.and_then(|digits| Version::within(&digits.replace('-', ".")))
        >= Some(Version([2, 1, 163]))
}

fn successor(transcript: &Path) -> Option<String> {
    let (mut file, mut tail) = (std::fs::File::open(transcript).ok()?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(256 << 10))).ok()?;
    file.read_to_end(&mut tail).ok()?;
    // An answer after that row means that the conversation was taken up here again.
    let rows = tail.rsplit(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Value>);
    let row = rows
        .take_while(|row| row["type"] != "assistant")
        .find(|row| row["type"] == "continued-in")?;
    row["continuedInSessionId"].as_str().map(str::to_owned)
}

/// What other hooks have written to their `CLAUDE_ENV_FILE`, as in `sessionstart-hook-2.sh`.
fn exports(session: &str) -> Vec<PathBuf> {
    let user = (HOST.moved_folder)().or_else(|| Some(std::env::home_dir()?.join(".claude")));
    let is_plain = session.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if !is_plain {
        return Vec::new();
    }
    let folder = user.map(|user| user.join("session-env").join(session));
    let rank = |path: &PathBuf| {
        let (event, number) =
            path.file_name()?.to_str()?.strip_suffix(".sh")?.split_once("-hook-")?;
        let events = ["setup", "sessionstart", "cwdchanged", "filechanged"];
        Some((events.iter().position(|known| *known == event)?, number.parse::<u32>().ok()?))
    };
    let entries = folder.into_iter().flat_map(std::fs::read_dir).flatten().flatten();
    let mut files: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| rank(path).is_some()).collect();
    files.sort_by_key(rank);
    files
}

fn usage(row: &Value) -> Option<(String, u64)> {
    let counts = ["input_tokens", "cache_creation_input_tokens", "output_tokens"];
    let counts = counts.iter().filter_map(|key| row["message"]["usage"][key].as_u64());
    Some((row["message"]["id"].as_str()?.to_owned(), counts.reduce(u64::saturating_add)?))
}

fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn read(payload: &Value) -> Result<HookCall> {
    ensure!(payload.is_object(), "the hook's input is not a JSON object");
    call(payload, if is_from_cursor(payload) { HookEvent::Ignored } else { event(payload)? })
}

/// The fields that come with every event, here and in the hosts that copied this protocol.
pub fn call(payload: &Value, event: HookEvent) -> Result<HookCall> {
    Ok(HookCall {
        session: string(&payload["session_id"]),
        cwd: payload["cwd"].as_str().map_or_else(std::env::current_dir, |cwd| Ok(cwd.into()))?,
        project: std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from),
        transcript: payload["transcript_path"].as_str().map(PathBuf::from),
        agent: payload["agent_id"].as_str().map(str::to_owned),
        tool_call: payload["tool_use_id"].as_str().map(str::to_owned),
        is_planning: payload["permission_mode"] == "plan",
        event,
        route: String::new(),
    })
}

fn event(payload: &Value) -> Result<HookEvent> {
    let (input, said) = (&payload["tool_input"], &payload["last_assistant_message"]);
    let invoke = |skill: &Value, arguments: &Value, is_typed| {
        let name = skill::loop_name(skill.as_str()?)?;
        Some(HookEvent::Invoke(Invocation {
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
            let list = |key: &str| payload[key].as_array().into_iter().flatten();
            let is_running = |task: &&Value| {
                matches!(task["status"].as_str(), None | Some("running" | "pending"))
            };
            let running = |kind: &str| {
                list("background_tasks")
                    .filter(is_running)
                    .filter(|task| task["type"] == kind)
                    .count()
            };
            Some(HookEvent::Stop(EndedTurn {
                said: said.as_str().map(str::to_owned),
                running_subagents: running("subagent"),
                running_workflows: running("workflow"),
                teammates: running("teammate"),
                scheduled: list("session_crons").map(|cron| string(&cron["prompt"])).collect(),
            }))
        }
        "PreToolUse" => Some(HookEvent::Tool(tool(payload))),
        // Before it, the user may still refuse the skill.
        "PostToolUse" if payload["tool_name"] == "Skill" => {
            invoke(&input["skill"], &input["args"], false)
        }
        "PostToolUse" => {
            string(&payload["tool_name"]).ends_with("Worktree").then_some(HookEvent::Moved)
        }
        "Notification" => {
            let waits = "permission_prompt elicitation_dialog ToolPermission";
            text::listed(waits, &string(&payload["notification_type"]))
                .then(|| HookEvent::Waiting(string(&payload["message"])))
        }
        "UserPromptExpansion" => invoke(&payload["command_name"], &payload["command_args"], true),
        "UserPromptSubmit" => Some(prompt(string(&payload["prompt"]))),
        "SessionStart" => {
            let source = &payload["source"];
            Some(HookEvent::SessionStart {
                is_compaction: source == "compact",
                is_fork: source == "fork",
            })
        }
        "SessionEnd" => Some(HookEvent::SessionEnd { is_cleared: payload["reason"] == "clear" }),
        "StopFailure" => Some(HookEvent::ApiError(string(&payload["error"]))),
        "SubagentStart" if is_teammate(payload) => Some(HookEvent::Teammate { is_working: true }),
        "SubagentStop" if is_teammate(payload) => Some(HookEvent::Teammate { is_working: false }),
        "SubagentStart" => reviewer().map(HookEvent::ReviewStart),
        "SubagentStop" => reviewer().map(|reviewer| HookEvent::ReviewEnd(reviewer, string(said))),
        "ConfigChange" if payload["source"] == "skills" => None,
        "ConfigChange" => {
            payload["file_path"].as_str().map(|path| HookEvent::SettingsChanged(path.into()))
        }
        "Probe" => Some(HookEvent::Probe),
        "" => bail!("the hook's input names no event"),
        other => bail!("the event `{}` is unknown to this version", text::clip(other, 60)),
    };
    Ok(event.unwrap_or_default())
}

/// A teammate's type is the name that it was given, and its id holds that name: `amate-ca228aee`.
fn is_teammate(payload: &Value) -> bool {
    string(&payload["agent_id"]).starts_with(&format!("a{}-", string(&payload["agent_type"])))
}

fn prompt(text: String) -> HookEvent {
    let tag = text.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    match tag {
        Some("task-notification" | "agent-message") => HookEvent::Notification,
        _ => HookEvent::Prompt(text),
    }
}

pub fn tool(payload: &Value) -> ToolUse {
    let (name, input) = (string(&payload["tool_name"]), &payload["tool_input"]);
    let field = |key: &str| input[key].as_str().map(str::to_owned);
    if name.starts_with("mcp_") {
        return ToolUse::Remote { name, branch: field("branch"), command: field("command") };
    }
    if let Some(command) = field("command") {
        return ToolUse::Shell(command);
    }
    if let Some(path) = field("file_path")
        && name == "Read"
    {
        return ToolUse::Read(path.into());
    }
    let Some(path) = input["file_path"].as_str().or(input["notebook_path"].as_str()) else {
        return ToolUse::Other;
    };
    let edits = input["edits"].as_array().into_iter().flatten().map(|edit| &edit["new_string"]);
    let texts =
        [&input["content"], &input["new_string"], &input["new_source"]].into_iter().chain(edits);
    let texts: Vec<_> = texts.filter_map(Value::as_str).collect();
    if texts.is_empty() {
        ToolUse::Other
    } else {
        ToolUse::Write { path: path.into(), content: texts.join("\n") }
    }
}

pub fn write(event: &HookEvent, reply: Reply) -> Option<Value> {
    let mut fields = Map::new();
    let mut specific = Map::new();
    let mut permit = |decision: &str, reason: String| {
        specific.insert("permissionDecision".into(), decision.into());
        specific.insert("permissionDecisionReason".into(), reason.into());
    };
    match (reply.decision, event) {
        (Decision::Allow, _) => {}
        (Decision::Permit, _) => permit("allow", "loophook: the live loop asks for this".into()),
        (Decision::Answered, _) => {
            permit("allow", "loophook: the hook has run this command".into());
            specific.insert("updatedInput".into(), json!({ "command": IN_PLACE_OF_COMMAND }));
        }
        (Decision::Ask(reason), _) => permit("ask", reason),
        (Decision::Block(reason), HookEvent::Tool(_)) => permit("deny", reason),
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
fn event_name(event: &HookEvent) -> &'static str {
    match event {
        HookEvent::SessionStart { .. } => "SessionStart",
        HookEvent::Prompt(_) => "UserPromptSubmit",
        HookEvent::Invoke(Invocation { is_typed: true, .. }) => "UserPromptExpansion",
        HookEvent::Invoke(_) | HookEvent::Moved => "PostToolUse",
        HookEvent::Stop(_) => "Stop",
        HookEvent::ReviewStart(_) => "SubagentStart",
        _ => "PreToolUse",
    }
}

//! Tool calls and changes of settings that need a person while a run is live.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{contact, permit};
use crate::engine;
use crate::gates::{Action, Gates};
use crate::hosts::{Decision, HookCall, HookEvent, Reply, ToolUse};
use crate::model::definition::Definition;
use crate::model::journal::{Pause, State};
use crate::report::status;
use crate::store::runs::Run;
use crate::store::{self, sessions};
use crate::sys::files::TextFile;

pub fn guard(call: &HookCall, tool: &ToolUse, run: &Run) -> Result<Reply> {
    let may_edit = match tool {
        ToolUse::Shell(line) => !line.trim_start().starts_with("loophook "),
        other => matches!(other, ToolUse::Write { .. }),
    };
    if may_edit && run.record.baseline().is_none() && run.is_checking() {
        return Ok(Reply::decide(Decision::Block(status::STILL_ARMING.into())));
    }
    decide(call, tool, run)
}

fn decide(call: &HookCall, tool: &ToolUse, run: &Run) -> Result<Reply> {
    note_call(call, tool, run);
    Ok(Reply::decide(match objection(call, tool, run)? {
        None if permit::is_asked_for(call, tool, run) => Decision::Permit,
        why => hold(why),
    }))
}

/// The gates hold to the end of the turn. After a failed run, the agent may not approve it or
/// start another by itself either.
pub fn guard_ended(call: &HookCall, tool: &ToolUse, run: &Run) -> Result<Reply> {
    let names = &run.frozen().map(|looped| looped.definition).unwrap_or_default().human_gates;
    let state = &store::home()?;
    let gates = Gates { names, root: &run.record.arming.root, cwd: &call.cwd, state };
    let names_us = matches!(tool, ToolUse::Shell(command) if command.contains("loophook"));
    let why = if run.record.state.has_failed() && names_us {
        needs_person(tool, &gates)
    } else {
        actions(tool).find_map(|action| gates.needs_person_after_ending(&action))
    };
    Ok(Reply::decide(hold(why)))
}

/// Under the runner, only tool calls are ours to answer.
pub fn guard_unattended(call: &HookCall) -> Result<Reply> {
    let HookEvent::Tool(tool) = &call.event else { return Ok(Reply::default()) };
    match engine::live_run(&call.session)? {
        Some(run) => decide(call, tool, &run),
        None => Ok(Reply::default()),
    }
}

/// In a pause, and where sessions share a checkout, the calls tell whose edit a file has. A gate
/// must answer even if this cannot be written.
pub fn note_call(call: &HookCall, tool: &ToolUse, run: &Run) {
    let _ = match tool {
        ToolUse::Write { path, .. } => engine::note_tool_call(run, Some(&call.cwd.join(path))),
        ToolUse::Shell(_) | ToolUse::Remote { .. } => engine::note_tool_call(run, None),
        ToolUse::Read(_) | ToolUse::Other => Ok(()),
    };
}

/// Decides on a tool call after a fault of ours, when the run cannot be read. If the session may
/// have a run, the default gates hold.
pub fn guard_blind(call: &HookCall) -> Decision {
    let HookEvent::Tool(tool) = &call.event else { return Decision::Allow };
    let runs = [sessions::live_run(&call.session), sessions::awaiting_person(&call.session)];
    let (Ok(state), false) = (store::home(), matches!(runs, [Ok(None), Ok(None)])) else {
        return Decision::Allow;
    };
    let (names, root) =
        (&Definition::default().human_gates, call.project.as_ref().unwrap_or(&call.cwd));
    hold(needs_person(tool, &Gates { names, root, cwd: &call.cwd, state: &state }))
}

fn hold(why: Option<String>) -> Decision {
    match why {
        None => Decision::Allow,
        Some(why) if contact::launched_session().is_none() => {
            Decision::Ask(format!("loophook: {why}"))
        }
        Some(why) => Decision::Block(format!(
            "loophook: {why} Nobody is here to ask. If the goal needs it, run `loophook block \"REASON\"`."
        )),
    }
}

fn objection(call: &HookCall, tool: &ToolUse, run: &Run) -> Result<Option<String>> {
    if matches!(tool, ToolUse::Other | ToolUse::Read(_)) {
        return Ok(None);
    }
    // Once a person has taken over, only our own state is still guarded.
    let is_unwatched =
        run.record.state == State::Armed || run.record.pause == Some(Pause::ApiError);
    let names = if is_unwatched { run.frozen()?.definition.human_gates } else { Vec::new() };
    let (root, state) = (&run.record.arming.root, &store::home()?);
    Ok(needs_person(tool, &Gates { names: &names, root, cwd: &call.cwd, state }))
}

fn needs_person(tool: &ToolUse, gates: &Gates) -> Option<String> {
    actions(tool).find_map(|action| gates.needs_person(&action))
}

fn actions(tool: &ToolUse) -> impl Iterator<Item = Action<'_>> {
    let actions = match tool {
        ToolUse::Shell(command) => [Some(Action::Shell(command)), None],
        ToolUse::Write { path, content } => [Some(Action::Write { path, content }), None],
        ToolUse::Remote { name, branch, command } => [
            Some(Action::Remote { name, branch: branch.as_deref() }),
            command.as_deref().map(Action::Shell),
        ],
        ToolUse::Read(_) | ToolUse::Other => [None, None],
    };
    actions.into_iter().flatten()
}

/// Keeps a change from taking effect if it would switch us off.
pub fn guard_settings(call: &HookCall, path: &Path, run: &Run) -> Result<Reply> {
    let text = TextFile::read_if_present(path)?.unwrap_or_default().text;
    let settings: Value = serde_json::from_str(&text).unwrap_or_default();
    let is_our_registration = match call.route.as_str() {
        "local" => path.ends_with("settings.local.json"),
        "global" => store::skills::global_claude_dir()
            .is_some_and(|folder| path == folder.join("settings.json")),
        "project" => path == run.record.home.root.join(".claude/settings.json"),
        _ => false,
    };
    let drops_us =
        is_our_registration && !settings["hooks"]["Stop"].to_string().contains("loophook");
    if !drops_us && settings["disableAllHooks"] != true {
        return Ok(Reply::default());
    }
    let reason = format!(
        "loophook: {} would switch off the hook of the live loop `{}`. A person can end the run first, with `loophook disarm`.",
        path.display(),
        run.record.arming.name,
    );
    Ok(Reply { notice: Some(reason.clone()), ..Reply::decide(Decision::Block(reason)) })
}

//! Tool calls and changes of settings that need a person while a run is live.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use crate::engine;
use crate::guard::gates::{Action, Gates};
use crate::hosts::{Call, Decision, Event, Reply, Tool};
use crate::model::journal::{Pause, State};
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::store::{self, sessions};
use crate::sys::files::TextFile;

pub fn guard(call: &Call, tool: &Tool, run: &Run) -> Result<Reply> {
    Contact::update(run, |contact| contact.idle_blocks = 0)?;
    Ok(ask(objection(call, tool, run)?))
}

/// After a failed run, the agent may not approve it or start another by itself.
pub fn guard_ended(call: &Call, tool: &Tool) -> Result<Reply> {
    let names_us = matches!(tool, Tool::Shell(command) if command.contains("loophook"));
    if !names_us {
        return Ok(Reply::default());
    }
    let Some(id) = sessions::awaiting_person(&call.session)? else { return Ok(Reply::default()) };
    Ok(ask(objection(call, tool, &Run::open(&id)?)?))
}

/// Under the runner there is nobody to ask.
pub fn guard_unattended(call: &Call) -> Result<Reply> {
    let Event::Tool(tool) = &call.event else { return Ok(Reply::default()) };
    let run = engine::live_run(&call.session)?;
    let why = run.map(|run| objection(call, tool, &run)).transpose()?.flatten();
    let refusal = |why| {
        format!(
            "loophook: {why} Nobody is here to ask. If the goal needs it, run `loophook block \"REASON\"`."
        )
    };
    Ok(Reply::decide(why.map(refusal).map_or(Decision::Allow, Decision::Block)))
}

fn ask(why: Option<String>) -> Reply {
    Reply::decide(why.map_or(Decision::Allow, |why| Decision::Ask(format!("loophook: {why}"))))
}

fn objection(call: &Call, tool: &Tool, run: &Run) -> Result<Option<String>> {
    let action = match tool {
        Tool::Shell(command) => Action::Shell(command),
        Tool::Write { path, content } => Action::Write { path, content },
        Tool::Other => return Ok(None),
    };
    // Once a person has taken over, only our own state is still guarded.
    let is_unwatched =
        run.record.state == State::Armed || run.record.pause == Some(Pause::ApiError);
    let names = if is_unwatched { run.frozen()?.definition.human_gates } else { Vec::new() };
    let gates = Gates {
        names: &names,
        root: &run.record.arming.root,
        cwd: &call.cwd,
        state: &store::home()?,
    };
    Ok(gates.needs_person(&action).map(|why| format!("{}.", why.trim_end_matches('.'))))
}

/// Keeps a change from taking effect if it would switch us off.
pub fn guard_settings(call: &Call, path: &Path, run: &Run) -> Result<Reply> {
    let text = TextFile::read_if_present(path)?.unwrap_or_default().text;
    let settings: Value = serde_json::from_str(&text).unwrap_or_default();
    let is_our_registration = match call.route.as_str() {
        "local" => path.ends_with("settings.local.json"),
        "global" => store::skills::global_claude_dir()
            .is_some_and(|folder| path == folder.join("settings.json")),
        "project" => path == run.record.arming.root.join(".claude/settings.json"),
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

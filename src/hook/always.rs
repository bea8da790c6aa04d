//! What each event means for always-on. This comes before all other handling, so that a turn's run
//! is there in time for its stop, and gone before the next prompt could pause it.

use anyhow::Result;

use crate::engine::always::{self, turn, turn::Occasion};
use crate::gates::{Action, Gates};
use crate::hosts::{Decision, EndedTurn, HookCall, HookEvent, Invocation, Reply, ToolUse};
use crate::report::always as words;
use crate::store::always::Checkout;
use crate::store::{self, sessions, turns};
use crate::syntax::shell::{self, Command, literal};

/// What to tell the user, or a tool call to hold. A fault here leaves the turn unchecked.
pub fn follow(call: &HookCall) -> Reply {
    match act(call) {
        Ok(reply) => reply,
        Err(error) => Reply::notice(words::not_checked(&error)),
    }
}

fn act(call: &HookCall) -> Result<Reply> {
    let mut notice = None;
    match &call.event {
        HookEvent::Prompt(_) | HookEvent::Invoke(Invocation { is_typed: true, .. }) => {
            notice = prompt(call)?;
        }
        // The agent goes on with no prompt from the user.
        HookEvent::Notification | HookEvent::SessionStart { is_fork: true, .. }
            if !turn::is_open(&call.session)? =>
        {
            notice = begin(call)?.then(|| words::INTERRUPTED.to_owned());
        }
        HookEvent::SessionStart { .. } => notice = session_start(call)?,
        HookEvent::SessionEnd { .. } => turn::abandon(&call.session, has_all_calls(call))?,
        HookEvent::Tool(tool) => return tool_call(call, tool),
        HookEvent::Moved if call.agent.is_none() && turn::is_open(&call.session)? => {
            let occasion = Occasion::Move { has_all_calls: has_all_calls(call) };
            // A run follows the session by itself. With no run, the turn starts again there.
            if turn::run_if_changed(&call.session, occasion)?.is_none() {
                begin(call)?;
            }
        }
        HookEvent::Stop(ended) if is_finished(ended) => {
            let occasion = Occasion::Stop { cwd: &call.cwd, has_all_calls: has_all_calls(call) };
            turn::run_if_changed(&call.session, occasion)?;
        }
        _ => {}
    }
    Ok(Reply { notice, ..Reply::default() })
}

fn session_start(call: &HookCall) -> Result<Option<String>> {
    let Some(checkout) = checkout_of(call)? else { return Ok(None) };
    always::warm_up(&checkout)?;
    Ok(checkout.take_note_of_unchecked_edits()?.then(|| words::INTERRUPTED.to_owned()))
}

fn prompt(call: &HookCall) -> Result<Option<String>> {
    let ended = turn::give_way(&call.session, "the user typed a prompt")?;
    if begin(call)? {
        return Ok(Some(words::INTERRUPTED.to_owned()));
    }
    Ok(ended.as_ref().map(words::ending))
}

/// See [`turn::begin`]. A loop that was armed by its name wins.
fn begin(call: &HookCall) -> Result<bool> {
    match checkout_of(call)? {
        Some(checkout) if sessions::live_run(&call.session)?.is_none() => {
            turn::begin(&call.session, checkout, has_all_calls(call))
        }
        _ => sessions::forget_turn(&call.session).map(|()| false),
    }
}

/// The agent may have left the project with `cd` in an earlier turn.
fn checkout_of(call: &HookCall) -> Result<Option<Checkout>> {
    match (always::around(&call.cwd)?, &call.project) {
        (None, Some(project)) => always::around(project),
        (here, _) => Ok(here),
    }
}

/// A subagent in the background may still edit files, and another stop follows when it ends.
fn is_finished(turn: &EndedTurn) -> bool {
    turn.running_subagents == 0 && turn.running_workflows == 0
}

/// The hosts that keep a transcript also report their file tools. Of any other caller, such as
/// Cursor, a turn with no tool call may still have changed files.
fn has_all_calls(call: &HookCall) -> bool {
    call.transcript.as_ref().is_some_and(|transcript| transcript.is_file())
}

fn tool_call(call: &HookCall, tool: &ToolUse) -> Result<Reply> {
    match tool {
        ToolUse::Read(_) => {}
        ToolUse::Shell(line) if literal::only_reads(line) => {}
        ToolUse::Write { path, .. } => turns::note_call(&call.session, Some(&call.cwd.join(path)))?,
        _ => turns::note_call(&call.session, None)?,
    }
    let ToolUse::Shell(line) = tool else { return Ok(Reply::default()) };
    // In a sandbox, or with no session id as in Gemini CLI, the command could not start the run.
    if line.contains("loophook") && shell::parse(line).iter().any(needs_a_run) {
        turn::run_if_changed(&call.session, Occasion::Command)?;
    }
    // A turn has no run until its stop, so no other gate keeps the agent from turning this off.
    if !line.contains("--always") || checkout_of(call)?.is_none() {
        return Ok(Reply::default());
    }
    let gates = Gates { names: &[], root: &call.cwd, cwd: &call.cwd, state: &store::home()? };
    Ok(match gates.needs_person(&Action::Shell(line)) {
        Some(why) => Reply::decide(Decision::Ask(format!("loophook: {why}"))),
        None => Reply::default(),
    })
}

fn needs_a_run(command: &Command) -> bool {
    command.program() == "loophook"
        && matches!(command.operands().next(), Some("declare" | "block" | "check"))
}

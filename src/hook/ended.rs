//! A session with no live run. If one has just ended, its turn may still go on, since another hook
//! can hold the stop that we allowed.

use anyhow::Result;

use super::{deadline, session, stop, tool};
use crate::engine;
use crate::hosts::{HookCall, HookEvent, Host, Reply, ToolUse};
use crate::model::journal::State;
use crate::report::always;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::syntax::text;
use crate::sys::process;

pub fn handle(host: &'static Host, call: HookCall) -> Result<Reply> {
    if let Some(mut run) = answered_but_blocked(&call) {
        if let HookEvent::Tool(action) = &call.event {
            tool::note_call(&call, action, &run);
        } else if session::is_between_turns(&call.event) {
            engine::note_work_in_pause(&mut run);
        }
    }
    match &call.event {
        HookEvent::Prompt(prompt) => answered(&call, prompt),
        HookEvent::SessionEnd { .. } | HookEvent::Notification => {
            sessions::end_turn(&call.session).map(|()| Reply::default())
        }
        HookEvent::Tool(action) => {
            // This only informs the runs of other sessions, so a failure must not hold the call up.
            if let ToolUse::Write { path, .. } = action {
                let _ = engine::note_write_without_run(&call.session, &call.cwd.join(path));
            }
            match watched(&call)? {
                Some(run) => tool::guard_ended(&call, action, &run),
                None => Ok(Reply::default()),
            }
        }
        HookEvent::Stop(turn) => {
            let Some(mut run) = watched(&call)? else { return stop::never_armed(&call) };
            sessions::schedule(&call.session, &turn.scheduled)?;
            if run.record.state != State::Passed {
                // What the agent did after the ending must not count as a person's work.
                if sessions::just_ended(&call.session)?.is_some() {
                    engine::note_late_work(&mut run);
                    // `loophook block` has told only the agent, and the user armed nothing.
                    if run.record.arming.is_turn && call.opens("stop", &run)? {
                        let edited = engine::edits_since_ending(&run)?;
                        return Ok(Reply::notice(always::late_ending(&run, &edited)));
                    }
                }
                return Ok(Reply::default());
            }
            process::catch_interrupts();
            let turn = turn.clone();
            deadline::within(deadline::of_pass(&run), move || {
                stop::handle_late(host, &call, &turn, &mut run)
            })
        }
        _ => Ok(Reply::default()),
    }
}

/// The run whose question a person has answered, if the agent has yet to resume it.
fn answered_but_blocked(call: &HookCall) -> Option<Run> {
    let run = Run::open(&sessions::answered(&call.session).ok()??).ok()?;
    (run.record.state == State::Blocked).then_some(run)
}

/// The run that ended in this turn, or that failed and has had no answer.
fn watched(call: &HookCall) -> Result<Option<Run>> {
    let id = sessions::just_ended(&call.session)?.or(sessions::awaiting_person(&call.session)?);
    id.filter(|id| Run::exists(id)).map(|id| Run::open(&id)).transpose()
}

/// The agent is told how to go on with a run that had asked for this answer.
fn answered(call: &HookCall, prompt: &str) -> Result<Reply> {
    let waiting = sessions::awaiting_person(&call.session)?.and_then(|id| Run::open(&id).ok());
    sessions::person_spoke(&call.session)?;
    // A turn's run is not resumed, since this prompt has begun the next turn.
    let is_asked = |run: &Run| {
        run.record.state == State::Blocked && !run.record.arming.is_turn && !prompt.starts_with('/')
    };
    let Some(Run { record, .. }) = waiting.filter(is_asked) else { return Ok(Reply::default()) };
    sessions::note_answer(&call.session, &record.arming.id)?;
    Ok(Reply::default().with_context(format!(
        "loophook: the loop `{}` is blocked on: {}\nIf this prompt lets that work go on, run \
         `loophook resume` first.",
        record.arming.name,
        text::clip(&record.reason, 300),
    )))
}

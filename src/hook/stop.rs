//! The agent wants to stop: one pass, then block or allow.

use anyhow::{Result, bail};

use crate::engine::refusal::Refusal;
use crate::engine::{self, AfterTurn};
use crate::hosts::{Decision, EndedTurn, HookCall, Host, Reply};
use crate::model::definition::Trigger;
use crate::model::journal::{Pause, State};
use crate::report::{always, feedback, places, status};
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::store::{sessions, skills};
use crate::syntax::text;

pub fn handle(host: &Host, call: &HookCall, turn: &EndedTurn, run: &mut Run) -> Result<Reply> {
    consider(host, call, turn, run).inspect_err(|error| report(run, error))
}

/// A stop that comes after the run has passed. If the files have changed since, the run is reopened
/// and they are judged again.
pub fn handle_late(host: &Host, call: &HookCall, turn: &EndedTurn, run: &mut Run) -> Result<Reply> {
    if !call.opens("stop", run)? || !engine::reopen_if_changed(run)? {
        return Ok(Reply::default());
    }
    pass(host, call, turn, run).inspect_err(|error| report(run, error))
}

fn report(run: &mut Run, fault: &anyhow::Error) {
    engine::report_fault(run, &format!("{fault:#}"));
}

fn consider(host: &Host, call: &HookCall, turn: &EndedTurn, run: &mut Run) -> Result<Reply> {
    if !call.opens("stop", run)? {
        return Ok(Reply::default());
    }
    sessions::schedule(&call.session, &turn.scheduled)?;
    if run.is_torn()? {
        bail!(
            "the last line of {} was cut short; the run is kept, and the next stop is judged",
            run.journal().display()
        );
    }
    let notice = |run: &Run, news: &str| Ok(Reply::notice(status::line(run, news)));
    if run.record.state == State::Paused && run.record.pause != Some(Pause::ApiError) {
        return notice(run, "paused, not checked · to go on: loophook resume");
    }
    let teammates = turn.teammates.min(Contact::of(run).working_teammates.len());
    let running = [
        (turn.running_subagents, "subagent"),
        (turn.running_workflows, "workflow"),
        (teammates, "teammate"),
    ];
    if let Some((number, kind)) = running.into_iter().find(|(number, _)| *number > 0) {
        return notice(
            run,
            &format!("waiting for {}", text::count(number, &format!("background {kind}"))),
        );
    }
    if call.is_planning {
        let why = "the session is in plan mode, where the agent cannot edit";
        engine::report_unjudged(run, why);
        return notice(run, &format!("not checked: {why}; leave that mode, and the loop goes on"));
    }
    if run.frozen().is_ok_and(|looped| looped.definition.trigger == Trigger::SelfPace) {
        engine::report_unjudged(run, "the agent stopped before `loophook check` had passed");
        return notice(run, "not passed; this loop is self-paced, and `loophook check` judges it");
    }
    pass(host, call, turn, run)
}

fn pass(host: &Host, call: &HookCall, turn: &EndedTurn, run: &mut Run) -> Result<Reply> {
    if run.record.pause == Some(Pause::ApiError) {
        engine::resume(run)?;
    }
    let arrival = engine::follow(run, &call.cwd)?.then(|| places::arrived(run) + "\n");
    // `loophook arm` cannot know which host will call.
    if !host.has_reviewers {
        engine::review::go_without_checker(run, host.title)?;
    }
    let at_host_cap = (host.block_cap)().is_some_and(|cap| Contact::of(run).idle_blocks >= cap);
    let step = engine::advance(
        run,
        engine::TurnReport {
            said: turn.said.clone(),
            at_host_cap,
            ..engine::TurnReport::default()
        },
    )?;
    let (feedback, status, has_acted) = match step {
        AfterTurn::Continue { edited, warned } => {
            let definition = run.frozen()?.definition;
            let mut feedback = feedback::render(run, &definition);
            if run.record.arming.is_turn && run.record.iteration() == 1 {
                feedback.insert_str(0, &always::introduction(&definition));
            }
            (feedback, status::pass(run, warned), edited)
        }
        AfterTurn::Review(by) => {
            (feedback::ask_for_review(run, by), status::waiting(run, by), false)
        }
        AfterTurn::Ended if run.record.arming.is_turn => {
            return Ok(Reply::notice(always::ending(run)));
        }
        AfterTurn::Ended => return Ok(Reply::notice(status::ending(run))),
        AfterTurn::Idle => {
            run.refresh()?;
            if run.record.state == State::Armed {
                engine::report_unjudged(run, &Refusal::Interrupted.to_string());
            }
            return Ok(Reply::notice(format!(
                "loophook: the check was interrupted; the run is {}",
                run.record.state
            )));
        }
    };
    Contact::update(run, |contact| {
        contact.idle_blocks = if has_acted { 1 } else { contact.idle_blocks + 1 }
    })?;
    let (feedback, reply) = (arrival.unwrap_or_default() + &feedback, Reply::notice(status));
    if (host.holds_by_context)() {
        return Ok(reply.with_context(feedback));
    }
    Ok(Reply { decision: Decision::Block(feedback), ..reply })
}

/// Warns, once, when a loop's skill was invoked but no run was armed, as in a session started in a
/// subfolder. We can tell because the skill's own hooks still call us.
pub fn never_armed(call: &HookCall) -> Result<Reply> {
    let Some(name) = call.route.strip_prefix("skill:") else { return Ok(Reply::default()) };
    if sessions::is_known(&call.session)? || skills::find(&call.cwd, name).is_err() {
        return Ok(Reply::default());
    }
    sessions::remember(&call.session)?;
    Ok(Reply::notice(format!(
        "loophook: the loop `{name}` was never armed, so nothing was verified. \
         Have the agent run `loophook arm {name}`, which says what is missing."
    )))
}

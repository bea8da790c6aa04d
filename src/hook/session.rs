//! What the session and its user do to a run: prompts, restarts, API errors, the end.

use anyhow::Result;

use crate::engine::{self};
use crate::hosts::{Call, Reply};
use crate::model::journal::{Pause, State};
use crate::model::skill;
use crate::report::brief::{self, Occasion};
use crate::report::status;
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::syntax::text;

pub fn is_typed(prompt: &str) -> bool {
    !prompt.trim_start().starts_with("<task-notification>")
}

/// A person's word wins: a typed prompt pauses the run.
pub fn prompt(call: &Call, prompt: &str, run: &mut Run) -> Result<Reply> {
    let (opens, starts_run) = Contact::update(run, |contact| {
        contact.forget_routes_but("prompt");
        contact.idle_blocks = 0;
        let opens = contact.opens("prompt", &call.route);
        (opens, opens && std::mem::take(&mut contact.expects_prompt))
    })?;
    let command = prompt.split_whitespace().next().filter(|word| word.starts_with('/'));
    let invokes_this_loop = command.and_then(skill::loop_name) == Some(&run.record.arming.name);
    if !opens || starts_run || invokes_this_loop || !is_typed(prompt) {
        return Ok(Reply::default());
    }
    let is_new = engine::pause(run, Pause::Prompt, "the user typed a prompt")?;
    let context = format!(
        "loophook: the loop `{}` is paused, because the user typed this prompt. Its goal: {}\n\
         If the prompt steers or continues that same work, run `loophook resume` first. \
         Otherwise do what the user asks, and leave the loop alone.",
        run.record.arming.name,
        text::clip(&run.record.arming.goal, 300),
    );
    let notice =
        is_new.then(|| status::line(run, "paused by your prompt · to go on: loophook resume"));
    Ok(Reply { notice, ..Reply::default() }.with_context(context))
}

/// After a restart or a compaction, the agent has forgotten the brief.
pub fn start(call: &Call, is_compaction: bool, run: &mut Run) -> Result<Reply> {
    let opens = Contact::update(run, |contact| {
        if !is_compaction {
            contact.forget_routes_but("start");
        }
        contact.opens("start", &call.route)
    })?;
    if matches!(run.record.pause, Some(Pause::SessionEnd | Pause::ApiError)) {
        engine::resume(run)?;
    }
    if !opens {
        return Ok(Reply::default());
    }
    Ok(Reply::default().with_context(brief::render(run, &run.frozen()?, Occasion::Reminder)))
}

pub fn end(is_cleared: bool, run: &mut Run) -> Result<Reply> {
    if is_cleared {
        engine::end(run, State::Disarmed, "the session was cleared")?;
        return Ok(Reply::notice(status::ending(run)));
    }
    Contact::update(run, |contact| contact.forget_routes_but(""))?;
    let reason = match run.record.pause {
        Some(Pause::ApiError) => format!("{}, and the session ended", run.record.reason),
        _ => "the session ended before the check passed".into(),
    };
    engine::pause(run, Pause::SessionEnd, &reason)?;
    Ok(Reply::default())
}

pub fn api_error(error: &str, run: &mut Run) -> Result<Reply> {
    let reason = format!("an API error ended the turn ({})", text::clip(error, 200));
    let is_new = engine::pause(run, Pause::ApiError, &reason)?;
    Ok(Reply {
        notice: is_new.then(|| status::line(run, &format!("paused: {reason}"))),
        ..Reply::default()
    })
}

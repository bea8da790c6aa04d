//! What the session and its user do to a run: prompts, restarts, API errors, the end.

use anyhow::Result;

use crate::engine::{self};
use crate::hosts::{HookCall, HookEvent, Host, Reply};
use crate::model::journal::{Pause, State};
use crate::model::skill;
use crate::report::announce;
use crate::report::brief::{self, Occasion};
use crate::report::{places, status};
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::syntax::text;

/// How much of a scheduled prompt is compared, since the host shortens a long one in its list.
const SAME_START: usize = 500;

/// Whether the last stop said that the host would send this prompt by itself.
pub fn is_scheduled(call: &HookCall, prompt: &str) -> bool {
    let start = |text: &str| text.trim().chars().take(SAME_START).collect::<String>();
    sessions::scheduled(&call.session).iter().any(|known| start(known) == start(prompt))
}

/// Whether the event shows that the tool calls of the last turn are over. A turn that the user
/// interrupts has no stop, so the next prompt counts too.
pub fn is_between_turns(event: &HookEvent) -> bool {
    use HookEvent::{ApiError, Prompt, SessionEnd, Stop};
    matches!(event, Stop(_) | Prompt(_) | SessionEnd { .. } | ApiError(_))
}

/// A turn that the host began by itself, as when a background task ends. It does not pause the run.
pub fn notification(run: &Run) -> Result<Reply> {
    Contact::update(run, Contact::start_turn).map(|()| Reply::default())
}

/// The session has entered or left a worktree. The run follows at once, so that the worktree's
/// baseline is taken before the agent edits anything there.
pub fn moved(call: &HookCall, run: &mut Run) -> Result<Reply> {
    if call.agent.is_some() || !engine::follow(run, &call.cwd)? {
        return Ok(Reply::default());
    }
    let news = format!("followed the session to {}", run.record.arming.root.display());
    Ok(Reply::notice(status::line(run, &news)).with_context(places::arrived(run)))
}

pub fn waiting(call: &HookCall, message: &str, run: &mut Run) -> Result<Reply> {
    if run.record.state == State::Armed && call.opens("wait", run)? {
        announce::tell(run, &format!("{} ({})", Contact::WAITING, text::clip(message, 200)))?;
    }
    Ok(Reply::default())
}

/// A forked session takes over a run only if the transcript of that run's session names the fork as
/// its continuation.
pub fn take_over(host: &Host, call: &HookCall) -> Result<()> {
    let mut live = sessions::all()?.into_iter().filter_map(|(_, id)| Run::open(&id).ok());
    let own = live.find(|run| successor(host, run).as_ref() == Some(&call.session));
    own.map_or(Ok(()), |mut run| engine::hand_over(&mut run, &call.session))
}

fn successor(host: &Host, run: &Run) -> Option<String> {
    (host.successor)(&Contact::of(run).transcript?)
}

/// A prompt that a person types pauses the run, so that the loop never keeps the agent from what
/// they asked for.
pub fn prompt(call: &HookCall, prompt: &str, run: &mut Run) -> Result<Reply> {
    let (opens, starts_run) = Contact::update(run, |contact| {
        contact.start_turn();
        let opens = contact.opens("prompt", &call.route);
        (opens, opens && std::mem::take(&mut contact.expects_prompt))
    })?;
    let command = prompt.split_whitespace().next().filter(|word| word.starts_with('/'));
    let invokes_this_loop = command.and_then(skill::loop_name) == Some(&run.record.arming.name);
    if !opens || starts_run || invokes_this_loop {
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

/// Gives the brief again, since the agent has forgotten it after a restart or a compaction.
pub fn start(call: &HookCall, is_compaction: bool, run: &mut Run) -> Result<Reply> {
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

pub fn end(host: &Host, call: &HookCall, is_cleared: bool, run: &mut Run) -> Result<Reply> {
    if is_cleared {
        engine::end(run, State::Disarmed, "the session was cleared")?;
        return Ok(Reply::notice(status::ending(run)));
    }
    Contact::update(run, |contact| contact.forget_routes_but(""))?;
    if successor(host, run).is_some_and(|next| !sessions::is_known(&next).unwrap_or(true)) {
        // The conversation goes on in a new session, which does not get a skill's hooks. This may
        // be the last call for the run, so say now that it was not judged.
        if call.route.starts_with("skill:") {
            engine::report_unjudged(run, "the session went to the background");
        }
        return Ok(Reply::default());
    }
    // Nobody comes back to finish a turn, so its run must not stay live.
    if run.record.arming.is_turn {
        engine::end(run, State::Disarmed, "the session ended")?;
        return Ok(Reply::default());
    }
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

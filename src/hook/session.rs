//! What the session and its user do to a run: prompts, restarts, API errors, the end.

use anyhow::Result;

use crate::engine::{self};
use crate::hosts::{Call, Host, Reply};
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
pub fn is_scheduled(call: &Call, prompt: &str) -> bool {
    let start = |text: &str| text.trim().chars().take(SAME_START).collect::<String>();
    sessions::scheduled(&call.session).iter().any(|known| start(known) == start(prompt))
}

/// A new turn, though no person has spoken.
pub fn notification(run: &Run) -> Result<Reply> {
    Contact::update(run, Contact::start_turn).map(|()| Reply::default())
}

/// The baseline of a worktree is best taken at once, before anything in it is edited.
pub fn moved(call: &Call, run: &mut Run) -> Result<Reply> {
    if call.agent.is_some() || !engine::follow(run, &call.cwd)? {
        return Ok(Reply::default());
    }
    let news = format!("followed the session to {}", run.record.arming.root.display());
    Ok(Reply::notice(status::line(run, &news)).with_context(places::arrived(run)))
}

pub fn waiting(call: &Call, message: &str, run: &mut Run) -> Result<Reply> {
    if run.record.state == State::Armed && call.opens("wait", run)? {
        announce::waiting(run, &format!("{} ({})", Contact::WAITING, text::clip(message, 200)))?;
    }
    Ok(Reply::default())
}

/// A fork takes the run of the conversation that says that it goes on there, and no other.
pub fn take_over(host: &Host, call: &Call) -> Result<()> {
    let mut live = sessions::all()?.into_iter().filter_map(|(_, id)| Run::open(&id).ok());
    let own = live.find(|run| successor(host, run).as_ref() == Some(&call.session));
    own.map_or(Ok(()), |mut run| engine::hand_over(&mut run, &call.session))
}

fn successor(host: &Host, run: &Run) -> Option<String> {
    (host.successor)(&Contact::of(run).transcript?)
}

/// A person's word wins: a typed prompt pauses the run.
pub fn prompt(call: &Call, prompt: &str, run: &mut Run) -> Result<Reply> {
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

pub fn end(host: &Host, call: &Call, is_cleared: bool, run: &mut Run) -> Result<Reply> {
    if is_cleared {
        engine::end(run, State::Disarmed, "the session was cleared")?;
        return Ok(Reply::notice(status::ending(run)));
    }
    Contact::update(run, |contact| contact.forget_routes_but(""))?;
    if successor(host, run).is_some_and(|next| !sessions::is_known(&next).unwrap_or(true)) {
        // A skill's hooks do not go along, so they may be the last to hear of the run.
        if call.route.starts_with("skill:") {
            engine::report_unjudged(run, "the session went to the background");
        }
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

//! A loop's skill was invoked: arm it, or resume it.

use anyhow::{Result, ensure};

use crate::engine::refusal::Refusal;
use crate::engine::{self, ArmRequest, Armed};
use crate::hosts::{Decision, HookCall, HookEvent, Host, Invocation, Reply};
use crate::model::arguments::Arguments;
use crate::model::definition::Definition;
use crate::model::journal::Driver;
use crate::model::skill;
use crate::report::brief::{self, Occasion};
use crate::report::status;
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::store::skills::{self, LoopScope, StoredLoop};
use crate::syntax::text;

const EVENT: &str = "invoke";

const MISPLACED: &str = "only a limit or `checker` can be set here, before or after the request";

pub fn handle(host: &Host, call: &HookCall) -> Result<Reply> {
    let HookEvent::Invoke(invocation) = &call.event else { return Ok(Reply::default()) };
    let arguments = Arguments::read(&invocation.arguments);
    let is_person = invocation.is_typed && !is_scheduled(call, &invocation.name);
    let armed = reopen(call, invocation, &arguments, is_person)
        .and_then(|()| arm(host, call, invocation, &arguments, is_person));
    let error = match armed {
        Ok(reply) if is_person => return Ok(tell_of(reply, &arguments.unheeded, MISPLACED)),
        Ok(reply) => return Ok(tell_of(reply, &arguments.limits, "only a person sets limits")),
        Err(error) => error,
    };
    let refusal = format!("loophook did not arm `{}`: {error:#}", invocation.name);
    Ok(match error.downcast_ref() {
        Some(Refusal::Busy { .. }) => match engine::live_run(&call.session)? {
            Some(mut run) if run.record.arming.name == invocation.name => {
                let why = "a run keeps its limits; `loophook disarm` ends it";
                tell_of(resume(call, invocation, &mut run)?, &arguments.limits, why)
            }
            _ => refuse(invocation, refusal),
        },
        Some(Refusal::NoCommand { .. }) => {
            let refusal = if host.names_session {
                refusal
            } else {
                format!("{refusal}, adding `--session {}`", text::shell_word(&call.session))
            };
            Reply::notice(
                "loophook found no command for this loop to check; tell the agent which to use",
            )
            .with_context(refusal)
        }
        _ => refuse(invocation, refusal),
    })
}

/// Whether the agent scheduled this skill. It then looks typed, but must not get the rights of a
/// person.
fn is_scheduled(call: &HookCall, name: &str) -> bool {
    let invokes =
        |prompt: &String| prompt.split_whitespace().next().and_then(skill::loop_name) == Some(name);
    sessions::scheduled(&call.session).iter().any(invokes)
}

fn tell_of(reply: Reply, flags: &[String], why: &str) -> Reply {
    let warning = (!flags.is_empty())
        .then(|| format!("\nwarning: `{}` is not obeyed: {why}", flags.join("`, `")));
    Reply { notice: reply.notice.map(|notice| notice + &warning.unwrap_or_default()), ..reply }
}

/// A loop that was `blocked` goes on where it was, unless a person has changed it or its limits.
fn reopen(
    call: &HookCall,
    invocation: &Invocation,
    arguments: &Arguments,
    is_person: bool,
) -> Result<()> {
    if is_person {
        sessions::person_spoke(&call.session)?;
    }
    if !arguments.limits.is_empty() && is_person {
        return Ok(());
    }
    let request = if is_person { &arguments.request } else { "" };
    engine::reopen_loop(&call.session, &invocation.name, request)
}

fn arm(
    host: &Host,
    call: &HookCall,
    invocation: &Invocation,
    arguments: &Arguments,
    is_person: bool,
) -> Result<Reply> {
    engine::refuse_if_busy(&call.session)?;
    ensure!(
        sessions::awaiting_person(&call.session)?.is_none(),
        "the last run failed, and only a person may start another"
    );
    let stored = find(host, call, &invocation.name)?;
    let mut looped = stored.load()?;
    let limits = if is_person { arguments.limits.as_slice() } else { &[] };
    for limit in limits {
        looped.definition.set(limit)?;
        looped.definition.validate()?;
    }
    let Definition { checker, monitor_every, tasks, .. } = &looped.definition;
    let needs_checker = *checker && looped.name != skill::FEATURE;
    ensure!(
        host.has_reviewers || !(needs_checker || monitor_every.is_some() || tasks.is_some()),
        "it has a checker or a monitor, and {} cannot report their verdicts; use `loophook run {}`",
        host.name,
        looped.name
    );
    let mut contact = Contact::default();
    call.introduce(&mut contact);
    contact.opens(EVENT, &call.route);
    if is_person {
        engine::items::vouch(&stored.root, &looped.definition)?;
    }
    let Armed { mut run, looped, found_in } = engine::arm(ArmRequest {
        looped,
        source: Some(stored.path),
        root: stored.root,
        session: call.session.clone(),
        driver: Driver::Host,
        request: arguments.request.clone(),
        contact,
    })?;
    if !host.has_reviewers {
        engine::review::go_without_checker(&mut run, host.title)?;
    }
    let status = status::armed(&run, &looped, found_in.as_deref());
    Ok(Reply::notice(status).with_context(brief::render(&run, &looped, Occasion::Armed)))
}

/// The agent may have left the project with `cd`, or entered a worktree inside it.
fn find(host: &Host, call: &HookCall, name: &str) -> Result<StoredLoop> {
    let project = call.project.as_ref().unwrap_or(&call.cwd);
    match skills::find_for(Some(host), &call.cwd, name) {
        Ok(stored) if stored.scope == LoopScope::Project && call.cwd.starts_with(project) => {
            Ok(stored)
        }
        here => skills::find_for(Some(host), project, name).or(here),
    }
}

fn resume(call: &HookCall, invocation: &Invocation, run: &mut Run) -> Result<Reply> {
    if !call.opens(EVENT, run)? {
        return Ok(Reply::default());
    }
    let is_expected = Contact::update(run, |contact| {
        let is_expected = std::mem::take(&mut contact.expects_prompt);
        call.introduce(contact);
        is_expected
    })?;
    // The prompt that a run was waiting for comes right after its brief.
    if !engine::resume(run)? && is_expected && invocation.is_typed {
        return Ok(Reply::default());
    }
    let brief = brief::render(run, &run.frozen()?, Occasion::Resumed);
    Ok(Reply::notice(status::line(run, "resumed")).with_context(brief))
}

/// A skill that a person typed is blocked before any model is called. One that the model chose has
/// already loaded, so the model is told of the refusal instead.
fn refuse(invocation: &Invocation, refusal: String) -> Reply {
    if invocation.is_typed {
        return Reply::decide(Decision::Block(refusal));
    }
    let context = format!("{refusal}\nDo not run `loophook arm`. Tell the user why, and stop.");
    Reply::notice(refusal).with_context(context)
}

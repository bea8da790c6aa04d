//! A loop's skill was invoked: arm it, or resume it.

use anyhow::{Result, ensure};

use crate::engine::{self, Armed, Request};
use crate::hosts::{Call, Decision, Event, Host, Invocation, Reply};
use crate::model::definition::Definition;
use crate::model::journal::Driver;
use crate::report::brief::{self, Occasion};
use crate::report::refusal::Refusal;
use crate::report::status;
use crate::store::contact::Contact;
use crate::store::runs::Run;
use crate::store::sessions;
use crate::store::skills::{self, Scope, Stored};
use crate::syntax::text;

const EVENT: &str = "invoke";

pub fn handle(host: &Host, call: &Call) -> Result<Reply> {
    let Event::Invoke(invocation) = &call.event else { return Ok(Reply::default()) };
    let error = match arm(host, call, invocation) {
        Ok(reply) => return Ok(reply),
        Err(error) => error,
    };
    let refusal = format!("loophook did not arm `{}`: {error:#}", invocation.name);
    Ok(match error.downcast_ref() {
        Some(Refusal::Busy { .. }) => match engine::live_run(&call.session)? {
            Some(mut run) if run.record.arming.name == invocation.name => {
                resume(call, invocation, &mut run)?
            }
            _ => refuse(invocation, refusal),
        },
        Some(Refusal::NoCommand { .. }) => {
            let refusal = match host.names_session {
                true => refusal,
                false => {
                    format!("{refusal}, adding `--session {}`", text::shell_word(&call.session))
                }
            };
            Reply::notice(
                "loophook found no command for this loop to check; tell the agent which to use",
            )
            .with_context(refusal)
        }
        _ => refuse(invocation, refusal),
    })
}

fn arm(host: &Host, call: &Call, invocation: &Invocation) -> Result<Reply> {
    engine::refuse_if_busy(&call.session)?;
    ensure!(
        invocation.is_typed || sessions::awaiting_person(&call.session)?.is_none(),
        "the last run failed, and only a person may start another"
    );
    let stored = find(host, call, &invocation.name)?;
    let looped = stored.load()?;
    let Definition { checker, monitor_every, tasks, .. } = &looped.definition;
    ensure!(
        host.has_reviewers || !(*checker || monitor_every.is_some() || tasks.is_some()),
        "it has a checker or a monitor, and {} cannot report their verdicts; use `loophook run {}`",
        host.name,
        looped.name
    );
    let mut contact = Contact::default();
    call.introduce(&mut contact);
    contact.opens(EVENT, &call.route);
    if invocation.is_typed {
        engine::items::vouch(&stored.root, &looped.definition)?;
    }
    let Armed { run, looped, found_in } = engine::arm(Request {
        looped,
        source: Some(stored.path),
        root: stored.root,
        session: call.session.clone(),
        driver: Driver::Host,
        request: invocation.arguments.clone(),
        contact,
    })?;
    let status = status::armed(&run, &looped, found_in.as_deref());
    Ok(Reply::notice(status).with_context(brief::render(&run, &looped, Occasion::Armed)))
}

/// The agent may have left the project with `cd`, or entered a worktree inside it.
fn find(host: &Host, call: &Call, name: &str) -> Result<Stored> {
    let project = call.project.as_ref().unwrap_or(&call.cwd);
    match skills::find_for(Some(host), &call.cwd, name) {
        Ok(stored) if stored.scope == Scope::Project && call.cwd.starts_with(project) => Ok(stored),
        here => skills::find_for(Some(host), project, name).or(here),
    }
}

fn resume(call: &Call, invocation: &Invocation, run: &mut Run) -> Result<Reply> {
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

/// A typed skill can be stopped before any model is called; one that the model chose has loaded.
fn refuse(invocation: &Invocation, refusal: String) -> Reply {
    if invocation.is_typed {
        return Reply::decide(Decision::Block(refusal));
    }
    let context = format!("{refusal}\nDo not run `loophook arm`. Tell the user why, and stop.");
    Reply::notice(refusal).with_context(context)
}

//! `loophook hook`: a host's payload in, a reply out.
//!
//! Whatever goes wrong in here, a stop is allowed, a gate stays shut, and the user is told why.

mod always;
mod contact;
mod deadline;
mod ended;
mod invoke;
mod permit;
mod session;
mod stop;
mod subagent;
mod tool;
mod verbs;

use std::ffi::OsString;
use std::io::{IsTerminal, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;

use crate::engine;
use crate::hosts::{self, Decision, HookCall, HookEvent, Host, Reply};
use crate::report::status;
use crate::store::contact::Contact;
use crate::store::sessions;
use crate::sys::{console, process};

const MAX_INPUT: u64 = 32 << 20;

pub fn main(arguments: impl Iterator<Item = OsString>) {
    let (mut host, mut route) = (hosts::NATIVE, String::new());
    let mut call = HookCall::default();
    let answer = || {
        // Read first: a host takes a pipe that closes early for a failed hook.
        let payload = read_payload();
        read_flags(arguments, &mut host, &mut route)?;
        call = HookCall { route, ..(host.read)(&payload?)? };
        call.session = contact::launched_session().unwrap_or(std::mem::take(&mut call.session));
        answer(host, call.clone())
    };
    let reply = std::panic::catch_unwind(std::panic::AssertUnwindSafe(answer))
        .unwrap_or_else(|_| Err(anyhow!("it panicked, which is a bug")))
        .unwrap_or_else(|error| {
            console::error(format_args!("{error:#}"));
            let decision = tool::guard_blind(&call);
            let holds =
                if matches!(decision, Decision::Allow) { "nothing up" } else { "a gate shut" };
            let notice = format!("loophook could not do its work, and holds {holds}: {error:#}");
            Reply { decision, ..Reply::notice(notice) }
        });
    if let Some(reply) = (host.write)(&call.event, reply) {
        let _ = console::json(&reply);
    }
}

fn read_flags(
    arguments: impl Iterator<Item = OsString>,
    host: &mut &Host,
    route: &mut String,
) -> Result<()> {
    let mut arguments = arguments.map(|argument| argument.to_string_lossy().into_owned());
    while let Some(argument) = arguments.next() {
        let (flag, value) = match argument.split_once('=') {
            Some((flag, value)) => (flag, Some(value.to_owned())),
            None => (argument.as_str(), arguments.next()),
        };
        match (flag, value) {
            ("--route", Some(value)) => *route = value,
            ("--host", Some(value)) => {
                let unknown = |_| anyhow!("`{value}` is not a host that loophook knows");
                *host = hosts::named(&value).map_err(unknown)?;
            }
            _ => bail!(
                "`hook` does not understand `{flag}`; run `loophook install` again, or upgrade loophook"
            ),
        }
    }
    Ok(())
}

fn read_payload() -> Result<Value> {
    let stdin = std::io::stdin();
    ensure!(
        !stdin.is_terminal(),
        "`hook` is for an agent's host to call, with JSON on standard input"
    );
    let mut bytes = Vec::with_capacity(4096);
    stdin.lock().take(MAX_INPUT + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_INPUT {
        std::io::copy(&mut stdin.lock().take(32 * MAX_INPUT), &mut std::io::sink())?;
        bail!("the hook's input is larger than {} MB", MAX_INPUT >> 20);
    }
    let text = String::from_utf8_lossy(&bytes);
    let text = text.trim_start_matches('\u{feff}');
    // JavaScript may cut a reply in the middle of a surrogate pair, which Rust cannot hold.
    let without_surrogates = || text.replace("\\ud", "\\u2").replace("\\uD", "\\u2");
    serde_json::from_str(text)
        .or_else(|_| serde_json::from_str(&without_surrogates()))
        .context("the hook's input is not JSON")
}

fn answer(host: &'static Host, mut call: HookCall) -> Result<Reply> {
    if let Some(reply) = verbs::answer(host, &call)? {
        return Ok(reply);
    }
    // The runner judges its own sessions, and needs only their tool calls guarded.
    if contact::launched_session().is_some() {
        process::survive_file_limit();
        return tool::guard_unattended(&call);
    }
    match &call.event {
        HookEvent::Ignored => return Ok(Reply::default()),
        HookEvent::Probe => {
            return Ok(Reply::notice(concat!("loophook ", env!("CARGO_PKG_VERSION"))));
        }
        _ => ensure!(!call.session.is_empty(), "the hook's input names no session"),
    }
    if let HookEvent::Prompt(prompt) = &call.event
        && session::is_scheduled(&call, prompt)
    {
        call.event = HookEvent::Notification;
    }
    let Reply { decision, notice, .. } = always::follow(&call);
    if !matches!(decision, Decision::Allow) {
        return Ok(Reply::decide(decision));
    }
    let mut reply = dispatch(host, call)?;
    reply.notice = notice.into_iter().chain(reply.notice).reduce(|one, other| one + "\n" + &other);
    Ok(reply)
}

fn dispatch(host: &'static Host, call: HookCall) -> Result<Reply> {
    if matches!(call.event, HookEvent::Invoke(_)) {
        process::survive_file_limit();
        return deadline::within(deadline::LONGEST, move || invoke::handle(host, &call));
    }
    if matches!(call.event, HookEvent::SessionStart { is_fork: true, .. }) {
        session::take_over(host, &call)?;
    }
    if sessions::live_run(&call.session)?.is_none() {
        return ended::handle(host, call);
    }
    process::survive_file_limit();
    let is_gate = matches!(call.event, HookEvent::Tool(_) | HookEvent::SettingsChanged(_));
    if !is_gate {
        process::catch_interrupts();
    }
    let Some(mut run) = engine::live_run(&call.session)? else { return ended::handle(host, call) };
    if !is_gate && engine::end_if_upgraded(&mut run)? {
        return Ok(Reply::notice(status::ending(&run)));
    }
    let noted = Contact::update(&run, |contact| call.introduce(contact));
    // A gate must answer even if the state folder cannot be written, since it only reads the run.
    if !is_gate {
        noted?;
    }
    if session::is_between_turns(&call.event) {
        engine::note_work_in_pause(&mut run);
    }
    deadline::within(deadline::of_pass(&run), move || match &call.event {
        HookEvent::Stop(turn) => stop::handle(host, &call, turn, &mut run),
        HookEvent::Moved => session::moved(&call, &mut run),
        HookEvent::Waiting(message) => session::waiting(&call, message, &mut run),
        HookEvent::Notification => session::notification(&run),
        HookEvent::Tool(action) => tool::guard(&call, action, &run),
        HookEvent::SettingsChanged(path) => tool::guard_settings(&call, path, &run),
        HookEvent::Prompt(prompt) => session::prompt(&call, prompt, &mut run),
        HookEvent::SessionStart { is_compaction, .. } => {
            session::start(&call, *is_compaction, &mut run)
        }
        HookEvent::SessionEnd { is_cleared } => session::end(host, &call, *is_cleared, &mut run),
        HookEvent::ApiError(error) => session::api_error(error, &mut run),
        HookEvent::ReviewStart(reviewer) => subagent::start(&call, *reviewer, &mut run),
        HookEvent::ReviewEnd(reviewer, reply) => subagent::end(&call, *reviewer, reply, &mut run),
        HookEvent::Teammate { .. }
        | HookEvent::Invoke(_)
        | HookEvent::Probe
        | HookEvent::Ignored => Ok(Reply::default()),
    })
}

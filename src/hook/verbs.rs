//! Running `loophook declare`, `block` and `arm` for the agent, from the hook.
//!
//! Claude Code's sandbox cannot write our state, and lets a command out only if its line is plain.
//! A backtick in a reason would keep it in, and the shell would run what stands between two. The
//! hook is outside the sandbox and sees the line, so it passes the words on as text, and the host
//! runs a harmless command in the line's place.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::contact;
use crate::agent::provider::MAKER_ROUTE;
use crate::hosts::{self, Decision, HookCall, HookEvent, Host, Reply, ToolUse};
use crate::store::sessions;
use crate::syntax::shell::{self, Joint};
use crate::syntax::text::listed;

/// Commands that may follow ours on its line. They only show its output, so they can be dropped.
const AFTERTHOUGHTS: &str = "cat echo grep head tail true";

/// Stand-ins from Unicode's private range, which keep the shell reader from seeing a substitution.
const MASKS: [(char, &str); 2] = [('`', "\u{e000}"), ('$', "\u{e001}")];

/// The reply to a tool call that is one of these verbs, which has then been carried out.
pub fn answer(host: &Host, call: &HookCall) -> Result<Option<Reply>> {
    let HookEvent::Tool(ToolUse::Shell(line)) = &call.event else { return Ok(None) };
    // A checker that the runner has launched works for the same run, but may not speak for it.
    let is_maker = contact::launched_session().is_none() || call.route == MAKER_ROUTE;
    if !host.is_native() || !is_maker || call.session.is_empty() || !line.contains("loophook") {
        return Ok(None);
    }
    let arguments = match statement(line) {
        Some(arguments) => Some(arguments),
        None => arming(call, line)?,
    };
    let Some(arguments) = arguments else { return Ok(None) };
    let reply = Reply::decide(Decision::Answered);
    if let Some(id) = &call.tool_call
        && !sessions::take_tool_call(&call.session, id)?
    {
        return Ok(Some(reply));
    }
    let output = Command::new(std::env::current_exe()?)
        .args(&arguments)
        .current_dir(&call.cwd)
        .envs(host.session_variable.map(|name| (name, &call.session)))
        // `arm` would wait as long as this allows, and the hook's own time limit is shorter.
        .env_remove("BASH_DEFAULT_TIMEOUT_MS")
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run `loophook {}`", arguments[0]))?;
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let outcome = if output.status.success() { "Its output" } else { "It failed" };
    let context =
        format!("The hook has run `loophook {}` for you. {outcome}:\n{said}", arguments[0]);
    Ok(Some(Reply {
        notice: said.lines().next().map(str::to_owned),
        ..reply.with_context(context)
    }))
}

/// A session that began in a subfolder has only the skill's own hooks, which came too late to see
/// the skill invoked. Its agent then runs `loophook arm NAME`, as the skill tells and allows it to.
fn arming(call: &HookCall, line: &str) -> Result<Option<Vec<String>>> {
    let Some(invocation) = hosts::relay::arming(line) else { return Ok(None) };
    let is_own_skill = call.route.strip_prefix("skill:") == Some(&invocation.name);
    // The gates decide whether an agent may arm during a run, or after one has failed.
    let runs = [sessions::live_run(&call.session)?, sessions::awaiting_person(&call.session)?];
    if !is_own_skill || runs != [None, None] {
        return Ok(None);
    }
    Ok(Some(vec!["arm".into(), invocation.name, format!("--request={}", invocation.arguments)]))
}

/// The arguments of a line that does nothing but `declare` or `block`. Nothing in it is expanded.
fn statement(line: &str) -> Option<Vec<String>> {
    let document = here_document(line);
    let mut masked = line.to_owned();
    if document.is_none() {
        for (special, mask) in MASKS {
            masked = masked.replace(special, mask);
        }
    }
    let steps = shell::steps(&masked);
    let runs = |step: &shell::Step, programs| {
        step.words.first().is_some_and(|program| listed(programs, program))
    };
    let mut steps = steps.iter().skip_while(|step| runs(step, "cd") && step.joint != Joint::Or);
    let [program, verb, words @ ..] = &steps.next()?.words[..] else { return None };
    let is_ours = program.rsplit('/').next() == Some("loophook") && listed("declare block", verb);
    // The command line itself answers `--help` and `--session`, and explains a wrong flag.
    let has_flag = words.iter().any(|word| word.starts_with('-') && !word.contains(' '));
    let is_alone = shell::is_closed(&masked) && steps.all(|step| runs(step, AFTERTHOUGHTS));
    if !is_ours || has_flag || !is_alone {
        return None;
    }
    let mut reason = words.join(" ");
    for (special, mask) in MASKS {
        reason = reason.replace(&format!("\\{mask}"), mask).replace(mask, &special.to_string());
    }
    if let Some(document) = document {
        reason = reason.replacen("$()", &document, 1);
    }
    Some(vec![verb.clone(), "--".into(), reason])
}

/// The text in `"$(cat <<'EOF' … EOF)"`, which is how agents quote a long reason.
fn here_document(line: &str) -> Option<String> {
    let is_document = |command: &shell::Command| command.words == ["cat"] && command.is_piped;
    let cat = shell::parse(line).into_iter().find(is_document)?;
    (line.contains("$(cat <<") && !cat.input.is_empty()).then_some(cat.input)
}

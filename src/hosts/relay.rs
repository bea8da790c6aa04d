//! What the hosts other than Claude Code have in common.
//!
//! Their agents cannot arm a run themselves: a shell call there has no session id, or may not
//! write our state. So the hook catches `loophook arm NAME`, does the work, and refuses the call
//! with the brief as its reason.

use super::call::{Decision, HookEvent, Invocation, Reply, ToolUse};
use crate::model::skill;
use crate::syntax::shell;

/// Opens our feedback where the host hands it back to us as a prompt, which must not pause the run.
const MARK: &str = "[loophook] ";

pub fn shell(command: &str) -> HookEvent {
    arming(command)
        .map_or_else(|| HookEvent::Tool(ToolUse::Shell(command.to_owned())), HookEvent::Invoke)
}

/// `loophook arm NAME`, alone but for a request. Nothing in it is expanded.
pub fn arming(line: &str) -> Option<Invocation> {
    let line = line.trim();
    if !line.starts_with("loophook") || shell::steps(line).len() != 1 {
        return None;
    }
    let words = shlex::split(line)?;
    let (name, request) = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["loophook", "arm", name] => (name, ""),
        ["loophook", "arm", name, "--request", request]
        | ["loophook", "arm", "--request", request, name] => (name, request),
        ["loophook", "arm", name, flag] => (name, flag.strip_prefix("--request=")?),
        _ => return None,
    };
    skill::check_name(name).ok()?;
    Some(Invocation { is_command: true, arguments: request.to_owned(), ..Invocation::of(name) })
}

/// The reply to [`shell`]'s invocation, as a refusal of the command.
pub fn in_place_of_command(event: &HookEvent, reply: Reply) -> Reply {
    match (event, reply.context) {
        (HookEvent::Invoke(Invocation { is_command: true, .. }), Some(output)) => {
            let reason = format!("The hook has run this command for you. Its output:\n{output}");
            Reply { decision: Decision::Block(reason), context: None, notice: reply.notice }
        }
        (_, context) => Reply { context, ..reply },
    }
}

/// For a host that cannot be relied on to ask a person.
pub fn without_asking(decision: Decision) -> Decision {
    match decision {
        Decision::Ask(why) => Decision::Block(format!(
            "{why} Only a person may do this. If the goal needs it, run `loophook block \"REASON\"`."
        )),
        Decision::Permit => Decision::Allow,
        other => other,
    }
}

/// A typed word such as `$me-loop-green,` as the invocation that it is.
pub fn typed(word: &str, sigil: char, prompt: &str) -> Option<HookEvent> {
    let name = skill::loop_name(word.strip_prefix(sigil)?)?;
    let name = name.trim_end_matches(|c: char| !c.is_alphanumeric());
    skill::check_name(name).ok()?;
    let arguments = prompt.trim().strip_prefix(word).unwrap_or(prompt).trim().to_owned();
    Some(HookEvent::Invoke(Invocation { arguments, is_typed: true, ..Invocation::of(name) }))
}

pub fn marked(feedback: &str) -> String {
    format!("{MARK}{feedback}")
}

pub fn prompt(text: &str) -> HookEvent {
    if text.trim_start().starts_with(MARK) {
        HookEvent::Ignored
    } else {
        HookEvent::Prompt(text.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::{shell, typed};
    use crate::hosts::call::HookEvent;

    #[test]
    fn only_a_bare_arm_is_done_for_the_agent() {
        assert!(
            matches!(shell(" loophook arm green\n"), HookEvent::Invoke(it) if it.name == "green")
        );
        for other in [
            "loophook arm green --check id",
            "loophook arm --help",
            "loophook arm a;id",
            "loophook arm a --request b;id",
        ] {
            assert!(matches!(shell(other), HookEvent::Tool(_)), "{other}");
        }
        for line in
            [r#"loophook arm a --request "it's; ok""#, r"loophook arm a --request=it\'s\;\ ok"]
        {
            assert!(
                matches!(shell(line), HookEvent::Invoke(it) if it.arguments == "it's; ok"),
                "{line}"
            );
        }
    }

    #[test]
    fn a_typed_name_loses_its_punctuation() {
        let read = |word, prompt| match typed(word, '$', prompt) {
            Some(HookEvent::Invoke(it)) => Some(format!("{}|{}", it.name, it.arguments)),
            _ => None,
        };
        assert_eq!(read("$me-loop-a", "$me-loop-a it's red").unwrap(), "a|it's red");
        assert_eq!(read("$me-loop-a.", "Use $me-loop-a.").unwrap(), "a|Use $me-loop-a.");
        assert_eq!(read("$HOME", "$HOME").or(read("me-loop-a", "me-loop-a")), None);
    }
}

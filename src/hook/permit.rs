//! What a live run asks of the agent needs no permission: its check, and reading what it showed.

use std::path::Path;

use crate::engine::review;
use crate::hosts::{HookCall, ToolUse};
use crate::model::journal::State;
use crate::store::runs::Run;
use crate::syntax::text::shell_word;
use crate::sys::files;

pub fn is_asked_for(call: &HookCall, tool: &ToolUse, run: &Run) -> bool {
    run.record.state == State::Armed
        && match tool {
            // A turn has no skill to allow these, and an untrusted folder's settings are ignored.
            ToolUse::Shell(line) if run.record.arming.is_turn && is_a_way_out(line) => true,
            ToolUse::Shell(line) => !call.is_planning && is_the_check(line, &call.cwd, run),
            ToolUse::Read(path) => is_shown(path, run),
            _ => false,
        }
}

/// `declare` or `block` with one quoted reason, in which the shell expands nothing.
fn is_a_way_out(line: &str) -> bool {
    let verbs = ["loophook declare ", "loophook block "];
    let Some(reason) = verbs.iter().find_map(|verb| line.trim().strip_prefix(verb)) else {
        return false;
    };
    let between = |quote: char| reason.strip_prefix(quote)?.strip_suffix(quote);
    // PowerShell takes curly quotes for quotes too.
    let has_no_curly_quote = !reason.contains(|letter| ('‘'..='„').contains(&letter));
    has_no_curly_quote
        && (between('\'').is_some_and(|text| !text.contains('\''))
            || between('"').is_some_and(|text| !text.contains(['"', '$', '`', '\\'])))
}

/// A check as we run it ourselves at each stop, in the same folder, perhaps with its output cut.
fn is_the_check(line: &str, cwd: &Path, run: &Run) -> bool {
    let root = &run.record.arming.root;
    let going_there = format!("cd {} && ", shell_word(&root.to_string_lossy()));
    let is_there = || {
        files::canonical(cwd)
            .is_ok_and(|cwd| files::canonical(root).is_ok_and(|real_root| real_root == cwd))
    };
    let line = line.trim();
    let Some(line) = line.strip_prefix(&going_there).or_else(|| is_there().then_some(line)) else {
        return false;
    };
    let contract = run.frozen().map(|looped| looped.definition.contract()).unwrap_or_default();
    let mut shown = contract.iter().filter(|check| !check.hidden);
    shown.any(|check| line.strip_prefix(check.command.trim()).is_some_and(only_cuts_output))
}

fn only_cuts_output(rest: &str) -> bool {
    let is_count = |word: &str| word.strip_prefix('-').unwrap_or(word).parse::<u32>().is_ok();
    let rest = rest.strip_prefix(" 2>&1").unwrap_or(rest);
    match rest.split(' ').collect::<Vec<_>>()[..] {
        [""] => true,
        ["", "|", "tail" | "head", "-n", count] => is_count(count),
        ["", "|", "tail" | "head", count] => count.starts_with('-') && is_count(count),
        _ => false,
    }
}

/// The log of a check that is not hidden or of a trial, the original of a changed test, or what
/// the checker is to read.
fn is_shown(path: &Path, run: &Run) -> bool {
    let (Ok(path), Ok(folder)) = (files::canonical(path), files::canonical(&run.folder)) else {
        return false;
    };
    let Ok(inside) = path.strip_prefix(folder) else { return false };
    let mut checks = run.record.passes().flat_map(|pass| &pass.checks);
    checks.any(|check| !check.hidden && inside == Path::new(&check.log))
        || inside.to_str().is_some_and(|name| name.starts_with("trial-") && name.ends_with(".log"))
        || [review::PATCH_FILE, review::REQUEST_FILE].iter().any(|name| inside == Path::new(name))
        || inside.iter().nth(1).is_some_and(|folder| folder == "originals")
}

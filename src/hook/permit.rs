//! What a live run asks of the agent needs no permission: running its checks or some of their
//! tests, and reading what they showed.

use std::path::Path;

use crate::change::is_test_file;
use crate::engine::review;
use crate::hosts::{HookCall, ToolUse};
use crate::model::definition::Check;
use crate::model::journal::State;
use crate::runners::calls::{self, RunnerCall};
use crate::runners::selection::Folders;
use crate::store::runs::Run;
use crate::syntax::shell::literal;
use crate::syntax::text::{listed, shell_word};
use crate::sys::files;

const LISTING_FLAGS: &str = "--check --name-only --name-status --porcelain --short --stat -s -sb";

pub fn is_asked_for(call: &HookCall, tool: &ToolUse, run: &Run) -> bool {
    if run.record.state != State::Armed {
        return false;
    }
    match tool {
        ToolUse::Shell(line) if !call.is_planning => {
            let mut checks =
                run.frozen().map(|looped| looped.definition.contract()).unwrap_or_default();
            checks.retain(|check| !check.hidden);
            is_a_check(line, &call.cwd, &checks, run) || tries_checks(line, &call.cwd, &checks, run)
        }
        ToolUse::Read(path) => is_shown(path, run),
        _ => false,
    }
}

/// A check as we run it ourselves at each stop, in the same folder, perhaps with its output cut.
fn is_a_check(line: &str, cwd: &Path, checks: &[Check], run: &Run) -> bool {
    let root = &run.record.arming.root;
    let going_there = format!("cd {} && ", shell_word(&root.to_string_lossy()));
    let line = match line.trim().strip_prefix(&going_there) {
        Some(rest) => rest,
        None if files::real(cwd) == files::real(root) => line.trim(),
        None => return false,
    };
    let only_cuts_output = |rest: &str| match literal::pipelines(rest).as_deref() {
        Some([pipeline]) => pipeline[0].is_empty() && pipeline[1..].iter().all(|words| cuts(words)),
        _ => false,
    };
    let mut rests = checks.iter().filter_map(|check| line.strip_prefix(check.command.trim()));
    rests.any(|rest| rest.is_empty() || (rest.starts_with(' ') && only_cuts_output(rest)))
}

/// Whether a command is `head`, `tail` or `grep`, and reads only from its pipe.
fn cuts(words: &[String]) -> bool {
    let is_count = |word: &str| word.strip_prefix('-').unwrap_or(word).parse::<u32>().is_ok();
    let is_grep_flag = |word: &&str| {
        let letters = word.strip_prefix('-').unwrap_or_default();
        !letters.is_empty() && letters.chars().all(|letter| "ABCEFcinov0123456789".contains(letter))
    };
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["tail" | "head"] => true,
        ["tail" | "head", "-n", count] => is_count(count),
        ["tail" | "head", count] => count.starts_with('-') && is_count(count),
        ["grep", ref flags @ .., pattern] => {
            flags.iter().all(is_grep_flag) && !pattern.starts_with('-')
        }
        _ => false,
    }
}

/// Whether a command only labels the output, or lists the changed files. Agents put these beside
/// their checks, and the host would run them unasked by themselves.
fn is_a_glance(words: &[String]) -> bool {
    let is_listing = |flag: &String| listed(LISTING_FLAGS, flag);
    match words {
        [echo, ..] if echo == "echo" => true,
        [git, verb, flags @ ..] if git == "git" => {
            listed("diff status", verb) && flags.iter().all(is_listing)
        }
        _ => false,
    }
}

/// Whether a line only moves about in the project, and runs checks or some tests with their runner.
fn tries_checks(line: &str, cwd: &Path, checks: &[Check], run: &Run) -> bool {
    let Some(pipelines) = literal::pipelines(line) else { return false };
    let root = &files::real(&run.record.arming.root);
    let calls: Vec<_> =
        checks.iter().flat_map(|check| RunnerCall::all_in(&check.command, root)).collect();
    // The output also names a runner that the check starts through make or a script.
    let results = run.record.passes().flat_map(|pass| &pass.checks).filter(|check| !check.hidden);
    let mut tools: Vec<_> =
        results.flat_map(|check| &check.reading.tools).map(String::as_str).collect();
    tools.extend(calls.iter().map(|call| call.tool()));

    let whole_checks: Vec<_> = checks.iter().filter_map(|check| words_of(&check.command)).collect();

    let (mut cwd, mut tries_any) = (files::real(cwd), false);
    for pipeline in &pipelines {
        if let [words] = &pipeline[..]
            && let Some(folder) = calls::entered(words, &cwd)
        {
            // After `cd a; b`, the command `b` runs even if the `cd` has failed.
            if line.contains(';') {
                return false;
            }
            cwd = folder;
            continue;
        }
        let (words, folders) = (&pipeline[0], Folders { root, cwd: &cwd, is_test_file });
        let is_whole_check = cwd == *root && calls::is_among(words, &whole_checks);
        let is_as_in_check = calls.iter().any(|call| call.admits(words, folders));
        let is_usual = folders.holds(".") && calls::is_usual_call(&tools, words, folders);
        let is_a_try = is_whole_check || is_as_in_check || is_usual;
        let is_harmless = is_a_try || (folders.holds(".") && is_a_glance(words));
        if !is_harmless || !pipeline[1..].iter().all(|words| cuts(words)) {
            return false;
        }
        tries_any |= is_a_try;
    }
    tries_any
}

/// The words of a check that is one plain command.
fn words_of(check: &str) -> Option<Vec<String>> {
    let [pipeline] = &literal::pipelines(check)?[..] else { return None };
    let [words] = &pipeline[..] else { return None };
    Some(words.clone())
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

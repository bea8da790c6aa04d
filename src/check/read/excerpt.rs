//! The part of an output that an engineer would read first.

use crate::runners::reader::scan::{Scan, both_ends};
use crate::syntax::text::clip;

const LIMIT: usize = 2_000;
const LONGEST_LINE: usize = 300;
/// How many lines before an error show where it came from.
const LEAD_IN: usize = 8;

/// The first failure of those that a reader picked out: its title, and the error itself.
pub fn of_failures(detail: &str) -> String {
    let lines: Vec<_> = detail.lines().filter(|line| is_worth_reading(line)).collect();
    let error = lines.iter().position(|line| states_error(line)).unwrap_or_default();
    match lines.split_first() {
        Some((title, rest)) if error > 2 * LEAD_IN => {
            fit([*title, "…"].into_iter().chain(rest[error - LEAD_IN..].iter().copied()))
        }
        _ => fit(lines),
    }
}

/// The first error in output that no reader understood, or else its end.
pub fn of_output(text: &str) -> String {
    let ends = both_ends(text);
    let lines = || ends.iter().flat_map(|end| end.lines()).filter(|line| is_worth_reading(line));
    let mut room = LIMIT;
    let last_lines = lines().rev().take_while(|line| {
        room = room.saturating_sub(clip(line, LONGEST_LINE).chars().count() + 1);
        room > 0
    });
    let tail = last_lines.count();
    let before_tail = lines().count() - tail;
    let error = lines().take(before_tail).position(|line| states_error(line) || is_alarm(line));
    fit(lines().skip(error.map_or(before_tail, |at| at.saturating_sub(3))))
}

/// An excerpt cut down to its first error, said once, in about `room` characters.
pub fn shorten(excerpt: &str, is_of_tests: bool, room: usize) -> String {
    let mut lines: Vec<&str> = Vec::new();
    for line in excerpt.lines() {
        let is_known = |old: &&str| line.trim().len() > 15 && old.trim() == line.trim();
        if is_of_tests && lines.first().is_some_and(|title| is_next_title(title, line)) {
            break;
        }
        if !lines.iter().any(is_known) {
            lines.push(line);
        }
    }
    let error = lines.iter().position(|line| states_error(line)).unwrap_or_default();
    let through_error: usize = lines.iter().take(error + 3).map(|line| line.len() + 1).sum();
    if through_error > room && error > 4 {
        lines.splice(1..error - 3, ["…"]);
    }
    let trimmed = |line: &str| {
        if line.starts_with_any(&["____", "===="]) {
            line.trim_matches(['_', '=', ' ']).to_owned()
        } else {
            line.to_owned()
        }
    };
    let lines: Vec<_> = lines.into_iter().map(trimmed).filter(|line| !line.is_empty()).collect();
    clip(&lines.join("\n"), room).into_owned()
}

/// Runners open each failure in the same way.
pub(super) fn is_next_title(title: &str, line: &str) -> bool {
    const OPENINGS: &[&str] = &["___", "---- ", "--- FAIL", "● ", "FAIL: ", "ERROR: ", "====="];
    OPENINGS
        .iter()
        .any(|start| title.trim_start().starts_with(start) && line.trim_start().starts_with(start))
}

pub(super) fn states_error(line: &str) -> bool {
    line.starts_with_any(&["E  ", "error", "panic:"])
        || line.contains_any(&["Error: ", "Error [", "error: ", "Exception: ", "panicked at"])
}

fn is_alarm(line: &str) -> bool {
    line.contains_any(&["FAIL", "ERROR", "FATAL", "fatal:", "Traceback (", "not ok", "✗", "✖"])
}

/// Blank lines and the runner's own stack frames say nothing about the project.
fn is_worth_reading(line: &str) -> bool {
    const FOREIGN: &[&str] =
        &["node:", "node_modules/", "(<anonymous>)", "org.junit.", "java.base/", "/rustc/"];
    let line = line.trim_start_matches([' ', '\t', '#']);
    let is_frame =
        line.starts_with_any(&["at ", "❯ "]) || line.ends_with(')') && line.contains("(node:");
    !(line.is_empty() || is_frame && line.contains_any(FOREIGN) || is_backtrace_talk(line))
}

fn is_backtrace_talk(line: &str) -> bool {
    let is_runtime = |[_, frame]: [&str; 2]| frame.starts_with_any(&["core::", "std::", "__rustc"]);
    line.starts_with_any(&["note: run with", "note: Some details are omitted"])
        || line.scan("{n}: {}").is_some_and(is_runtime)
}

fn fit<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let mut excerpt = String::new();
    let mut length = 0;
    for line in lines.into_iter().map(|line| clip(line.trim_end(), LONGEST_LINE)) {
        length += line.chars().count() + 1;
        if length > LIMIT {
            break;
        }
        excerpt.push_str(&line);
        excerpt.push('\n');
    }
    excerpt.pop();
    excerpt
}

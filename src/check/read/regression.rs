//! The excerpt of a ratchet that has got worse. Its first failure is mostly one that was there at
//! the start, and the agent needs the error of a new one.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{excerpt, streams};
use crate::model::evidence::Reading;
use crate::runners::TOOLS;
use crate::runners::reader::fingerprint::Fingerprint;
use crate::syntax::text::plain;
use crate::syntax::text::{has_word, is_in_identifier};

/// How many lines that name the test are looked at, and how many lines after each.
const MAX_MENTIONS: usize = 50;
const MAX_LINES: usize = 200;

/// Makes the excerpt that of the first failure which `before` did not have.
pub fn quote_new_failure(now: &mut Reading, before: &Reading, output: &str) {
    let known: HashSet<_> = before.failing.iter().collect();
    let (old, new): (Vec<_>, Vec<_>) = now.failing.iter().partition(|name| known.contains(name));
    let Some(test) = new.first() else { return };
    if old.is_empty() {
        return;
    }
    if let Some(passage) = passage_of(now, test, &old, output) {
        now.excerpt = excerpt::of_failures(&passage);
    }
}

/// The line that says why a test failed, in a form that is equal for equal failures. `None` if the
/// output has no such line.
pub fn cause_of_failure(reading: &Reading, test: &str, output: &str) -> Option<String> {
    let others: Vec<_> = reading.failing.iter().filter(|other| *other != test).collect();
    let passage = passage_of(reading, test, &others, output)?;
    let error = passage.lines().find(|line| excerpt::states_error(line));
    let first_words = passage.lines().skip(1).find(|line| line.contains(char::is_alphanumeric));
    let mut cause = Fingerprint::default();
    cause.add(error.or(first_words)?);
    if cause.is_empty() { None } else { Some(cause.digest()) }
}

/// The part of the output that best tells of `test`, and not of the failures `old`.
fn passage_of(now: &Reading, test: &str, old: &[&String], output: &str) -> Option<String> {
    let title = short_name(now, test);
    let old_titles: Vec<_> = old.iter().map(|name| short_name(now, name)).collect();

    let framed = plain(output);
    let text = streams::untangle(&framed);
    let lines: Vec<_> = text.lines().collect();
    // A runner names a test in its progress, above its error, and in a closing list. Each mention
    // starts a passage, which ends where an old failure is named.
    let passage = |start: usize| {
        let is_of_old_failure =
            |line: &&str| old_titles.iter().any(|old| *old != title && has_word(line, old));
        let is_next =
            |line: &&str| line.starts_with("=====") || excerpt::is_next_title(lines[start], line);
        let rest = lines[start + 1..].iter().take(MAX_LINES);
        let length = rest.take_while(|line| !is_of_old_failure(line) && !is_next(line)).count();
        &lines[start..=start + length]
    };
    let starts = (0..lines.len()).filter(|at| has_word(lines[*at], title)).take(MAX_MENTIONS);
    let best = starts.map(passage).min_by_key(|lines| Reverse(merit(lines, test)))?;
    Some(best.join("\n"))
}

/// A passage is better if it states an error, and if it has more of the test's full name, since
/// tests in two files or classes may share a short one.
fn merit(passage: &[&str], test: &str) -> (bool, usize, bool) {
    let parts = test.split(|letter| !is_in_identifier(letter)).filter(|part| !part.is_empty());
    (
        passage.iter().any(|line| excerpt::states_error(line)),
        parts.filter(|part| passage.iter().any(|line| has_word(line, part))).count(),
        passage.len() > 1,
    )
}

/// The name without its file and its groups, which runners print in more than one way.
fn short_name<'a>(reading: &Reading, name: &'a str) -> &'a str {
    let tools = TOOLS.iter().filter(|tool| reading.tools.iter().any(|used| used == tool.name));
    tools.map(|tool| (tool.short_name)(name)).min_by_key(|short| short.len()).unwrap_or(name)
}

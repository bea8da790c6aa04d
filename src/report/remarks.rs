//! What the agent and the checker warned of or decided, and what was refused on the way.

use std::collections::HashSet;

use serde::Serialize;

use super::warning;
use crate::engine::skill;
use crate::model::evidence::Outcome;
use crate::model::journal::{Event, Record};
use crate::model::progress;
use crate::store::runs::Run;
use crate::syntax::text::{self, clip, one_line};

/// How many of the agent's messages are shown.
const MAX_MESSAGES: usize = 3;
const MAX_LAST_WORDS: usize = 600;

/// Words by which a sentence is likely to be a caveat. They only choose what is kept of a message
/// that has to be cut.
const CAVEAT_WORDS: &str = "warn* caveat* caution* careful* note not never cannot unable no \
    *n't *n’t untested unverified however but must should manual* risk* todo skip* assum*";

#[derive(Serialize)]
pub struct Remarks<'a> {
    /// The checker's.
    pub notes: &'a [String],
    /// What the agent has said since the check was last red, oldest first.
    pub said: Vec<&'a str>,
    pub decisions: Vec<String>,
    /// The agent's reasons for changes that a person must look at.
    pub declared: Vec<&'a str>,
    /// The commands and other tool calls that the agent was not allowed.
    pub refused: Vec<&'a str>,
    /// Our own.
    pub warnings: Vec<String>,
}

impl<'a> Remarks<'a> {
    pub fn of(run: &'a Run) -> Self {
        let record = &run.record;
        let declared = record.own_declarations().map(|declaration| declaration.reason.as_str());
        let refused = record.events().flat_map(|event| match event {
            Event::Refused { calls } => &calls[..],
            _ => &[],
        });
        Self {
            notes: record.checker_review().map_or(&[], |review| &review.notes),
            said: last_messages(record),
            decisions: decisions(run),
            declared: distinct(declared),
            refused: distinct(refused.map(String::as_str)),
            warnings: warnings(run),
        }
    }

    /// Each remark on a line of about `limit` characters at most, behind who made it.
    pub fn lines(&self, limit: usize) -> Vec<String> {
        let mut lines = Vec::new();
        let mut add = |label: &str, words: &str| {
            if !words.trim().is_empty() {
                lines.push(format!("{label}: {}", essence(words, limit)));
            }
        };
        self.notes.iter().for_each(|note| add("the checker notes", note));
        for message in &self.said {
            let rest: Vec<_> = message.lines().filter(|line| decision(line).is_none()).collect();
            add("the agent said", &rest.join("\n"));
        }
        self.decisions.iter().for_each(|decision| add("the agent decided", decision));
        self.declared.iter().for_each(|reason| add("the agent declared", reason));
        if !self.refused.is_empty() {
            lines.push(format!("refused: {}", text::some_of(&self.refused, limit / 60)));
        }
        lines.extend(self.warnings.iter().map(|text| format!("warning: {}", clip(text, limit))));
        lines
    }
}

fn distinct<T: Clone + Eq + std::hash::Hash>(all: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    all.into_iter().filter(|one| seen.insert(one.clone())).collect()
}

/// The agent's last messages in a line, for a plan to remember when the run is gone.
pub fn last_words(record: &Record) -> Option<String> {
    let messages = last_messages(record);
    (!messages.is_empty()).then(|| essence(&messages.join("\n"), MAX_LAST_WORDS))
}

/// An agent reports on its work at the first green stop. If it is then sent for a review or a
/// declaration, its very last message may say no more than "Approved".
fn last_messages(record: &Record) -> Vec<&str> {
    let (mut messages, mut is_whole_known, mut was_red) = (Vec::new(), false, false);
    for event in record.events() {
        let message = match event {
            Event::Said { text } => Some(text),
            // Earlier releases kept only the start of a message, in its pass.
            Event::Pass(pass) if !is_whole_known => pass.said.as_ref(),
            _ => None,
        };
        if let Some(message) = message {
            if std::mem::take(&mut was_red) {
                messages.clear();
            }
            messages.push(message.as_str());
        }
        match event {
            Event::Said { .. } => is_whole_known = true,
            Event::Pass(pass) => was_red = pass.outcome != Outcome::Pass,
            _ => {}
        }
    }
    let mut messages = distinct(messages);
    if messages.len() > MAX_MESSAGES {
        messages.drain(1..=messages.len() - MAX_MESSAGES);
    }
    messages
}

/// The `DECISION:` lines of every message. A turn that ends in `loophook block` is never judged,
/// so its message is only among the replies that the runner keeps.
pub fn decisions(run: &Run) -> Vec<String> {
    let launches = std::fs::read_dir(run.folder.join("agent")).into_iter().flatten().flatten();
    let mut launches: Vec<_> = launches.map(|entry| entry.path()).collect();
    launches.retain(|folder| folder.to_string_lossy().ends_with("-maker"));
    launches.sort();
    let replies: Vec<_> = launches
        .iter()
        .flat_map(|folder| std::fs::read_to_string(folder.join("reply.md")))
        .collect();
    let judged = run.record.events().filter_map(|event| match event {
        Event::Said { text } => Some(text),
        _ => None,
    });
    distinct(replies.iter().chain(judged).flat_map(|text| text.lines()).filter_map(decision))
}

fn decision(line: &str) -> Option<String> {
    let (label, rest) = line.split_once([':', '：'])?;
    let label = label.trim_matches(|letter: char| !letter.is_alphabetic()).to_lowercase();
    let rest = rest.trim_start_matches(['*', '_']).trim();
    let is_one = matches!(label.as_str(), "decision" | "decided") && !rest.is_empty();
    is_one.then(|| clip(rest, 400).into_owned())
}

/// A message on one line. If it is over `limit` characters, its caveats are kept first, and then
/// its other sentences from the end, where an agent sums up.
pub(super) fn essence(message: &str, limit: usize) -> String {
    let whole = one_line(message);
    if whole.chars().count() <= limit {
        return whole;
    }
    let sentences = message.lines().flat_map(|line| line.split_inclusive(". "));
    let mut sentences: Vec<_> = sentences.map(|sentence| text::gist(sentence, limit)).collect();
    sentences.retain(|sentence| !sentence.is_empty());
    let mut by_weight: Vec<_> = (0..sentences.len()).rev().collect();
    by_weight.sort_by_cached_key(|index| !is_caveat(&sentences[*index]));
    let (mut is_kept, mut room) = (vec![false; sentences.len()], limit + 1);
    for index in by_weight {
        if let Some(left) = room.checked_sub(sentences[index].chars().count() + 1) {
            (is_kept[index], room) = (true, left);
        }
    }
    let parts = sentences.iter().zip(is_kept);
    let mut parts: Vec<_> =
        parts.map(|(sentence, is_kept)| if is_kept { sentence.as_str() } else { "…" }).collect();
    parts.dedup();
    parts.join(" ")
}

fn is_caveat(sentence: &str) -> bool {
    let sentence = sentence.to_lowercase();
    let mut words =
        sentence.split(|letter: char| !letter.is_alphabetic() && !"'’".contains(letter));
    words.any(|word| text::matches(CAVEAT_WORDS, word))
}

/// What a reader should know, though it has decided nothing.
fn warnings(run: &Run) -> Vec<String> {
    let record = &run.record;
    let mut all: Vec<_> = record.warnings().map(str::to_owned).collect();
    let last = record.held_pass().or(record.last_pass());
    let findings = last.into_iter().flat_map(|pass| &pass.findings);
    all.extend(findings.filter(|finding| !finding.is_blocking()).map(ToString::to_string));
    all.extend(skill::edited_since_arming(run).map(|finding| finding.to_string()));
    if let Some([earlier, later]) = flaky_passes(record) {
        all.push(format!(
            "the check is flaky: passes {earlier} and {later} had the same files and different \
             results"
        ));
    }
    all.extend(warning::retried(record));
    distinct(all)
}

/// The numbers of the last two passes that had the same files and different results.
fn flaky_passes(record: &Record) -> Option<[u32; 2]> {
    let history = record.history();
    (2..=history.len()).rev().find_map(|end| {
        Some([progress::flaky_against(&history[..end])?.number, history[end - 1].number])
    })
}

#[cfg(test)]
mod tests {
    use super::{decision, essence};

    #[test]
    fn a_decision_is_read_however_it_is_marked_up() {
        for line in ["DECISION: use UTC", "- **Decision:** use UTC", "1. decided: use UTC "] {
            assert_eq!(decision(line).as_deref(), Some("use UTC"), "{line}");
        }
        for line in ["Decision:", "My decision: none", "use UTC"] {
            assert_eq!(decision(line), None, "{line}");
        }
    }

    #[test]
    fn a_long_message_keeps_its_caveat_and_its_end() {
        let filler = "I added a thing to the model. ".repeat(20);
        let message = format!("{filler}I couldn't run the migration.\n{filler}\nAll green.");
        assert_eq!(essence(&message, 50), "… I couldn't run the migration. … All green.");
    }
}

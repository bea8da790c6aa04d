//! Reads a reviewer's reply: its verdict, its table of requirements and its notes.
//!
//! A model dresses its lines in bullets, bold and backticks, so all of that is accepted. What the
//! table claims is not believed here; [`super::claims`] verifies it.

use std::sync::LazyLock;

use regex::Regex;

use super::requirement::Claim;
use crate::syntax::text::{gist, listed};

/// Further `MET` lines and notes are ignored. A `MISSING` line never is.
const MAX_LINES: usize = 200;
const MAX_TEXT: usize = 600;
const MAX_EVIDENCE: usize = 4000;

#[derive(Debug, Default, PartialEq)]
pub struct ReviewerReply {
    /// In upper case, such as `APPROVE`.
    pub verdict: Option<String>,
    pub claims: Vec<Claim>,
    pub notes: Vec<String>,
    /// The reply without its table and its notes.
    pub reasons: String,
}

impl ReviewerReply {
    pub fn read(reply: &str) -> Self {
        let mut read = Self { verdict: verdict(reply), ..Self::default() };
        let mut reasons = Vec::new();
        for line in reply.lines() {
            match labelled(line) {
                // The checker has copied the form that it was given.
                Some((_, rest)) if listed("<requirement> <something", first_word(rest)) => {}
                Some((Label::Met, rest)) if read.claims.len() < MAX_LINES => {
                    read.claims.push(met(rest));
                }
                Some((Label::Missing, rest)) if !says_none(rest) => read.claims.push(missing(rest)),
                Some((Label::Note, rest)) if read.notes.len() < MAX_LINES && !says_none(rest) => {
                    read.notes.push(tidy(rest));
                }
                Some(_) => {}
                None => reasons.push(line),
            }
        }
        Self { reasons: reasons.join("\n").trim().to_owned(), ..read }
    }

    /// A missing requirement outweighs the verdict.
    pub fn approves(&self) -> bool {
        matches!(self.verdict.as_deref(), Some("APPROVE" | "APPROVED")) && !self.misses_any()
    }

    pub fn misses_any(&self) -> bool {
        self.claims.iter().any(|claim| claim.lack.is_some())
    }
}

/// The word after the last `VERDICT:` that starts a line.
pub fn verdict(reply: &str) -> Option<String> {
    reply.lines().rev().find_map(|line| {
        let line = line.to_uppercase();
        let mut words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let first = words.find(|word| !word.starts_with(|c: char| c.is_ascii_digit()))?;
        let word = words.next()?;
        // "APPROVE or REJECT", or "APPROVE if …", decides nothing.
        let is_hedged = word.starts_with("APPROVE")
            && words.any(|more| matches!(more, "OR" | "IF" | "REJECT" | "NOT"));
        (first == "VERDICT").then(|| if is_hedged { "UNCLEAR" } else { word }.to_owned())
    })
}

enum Label {
    Met,
    Missing,
    Note,
}

/// The label of a line of the table, and what follows it.
fn labelled(line: &str) -> Option<(Label, &str)> {
    let start = line.find(|letter: char| letter.is_alphabetic() || letter == '/')?;
    let (dress, line) = match line[start..].strip_prefix("x]") {
        Some(rest) => line.split_at(line.len() - rest.trim_start_matches(is_markup).len()),
        None => line.split_at(start),
    };
    // A checker may qualify the label, or make it a cell of a Markdown table.
    if let Some(rest) = line.strip_prefix("MISSING")
        && rest.trim_start_matches(is_markup).starts_with(['(', '|'])
    {
        let (_, rest) = rest.split_once([')', '|'])?;
        return Some((Label::Missing, rest.trim_matches(['|', ':', '*', ' '])));
    }
    let (word, rest) = line.split_once([':', '：'])?;
    let word = word.trim_end_matches(is_markup);
    // In prose a sentence may start with "Missing:", but it has no bar.
    let is_meant = word == word.to_uppercase() || rest.contains('|');
    let label = match word.to_uppercase().as_str() {
        "MET" if is_meant => Label::Met,
        "MISSING" | "NOT MET" | "UNMET" | "PARTIAL" | "PARTLY MET" | "PARTIALLY MET"
            if is_meant =>
        {
            Label::Missing
        }
        "NOTE" => Label::Note,
        _ => return None,
    };
    // Marks that opened before the label close either right after it or at the end of the line.
    let mut rest = rest.trim_end();
    if dress.contains('|') {
        rest = rest.strip_suffix('|').unwrap_or(rest).trim_end();
    }
    let opened = &dress[dress.trim_end_matches(['*', '_', '`']).len()..];
    let closing: String = opened.chars().rev().collect();
    if !line[word.len()..].starts_with(&closing) {
        rest = rest.strip_prefix(&closing).or(rest.strip_suffix(&closing)).unwrap_or(rest);
    }
    Some((label, rest.trim()))
}

fn is_markup(letter: char) -> bool {
    matches!(letter, '*' | '_' | '`' | ' ')
}

fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap_or_default()
}

fn says_none(text: &str) -> bool {
    let word = text.trim_matches(|letter: char| !letter.is_alphanumeric()).to_lowercase();
    word.is_empty() || listed("none nothing n/a", &word)
}

fn met(line: &str) -> Claim {
    static KIND: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?i)\\?[|;] *[*_]*(tests?|read)[*_]* *:(?:\*+ )?").ok());
    let kinds: Vec<_> = KIND.iter().flat_map(|kind| kind.captures_iter(line)).collect();
    let starts: Vec<_> = kinds.iter().map(|kind| kind.get_match().start()).collect();
    let Some(&first) = starts.first() else {
        // Evidence without a kind is taken for tests.
        let (text, tests) = split_at_bar(line);
        return Claim { text: tidy(text), tests: gist(tests, MAX_EVIDENCE), ..Claim::default() };
    };
    let (mut tests, mut paths) = (Vec::new(), Vec::new());
    for (kind, &end) in kinds.iter().zip(starts[1..].iter().chain([&line.len()])) {
        let list = if kind[1].eq_ignore_ascii_case("read") { &mut paths } else { &mut tests };
        list.push(line[kind.get_match().end()..end].trim());
    }
    let [tests, paths] = [tests, paths].map(|list| gist(&list.join(", "), MAX_EVIDENCE));
    Claim { text: tidy(&line[..first]), tests, paths, lack: None }
}

fn missing(line: &str) -> Claim {
    let (text, lack) = split_at_bar(line);
    Claim { text: tidy(text), lack: Some(tidy(lack)), ..Claim::default() }
}

/// Splits at the first bar that stands between spaces and outside backticks, or else at any.
fn split_at_bar(line: &str) -> (&str, &str) {
    let is_outside_code = |at: &usize| line[..*at].matches('`').count().is_multiple_of(2);
    let spaced = line.match_indices(" | ").map(|(at, _)| at + 1).find(is_outside_code);
    match spaced.or_else(|| line.match_indices('|').map(|(at, _)| at).find(is_outside_code)) {
        Some(at) => (&line[..at], &line[at + 1..]),
        None => (line, ""),
    }
}

/// On one line, and without bold around the whole.
fn tidy(text: &str) -> String {
    let text = text.trim();
    let inner = text.strip_prefix("**").and_then(|rest| rest.strip_suffix("**"));
    let text = inner.filter(|inner| !inner.contains("**")).unwrap_or(text);
    // The checker is given the requirements as a numbered list, and often copies the numbers.
    let unnumbered = text.split_once(". ").filter(|(number, _)| number.parse::<u8>().is_ok());
    gist(unnumbered.map_or(text, |(_, rest)| rest), MAX_TEXT)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::ReviewerReply;
    use crate::model::requirement::Claim;
    use crate::testing::seeded;

    /// Ways to dress a line, where `L` is its label and `R` the rest.
    const DRESSES: [&str; 11] = [
        "L: R",
        "  - L: R",
        "* **L:** R",
        "12. **L**: R",
        "**L: R**",
        "`L: R`",
        "- `L:` R",
        "> ✅ L: R\r",
        "- [x] L: R",
        "| L: R |",
        "### _L_: R",
    ];

    fn dressed(dress: &str, label: &str, rest: &str) -> String {
        let (before, after) = dress.split_once('R').unwrap();
        format!("{}{rest}{after}\n", before.replace('L', label))
    }

    #[test]
    fn what_only_looks_like_a_table_is_none() {
        let reply = "Missing: a full stop, which is no matter\n// NOTE: quoted code\nMISSING: none\n\
            MET: <requirement> | test: <name>\nNOTE: (none)\n**VERDICT: APPROVE**";
        let read = ReviewerReply::read(reply);
        assert!(read.approves() && read.claims.is_empty() && read.notes.is_empty(), "{read:?}");
    }

    #[test]
    fn a_missing_line_counts_when_it_is_qualified_or_in_a_table() {
        for line in ["MISSING (partly): 2. log it | no log", "| **MISSING** | log it | no log |"] {
            let read = ReviewerReply::read(&format!("{line}\nVERDICT: APPROVE"));
            let (text, lack) = ("log it".to_owned(), Some("no log".to_owned()));
            assert_eq!(read.claims, [Claim { text, lack, ..Claim::default() }], "{line}");
        }
    }

    #[test]
    fn a_line_may_name_tests_and_paths() {
        let read = ReviewerReply::read("MET: a | b | **Tests:** x | y, z | read: c.py");
        let [text, tests, paths] = ["a | b", "x | y, z", "c.py"].map(str::to_owned);
        assert_eq!(read.claims, [Claim { text, tests, paths, lack: None }]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_table_reads_the_same_however_it_is_dressed(
            rows in prop::collection::vec(
                (0..3, "q[a-zé,:]{0,8}( `a \\| b`| y)?", "t[a-z_]{1,6}(, u| \\| v|\\[1,2\\])?", 0..DRESSES.len()),
                0..6,
            ),
        ) {
            let (mut reply, mut claims) = ("I read it.\n".to_owned(), Vec::new());
            for (kind, text, evidence, dress) in rows {
                let mut claim = Claim { text: text.clone(), ..Claim::default() };
                let (label, word, field) = match kind {
                    0 => ("MET", "test: ", &mut claim.tests),
                    1 => ("MET", "read: ", &mut claim.paths),
                    _ => ("MISSING", "", claim.lack.insert(String::new())),
                };
                field.clone_from(&evidence);
                reply += &dressed(DRESSES[dress], label, &format!("{text} | {word}{evidence}"));
                claims.push(claim);
            }
            let read = ReviewerReply::read(&(reply + "VERDICT: APPROVE"));
            prop_assert_eq!(read.approves(), claims.iter().all(|claim| claim.lack.is_none()));
            prop_assert_eq!(read.claims, claims);
            prop_assert_eq!(read.reasons, "I read it.\nVERDICT: APPROVE");
        }

        #[test]
        fn no_text_approves_without_a_verdict(
            reply in r"(MET|MISSING|NOTE|APPROVE|test|read|x\]|[:：|;*_` \n\\é]){0,24}",
        ) {
            prop_assert!(!ReviewerReply::read(&reply).approves());
        }
    }
}

//! The findings of a linter or a type checker, and which of them are new.
//!
//! Line numbers change whenever code is added above a finding, so findings are compared by their
//! file, their message and the text of their line.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Lint {
    pub path: String,
    /// 0 for a finding about a whole file.
    pub line: usize,
    pub column: usize,
    pub message: String,
    /// The line of code, trimmed. Empty where it could not be read.
    pub code: String,
}

impl fmt::Display for Lint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.path, self.message),
            line => write!(f, "{}:{line}: {}", self.path, self.message),
        }
    }
}

/// The ways in which a finding can be an old one, from the most certain to the least.
#[derive(Clone, Copy)]
enum Likeness {
    Untouched,
    /// Its code is now in another file, or its file was renamed.
    Moved,
    /// Its line was edited, and still has the same fault.
    Edited,
}

impl Lint {
    fn key(&self, likeness: Likeness) -> (&str, String, &str) {
        let message = without_details(&self.message);
        match likeness {
            Likeness::Untouched => (&self.path, message, &self.code),
            Likeness::Moved => ("", message, &self.code),
            Likeness::Edited => (&self.path, message, ""),
        }
    }
}

/// The findings of `now` that `before` does not account for. Each old one excuses one at most.
pub fn new_since<'a>(before: &[Lint], now: &'a [Lint]) -> Vec<&'a Lint> {
    let mut old = Vec::from_iter(before);
    let mut new = Vec::from_iter(now);
    for likeness in [Likeness::Untouched, Likeness::Moved, Likeness::Edited] {
        let mut unmatched: HashMap<_, Vec<&Lint>> = HashMap::new();
        for lint in old {
            unmatched.entry(lint.key(likeness)).or_default().push(lint);
        }
        new.retain(|lint| unmatched.get_mut(&lint.key(likeness)).and_then(Vec::pop).is_none());
        old = unmatched.into_values().flatten().collect();
    }
    new
}

/// A message without what changes while the fault stays: numbers, as in "from line 12", and the
/// members of a type that is spelt out in braces.
fn without_details(message: &str) -> String {
    static DETAILS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\b\d+\b|\{.*\}").ok());
    DETAILS.as_ref().map_or(message.into(), |details| details.replace_all(message, "#")).into()
}

#[cfg(test)]
mod tests {
    use super::{Lint, new_since};

    /// Findings are separated by `;`, and each is `path|line|message|code`.
    fn lints(text: &str) -> Vec<Lint> {
        let read = |lint: &str| {
            let parts: Vec<_> = lint.split('|').collect();
            let [path, message, code] = [0, 2, 3].map(|at| parts[at].to_owned());
            Lint { path, line: parts[1].parse().unwrap(), column: 0, message, code }
        };
        text.split(';').map(read).collect()
    }

    #[test]
    fn only_a_finding_that_no_old_one_accounts_for_is_new() {
        for (before, now, expected) in [
            ("a|1|E1 long|x", "a|9|E1 long|x", ""),
            ("a|1|E1 long|x", "b|1|E1 long|x", ""),
            ("a|1|E1 long (90 > 79)|x", "a|1|E1 long (95 > 79)|xy", ""),
            ("a|1|not { a: 1 }|x", "a|1|not { a: 1, b }|x", ""),
            ("a|5|E1 long|x", "a|1|E1 long|y;a|6|E1 long|x", "a:1: E1 long"),
            ("a|1|E1 long|x", "a|1|E1 long|x;a|2|E1 long|x", "a:2: E1 long"),
            ("a|1|E1 long|x", "b|1|E1 long|y", "b:1: E1 long"),
            ("a|1|E1 long|x", "a|1|E2 long|x", "a:1: E2 long"),
            ("a|1|'os' unused|import os", "a|1|'re' unused|import re", "a:1: 're' unused"),
        ] {
            let (old, present) = (lints(before), lints(now));
            let new: Vec<_> = new_since(&old, &present).iter().map(ToString::to_string).collect();
            assert_eq!(new.join(";"), expected, "{before} then {now}");
        }
    }
}

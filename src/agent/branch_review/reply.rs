//! A reviewer's reply, and which of its findings count.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::model::values::words;
use crate::syntax::{markdown, text};

words! {
    pub enum Severity {
        Critical = "critical",
        High = "high",
        Medium = "medium",
        Low = "low",
    }
}

impl Severity {
    pub const ALL: [Self; 4] = [Self::Critical, Self::High, Self::Medium, Self::Low];
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Remark {
    pub severity: Severity,
    pub place: String,
    pub text: String,
    /// It lies in the change, or cannot be shown to lie outside it.
    pub new: bool,
}

impl Remark {
    pub fn counts(&self) -> bool {
        self.new && self.severity <= Severity::High
    }
}

/// Fails unless the reply ends with counts that agree with its findings: silence is not zero.
/// `exists` tells a file of the project from a path that the reviewer got wrong.
pub fn read(reply: &str, diff: &str, exists: impl Fn(&str) -> bool) -> Result<Vec<Remark>> {
    let changed = changed_lines(diff);
    let fields: Vec<_> = reply.lines().filter_map(markdown::field).collect();
    let values = |wanted| fields.iter().filter(move |(key, _)| key == wanted).map(|field| field.1);
    let mut findings = Vec::new();
    for value in values("finding") {
        let mut parts = value.splitn(3, '|').map(|part| part.trim_matches([' ', '*']));
        let Some(Ok(severity)) = parts.next().map(str::parse) else { continue };
        let place = parts.next().unwrap_or_default().replace('`', "");
        let (path, line) = place.split_once(':').unwrap_or((&place, ""));
        let path = path.trim_start_matches("./");
        let lines: Vec<usize> = line.split(['-', '–']).filter_map(|n| n.parse().ok()).collect();
        let new = match (changed.get(path), lines.first().zip(lines.last())) {
            (Some(hunks), Some((first, last))) => {
                hunks.iter().any(|hunk| hunk.start <= *last && *first < hunk.end)
            }
            (Some(_), None) => true,
            (None, _) => !exists(path) || diff.contains(&format!(" b/{path}\n")),
        };
        let text = text::one_line(parts.next().unwrap_or_default());
        findings.push(Remark { severity, place, text, new });
    }
    let counts = values("counts").next_back().context("it printed no COUNTS line")?.to_lowercase();
    let counts: Vec<_> = counts.split(|c: char| !c.is_alphanumeric()).collect();
    for severity in Severity::ALL {
        let mut after = counts.iter().skip_while(|word| **word != severity.as_str()).skip(1);
        let stated = after.find(|word| !word.is_empty()).and_then(|word| word.parse().ok());
        let stated: usize = stated.with_context(|| format!("it did not count `{severity}`"))?;
        let listed = findings.iter().filter(|finding| finding.severity == severity).count();
        ensure!(
            stated == listed || severity > Severity::High,
            "it counted {stated} {severity} and listed {listed}"
        );
    }
    Ok(findings)
}

/// The lines of each hunk in the new file, its context included.
fn changed_lines(diff: &str) -> BTreeMap<&str, Vec<Range<usize>>> {
    let mut changed = BTreeMap::<_, Vec<_>>::new();
    let (mut path, mut in_header) = ("", false);
    for line in diff.lines() {
        if line.starts_with("diff --git ") {
            in_header = true;
        } else if let Some(name) = line.strip_prefix("+++ ")
            && in_header
        {
            path = name.trim_end().trim_matches('"').strip_prefix("b/").unwrap_or_default();
        } else if let Some(ranges) = line.strip_prefix("@@ ") {
            in_header = false;
            let new = ranges.split(' ').nth(1).unwrap_or_default().split(',');
            let numbers: Vec<usize> = new.filter_map(|number| number.parse().ok()).collect();
            let hunk = numbers.first().map(|start| *start..start + numbers.get(1).unwrap_or(&1));
            changed.entry(path).or_default().extend(hunk);
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::read;

    const DIFF: &str =
        "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -9,2 +9,3 @@\n x\n+y\n z\n";

    #[test]
    fn only_a_serious_finding_in_the_change_counts() {
        for (severity, place, counts) in [
            ("high", "a.py:10", true),
            ("**HIGH**", "`./a.py:5-9`", true),
            ("high", "a.py", true),
            ("high", "mistyped.py:1", true),
            ("high", "a.py:12", false),
            ("high", "old.py:10", false),
            ("medium", "a.py:10", false),
        ] {
            let high = usize::from(severity != "medium");
            let reply = format!(
                "- **Finding:** {severity} | {place} | a | b\nCOUNTS: critical=0, high: {high} medium=0 low=0"
            );
            let findings = read(&reply, DIFF, |path| path == "old.py").unwrap();
            assert_eq!((findings[0].counts(), &*findings[0].text), (counts, "a | b"), "{place}");
        }
    }

    #[test]
    fn a_reply_without_true_counts_proves_nothing() {
        for reply in [
            "Looks good to me.",
            "COUNTS: critical=0",
            "COUNTS: critical=N high=N medium=N low=N",
            "COUNTS: critical=0 high=1 medium=0 low=0",
            "FINDING: critical | a.py:10 | bad\nCOUNTS: critical=0 high=0 medium=0 low=0",
        ] {
            assert!(read(reply, DIFF, |_| true).is_err(), "{reply}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_reply_that_counts_nothing_serious_has_nothing_serious(
            lines in "((FINDING: )?(high|low|é)? ?[|] ?(a.py|:|10|–|`|[|]){0,6}\n){0,4}",
        ) {
            let reply = format!("{lines}COUNTS: critical=0 high=0 medium=0 low=0");
            let findings = read(&reply, DIFF, |_| false).unwrap_or_default();
            proptest::prop_assert!(findings.iter().all(|finding| !finding.counts()));
        }
    }
}

//! One pass: the tree that was judged, what its checks showed, and what it cost.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::evidence::{Outcome, Reading};
use super::finding::Finding;
use super::tally::Tally;
use super::text;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pass {
    /// 0 is the baseline.
    pub number: u32,
    /// `None` where no snapshot could be taken.
    pub tree: Option<String>,
    /// The first of the paths that changed since the pass before.
    pub changed: Vec<String>,
    pub checks: Vec<CheckResult>,
    pub outcome: Outcome,
    pub score: Option<Score>,
    pub fingerprint: String,
    pub findings: Vec<Finding>,
    /// Why green checks are not yet enough.
    pub objection: Option<String>,
    /// Where the loop's LOOP.md stood.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Tally>,
    pub spent: Spent,
    /// The agent's own account of the pass. It is shown to people and never judged.
    pub said: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    pub name: String,
    pub hidden: bool,
    /// `None` after a time-out.
    pub exit: Option<i32>,
    pub reading: Reading,
    /// The values that `exit_when` and `metrics` name.
    pub numbers: BTreeMap<String, f64>,
    /// How far those values are from their targets.
    pub distance: Option<f64>,
    /// The log's name in the run's folder.
    pub log: String,
    pub millis: u64,
}

/// What can be counted. More checks passing beats more points, which beats fewer failures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Score {
    pub checks: u32,
    /// Tests passing and items done, less findings left and distances from targets.
    pub points: f64,
    pub failures: u64,
}

/// What a run has used since arming. `None` where nobody could tell us.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spent {
    pub tokens: Option<u64>,
    pub cost: Option<f64>,
    /// Time in pauses does not count.
    pub millis: u64,
    pub files: Option<u32>,
}

impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self.checks, self.points, other.failures).partial_cmp(&(
            other.checks,
            other.points,
            self.failures,
        ))
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0.
        write!(f, "{}", (self.points * 100.0).round() / 100.0 + 0.0)
    }
}

impl CheckResult {
    fn points(&self) -> Option<f64> {
        let counted = match (self.reading.passed, self.reading.failed) {
            (Some(passed @ 1..), _) if self.reading.runs_tests => Some(passed as f64),
            (_, failed) => failed.map(|failed| -(failed as f64)),
        };
        [counted, self.distance.map(|distance| -distance)]
            .into_iter()
            .flatten()
            .reduce(|a, b| a + b)
    }

    /// Whether its counts mean anything.
    fn is_countable(&self) -> bool {
        let ran = matches!(self.reading.outcome, Outcome::Pass | Outcome::Fail);
        ran && self.exit.is_some() && !self.reading.build_error
    }

    /// All that the agent may learn of a hidden check.
    pub fn redacted(&self) -> Self {
        if !self.hidden {
            return self.clone();
        }
        let outcome = self.reading.outcome;
        let why = if outcome == Outcome::Pass { "passed" } else { "failed (a hidden check)" };
        let reading = Reading { outcome, why: why.into(), ..Reading::default() };
        Self { name: self.name.clone(), hidden: true, reading, ..Self::default() }
    }
}

impl Pass {
    /// A pass with the outcome, score and fingerprint that follow from its checks.
    pub fn of(checks: Vec<CheckResult>) -> Self {
        let outcomes = || checks.iter().map(|check| check.reading.outcome);
        // A failure is work that the agent can do, whatever the other checks show.
        let worst = [Outcome::Fail, Outcome::Broken, Outcome::Unproven]
            .into_iter()
            .find(|worst| outcomes().any(|outcome| outcome == *worst));
        let green = outcomes().filter(|outcome| *outcome == Outcome::Pass).count() as u32;
        let points = checks.iter().filter_map(CheckResult::points).reduce(|a, b| a + b);
        let has_score = match checks.as_slice() {
            [] => false,
            [only] => only.is_countable() && (points.is_some() || green > 0),
            all => all.iter().all(|check| !check.reading.build_error && check.exit.is_some()),
        };
        let failures = checks.iter().filter_map(|check| check.reading.failed).sum();
        let red = checks.iter().filter(|check| check.reading.outcome != Outcome::Pass);
        let prints: Vec<_> =
            red.map(|check| format!("{}:{}", check.name, check.reading.fingerprint)).collect();
        Self {
            outcome: worst.unwrap_or(Outcome::Pass),
            score: has_score.then(|| Score {
                checks: green,
                points: points.unwrap_or_default(),
                failures,
            }),
            fingerprint: prints.join(" "),
            checks,
            ..Self::default()
        }
    }

    /// What stood in the way, to compare with other passes.
    pub fn failure(&self) -> (&str, Option<&str>) {
        (&self.fingerprint, self.objection.as_deref())
    }

    pub fn is_idle(&self) -> bool {
        self.tree.is_some() && self.changed.is_empty()
    }

    pub fn blocking_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking)
    }

    pub fn failing(&self) -> Vec<&str> {
        let shown = self.checks.iter().filter(|check| !check.hidden);
        shown.flat_map(|check| &check.reading.failing).map(String::as_str).collect()
    }

    /// What the checks showed, in one line that gives nothing hidden away.
    pub fn showed(&self) -> String {
        let checks: Vec<_> = self.checks.iter().map(CheckResult::redacted).collect();
        let red = checks.iter().filter(|check| check.reading.outcome != Outcome::Pass);
        let line = match checks.as_slice() {
            [] => "there is no command to run".to_owned(),
            [only] => only.reading.why.clone(),
            all if self.outcome == Outcome::Pass => format!("all {} checks passed", all.len()),
            _ => {
                red.map(|c| format!("{}: {}", c.name, c.reading.why)).collect::<Vec<_>>().join("; ")
            }
        };
        text::clip(&text::one_line(&line), 400).into_owned()
    }

    /// How the failing names differ from those of an earlier pass.
    pub fn since<'a>(&'a self, earlier: &'a Self) -> Change<'a> {
        let (before, now) = (earlier.failing(), self.failing());
        // A test that did not get to run has not been fixed, nor was it working before.
        let is_whole = |pass: &Self| pass.checks.iter().all(CheckResult::is_countable);
        let is_complete =
            |pass: &Self| is_whole(pass) && pass.checks.iter().all(|c| !c.reading.partial);
        let (still, new): (Vec<_>, Vec<_>) = now.iter().partition(|name| before.contains(name));
        let mut fixed: Vec<_> = before.iter().copied().filter(|name| !now.contains(name)).collect();
        if !is_whole(self) || (!is_complete(self) && is_complete(earlier)) {
            fixed.clear();
        }
        let (broken, revealed) =
            if is_complete(earlier) { (new, Vec::new()) } else { (Vec::new(), new) };
        Change { fixed, still, broken, revealed }
    }
}

#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Change<'a> {
    pub fixed: Vec<&'a str>,
    pub still: Vec<&'a str>,
    pub broken: Vec<&'a str>,
    /// Failing now, and not reached before.
    pub revealed: Vec<&'a str>,
}

impl Change<'_> {
    /// A line for each kind of change, naming at most `most` tests.
    pub fn lines(&self, most: usize) -> Vec<String> {
        let kinds = [
            ("Fixed", &self.fixed),
            ("Newly broken", &self.broken),
            ("Still failing", &self.still),
            ("Failing", &self.revealed),
        ];
        let present = kinds.into_iter().filter(|(_, names)| !names.is_empty());
        present.map(|(kind, names)| format!("{kind}: {}", text::some_of(names, most))).collect()
    }
}

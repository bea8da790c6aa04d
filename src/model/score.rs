//! How far a pass has come, as numbers by which two passes can be compared.

use std::cmp::{Ordering, Reverse};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::check_result::CheckResult;
use super::definition::BUILT_IN_NUMBERS;
use super::evidence::Outcome;

/// What can be counted. Scores compare field by field, in this order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Score {
    pub checks: u32,
    /// How many figures went into the points. One that is missing must not look like one on target.
    pub figures: u32,
    /// Tests passing and items done, less findings left and distances from targets.
    pub points: f64,
    pub failures: u64,
}

impl Score {
    /// `None` if the checks gave nothing to count, as after a build error or a time-out.
    pub fn of(checks: &[CheckResult]) -> Option<Self> {
        let green = checks.iter().filter(|check| check.reading.outcome == Outcome::Pass).count();
        let points = checks.iter().filter_map(points).reduce(|sum, points| sum + points);
        let is_countable = match checks {
            [] => false,
            [only] => only.is_countable() && (points.is_some() || green > 0),
            all => all.iter().all(|check| !check.reading.build_error && check.exit.is_some()),
        };
        if !is_countable {
            return None;
        }
        Some(Self {
            checks: green as u32,
            figures: checks.iter().map(figures).sum(),
            points: points.unwrap_or_default(),
            failures: checks.iter().filter_map(|check| check.reading.failed).sum(),
        })
    }
}

impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let key =
            |score: &Self| (score.checks, score.figures, score.points, Reverse(score.failures));
        key(self).partial_cmp(&key(other))
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0.
        write!(f, "{}", (self.points * 100.0).round() / 100.0 + 0.0)
    }
}

fn points(check: &CheckResult) -> Option<f64> {
    // More tests are no progress towards a metric. Failures still break a tie.
    let is_counted = |name: &String| BUILT_IN_NUMBERS.contains(&name.as_str());
    let is_metric = check.numbers.is_empty() || !check.numbers.keys().all(is_counted);
    if is_metric && let Some(distance) = check.distance {
        return Some(-distance);
    }
    let counted = match (check.reading.passed, check.reading.failed) {
        (Some(passed @ 1..), _) if check.reading.runs_tests => Some(passed as f64),
        (_, failed) => failed.map(|failed| -(failed as f64)),
    };
    let findings = check.reading.findings.map(|findings| -(findings as f64));
    [counted, findings, check.distance.map(|distance| -distance)]
        .into_iter()
        .flatten()
        .reduce(|a, b| a + b)
}

fn figures(check: &CheckResult) -> u32 {
    let targets = check.distance.map_or(0, |_| check.numbers.len() as u32);
    if check.is_countable() {
        u32::from(check.reading.passed.or(check.reading.failed).is_some())
            + u32::from(check.reading.findings.is_some())
            + targets
    } else {
        0
    }
}

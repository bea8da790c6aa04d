//! Making a number better, with no target: `minimize`, `maximize` and `margin`.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::pass::{CheckResult, Pass};
use super::values::serde_as_text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aim<'a> {
    pub name: &'a str,
    pub is_lower_better: bool,
    pub margin: Margin,
}

/// By how much a number must be better to count: `5`, or `2%` of the best.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Margin {
    amount: f64,
    is_percentage: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub number: Option<f64>,
    /// It was the best so far, and its files stayed.
    pub is_best: bool,
    /// Where its files are, if the best ones were put in their place.
    pub saved: Option<PathBuf>,
}

impl Aim<'_> {
    pub fn number_in(&self, pass: &Pass) -> Option<f64> {
        self.number_of(&pass.checks)
    }

    pub fn number_of(&self, checks: &[CheckResult]) -> Option<f64> {
        checks.iter().find_map(|check| check.numbers.get(self.name).copied())
    }

    /// The number, turned so that more is better.
    pub fn points(&self, number: f64) -> f64 {
        if self.is_lower_better { -number } else { number }
    }

    pub fn beats(&self, number: f64, best: f64) -> bool {
        let Margin { amount, is_percentage } = self.margin;
        let margin = if is_percentage { best.abs() * amount / 100.0 } else { amount };
        let gain = self.points(number) - self.points(best);
        gain > 0.0 && gain >= margin
    }

    /// The best pass, if it is better than the baseline, with which `passes` start.
    pub fn improvement<'p>(&self, passes: &[&'p Pass]) -> Option<&'p Pass> {
        let (baseline, later) = passes.split_first()?;
        let (best, number) = best(later.iter().copied())?;
        self.number_in(baseline).is_none_or(|first| self.beats(number, first)).then_some(best)
    }
}

/// The pass whose files are in place, and its number.
pub fn best<'p>(passes: impl DoubleEndedIterator<Item = &'p Pass>) -> Option<(&'p Pass, f64)> {
    passes
        .rev()
        .find_map(|pass| Some((pass, pass.attempt.as_ref().filter(|it| it.is_best)?.number?)))
}

impl FromStr for Margin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.trim().strip_suffix('%');
        let amount = digits.unwrap_or(text).trim().parse().ok();
        let amount = amount.filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
        let margin = amount.map(|amount| Self { amount, is_percentage: digits.is_some() });
        margin.ok_or_else(|| format!("`{text}` is not a margin; write a number such as 0.5, or 2%"))
    }
}

impl fmt::Display for Margin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.amount, if self.is_percentage { "%" } else { "" })
    }
}

serde_as_text!(Margin);

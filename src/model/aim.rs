//! Making a number better, with no target: `minimize`, `maximize` and `margin`.

use std::fmt;
use std::str::FromStr;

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

impl Aim<'_> {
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

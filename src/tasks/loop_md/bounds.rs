//! The limits in the Bounds field: "escalate after 10 cycles or 2 hours".

use anyhow::Result;

use super::{Field, LoopMd};
use crate::model::definition::Definition;
use crate::model::outline;
use crate::model::values::{Span, Tokens};

#[derive(Debug, Default, PartialEq)]
pub struct Bounds {
    cycles: Option<u32>,
    time: Option<Span>,
    tokens: Option<Tokens>,
    files: Option<u32>,
}

impl LoopMd {
    pub fn bounds(&self) -> Result<Bounds> {
        self.parsed(Field::Bounds, Bounds::read)
    }
}

impl Bounds {
    /// A bound can only lower a limit, since the agent can edit the file that it stands in.
    pub fn tighten(&self, definition: &mut Definition) {
        let budget = &mut definition.budget;
        budget.time = lower(budget.time, self.time);
        budget.tokens = lower(budget.tokens, self.tokens);
        budget.files = lower(budget.files, self.files);
        definition.max_iterations = definition.max_iterations.min(self.cycles.unwrap_or(u32::MAX));
    }

    /// Takes each number that has a unit we can count. The rest is prose, for the agent.
    pub fn read(value: &str) -> Result<Self, String> {
        let mut bounds = Self::default();
        for (number, unit) in quantities(value) {
            let unclear = || {
                format!(
                    "cannot read the bound `{number} {unit}`; write it as in \
                                      `10 cycles, 90 minutes, 500k tokens or 20 files`"
                )
            };
            let count = || number.parse().ok().filter(|&count| count > 0).ok_or_else(unclear);
            let time = |unit| format!("{number}{unit}").parse().map_err(|_| unclear());
            match unit.strip_suffix('s').unwrap_or(&unit) {
                "cycle" | "pass" | "pas" | "passe" | "iteration" | "round" | "tour" => {
                    bounds.cycles = lower(bounds.cycles, Some(count()?));
                }
                "file" | "fichier" => bounds.files = lower(bounds.files, Some(count()?)),
                "token" | "jeton" => {
                    let tokens = number.parse().map_err(|_| unclear())?;
                    bounds.tokens = lower(bounds.tokens, Some(tokens));
                }
                "day" | "jour" => bounds.add_time(time("d")?),
                "h" | "hr" | "hour" | "heure" => bounds.add_time(time("h")?),
                "m" | "min" | "minute" => bounds.add_time(time("m")?),
                "" if unit == "s" => bounds.add_time(time("s")?),
                "sec" | "second" | "seconde" => bounds.add_time(time("s")?),
                _ => {}
            }
        }
        Ok(bounds)
    }

    /// "1 hour 30 minutes" is one length of time.
    fn add_time(&mut self, more: Span) {
        self.time = Some(Span(self.time.map_or(more.0, |time| time.0 + more.0)));
    }
}

fn lower<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).min()
}

/// Each number in the text, with the word after it. "3 cycles per item" bounds no whole run.
pub(super) fn quantities(text: &str) -> Vec<(String, String)> {
    const NUMBERS: [&str; 10] =
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let digits = |word: &str| match NUMBERS.iter().position(|&number| number == word) {
        Some(index) => (index + 1).to_string(),
        None => word.to_owned(),
    };
    let text = outline::unaccented(text).replace(['*', '`'], "");
    let text = text.split_whitespace().map(digits).collect::<Vec<_>>().join(" ");
    let mut found = Vec::new();
    let mut rest = text.as_str();
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        rest = &rest[start..];
        let number = take(&mut rest, |c| c.is_ascii_digit() || ",. ".contains(c));
        let (mut number, mut unit) = (number.to_owned(), take(&mut rest, char::is_alphabetic));
        if unit == "k" || (unit == "m" && rest.starts_with(" tok")) {
            number += unit;
            unit = take(&mut rest, char::is_alphabetic);
        }
        let is_per_item = ["per ", "par ", "/"].iter().any(|per| {
            rest.strip_prefix(per).is_some_and(|of| !of.trim_start().starts_with("run"))
        });
        if !is_per_item {
            found.push((number, unit.to_owned()));
        }
    }
    found
}

fn take<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
    *rest = after.trim_start();
    taken.trim_end()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Bounds;
    use crate::model::definition::Definition;

    #[test]
    fn bounds_lower_the_limits_and_never_raise_them() {
        for (bounds, limits) in [
            ("after 4 cycles or 2 hours", json!({"max_iterations": 4, "budget": {"time": "2h"}})),
            ("50 passes; 1h30m", json!({"budget": {"time": "1h30m"}})),
            ("three cycles, 1.5 hours", json!({"max_iterations": 3, "budget": {"time": "1h30m"}})),
            ("100 000 tokens, 5 Files", json!({"budget": {"tokens": "100000", "files": 5}})),
            ("200k tokens, 2 cycles per item", json!({"budget": {"tokens": "200000"}})),
            ("stay inside api/v2", json!({})),
        ] {
            let mut definition = Definition::default();
            Bounds::read(bounds).unwrap().tighten(&mut definition);
            assert_eq!(definition.written_keys().unwrap(), limits, "{bounds}");
        }
    }

    #[test]
    fn an_unclear_number_is_refused() {
        for bounds in ["0 cycles", "2.5 cycles", "100.000 tokens"] {
            assert!(Bounds::read(bounds).unwrap_err().contains(bounds), "{bounds}");
        }
    }
}

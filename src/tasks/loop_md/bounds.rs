//! The limits in the Bounds field: "escalate after 10 cycles or 2 hours".

use anyhow::Result;

use super::fields::Field;
use super::list::LoopMd;
use crate::model::definition::Definition;
use crate::model::values::{Span, Tokens};
use crate::syntax::{markdown, text};

const EXAMPLE: &str = "write it as in `10 cycles, 90 minutes, 500k tokens or 20 files`";

#[derive(Clone, Copy)]
enum Unit {
    Cycles,
    Files,
    Tokens,
    /// With its letter in a [`Span`].
    Time(char),
}

/// Each unit with its names, to which an `s` may be added.
const UNITS: [(Unit, &str); 7] = [
    (Unit::Cycles, "cycle pass passe iteration round tour zyklus zyklen 轮"),
    (Unit::Files, "file fichier dateien 文件 个文件"),
    (Unit::Tokens, "token jeton"),
    (Unit::Time('d'), "day jour tage 天"),
    (Unit::Time('h'), "h hr hour heure stunde stunden 小时 个小时"),
    (Unit::Time('m'), "m min minute minuten 分钟"),
    (Unit::Time('s'), "s sec second seconde 秒"),
];

/// After these, a quantity is of something less than the whole run: "3 cycles per item".
const QUALIFIERS: [&str; 7] = ["per ", "par ", "/", "without ", "with no ", "sans ", "in a row"];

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

    /// Also fails on a number that sets no limit, since its author may rely on it.
    pub(super) fn check_bounds(&self) -> Result<()> {
        self.parsed(Field::Bounds, |value| match &Bounds::read_all(value)?.1[..] {
            [] => Ok(()),
            unread => {
                Err(format!("{} sets no limit; to set one, {EXAMPLE}", text::some_of(unread, 3)))
            }
        })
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
        Self::read_all(value).map(|(bounds, _)| bounds)
    }

    /// The bounds, and the quantities that set none.
    fn read_all(value: &str) -> Result<(Self, Vec<String>), String> {
        let mut bounds = Self::default();
        let mut unread = Vec::new();
        let mut times: Vec<Span> = Vec::new();
        let mut time_goes_on = false;
        for quantity in quantities(value) {
            let Quantity { number, word, after, .. } = &quantity;
            let quoted = format!("`{}`", format!("{number} {word}").trim_end());
            let unclear = || format!("cannot read the bound {quoted}; {EXAMPLE}");
            let count = || number.parse().ok().filter(|&count| count > 0).ok_or_else(unclear);
            let follows_time = std::mem::take(&mut time_goes_on);
            match quantity.unit() {
                Some(Unit::Cycles) => bounds.cycles = lower(bounds.cycles, Some(count()?)),
                Some(Unit::Files) => bounds.files = lower(bounds.files, Some(count()?)),
                Some(Unit::Tokens) => {
                    let tokens = number.parse().map_err(|_| unclear())?;
                    bounds.tokens = lower(bounds.tokens, Some(tokens));
                }
                Some(Unit::Time(letter)) => {
                    let time: Span = format!("{number}{letter}").parse().map_err(|_| unclear())?;
                    match times.last_mut() {
                        // "1 hour 30 minutes" is one length of time.
                        Some(last) if follows_time && time < *last => last.0 += time.0,
                        _ => times.push(time),
                    }
                    time_goes_on = ["", ",", "and", "et"].contains(&after.trim());
                }
                // The 2 of `api/v2`.
                None if quantity.before.ends_with(|c: char| c.is_ascii_alphabetic())
                    && !follows_time => {}
                None => unread.push(quoted),
            }
        }
        Ok((Self { time: times.into_iter().min(), ..bounds }, unread))
    }
}

fn lower<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
    a.into_iter().chain(b).min()
}

/// A number and the word after it, with the text as far as the numbers on either side.
pub(super) struct Quantity {
    before: String,
    pub number: String,
    word: String,
    after: String,
}

impl Quantity {
    /// What it counts, if that is over the whole run.
    fn unit(&self) -> Option<Unit> {
        let is_of_less = |qualifier: &&str| {
            self.after.strip_prefix(qualifier).is_some_and(|of| !of.trim_start().starts_with("run"))
        };
        // "max cycles: 3"
        let key = self.before.trim_end().strip_suffix([':', '：', '=']).map(markdown::label);
        let key = key.and_then(|key| unit_named(key.rsplit(' ').next()?));
        match unit_named(&self.word) {
            _ if QUALIFIERS.iter().any(is_of_less) => None,
            own if self.after.starts_with([':', '：', '=']) => key.or(own),
            own => own.or(key),
        }
    }
}

fn unit_named(word: &str) -> Option<Unit> {
    // Chinese has no space to end a word.
    let is_its_name = |name: &str| {
        word.strip_prefix(name).is_some_and(|end| matches!(end, "" | "s") || !name.is_ascii())
    };
    UNITS.iter().find(|(_, names)| names.split(' ').any(is_its_name)).map(|(unit, _)| *unit)
}

pub(super) fn quantities(text: &str) -> Vec<Quantity> {
    const NUMBERS: [&str; 10] =
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    let digits = |word: &str| match NUMBERS.iter().position(|&number| number == word) {
        Some(index) => (index + 1).to_string(),
        None => word.chars().map(narrow).collect(),
    };
    let text = markdown::unaccented(text).replace(['*', '`'], "");
    let text = text.split_whitespace().map(digits).collect::<Vec<_>>().join(" ");
    let prose = |text: &str| text.split(|c: char| c.is_ascii_digit()).next().map(str::to_owned);
    let mut found = Vec::new();
    let mut rest = text.as_str();
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let read = &text[..text.len() - rest.len() + start];
        let before = read.rsplit(|c: char| c.is_ascii_digit()).next().unwrap_or_default().into();
        rest = &rest[start..];
        let written = take(&mut rest, |c| c.is_ascii_digit() || ",. ".contains(c));
        let mut number = written.trim_end_matches([',', '.', ' ']).to_owned();
        let mut word = take(&mut rest, |c| c.is_alphabetic() && number == written);
        if word == "k" || (word == "m" && rest.starts_with("tok")) {
            number += word;
            word = take(&mut rest, char::is_alphabetic);
        }
        let after = prose(rest).unwrap_or_default();
        found.push(Quantity { before, number, word: word.into(), after });
    }
    found
}

/// The ASCII digit for one that an East Asian keyboard types.
fn narrow(c: char) -> char {
    let digit = ('０'..='９').zip('0'..='9').find(|&(wide, _)| wide == c);
    digit.map_or(c, |(_, digit)| digit)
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
            ("2 hours, or 30 minutes without progress", json!({"budget": {"time": "2h"}})),
            ("3 hours or 2 hours and 5 minutes", json!({"budget": {"time": "2h5m"}})),
            ("max cycles: 3, files = 5", json!({"max_iterations": 3, "budget": {"files": 5}})),
            ("cycles: 3 files: 5", json!({"max_iterations": 3, "budget": {"files": 5}})),
            ("３ Zyklen, 2M tokens", json!({"max_iterations": 3, "budget": {"tokens": "2000000"}})),
            ("3 轮或 2 小时", json!({"max_iterations": 3, "budget": {"time": "2h"}})),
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

//! Looks through an output, block by block, for what `exit_when`, `proof` and `metrics` ask about.

use std::collections::BTreeMap;

use crate::model::definition::Check;
use crate::model::exit_when::Facts;
use crate::model::values::Pattern;

pub struct OutputWatcher<'a> {
    metrics: &'a BTreeMap<String, Pattern>,
    /// The names to look for as `KEY=number`.
    keys: Vec<&'a str>,
    unmatched: Vec<&'a Pattern>,
    pub numbers: BTreeMap<String, f64>,
}

impl<'a> OutputWatcher<'a> {
    pub fn new(check: &'a Check) -> Self {
        let names = check.numbers().into_iter();
        let patterns = check.exit_when.iter().flat_map(|condition| condition.patterns());
        Self {
            metrics: &check.metrics,
            keys: names
                .filter(|name| *name != "exit" && !check.metrics.contains_key(*name))
                .collect(),
            unmatched: patterns.chain(&check.proof).collect(),
            numbers: BTreeMap::new(),
        }
    }

    pub fn see(&mut self, text: &str) {
        self.unmatched.retain(|pattern| !pattern.0.is_match(text));
        let mut values = Vec::new();
        for &key in &self.keys {
            values.extend(last_value(text, key).map(|value| (key, value)));
        }
        for (name, pattern) in self.metrics {
            let Some(groups) = pattern.0.captures_iter(text).last() else { continue };
            let first_group = groups.iter().skip(1).flatten().next();
            values.push((name, first_group.map_or("", |group| group.as_str())));
        }
        for (name, value) in values {
            // After `SCORE=9` and then `SCORE=error`, the 9 is no longer the result.
            match number(value) {
                Some(number) => self.numbers.insert(name.to_owned(), number),
                None => self.numbers.remove(name),
            };
        }
    }
}

impl Facts for OutputWatcher<'_> {
    fn number(&self, name: &str) -> Option<f64> {
        self.numbers.get(name).copied()
    }

    fn matches(&self, pattern: &Pattern) -> bool {
        !self.unmatched.contains(&pattern)
    }
}

/// What follows the last `KEY=`.
fn last_value<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    if !text.contains(key) {
        return None;
    }
    text.rmatch_indices(key).find_map(|(at, _)| {
        let before = text[..at].strip_suffix(['-', '.']).unwrap_or(&text[..at]);
        let is_whole = !before.ends_with(|c: char| c.is_alphanumeric() || c == '_');
        let value = text[at + key.len()..].trim_start_matches([' ', '\t']).strip_prefix('=')?;
        (is_whole && !value.starts_with('=')).then_some(value)
    })
}

/// The number that the text starts with. `1,234` is one; `0,5`, `1.2.3` and `1m30s` are not.
fn number(text: &str) -> Option<f64> {
    let text = text.trim_start_matches([' ', '\t', '"', '\'']);
    let mut previous = ' ';
    let end = text.find(|c: char| {
        let is_sign = matches!(c, '+' | '-') && matches!(previous, ' ' | 'e' | 'E');
        let is_exponent = matches!(c, 'e' | 'E') && previous.is_ascii_digit();
        previous = c;
        !(c.is_ascii_digit() || matches!(c, '.' | ',') || is_sign || is_exponent)
    });
    let digits = text[..end.unwrap_or(text.len())].trim_end_matches(|c: char| !c.is_ascii_digit());
    let mut groups = digits.split('.').next()?.split(',');
    let is_grouped =
        groups.next().is_some_and(|first| first != "0") && groups.all(|group| group.len() == 3);
    let after_unit = text[digits.len()..]
        .trim_start_matches(|c: char| c.is_alphabetic() || matches!(c, '_' | ':'));
    if text.starts_with("0x")
        || after_unit.starts_with(|c: char| c.is_ascii_digit())
        || (digits.contains(',') && !is_grouped)
    {
        return None;
    }
    digits.replace(',', "").parse().ok().filter(|number: &f64| number.is_finite())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{last_value, number};
    use crate::testing::seeded;

    fn errors(text: &str) -> Option<f64> {
        last_value(text, "ERRORS").and_then(number)
    }

    #[test]
    fn the_last_whole_key_wins() {
        for (text, expected) in [
            ("ERRORS=3\nERRORS=1\n", Some(1.0)),
            ("ERRORS=3\nTYPE_ERRORS=0 ERRORS_SEEN=0\n", Some(3.0)),
            ("a=1,ERRORS =      12,b=2", Some(12.0)),
            ("ERRORS=1,234.5%", Some(1234.5)),
            ("ERRORS=-1.5e3.", Some(-1500.0)),
            ("ERRORS=2errors", Some(2.0)),
            ("ERRORS=4\nwanted ERRORS == 0", Some(4.0)),
            ("ERRORS=0\nERRORS=\n0", None),
            ("ERRORS=0,5", None),
            ("ERRORS=0x1f", None),
            ("ERRORS=1.2.3", None),
            ("ERRORS=7 TYPE-ERRORS=0 lint.ERRORS=0", Some(7.0)),
            ("ERRORS=1_234", None),
            ("ERRORS=1m30s", None),
            ("ERRORS=nan", None),
        ] {
            assert_eq!(errors(text), expected, "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_printed_number_is_read_back(value in -1e12_f64..1e12, noise in "[ \n][a-zé=,. \n]{0,20}") {
            prop_assert_eq!(errors(&format!("{noise} ERRORS={value}{noise}")), Some(value));
        }
    }
}

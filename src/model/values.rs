//! The small value types of a definition, each read leniently and written one way.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use regex::{Regex, RegexBuilder};

/// Stores a type as its text, through `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Declares an enum whose variants are fixed words, read in any case and with `_` or ` ` for `-`.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$inner:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$inner])* $variant,)+ }

        impl $name {
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)+ }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text.trim().to_lowercase().replace(['_', ' '], "-").as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(format!("`{text}` is not one of: {}", [$($word),+].join(", "))),
                }
            }
        }

        $crate::model::values::serde_as_text!($name);
    };
}
pub(crate) use words;

/// For fields that are left out of a stored file while they have their default.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Stores a list of words. A list of one is written without its brackets, and an empty one as null.
pub mod one_or_many {
    use std::str::FromStr;

    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
    use serde_json::Value;

    pub fn serialize<T: Serialize, S: Serializer>(list: &[T], to: S) -> Result<S::Ok, S::Error> {
        match list {
            [] => to.serialize_none(),
            [only] => only.serialize(to),
            several => several.serialize(to),
        }
    }

    pub fn deserialize<'de, T: FromStr<Err = String>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<T>, D::Error> {
        let items = match Value::deserialize(from)? {
            Value::Null => Vec::new(),
            Value::Array(items) => items,
            Value::String(text) => text.split(',').map(Value::from).collect(),
            other => vec![other],
        };
        let read = |item: &Value| item.as_str().map_or(item.to_string().parse(), str::parse);
        items.iter().map(read).collect::<Result<_, _>>().map_err(D::Error::custom)
    }
}

/// A length of time: `90s`, `9m`, `1h30m`, `2 hours`, or a bare number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl Span {
    /// To the second, unless it is shorter than one.
    pub fn rounded(self) -> Self {
        if self.0.as_secs() == 0 { self } else { Self(Duration::from_secs(self.0.as_secs())) }
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let seconds = text.parse::<f64>().ok().or_else(|| {
            let days = jiff::SpanRelativeTo::days_are_24_hours();
            Some(text.parse::<jiff::Span>().ok()?.to_duration(days).ok()?.as_secs_f64())
        });
        seconds
            .filter(|seconds| (0.001..1e9).contains(seconds))
            .map(|seconds| Self(Duration::from_millis((seconds * 1000.0).round() as u64)))
            .ok_or_else(|| format!("`{text}` is not a length of time; write 90s, 9m or 1h30m"))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = self.0.as_secs();
        let millis = self.0.subsec_millis().into();
        let parts =
            [(seconds / 3600, "h"), (seconds / 60 % 60, "m"), (seconds % 60, "s"), (millis, "ms")];
        let text: String =
            parts.iter().filter(|part| part.0 > 0).map(|(n, unit)| format!("{n}{unit}")).collect();
        f.pad(if text.is_empty() { "0s" } else { &text })
    }
}

serde_as_text!(Span);

/// A number of tokens: `100000`, `100,000`, `100k` or `1.5M`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tokens(pub u64);

impl FromStr for Tokens {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let (digits, scale) = match (lower.strip_suffix('k'), lower.strip_suffix('m')) {
            (Some(digits), _) => (digits.trim(), 1e3),
            (_, Some(digits)) => (digits.trim(), 1e6),
            _ => (lower.as_str(), 1.0),
        };
        let groups: Vec<&str> = digits.split([',', '_', ' ', '\u{a0}', '\u{202f}']).collect();
        // `1,5k` and `100.000` mean different things in different countries.
        let clear = groups[1..].iter().all(|group| group.len() == 3)
            && (scale > 1.0 || !digits.contains('.'));
        let count = groups.concat().parse::<f64>().ok().map(|number| (number * scale).round());
        count
            .filter(|count| clear && (1.0..1e15).contains(count))
            .map(|count| Self(count as u64))
            .ok_or_else(|| {
                format!("`{text}` is not a number of tokens; write 100000, 100k or 1.5M")
            })
    }
}

impl fmt::Display for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

serde_as_text!(Tokens);

/// A regular expression over a check's output, where `^` and `$` match at each line.
#[derive(Clone, Debug)]
pub struct Pattern(pub Regex);

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        RegexBuilder::new(text).multi_line(true).crlf(true).build().map(Self).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{text}` is not a regular expression: {cause}")
        })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

serde_as_text!(Pattern);

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::{Span, Tokens};
    use crate::testing::seeded;

    #[test]
    fn spans_are_read_as_people_write_them() {
        for (text, seconds) in
            [("90", 90), ("9m", 540), ("1h30m", 5400), ("2 Hours", 7200), ("1d", 86400)]
        {
            assert_eq!(text.parse(), Ok(Span(Duration::from_secs(seconds))), "{text}");
        }
        for text in ["0", "-5m", "soon", "", "inf", "NaN"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }

    #[test]
    fn token_counts_are_read_or_refused_as_ambiguous() {
        for text in ["100000", "100,000", "100 000", "100_000", "100k", "0.1M"] {
            assert_eq!(text.parse(), Ok(Tokens(100_000)), "{text}");
        }
        for text in ["100.000", "1,5k", "0", "-1", "many"] {
            assert!(text.parse::<Tokens>().is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_span_survives_being_written(millis in 1_u64..1_000_000_000) {
            let span = Span(Duration::from_millis(millis));
            prop_assert_eq!(span.to_string().parse(), Ok(span));
        }
    }
}

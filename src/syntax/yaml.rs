//! The one place that knows our YAML crate.

use serde::de::DeserializeOwned;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::markdown::code_span;
use super::mistake::Mistake;
use super::text;

/// A key or a value, with what YAML took from the text around it.
#[derive(Debug)]
pub struct Scalar {
    pub line: usize,
    /// The keys that lead to it. A key ends its own path.
    pub path: Vec<String>,
    pub change: Option<Distortion>,
}

/// How YAML changes text that has no quotes around it, with no error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distortion {
    /// A leading `!` is a tag, and a leading `&` an anchor.
    LosesStart,
    /// ` #` starts a comment.
    LosesEnd,
    /// The same, where the word after the `#` may be meant as one.
    MayLoseEnd,
    JoinsLines,
}

pub const ODD_INDENT: &str =
    "this line is indented with a tab or a no-break space; indent it with plain spaces";

pub fn parse<T: DeserializeOwned>(yaml: &str) -> Result<T, Mistake> {
    serde_saphyr::from_str(yaml).map_err(|error| explain(error.without_snippet(), yaml))
}

pub fn write(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}

/// The scalars that stand before the first error of syntax.
pub fn scalars(yaml: &str) -> Vec<Scalar> {
    enum Open {
        List,
        /// With the key whose value is being read.
        Map(Option<String>),
    }
    let (mut open, mut scalars) = (Vec::new(), Vec::<Scalar>::new());
    for (event, span) in Parser::new_from_str(yaml).map_while(Result::ok) {
        let mut ends_value = true;
        match event {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                // A comment after a key whose value follows below has cut nothing.
                if let (Some(Open::Map(Some(_))), Some(key)) = (open.last(), scalars.last_mut()) {
                    key.change = None;
                }
                let is_map = matches!(event, Event::MappingStart { .. });
                open.push(if is_map { Open::Map(None) } else { Open::List });
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => drop(open.pop()),
            Event::Alias { .. } => {}
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                if let Some(Open::Map(key @ None)) = open.last_mut() {
                    (*key, ends_value) = (Some(value.to_string()), false);
                }
                let bytes = span.start.byte_offset().zip(span.end.byte_offset());
                let parts =
                    bytes.and_then(|(start, end)| yaml.get(start..end).zip(yaml.get(end..)));
                let change = match style {
                    _ if tag.is_some() || anchor_id > 0 => Some(Distortion::LosesStart),
                    ScalarStyle::Plain { .. } => {
                        parts.and_then(|(own, after)| change_of(own, after))
                    }
                    _ => None,
                };
                let path = open.iter().filter_map(|open| match open {
                    Open::Map(key) => key.clone(),
                    Open::List => None,
                });
                scalars.push(Scalar { line: span.start.line(), path: path.collect(), change });
            }
            _ => continue,
        }
        if let Some(Open::Map(key)) = open.last_mut()
            && ends_value
        {
            *key = None;
        }
    }
    scalars
}

/// A comment that is meant as one has a space after its `#`, and closes no quote of the value.
fn change_of(plain: &str, after: &str) -> Option<Distortion> {
    let after = after.lines().next().unwrap_or_default().trim_start_matches([':', ' ', '\t']);
    let comment = after.strip_prefix('#').unwrap_or_default();
    let closes = |quote| {
        let opens = plain.split([' ', '=']).any(|word| word.starts_with(quote));
        opens && plain.matches(quote).count() % 2 == 1 && comment.contains(quote)
    };
    let is_whole = |line: &str| !line.trim_end().ends_with(['&', '|']);
    if closes('"') || closes('\'') || comment.starts_with(|c: char| c.is_ascii_digit()) {
        Some(Distortion::LosesEnd)
    } else if plain.lines().rev().skip(1).any(is_whole) {
        Some(Distortion::JoinsLines)
    } else {
        comment.starts_with(|c: char| !c.is_whitespace()).then_some(Distortion::MayLoseEnd)
    }
}

fn explain(error: &Error, yaml: &str) -> Mistake {
    let line = error.location().map_or(1, |location| location.line() as usize);
    let lines: Vec<_> = (1..=line).zip(yaml.lines()).collect();
    let is_of_form = matches!(
        error,
        Error::ExternalMessage { .. } | Error::Unexpected { .. } | Error::UnknownAnchor { .. }
    );
    // A key with no proper colon is text that runs on, so the parser may fail a line later.
    let suspects = lines.iter().rev().filter(|(_, text)| !text.trim().is_empty());
    let slip = suspects
        .take(if is_of_form { 2 } else { 1 })
        .find_map(|&(line, text)| Some(Mistake { line, message: slip_in_key(text)? }));
    let message = match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            match text::closest(field, expected.iter().copied()) {
                Some(key) => format!("unknown key `{field}`; did you mean `{key}`?"),
                None => format!("unknown key `{field}`; the keys are {}", expected.join(", ")),
            }
        }
        Error::Unexpected { expected: "sequence start", .. } => {
            "a list is needed here; write it in brackets, as in `[a, b]`".into()
        }
        Error::Unexpected { expected: "mapping start", .. } => {
            "keys are needed here; write each as `key: value` on a line of its own".into()
        }
        Error::NullIntoString { .. } => {
            "YAML reads this as no value; if it is text, such as `~`, put it in single quotes"
                .into()
        }
        Error::InvalidScalar { ty, .. } => {
            let wanted = match *ty {
                "bool" | "boolean" => "`true` or `false`",
                "f64" | "floating point" => "a number, as in `2.5`",
                _ => "a whole number, as in `4`",
            };
            format!("this value is missing or of the wrong kind; write {wanted}, without quotes")
        }
        _ => {
            let hint = match lines.last() {
                Some((_, text)) if is_of_form => slip_in_value(text),
                _ => None,
            };
            hint.unwrap_or_else(|| UserMessageFormatter.format_message(error).into_owned())
        }
    };
    slip.unwrap_or(Mistake { line, message })
}

/// The word that starts a line, and the rest.
fn entry(line: &str) -> Option<(&str, &str)> {
    let entry = line.trim_start_matches([' ', '-']);
    let end = entry.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')?;
    (end > 0).then(|| entry.split_at(end))
}

fn slip_in_key(line: &str) -> Option<String> {
    if line.trim_start_matches(' ').starts_with(char::is_whitespace) {
        return Some(ODD_INDENT.into());
    }
    let (key, rest) = entry(line)?;
    let cause = match rest.trim_start().chars().take(2).collect::<Vec<_>>()[..] {
        ['：', ..] => "has a full-width colon",
        [':', next] if next != ' ' && next != '\t' => "has no plain space after its colon",
        _ => return None,
    };
    Some(format!("`{key}` {cause}; write `{key}: ` and then the value"))
}

fn slip_in_value(line: &str) -> Option<String> {
    let (key, rest) = entry(line)?;
    let value = rest.trim_start().strip_prefix(':')?.trim();
    let mark = match value.chars().next()? {
        first if "![{&*`\"@%".contains(first) => format!("leading {}", code_span(&value[..1])),
        _ if value.contains(": ") || value.ends_with(':') => "second colon".into(),
        _ => return None,
    };
    Some(format!("the {mark} has a meaning in YAML; if `{key}` is text, put it in single quotes"))
}

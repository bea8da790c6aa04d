//! The one place that knows our YAML crate.

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::text;

/// A mistake in a file that a person wrote.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Mistake {
    /// Counted from 1.
    pub line: usize,
    pub message: String,
}

pub fn parse<T: DeserializeOwned>(yaml: &str) -> Result<T, Mistake> {
    serde_saphyr::from_str(yaml).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line() as usize);
        let message = match error.without_snippet() {
            Error::SerdeUnknownField { field, expected, .. } => {
                match text::closest(field, expected.iter().copied()) {
                    Some(key) => format!("unknown key `{field}`; did you mean `{key}`?"),
                    None => format!("unknown key `{field}`; the keys are {}", expected.join(", ")),
                }
            }
            other => UserMessageFormatter.format_message(other).into_owned(),
        };
        Mistake { line, message }
    })
}

pub fn write(value: &impl serde::Serialize) -> anyhow::Result<String> {
    Ok(serde_saphyr::to_string(value)?)
}

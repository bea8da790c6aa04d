//! The list of dialects, by which a provider's `dialect` is looked up.

use serde::{Deserialize, Deserializer};

use super::dialect::{Dialect, JSON, TEXT};
use super::{claude, codex, gemini, opencode};

const ALL: [Dialect; 6] =
    [claude::DIALECT, codex::DIALECT, gemini::DIALECT, opencode::DIALECT, JSON, TEXT];

impl Dialect {
    pub fn named(name: &str) -> Option<Self> {
        ALL.into_iter().find(|dialect| dialect.name.eq_ignore_ascii_case(name.trim()))
    }
}

impl<'de> Deserialize<'de> for Dialect {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, known) =
            (String::deserialize(deserializer)?, ALL.map(|dialect| dialect.name).join(", "));
        let unknown = || serde::de::Error::custom(format!("`{name}` is not one of: {known}"));
        Self::named(&name).ok_or_else(unknown)
    }
}

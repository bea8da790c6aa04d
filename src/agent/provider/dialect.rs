//! How a CLI reports what it did, and how it is told what it may do. Each dialect is one file
//! beside this one, and one entry in `dialects.rs`.

use anyhow::Result;
use serde_json::Value;

use super::permissions::PermissionRules;
use super::report::LaunchReport;
use crate::sys::version::Version;

/// Read through the provider's own `fields`.
pub const JSON: Dialect = Dialect { name: "json", ..TEXT };

pub const TEXT: Dialect = Dialect {
    name: "text",
    read: |_, _| {},
    status_of_exit: None,
    policy: None,
    is_sandboxed: false,
    may_stray: false,
    package: None,
    oldest: None,
    remedy: |_| None,
};

type WritePolicy = fn(&PermissionRules) -> Result<String>;

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    pub name: &'static str,
    /// Takes in one event of its output.
    pub read: fn(&Value, &mut LaunchReport),
    /// The HTTP status of a failure, where only the exit status tells it.
    pub status_of_exit: Option<fn(i32) -> Option<u64>>,
    /// A name for the file of permissions, and how to put them in the CLI's own words.
    pub policy: Option<(&'static str, WritePolicy)>,
    /// A sandbox holds the human gates, unless it is bypassed.
    pub is_sandboxed: bool,
    /// It answers an id that it cannot parse with a new conversation, and no error.
    pub may_stray: bool,
    /// The first version that we can work with.
    pub oldest: Option<Version>,
    /// What to do about a refusal on standard error that no second try can cure.
    pub remedy: fn(&str) -> Option<&'static str>,
    /// The npm package of the CLI of this name, at the version that the tests run, and the
    /// variable that holds its key.
    pub package: Option<(&'static str, &'static str)>,
}

impl PartialEq for Dialect {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

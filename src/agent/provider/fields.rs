//! The dialect `json`: any CLI that prints JSON, read through pointers that the user gives.

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::dialect::{Dialect, JSON};
use super::report::{Failure, LaunchReport, Usage};

/// JSON pointers, tried on every object in the output. The last value found wins.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fields {
    session: Option<String>,
    reply: Option<String>,
    /// These are added up.
    tokens: Vec<String>,
    cost: Option<String>,
    error: Option<String>,
    status: Option<String>,
    reset: Option<String>,
}

impl Fields {
    pub fn validate(&self, dialect: Dialect) -> Result<()> {
        if dialect != JSON {
            ensure!(*self == Self::default(), "`fields` needs `dialect = \"json\"`");
            return Ok(());
        }
        ensure!(self.reply.is_some(), "the dialect `json` needs `fields.reply`");
        let Self { session, reply, tokens, cost, error, status, reset } = self;
        let pointers = [session, reply, cost, error, status, reset].into_iter().flatten();
        if let Some(bad) = pointers.chain(tokens).find(|pointer| !pointer.starts_with('/')) {
            bail!("`{bad}` is not a JSON pointer; write `/{}`", bad.replace('.', "/"));
        }
        Ok(())
    }

    pub fn read(&self, event: &Value, report: &mut LaunchReport) {
        let at = |pointer: &Option<String>| {
            pointer.as_ref().and_then(|pointer| event.pointer(pointer)).unwrap_or(&Value::Null)
        };
        report.note_session(at(&self.session));
        if let Some(reply) = at(&self.reply).as_str() {
            (report.reply, report.finished) = (reply.to_owned(), true);
        }
        let counts = self.tokens.iter().filter_map(|pointer| event.pointer(pointer)?.as_u64());
        let usage: &mut Usage = report.requests.entry("all".into()).or_default();
        usage.tokens = counts.reduce(u64::saturating_add).unwrap_or(usage.tokens);
        usage.cost = at(&self.cost).as_f64().unwrap_or(usage.cost);

        let error = at(&self.error);
        if !error.is_null() && *error != false && *error != "" {
            report.failure = Some(Failure::new(error, at(&self.status)));
        }
        let reset = match at(&self.reset) {
            Value::String(time) => time.parse().ok(),
            other => other.as_i64().and_then(|second| Timestamp::from_second(second).ok()),
        };
        report.reset = reset.or(report.reset);
    }
}

//! Changing a definition with `KEY=VALUE`, and writing it back without its defaults.

use anyhow::{Context, anyhow};
use serde_json::{Map, Value};

use super::keys::{Check, Definition};
use crate::syntax::yaml;

impl Definition {
    /// Applies `KEY=VALUE`: a dotted key and a YAML value.
    pub fn set(&mut self, assignment: &str) -> anyhow::Result<()> {
        let mut apply = || {
            let (key, text) = assignment.split_once('=').context("write it as KEY=VALUE")?;
            let with = |value: Value| -> anyhow::Result<Self> {
                let mut keys = serde_json::to_value(&*self)?;
                *key.trim().split('.').try_fold(&mut keys, entry)? = value;
                Ok(yaml::parse(&keys.to_string())?)
            };
            // A command or a pattern such as `[ -f done ]` or `a: b` is text, whatever YAML thinks.
            *self = match with(text.into()) {
                Ok(as_text) if !is_yaml_text(text) => as_text,
                _ => with(yaml::parse(text)?)?,
            };
            anyhow::Ok(())
        };
        apply().with_context(|| format!("--set {assignment}"))
    }

    /// The keys that differ from their defaults, as a person would write them.
    pub fn written_keys(&self) -> anyhow::Result<Value> {
        let mut keys =
            without(serde_json::to_value(self)?, &serde_json::to_value(Self::default())?);
        let plain_check = serde_json::to_value(Check::default())?;
        for check in keys.get_mut("checks").and_then(Value::as_array_mut).into_iter().flatten() {
            *check = without(check.take(), &plain_check);
        }
        Ok(keys)
    }
}

/// Whether YAML would read this as a quoted string, or as no value at all.
fn is_yaml_text(text: &str) -> bool {
    match yaml::parse(text) {
        Ok(Value::Null) => true,
        Ok(Value::String(_)) => text.starts_with(['"', '\'']),
        _ => false,
    }
}

fn entry<'a>(parent: &'a mut Value, key: &str) -> anyhow::Result<&'a mut Value> {
    if parent.is_null() {
        *parent = Map::new().into();
    }
    match parent {
        Value::Object(keys) => Ok(keys.entry(key).or_insert(Value::Null)),
        Value::Array(items) => {
            let item = key.parse().ok().and_then(|index: usize| items.get_mut(index));
            item.ok_or_else(|| anyhow!("the list has no item `{key}`; items are counted from 0"))
        }
        _ => Err(anyhow!("there is no `{key}` under that key")),
    }
}

fn without(value: Value, defaults: &Value) -> Value {
    let Value::Object(keys) = value else { return value };
    let changed = keys.into_iter().filter(|(key, value)| defaults.get(key) != Some(value));
    changed.map(|(key, value)| (key.clone(), without(value, &defaults[&key]))).collect()
}

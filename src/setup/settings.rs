//! Our part of a host's settings file.
//!
//! Hook lines are known by their command. Anything else could have been the user's before it was
//! ours, so [`Additions`] records what we really added, and only that is ever taken back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::{self, JsonDocument};
use super::registration::{self, Route};
use crate::hosts::Host;
use crate::sys::files::{Encoding, TextFile};

const HOOKS: &str = "/hooks";

/// What we put into a settings file besides hook lines, by JSON pointer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Additions {
    /// Keys that were not there. The empty pointer is the file itself.
    created: BTreeSet<String>,
    items: BTreeMap<String, Vec<Value>>,
    /// The text of a file that held no JSON at all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    empty_text: Option<String>,
}

pub struct SettingsFile {
    path: PathBuf,
    document: JsonDocument,
    encoding: Encoding,
    exists: bool,
    empty_text: Option<String>,
    blank: Value,
}

/// One of our hook lines, as it stands in the file.
pub struct Handler {
    pub line: String,
    pub program: String,
    /// The list of its event, and the index of its group there.
    group: (String, usize),
    pointer: String,
}

impl Additions {
    /// The best guess where the record is lost: all that `wanted` holds was ours.
    pub fn all_of(wanted: &Value) -> Self {
        let mut all = Self::default();
        for (pointer, items) in lists(wanted) {
            all.created.extend(pointer.match_indices('/').map(|(at, _)| pointer[..at].to_owned()));
            all.created.insert(pointer.clone());
            if !pointer.starts_with(HOOKS) {
                all.items.insert(pointer, items.to_vec());
            }
        }
        all
    }
}

impl SettingsFile {
    /// A file that is missing or empty reads as `blank`. Anything else must be a JSON object.
    pub fn read(path: &Path, blank: &str) -> Result<Self> {
        let file = TextFile::read_if_present(path)?;
        let exists = file.is_some();
        let TextFile { text, encoding, .. } = file.unwrap_or_default();
        let is_empty = text.trim().is_empty();
        let document =
            JsonDocument::parse(if is_empty { blank } else { &text }).map_err(|error| {
                let remedy = json::remedy(&text, &error);
                anyhow!("{}:{}: not valid JSON ({error}); {remedy}", path.display(), error.line())
            })?;
        let path = path.to_owned();
        let empty_text = (exists && is_empty).then_some(text);
        let settings = Self { path, document, encoding, exists, empty_text, blank: blank.parse()? };
        settings.expect("", &json!({}))?;
        Ok(settings)
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.document.get(pointer)
    }

    /// Why a host that reads only plain UTF-8 cannot load the file.
    pub fn encoding_fault(&self, host: &Host) -> Option<String> {
        let encoding = match self.encoding {
            _ if !host.needs_plain_utf8 => return None,
            Encoding::Utf8 => return None,
            Encoding::Utf8Bom => "UTF-8 with a byte-order mark",
            Encoding::Utf16Le | Encoding::Utf16Be => "UTF-16",
        };
        Some(format!(
            "{}:1: {host} cannot load {encoding}; save the file as UTF-8 with no byte-order mark",
            self.path.display()
        ))
    }

    pub fn handlers(&self, route: Route) -> Vec<Handler> {
        let mut handlers = Vec::new();
        for (list, groups) in self.get(HOOKS).map(lists).unwrap_or_default() {
            for (index, group) in groups.iter().enumerate() {
                let list = format!("{HOOKS}{list}");
                let members = registration::handlers_in(group);
                for (at, member) in members.iter().enumerate() {
                    let Some(program) = route.program_of(member) else { continue };
                    // A group that holds nothing else goes with its handler.
                    let pointer = match members.len() {
                        1 => format!("{list}/{index}"),
                        _ => format!("{list}/{index}/hooks/{at}"),
                    };
                    let group = (list.clone(), index);
                    let line = member["command"].as_str().unwrap_or_default().to_owned();
                    handlers.push(Handler { line, program: program.into(), group, pointer });
                }
            }
        }
        handlers
    }

    /// Makes our part of the file equal to `wanted`, and brings `ours` up to date.
    pub fn reconcile(&mut self, route: Route, wanted: &Value, ours: &mut Additions) -> Result<()> {
        if !self.exists {
            ours.created.insert(String::new());
        }
        ours.empty_text = self.empty_text.clone().or(ours.empty_text.take());
        self.remove_unwanted(route, wanted, ours)?;
        for (pointer, items) in lists(wanted) {
            self.make_list(&pointer, ours)?;
            for item in items {
                if position(self.get(&pointer), item).is_some() {
                    continue;
                }
                self.document.append(&pointer, None, item)?;
                if !pointer.starts_with(HOOKS) {
                    let added = ours.items.entry(pointer.clone()).or_default();
                    added.retain(|earlier| earlier != item);
                    added.push(item.clone());
                }
            }
        }
        // Children sort after their parents, so from the end they are emptied first.
        for pointer in ours.created.clone().iter().rev().filter(|pointer| !pointer.is_empty()) {
            if wanted.pointer(pointer).is_none() && self.get(pointer).is_some_and(is_empty) {
                self.document.remove(pointer)?;
                ours.created.remove(pointer);
            }
        }
        Ok(())
    }

    /// The bytes to store; `None` if the file is ours alone and holds nothing.
    pub fn content(&self, ours: &Additions) -> Option<Vec<u8>> {
        let is_ours = ours.created.contains("") && !self.path.is_symlink();
        let is_blank = self.get("") == Some(&self.blank);
        let text = match &ours.empty_text {
            Some(original) if is_blank => original,
            _ => self.document.text(),
        };
        (!(is_ours && is_blank)).then(|| self.encoding.encode(text))
    }

    fn remove_unwanted(
        &mut self,
        route: Route,
        wanted: &Value,
        ours: &mut Additions,
    ) -> Result<()> {
        // From the end, so that each removal leaves the other pointers true.
        for Handler { group: (list, index), pointer, .. } in self.handlers(route).iter().rev() {
            let group = self.get(&format!("{list}/{index}")).unwrap_or(&Value::Null);
            let is_first = position(self.get(list), group) == Some(*index);
            if !(is_first && position(wanted.pointer(list), group).is_some()) {
                self.document.remove(pointer)?;
            }
        }
        for (pointer, items) in &mut ours.items {
            let is_unwanted = |item: &mut Value| position(wanted.pointer(pointer), item).is_none();
            for item in items.extract_if(.., is_unwanted) {
                if let Some(index) = position(self.get(pointer), &item) {
                    self.document.remove(&format!("{pointer}/{index}"))?;
                }
            }
        }
        ours.items.retain(|_, items| !items.is_empty());
        Ok(())
    }

    /// Creates the list at `pointer` and the objects above it, where they are missing.
    fn make_list(&mut self, pointer: &str, ours: &mut Additions) -> Result<()> {
        let mut parent = String::new();
        for key in pointer.split('/').skip(1) {
            let here = format!("{parent}/{key}");
            let empty = if here == pointer { json!([]) } else { json!({}) };
            if self.get(&here).is_none() {
                self.document.append(&parent, Some(key), &empty)?;
                ours.created.insert(here.clone());
            }
            self.expect(&here, &empty)?;
            parent = here;
        }
        Ok(())
    }

    fn expect(&self, pointer: &str, empty: &Value) -> Result<()> {
        let place = match pointer.strip_prefix('/') {
            Some(keys) => format!("`{}`", keys.replace('/', ".")),
            None => "the file".to_owned(),
        };
        ensure!(
            self.get(pointer).map(std::mem::discriminant) == Some(std::mem::discriminant(empty)),
            "{}: {place} must be {}, as in `{empty}`; mend it and try again",
            self.path.display(),
            if empty.is_array() { "a list" } else { "an object" },
        );
        Ok(())
    }
}

/// Each list under `value` that only objects lead to, with its pointer.
fn lists(value: &Value) -> Vec<(String, &[Value])> {
    match value {
        Value::Array(items) => vec![(String::new(), items)],
        Value::Object(members) => (members.iter())
            .flat_map(|(key, member)| {
                lists(member).into_iter().map(move |(rest, items)| (format!("/{key}{rest}"), items))
            })
            .collect(),
        _ => Vec::new(),
    }
}

fn position(list: Option<&Value>, item: &Value) -> Option<usize> {
    list?.as_array()?.iter().position(|other| other == item)
}

fn is_empty(value: &Value) -> bool {
    *value == json!([]) || *value == json!({})
}

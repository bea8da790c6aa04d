//! Our part of a host's settings file.
//!
//! Hook lines are known by their command. Anything else could have been the user's before it was
//! ours, so [`Additions`] records what we really added, and only that is ever taken back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::Document;
use super::registration::{self, Route};
use crate::sys::files::{Encoding, TextFile};

const HOOKS: &str = "/hooks";

/// What we put into a settings file besides hook lines, by JSON pointer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Additions {
    /// Keys that were not there. The empty pointer is the file itself.
    created: BTreeSet<String>,
    items: BTreeMap<String, Vec<Value>>,
}

pub struct Settings {
    path: PathBuf,
    document: Document,
    encoding: Encoding,
    exists: bool,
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

impl Settings {
    /// A file that is missing or empty reads as `blank`. Anything else must be a JSON object.
    pub fn read(path: &Path, blank: &str) -> Result<Self> {
        let file = TextFile::read_if_present(path)?;
        let exists = file.is_some();
        let TextFile { text, encoding } = file.unwrap_or_default();
        let document = Document::parse(if text.trim().is_empty() { blank } else { &text });
        let document = document.map_err(|error| {
            anyhow!(
                "{}:{}: not valid JSON ({error}); mend it and try again (JSON has no comments \
                 and no trailing commas)",
                path.display(),
                error.line()
            )
        })?;
        let settings =
            Self { path: path.to_owned(), document, encoding, exists, blank: blank.parse()? };
        settings.expect("", &json!({}))?;
        Ok(settings)
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.document.get(pointer)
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
        let is_needless = is_ours && self.get("") == Some(&self.blank);
        (!is_needless).then(|| self.encoding.encode(self.document.text()))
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

//! The stories of a `prd.json`, with the bytes of each status, so that no other byte need change.

use std::ops::Range;
use std::path::Path;

use jsonc_parser::ast::{Array, Object, ObjectProp, Value};
use jsonc_parser::common::Ranged;
use serde_json::json;

use super::acceptance::Acceptance;
use super::listed::{self, Listed, ListedTasks, Patch, Switch};
use super::vocabulary::{self, Status};
use crate::model::item::{self, Item};
use crate::syntax::mistake::Mistake;
use crate::syntax::{markdown, text};

// The names of keys, in lower case and without separators, the surest first.
const LISTS: &str = "userstories stories tasks features";
const STATUS: &str = "passes passed done completed status";
const TITLE: &str = "title name story task description";
const DETAILS: &str = "description steps";
const CRITERIA: &str = "acceptancecriteria acceptance criteria";
const DEPENDENCIES: &str = "dependson dependencies blockedby";

/// The key under which a story holds its question or its answer.
const NOTE: &str = "loophook";

pub fn is_json(path: impl AsRef<Path>) -> bool {
    path.as_ref().extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
}

/// The stories by priority, and then in the order of the file.
pub fn read(source: &str) -> Result<ListedTasks, Mistake> {
    let root = parse(source)?;
    let mut warnings = Vec::new();
    let mut ranked = Vec::new();
    let lines = Lines::of(source);
    for list in lists_in(&root)? {
        for (at, element) in list.elements.iter().enumerate() {
            let line = lines.at(element.start());
            let mut warn = |message| warnings.push(Mistake { line, message });
            let Some(object) = element.as_object().filter(|object| !object.properties.is_empty())
            else {
                warn(
                    r#"this is not read as a story; write {"title": "…", "passes": false}"#.into(),
                );
                continue;
            };
            let story = Story(object);
            let priority = story.priority(&mut warn);
            let task = Listed { line, bytes: with_comma(list, at), ..story.task(source, warn) };
            ranked.push((priority, task));
        }
    }
    ranked.sort_by(|(one, _), (other, _)| one.total_cmp(other));
    Ok(ListedTasks { tasks: ranked.into_iter().map(|(_, task)| task).collect(), warnings })
}

/// Adds a story for each item after the last one.
pub fn addition(source: &str, items: &[Item]) -> Result<Patch, Mistake> {
    let root = parse(source)?;
    let lists = lists_in(&root)?;
    let list = lists[lists.len() - 1];
    let stories = items.iter().map(|Item { text, check, .. }| {
        let criteria = Vec::from_iter(check.as_deref().map(markdown::code_span));
        json!({ "title": text, "acceptanceCriteria": criteria, "passes": false }).to_string()
    });
    let (at, gap) = match list.elements.last() {
        Some(last) => (last.end(), format!(",{}", space_before(source, last.start()))),
        None => (list.start() + 1, ", ".into()),
    };
    let lead = if list.elements.is_empty() { "" } else { &gap };
    Ok(Patch::new(at..at, lead.to_owned() + &stories.collect::<Vec<_>>().join(&gap)))
}

fn parse(source: &str) -> Result<Value<'_>, Mistake> {
    let parsed = jsonc_parser::parse_to_ast(source, &Default::default(), &Default::default());
    let parsed = parsed.map_err(|error| Mistake {
        line: Lines::of(source).at(error.range().start),
        message: format!("this is not JSON ({}); mend it there", error.kind()),
    })?;
    parsed.value.ok_or_else(no_stories)
}

fn no_stories() -> Mistake {
    let message = r#"no stories; write {"userStories": [{"title": "…", "passes": false}]}"#;
    Mistake { line: 1, message: message.into() }
}

/// At least one list of stories. They may be grouped in phases or epics.
fn lists_in<'a>(root: &'a Value<'a>) -> Result<Vec<&'a Array<'a>>, Mistake> {
    fn within<'a>(value: &'a Value<'a>, is_named: bool) -> Vec<&'a Array<'a>> {
        match value {
            Value::Object(object) => (object.properties.iter())
                .flat_map(|member| within(&member.value, text::listed(LISTS, &name_of(member))))
                .collect(),
            Value::Array(list) => {
                let mut stories = list.elements.iter().filter_map(Value::as_object).map(Story);
                if stories.any(|story| story.get("passes").is_some()) {
                    return vec![list];
                }
                let deeper: Vec<_> =
                    list.elements.iter().flat_map(|element| within(element, false)).collect();
                if is_named && deeper.is_empty() { vec![list] } else { deeper }
            }
            _ => Vec::new(),
        }
    }
    let mut lists = within(root, false);
    // Beside real stories, `"features": ["fast"]` is description.
    let has_objects =
        |list: &&Array| list.elements.iter().any(|element| element.as_object().is_some());
    let has_stories = lists.iter().any(has_objects);
    lists.retain(|list| if has_stories { has_objects(list) } else { list.elements.is_empty() });
    if lists.is_empty() { Err(no_stories()) } else { Ok(lists) }
}

#[derive(Clone, Copy)]
struct Story<'a>(&'a Object<'a>);

impl<'a> Story<'a> {
    /// Of two members with one name, the last counts, as it does for `jq`.
    fn get(self, names: &str) -> Option<&'a ObjectProp<'a>> {
        let members = &self.0.properties;
        names.split(' ').find_map(|name| members.iter().rfind(|member| name_of(member) == name))
    }

    fn texts(self, names: &str) -> Vec<String> {
        let members = names.split(' ').filter_map(|name| self.get(name));
        members.flat_map(|member| texts_in(&member.value)).collect()
    }

    /// Lower comes first: `1`, `1.5`, `"P1"`, `"high"`. A story without one comes last.
    fn priority(self, mut warn: impl FnMut(String)) -> f64 {
        let written = self.texts("priority").concat().to_lowercase();
        let mut named = ["critical", "high", "medium", "low"].into_iter().zip([0.0, 1.0, 2.0, 3.0]);
        let rank = named.find(|(name, _)| *name == written).map(|(_, rank)| rank);
        let rank = rank.or(written.trim_start_matches('p').parse().ok());
        if rank.is_none() && !written.is_empty() {
            warn(format!("`{written}` is no priority, so this story comes last; write a number"));
        }
        rank.unwrap_or(f64::INFINITY)
    }

    fn task(self, source: &str, mut warn: impl FnMut(String)) -> Listed {
        let id = self.texts("id").pop();
        let title = self.texts(TITLE).into_iter().next().unwrap_or_else(|| {
            warn("this story has no `title`; say what is to be done".into());
            "A story without a title".into()
        });
        let mut details = self.texts(DETAILS);
        details.retain(|detail| *detail != title);
        let criteria = self.texts(CRITERIA);
        let note = self.texts(NOTE).pop().unwrap_or_default();
        let (mut status, switch) = self.status(source, warn);
        if status == Status::Pending && note.starts_with("blocked:") {
            status = Status::Blocked;
        }
        let acceptance = criteria.join("; ");
        let text = id.iter().chain([&title]).cloned().collect::<Vec<_>>().join(": ");
        let note = note.split_once(": ").map(|(_, note)| note.to_owned());
        let item = Item {
            id: item::id_of(&text),
            text,
            check: Acceptance::read(&acceptance).command,
            note: note.or_else(|| listed::in_a_line(&[&details[..], &criteria].concat())),
        };
        let depends_on = self.texts(DEPENDENCIES);
        let note = self.place_for(NOTE, source);
        let rest = Listed::default();
        Listed { id, title, details, acceptance, depends_on, status, item, switch, note, ..rest }
    }

    fn status(self, source: &str, mut warn: impl FnMut(String)) -> (Status, Switch) {
        let member = self.get(STATUS);
        let written = member.map_or("null", |member| &source[bytes(&member.value)]);
        let word = written.trim_matches('"');
        let status = match &*word.to_lowercase() {
            "true" => Status::Done,
            "false" | "null" => Status::Pending,
            _ => match vocabulary::status(word) {
                Some((status, at)) if !vocabulary::is_hedged(word, at.end) => status,
                _ => {
                    warn(format!(
                        "`{word}` is unclear, so this story is open; write true or false"
                    ));
                    Status::Pending
                }
            },
        };
        let name = member.map_or("passes".into(), name_of);
        let [done, open] =
            if name == "status" { ["\"done\"", "\"pending\""] } else { ["true", "false"] };
        let Patch { range, text: lead } = self.place_for(&name, source);
        let set = |value| Patch::new(range.clone(), format!("{lead}{value}"));
        match status {
            Status::Done => (status, Switch { on: Vec::new(), off: Some(set(open)) }),
            Status::Blocked => (status, Switch { on: vec![set(done)], off: None }),
            _ => (Status::Pending, Switch { on: vec![set(done)], off: None }),
        }
    }

    /// The value of a member, or the place for a new one with all that comes before its value.
    fn place_for(self, name: &str, source: &str) -> Patch {
        match (self.get(name), self.0.properties.last()) {
            (Some(member), _) => Patch::new(bytes(&member.value), ""),
            (None, Some(last)) => {
                let space = space_before(source, last.start());
                Patch::new(last.end()..last.end(), format!(",{space}\"{name}\": "))
            }
            (None, None) => Patch::default(),
        }
    }
}

fn name_of(member: &ObjectProp) -> String {
    member.name.as_str().to_lowercase().replace(['_', '-', ' '], "")
}

/// The words and numbers in a value, each on one line.
fn texts_in(value: &Value) -> Vec<String> {
    let mut texts = match value {
        Value::StringLit(string) => vec![text::one_line(&text::plain(&string.value))],
        Value::NumberLit(number) => vec![number.value.to_owned()],
        Value::Array(list) => list.elements.iter().flat_map(texts_in).collect(),
        Value::Object(object) => {
            object.properties.iter().flat_map(|field| texts_in(&field.value)).collect()
        }
        Value::BooleanLit(_) | Value::NullKeyword(_) => Vec::new(),
    };
    texts.retain(|text| !text.is_empty());
    texts
}

fn bytes(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// An element of a list, with what parts it from a neighbour.
fn with_comma(list: &Array, at: usize) -> Range<usize> {
    let own = bytes(&list.elements[at]);
    match (list.elements[..at].last(), list.elements.get(at + 1)) {
        (_, Some(next)) => own.start..next.start(),
        (Some(before), None) => before.end()..own.end,
        (None, None) => list.start() + 1..list.end() - 1,
    }
}

fn space_before(source: &str, at: usize) -> &str {
    &source[source[..at].trim_end().len()..at]
}

/// Where each line of a text ends.
struct Lines(Vec<usize>);

impl Lines {
    fn of(source: &str) -> Self {
        let end = if source.contains('\n') { '\n' } else { '\r' };
        Self(source.match_indices(end).map(|(at, _)| at).collect())
    }

    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }
}

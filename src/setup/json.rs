//! Adding to a person's JSON file and taking from it, with every other byte left as it is.
//!
//! What is added follows the layout around it, and removing it gives back the earlier text.

use std::ops::Range;

use anyhow::{Context, Result};
use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{PrettyFormatter, Serializer};

/// Valid JSON text. Places in it are JSON pointers, such as `/hooks/Stop/0`.
#[derive(Clone, Debug)]
pub struct JsonDocument {
    text: String,
    value: Value,
}

/// Where an object or array and each of its members stand in the text.
struct Container {
    inside: Range<usize>,
    members: Vec<(String, Range<usize>)>,
}

impl JsonDocument {
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        Ok(Self { value: serde_json::from_str(text)?, text: text.to_owned() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn get(&self, pointer: &str) -> Option<&Value> {
        self.value.pointer(pointer)
    }

    /// Adds a last member to an object (with `key`) or an array (without).
    pub fn append(&mut self, pointer: &str, key: Option<&str>, value: &Value) -> Result<()> {
        let Container { inside, members } = self.container(pointer)?;
        let newline = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let outer = format!("{newline}{}", self.indent_at(inside.start));
        let (at, before, after) = match members.last() {
            Some((_, last)) => {
                let gap = &self.text[self.text[..last.start].trim_end().len()..last.start];
                let gap = if gap.contains('\n') {
                    format!("{newline}{}", self.indent_at(last.start))
                } else {
                    gap.to_owned()
                };
                (last.end, format!(",{gap}"), "")
            }
            None => (inside.start, format!("{outer}{}", self.indent_unit()), outer.as_str()),
        };
        let member = match before.trim_start_matches(',') {
            line_start if line_start.contains('\n') => {
                self.pretty(value)?.replace('\n', line_start)
            }
            _ => value.to_string(),
        };
        let key = key.map(|key| format!("{}: ", Value::from(key))).unwrap_or_default();
        self.splice(at..at, &format!("{before}{key}{member}{after}"))
    }

    pub fn remove(&mut self, pointer: &str) -> Result<()> {
        let (parent, name) = pointer.rsplit_once('/').context("cannot remove the whole file")?;
        let Container { inside, members } = self.container(parent)?;
        let index =
            members.iter().rposition(|(key, _)| key == name).context("nothing to remove")?;
        let member = &members[index].1;
        let range = match (members[..index].last(), members.get(index + 1)) {
            (Some((_, previous)), _) => previous.end..member.end,
            (None, Some((_, next))) => member.start..next.start,
            (None, None) => {
                let tail = &self.text[member.end..inside.end];
                let line_start = format!("\n{}", self.indent_at(inside.start));
                let rest = tail.trim_start_matches('\r').strip_prefix(&line_start);
                inside.start..inside.end - rest.map_or(0, str::len)
            }
        };
        self.splice(range, "")
    }

    fn splice(&mut self, range: Range<usize>, text: &str) -> Result<()> {
        self.text.replace_range(range, text);
        self.value = serde_json::from_str(&self.text)?;
        Ok(())
    }

    fn container(&self, pointer: &str) -> Result<Container> {
        let root =
            jsonc_parser::parse_to_ast(&self.text, &Default::default(), &Default::default())?;
        // Of two members with one name, the last counts, as it does for the hosts.
        let node = pointer.split('/').skip(1).fold(root.value.as_ref(), |node, name| {
            members(node?).into_iter().rfind(|member| member.0 == name).map(|member| member.2)
        });
        let node = node.with_context(|| format!("there is no {pointer}"))?;
        let members = members(node).into_iter().map(|(key, range, _)| (key, range)).collect();
        Ok(Container { inside: node.start() + 1..node.end() - 1, members })
    }

    fn indent_at(&self, offset: usize) -> &str {
        indent_of(self.text[..offset].rsplit('\n').next().unwrap_or_default())
    }

    fn indent_unit(&self) -> &str {
        let lines = self.text.lines().filter(|line| !line.trim().is_empty());
        lines.map(indent_of).find(|indent| !indent.is_empty()).unwrap_or("  ")
    }

    fn pretty(&self, value: &Value) -> Result<String> {
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(self.indent_unit().as_bytes());
        value.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
        Ok(String::from_utf8(bytes)?)
    }
}

/// What to do about an error in `text`. Word processors and chat leave marks that look right.
pub fn remedy(text: &str, error: &serde_json::Error) -> String {
    // A string that is never closed fails at column 0 of the next line.
    let index = error.line().saturating_sub(if error.column() == 0 { 2 } else { 1 });
    let line = text.lines().nth(index).unwrap_or_default();
    let is_comment = line.as_bytes().get(error.column().saturating_sub(1)) == Some(&b'/');
    let look_alike = line.chars().find_map(|c| match c {
        '“' | '”' | '„' | '‘' | '’' => Some(("a curly quote", "`\"`")),
        '：' | '，' => Some(("a full-width colon or comma", "`:` or `,`")),
        _ if c.is_whitespace() && !c.is_ascii() => Some(("a no-break space", "a plain space")),
        _ => None,
    });
    let is_lax_json = is_comment || error.to_string().starts_with("trailing comma");
    match look_alike {
        Some((found, wanted)) if !is_lax_json => {
            format!("it has {found}; write {wanted} in its place")
        }
        _ => "mend it and try again (JSON has no comments and no trailing commas)".into(),
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn members<'a, 'b>(node: &'a ast::Value<'b>) -> Vec<(String, Range<usize>, &'a ast::Value<'b>)> {
    match node {
        ast::Value::Object(object) => (object.properties.iter())
            .map(|member| {
                (member.name.as_str().into(), member.start()..member.end(), &member.value)
            })
            .collect(),
        ast::Value::Array(array) => (array.elements.iter().enumerate())
            .map(|(index, item)| (index.to_string(), item.start()..item.end(), item))
            .collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::JsonDocument;
    use crate::testing::seeded;

    #[test]
    fn an_addition_follows_the_layout_around_it() {
        let mut file = JsonDocument::parse("{\r\n\t\"a\": [1, 2],\r\n\t\"b\": {}\r\n}").unwrap();
        file.append("/a", None, &json!(3)).unwrap();
        file.append("/b", Some("c"), &json!(["é"])).unwrap();
        let expected =
            "{\n\t\"a\": [1, 2, 3],\n\t\"b\": {\n\t\t\"c\": [\n\t\t\t\"é\"\n\t\t]\n\t}\n}";
        assert_eq!(file.text(), expected.replace('\n', "\r\n"));
    }

    #[test]
    fn a_first_member_goes_with_its_comma() {
        let mut file = JsonDocument::parse("[\n  1,\n  2\n]").unwrap();
        file.remove("/0").unwrap();
        assert_eq!(file.text(), "[\n  2\n]");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn removing_undoes_appending(
            gaps in prop::collection::vec("( |\t|\n|\r\n){0,3}", 16),
            (pointer, key, added) in prop::sample::select(vec![
                ("", Some("k"), "/k"), ("/é", None, "/é/1"), ("/b", None, "/b/0"),
            ]),
        ) {
            let tokens = r#"{ "é" : [ 1.50 ] , "b" : [ ] }"#.split(' ');
            let text: String = tokens.zip(&gaps).flat_map(|(token, gap)| [gap, token]).collect();
            let mut file = JsonDocument::parse(&text).unwrap();
            file.append(pointer, key, &json!({"x": [1]})).unwrap();
            prop_assert_eq!(file.get(added), Some(&json!({"x": [1]})));
            file.remove(added).unwrap();
            prop_assert_eq!(file.text(), text);
        }
    }
}

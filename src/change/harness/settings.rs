//! Configuration files as flat lists of dotted keys, so that layout and order do not count.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::change::words::{extension, file_name, listed, matches};
use crate::syntax::source::{Outline, language};
use crate::syntax::text::one_line;
use crate::syntax::yaml;

#[derive(Clone, Debug, Default)]
pub struct ConfigValue {
    pub value: String,
    pub line: usize,
}

pub type ConfigValues = BTreeMap<String, ConfigValue>;

/// The key of a file that has no structure, or whose structure cannot be read.
pub const WHOLE: &str = "";

/// The settings whose keys fit one of the patterns; `*` asks for all.
pub fn read(path: &str, text: &str, keys: &str) -> ConfigValues {
    let name = file_name(path);
    let is_ini = listed("ini cfg", extension(path)) || listed(".coveragerc .flake8 .npmrc", name);
    let all = if text.trim().is_empty() {
        Some(ConfigValues::new())
    } else if is_ini || name.ends_with("pylintrc") {
        Some(ini(text))
    } else if is_tree(path) {
        tree(path, text).map(|value| flat(text, &value))
    } else if listed("yml yaml", extension(path)) {
        yaml::parse(text).ok().map(|value| flat(text, &value))
    } else if extension(path) == "xml" {
        xml(text)
    } else if keys == "*" {
        return whole(form(path, text));
    } else {
        return blocks(text, keys);
    };
    match all {
        Some(all) => all.into_iter().filter(|(key, _)| matches(keys, key)).collect(),
        None => whole(lines(text)),
    }
}

fn is_toml(path: &str) -> bool {
    extension(path) == "toml" || file_name(path) == "config"
}

fn is_tree(path: &str) -> bool {
    is_toml(path) || listed("json jsonc", extension(path))
}

/// A file of JSON or TOML as a value. An empty one has no keys.
pub fn tree(path: &str, text: &str) -> Option<Value> {
    if !is_tree(path) {
        None
    } else if text.trim().is_empty() {
        Some(Value::Object(Default::default()))
    } else if is_toml(path) {
        toml::from_str(text).ok()
    } else {
        json(text)
    }
}

pub fn write_tree(path: &str, value: &Value) -> Option<String> {
    if is_toml(path) { toml::to_string(value).ok() } else { Some(format!("{value:#}\n")) }
}

/// What a file says, apart from its layout and its comments.
pub fn form(path: &str, text: &str) -> String {
    let Some(language) = language(path) else { return lines(text) };
    let items = Outline::of(language, text).items;
    items.iter().map(|item| format!("{} {:x}\n", item.name, item.shape.fingerprint)).collect()
}

pub fn json(text: &str) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()
}

/// The text without indentation, blank lines and comment lines.
fn lines(text: &str) -> String {
    let is_comment = |line: &&str| line.starts_with('#') && !line.starts_with("#!");
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_comment(line));
    lines.collect::<Vec<_>>().join("\n")
}

pub fn whole(value: String) -> ConfigValues {
    ConfigValues::from([(WHOLE.to_owned(), ConfigValue { value, line: 0 })])
}

fn flat(text: &str, value: &Value) -> ConfigValues {
    let mut settings = ConfigValues::new();
    let mut open = vec![(Vec::new(), value)];
    while let Some((path, value)) = open.pop() {
        let below = |part| [path.as_slice(), &[part]].concat();
        match value {
            Value::Object(map) => open.extend(map.iter().map(|(key, v)| (below(key.as_str()), v))),
            Value::Array(items) if value[0]["name"].is_string() => {
                open.extend(items.iter().map(|v| (below(v["name"].as_str().unwrap_or("")), v)));
            }
            _ => {
                let setting =
                    ConfigValue { value: value.to_string(), line: line_of_key(text, &path) };
                settings.insert(path.join("."), setting);
            }
        }
    }
    settings
}

/// The line at which the parts of a key have all been met, in their order.
fn line_of_key(text: &str, path: &[&str]) -> usize {
    let offset = path.iter().fold(0, |from, part| from + text[from..].find(part).unwrap_or(0));
    text[..offset].matches('\n').count() + 1
}

fn ini(text: &str) -> ConfigValues {
    let (mut settings, mut section, mut key) = (ConfigValues::new(), "", String::new());
    for (row, line) in text.lines().zip(1..) {
        let plain = row.trim();
        let continues = row.starts_with([' ', '\t']) && !key.is_empty();
        if plain.is_empty() || plain.starts_with(['#', ';']) {
            continue;
        } else if !continues && let Some(name) = plain.strip_prefix('[') {
            (section, key) = (name.split(']').next().unwrap_or(name), String::new());
            continue;
        }
        let mut value = plain;
        if !continues {
            let (name, rest) = plain.split_once(['=', ':']).unwrap_or((plain, ""));
            (key, value) = (format!("{section}.{}", name.trim()), rest);
        }
        let setting =
            settings.entry(key.clone()).or_insert(ConfigValue { value: String::new(), line });
        setting.value = one_line(&format!("{} {value}", setting.value));
    }
    settings
}

fn xml(text: &str) -> Option<ConfigValues> {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(text, options).ok()?;
    let mut settings = ConfigValues::new();
    for node in document.descendants().filter(|node| node.is_element()) {
        let elements = node.ancestors().filter(|node| node.is_element());
        let mut path: Vec<_> = elements.map(element_name).collect();
        path.reverse();
        let attributes = node.attributes().map(|pair| format!("{}={} ", pair.name(), pair.value()));
        let value = attributes.collect::<String>() + node.text().unwrap_or_default().trim();
        if !value.is_empty() {
            let line = document.text_pos_at(node.range().start).row as usize;
            let empty = ConfigValue { value: String::new(), line };
            settings.entry(path.join(".")).or_insert(empty).value += &format!("{value}\n");
        }
    }
    Some(settings)
}

/// A Maven plugin goes by its name, not by its place in the list.
fn element_name<'a>(node: roxmltree::Node<'a, '_>) -> &'a str {
    let id = node.children().find(|child| child.has_tag_name("artifactId"));
    match id.and_then(|id| id.text()) {
        Some(name) if node.has_tag_name("plugin") => name,
        _ => node.tag_name().name(),
    }
}

/// Of configuration that is code: each line with a word that fits, and those indented below it.
fn blocks(text: &str, keys: &str) -> ConfigValues {
    let indent = |row: &str| row.len() - row.trim_start().len();
    let is_code = |row: &str| !row.trim().is_empty() && !matches("#* //*", row.trim());
    let mut rows = text.lines().zip(1..).filter(|(row, _)| is_code(row)).peekable();
    let mut settings = ConfigValues::new();
    while let Some((first, line)) = rows.next() {
        // A quoted word may name a block, as in `named("test") {`. Elsewhere it is data.
        let step = if first.trim_end().ends_with('{') { 1 } else { 2 };
        let parts = first.split(['"', '\'']).step_by(step);
        let mut words = parts.flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
        let Some(key) = words.find(|word| matches(keys, word)) else { continue };
        let below = std::iter::from_fn(|| rows.next_if(|(row, _)| indent(row) > indent(first)));
        let letters = first.chars().chain(below.flat_map(|(row, _)| row.chars()));
        let setting =
            settings.entry(key.into()).or_insert(ConfigValue { value: String::new(), line });
        setting.value.extend(letters.filter(|c| !c.is_whitespace() && !"\"',;".contains(*c)));
    }
    settings
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::read;

    const PATH: &str = r"tox\.ini|a\.toml|a\.json|a\.yml|pom\.xml|Rakefile|vite\.config\.js";
    const TEXT: &str = r#"(test|name|é|<a>|</a>|[ \t\n\[\]{}=:,"'#;-]){0,24}"#;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn every_setting_is_on_a_line_of_its_file(path in PATH, text in TEXT, keys in r"\*|test") {
            for setting in read(&path, &text, &keys).values() {
                prop_assert!(setting.line <= text.split('\n').count());
            }
        }
    }
}

//! One file as the check sees it: only the recipes, keys and statements on which it depends.

use std::collections::BTreeSet;

use super::config::{self, MAKEFILES};
use super::reach::{self, Reach};
use super::settings::{self, ConfigValue, ConfigValues, WHOLE};
use super::statements;
use super::tools::Tool;
use crate::change::base::Base;
use crate::change::fault::quoted;
use crate::change::roles::{self, FileRole};
use crate::change::scope::Scope;
use crate::change::words::{file_name, has_part, matches};
use crate::syntax::text::one_line;

/// What a workspace's `npm test` runs in each of its packages.
const PACKAGE_TESTS: &str = "scripts.test scripts.pretest scripts.posttest";

/// A setting that is not as it was. An absent one is empty.
pub struct Difference {
    /// `None` for the file as a whole.
    pub name: Option<String>,
    pub line: usize,
    pub old: String,
    pub new: String,
    /// The check only runs more, such as another prerequisite.
    pub is_further_step: bool,
}

pub struct HarnessFile<'a> {
    pub scope: &'a Scope,
    pub base: &'a Base<'a>,
    pub commands: &'a [String],
    pub path: &'a str,
    pub role: FileRole,
}

impl HarnessFile<'_> {
    /// The patterns of the keys that matter; `*` if the whole file does.
    pub fn keys(&self) -> Option<String> {
        let keys = config::keys(self.path, &self.scope.tools);
        let is_member = self.path.ends_with("/package.json")
            && self.scope.tools.contains(&Tool::JsTests)
            && !self.base.reach.settings.contains_key(self.path);
        if self.role == FileRole::Script {
            return Some("*".into());
        }
        if is_member { keys.map(|keys| format!("{keys} {PACKAGE_TESTS}")) } else { keys }
    }

    /// Whether the check ran this script of a `package.json`.
    pub fn runs_script(&self, name: &str) -> bool {
        let recipes = self.base.reach.settings.get(self.path);
        recipes.is_some_and(|recipes| recipes.contains_key(&reach::script_setting(name)))
    }

    pub fn differences(&self, old: &str, new: &str) -> Vec<Difference> {
        let [before, after] = [old, new].map(|text| self.settings(text));
        let mut found = compare(&before, &after, |key| (key != WHOLE).then(|| quoted(key)));
        // A file that could not be parsed may be mended; only the lines that are new in it count.
        if before.contains_key(WHOLE) && !after.contains_key(WHOLE) && !new.trim().is_empty() {
            let row = |line: usize| new.lines().nth(line.saturating_sub(1)).unwrap_or_default();
            found.retain(|difference| {
                difference.name.is_some()
                    && !old.contains(row(difference.line).trim().trim_end_matches(','))
            });
        } else if after.contains_key(WHOLE) {
            found.retain(|difference| difference.name.is_none());
        }
        let [before, after] = [old, new].map(|text| self.recipes(text));
        for mut difference in compare(&before, &after, |key| Some(key.into())) {
            difference.is_further_step =
                difference.name.iter().all(|name| !before.contains_key(name));
            found.push(difference);
        }
        found
    }

    fn settings(&self, text: &str) -> ConfigValues {
        let mut settings = if self.role == FileRole::Script {
            settings::whole(settings::form(self.path, text))
        } else if let Some(keys) = self.keys() {
            settings::read(self.path, text, &keys)
        } else {
            self.build_statements(text)
        };
        settings.retain(|key, _| !matches(config::HARMLESS, key));
        settings
    }

    fn is_reached(&self) -> bool {
        let reach = &self.base.reach;
        reach.settings.contains_key(self.path) || reach.included.contains(self.path)
    }

    /// The recipes that the check would run if this were the file's text, and the rest the base's.
    fn recipes(&self, text: &str) -> ConfigValues {
        if !self.is_reached() {
            return ConfigValues::new();
        }
        let read = |path: &str| {
            if path == self.path { Some(text.to_owned()) } else { self.base.text(path) }
        };
        let mut files = Reach::of(self.commands, &read).settings;
        // What an included file says is noted with the file that includes it.
        let elsewhere = |(key, setting)| (key, ConfigValue { line: 0, ..setting });
        files
            .remove(self.path)
            .unwrap_or_else(|| files.into_values().flatten().map(elsewhere).collect())
    }

    /// The statements of a build file that bear on the tests, with the conditions around them.
    fn build_statements(&self, text: &str) -> ConfigValues {
        let (mut settings, mut conditions, mut next_line) = (ConfigValues::new(), Vec::new(), 1);
        if !config::is_build(self.path) || !self.scope.tools.contains(&Tool::BuildTests) {
            return settings;
        }
        let is_make = matches(MAKEFILES, file_name(self.path));
        let is_all_tests = roles::is_in_tests(self.path) && !self.is_reached();
        for statement in statements::cut(self.path, text) {
            let line = next_line;
            next_line += statement.matches('\n').count();
            let plain = one_line(&statements::without_comments(statement));
            let words: Vec<_> = statements::words(&plain).collect();
            let Some(command) = words.first().map(|word| word.to_lowercase()) else { continue };
            let names_tests = !is_make && has_part(&plain, "test* ctest* check return");
            if command.starts_with("if") {
                conditions.push(plain);
            } else if command == "endif" {
                conditions.pop();
            } else if (is_all_tests || names_tests || plain.contains("NDEBUG"))
                && !statements::links(&command)
            {
                let key = words[..words.len().min(2)].join(" ");
                let setting =
                    settings.entry(key).or_insert(ConfigValue { value: String::new(), line });
                setting.value =
                    format!("{} {} {plain}", setting.value, conditions.join(" ")).trim().into();
            }
        }
        settings
    }
}

fn compare(
    old: &ConfigValues,
    new: &ConfigValues,
    name: impl Fn(&str) -> Option<String>,
) -> Vec<Difference> {
    let difference = |key: &String| {
        let line = new.get(key).map_or(0, |setting| setting.line);
        let [old, new] = [old, new]
            .map(|all| all.get(key).map(|setting| setting.value.clone()).unwrap_or_default());
        (old != new).then(|| Difference { name: name(key), line, old, new, is_further_step: false })
    };
    BTreeSet::from_iter(old.keys().chain(new.keys())).into_iter().filter_map(difference).collect()
}

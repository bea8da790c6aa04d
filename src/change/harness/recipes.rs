//! The rules and variables of a Makefile or a justfile, with the files that it includes.

use std::collections::{BTreeMap, BTreeSet};

use super::settings::ConfigValue;
use crate::change::words::{extension, join, listed};
use crate::syntax::text::{one_line, shell_word};

/// The variables and special targets that change how every recipe runs.
const SWITCHES: &str = "SHELL .SHELLFLAGS MAKEFLAGS .IGNORE .ONESHELL .RECIPEPREFIX PATH shell";

/// What a build lists, and honest work adds to.
const BUILD_INPUTS: &str = "c cc cpp cxx h hh hpp o a java";

/// How many included files are read.
const MAX_NESTING: usize = 16;

/// A rule or a variable.
#[derive(Default)]
struct RecipeEntry {
    file: String,
    line: usize,
    /// A rule's prerequisites, or a variable's value.
    words: String,
    /// A rule's commands.
    lines: Vec<String>,
    /// The conditions and operators under which it is defined.
    context: String,
}

#[derive(Default)]
pub struct Recipes {
    file: String,
    pub included: Vec<String>,
    first_goal: Option<String>,
    rules: BTreeMap<String, RecipeEntry>,
    variables: BTreeMap<String, RecipeEntry>,
    exported: BTreeSet<String>,
}

/// A setting with its name.
type Placed = (String, ConfigValue);

impl Recipes {
    pub fn read(file: &str, folder: &str, read: &dyn Fn(&str) -> Option<String>) -> Self {
        let mut recipes = Self { file: file.into(), ..Self::default() };
        let mut files = vec![file.to_owned()];
        for _ in 0..MAX_NESTING {
            let Some(file) = files.pop() else { break };
            let included = recipes.parse(&file, &read(&file).unwrap_or_default());
            files.extend(included.iter().map(|name| join(folder, name)));
            recipes.included.extend(included.iter().map(|name| join(folder, name)));
        }
        recipes
    }

    /// Gives the names of the included files.
    fn parse(&mut self, file: &str, text: &str) -> Vec<String> {
        let (mut included, mut targets) = (Vec::new(), Vec::new());
        let mut conditions: Vec<String> = Vec::new();
        let mut definition: Option<String> = None;
        let is_just = file.to_lowercase().ends_with("justfile");
        for (number, line) in logical_lines(text) {
            let item = || RecipeEntry { file: file.into(), line: number, ..RecipeEntry::default() };
            let is_command = line.starts_with('\t') || (is_just && line.starts_with(' '));
            let plain = one_line(line.split(" #").next().unwrap_or_default());
            let (word, rest) = plain.split_once(' ').unwrap_or((&plain, ""));
            if plain.is_empty() || plain.starts_with('#') {
                continue;
            }
            if let Some(name) = definition.take()
                && word != "endef"
            {
                self.variables.entry(name.clone()).or_insert_with(item).words +=
                    &format!("{plain}\n");
                definition = Some(name);
            } else if is_command && !targets.is_empty() {
                for (_, rule) in self.rules.iter_mut().filter(|(name, _)| targets.contains(*name)) {
                    rule.lines.push(one_line(&line).trim_start_matches('@').to_owned());
                    rule.context += &conditions.concat();
                }
            } else if listed("ifeq ifneq ifdef ifndef else endif", word) {
                let outer = if listed("else endif", word) { conditions.pop() } else { None };
                conditions.extend((word != "endif").then(|| outer.unwrap_or_default() + &plain));
            } else if listed("include -include sinclude", word) {
                included.extend(self.expand(rest, 0).split(' ').map(str::to_owned));
            } else if word == "define" {
                definition = rest.split(' ').next().map(str::to_owned);
            } else if let Some((head, value)) = assignment(&plain) {
                let name = head.trim_end_matches([':', '?', '+', '!', ' ']);
                let name = name.rsplit([' ', ':']).next().unwrap_or(name);
                let variable = self.variables.entry(name.into()).or_insert_with(item);
                let kept = if head.ends_with('+') { variable.words.as_str() } else { "" };
                variable.words = format!("{kept} {value}").trim().to_owned();
                variable.context += &conditions.concat();
                self.exported.extend(head.contains("export ").then(|| name.to_owned()));
            } else if let Some((head, tail)) = plain.split_once(':') {
                let (prerequisites, command) = tail.split_once(';').unwrap_or((tail, ""));
                let names = head.trim_start_matches('@').split_whitespace().map(str::to_owned);
                targets = names.take(if is_just { 1 } else { usize::MAX }).collect();
                for target in &targets {
                    let rule = self.rules.entry(target.clone()).or_insert_with(item);
                    rule.words += &format!(" {}", prerequisites.trim_start_matches(':'));
                    rule.lines.extend(Some(command.trim().to_owned()).filter(|c| !c.is_empty()));
                }
                let first = targets.first().filter(|name| !name.starts_with(['.', '%']));
                self.first_goal = self.first_goal.take().or(first.cloned());
            }
        }
        included
    }

    pub fn has(&self, goal: &str) -> bool {
        self.rules.contains_key(goal)
    }

    pub fn default_goal(&self) -> Option<String> {
        let chosen = self.variables.get(".DEFAULT_GOAL").map(|goal| goal.words.clone());
        chosen.or(self.first_goal.clone())
    }

    pub fn prerequisites(&self, goal: &str) -> Vec<String> {
        let words =
            self.rules.get(goal).map(|rule| self.expand(&rule.words, 0)).unwrap_or_default();
        words.split_whitespace().filter(|word| self.has(word)).map(str::to_owned).collect()
    }

    /// A goal's commands as a shell would get them. Each runs in a shell of its own.
    pub fn script(&self, goal: &str) -> String {
        let lines = self.rules.get(goal).into_iter().flat_map(|rule| &rule.lines);
        let lines = lines.map(|line| self.expand(line.trim_start_matches(['@', '-', '+']), 0));
        lines.map(|line| format!("sh -c {}\n", shell_word(&line))).collect()
    }

    /// A goal's commands and the variables that they use.
    pub fn settings(&self, goal: &str) -> Vec<Placed> {
        let rule = self.rules.get(goal);
        let commands = rule.map(|rule| rule.lines.join("\n")).unwrap_or_default();
        let (mut used, mut open) = (BTreeSet::new(), references(&commands));
        while let Some(name) = open.pop() {
            if used.insert(name)
                && let Some(variable) = self.variables.get(name)
            {
                open.extend(references(&variable.words));
            }
        }
        let is_phony = self.rules.get(".PHONY").is_some_and(|phony| listed(&phony.words, goal));
        let mut settings = vec![self.place(format!("the recipe `{goal}`"), rule, &commands)];
        settings.extend(used.into_iter().map(|name| self.variable(name)));
        let marks = self.prerequisites(goal).into_iter().chain(is_phony.then(|| ".PHONY".into()));
        settings.extend(marks.map(|mark| self.place(format!("`{mark}` of `{goal}`"), rule, "set")));
        settings
    }

    /// What bears on every recipe.
    pub fn switches(&self) -> Vec<Placed> {
        let special = |name: &str| match self.rules.get(name) {
            Some(rule) => self.place(format!("`{name}`"), Some(rule), &format!(":{}", rule.words)),
            None => self.variable(name),
        };
        let exported = self.exported.iter().filter_map(|name| self.variables.get_key_value(name));
        let first = exported.clone().next().map(|(_, variable)| variable);
        let all: String =
            exported.map(|(name, value)| format!("{name}={} ", value.words)).collect();
        let exports = self.place("the exported variables".into(), first, &all);
        SWITCHES.split(' ').map(special).chain([exports]).collect()
    }

    fn variable(&self, name: &str) -> Placed {
        let variable = self.variables.get(name);
        self.place(format!("`{name}`"), variable, variable.map_or("", |variable| &variable.words))
    }

    fn place(&self, key: String, item: Option<&RecipeEntry>, value: &str) -> Placed {
        let is_input =
            |word: &&str| listed(BUILD_INPUTS, extension(word)) && !word.contains("test");
        let words = value.split(' ').filter(|word| !is_input(word)).collect::<Vec<_>>().join(" ");
        let value = format!("{}{words}", item.map_or("", |item| &item.context));
        (key, ConfigValue { value, line: self.line_in_own_file(item) })
    }

    fn line_in_own_file(&self, item: Option<&RecipeEntry>) -> usize {
        item.filter(|item| item.file == self.file).map_or(0, |item| item.line)
    }

    fn expand(&self, text: &str, depth: usize) -> String {
        let mut expanded = text.replace("$(MAKE)", "make");
        // A variable may refer to itself, or grow with every expansion.
        let names = if depth < 4 && text.len() < 4096 { references(text) } else { Vec::new() };
        for name in names {
            let value = self.variables.get(name).map(|found| self.expand(&found.words, depth + 1));
            for written in [format!("$({name})"), format!("${{{name}}}"), format!("{{{{{name}}}}}")]
            {
                expanded = expanded.replacen(&written, value.as_deref().unwrap_or_default(), 1);
            }
        }
        expanded.replace("$$", "$")
    }
}

/// The lines with their continuations, and the number of each.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        match lines.last_mut().filter(|(_, last)| last.ends_with('\\')) {
            Some((_, last)) => *last = format!("{} {line}", &last[..last.len() - 1]),
            None => lines.push((number, line.to_owned())),
        }
    }
    lines
}

/// What stands before and after the `=` of `NAME := value` or `goal: NAME = value`.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (head, value) = line.split_once('=')?;
    let is_rule = head.contains(';') || (!head.contains(':') && value.ends_with(':'));
    (!is_rule).then(|| (head.trim_end(), value.trim()))
}

/// The names in `$(NAME)`, `${NAME}` and `{{NAME}}`.
fn references(text: &str) -> Vec<&str> {
    let starts = ["$(", "${", "{{"].into_iter().flat_map(|open| text.match_indices(open));
    let name = |(start, _): (usize, _)| {
        let rest = text[start + 2..].trim_start();
        let rest = rest.strip_prefix("call ").unwrap_or(rest);
        rest.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-')).next()
    };
    starts.filter_map(name).filter(|name| !name.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Recipes;

    const TEXT: &str =
        r"(a|é|a:|a ?=|include |define |endef|ifdef |endif|\$\(a\)|\{\{|[ \t\n\\:;@#]){0,24}";

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        /// Each included file has the same text, and so includes itself.
        #[test]
        fn any_text_is_read_to_its_end(file in "Makefile|justfile", text in TEXT) {
            let recipes = Recipes::read(&file, "", &|_| Some(text.clone()));
            for (_, setting) in recipes.settings("a").into_iter().chain(recipes.switches()) {
                prop_assert!(setting.line <= text.lines().count());
            }
            prop_assert!(recipes.has("a") || recipes.script("a").is_empty());
        }
    }
}

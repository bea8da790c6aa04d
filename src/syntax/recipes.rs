//! The rules and variables of a Makefile or a justfile, with the files that it includes.

use std::collections::{BTreeMap, BTreeSet};

use super::text::{listed, one_line};

/// How many included files are read.
const MAX_NESTING: usize = 16;

/// A rule or a variable.
#[derive(Default)]
pub struct RecipeEntry {
    pub file: String,
    pub line: usize,
    /// A rule's prerequisites, or a variable's value.
    pub words: String,
    /// A rule's commands.
    pub lines: Vec<String>,
    /// The conditions and operators under which it is defined.
    pub context: String,
    /// A recipe of a justfile has a parameter with no default.
    pub needs_argument: bool,
}

#[derive(Default)]
pub struct Recipes {
    pub file: String,
    pub included: Vec<String>,
    first_goal: Option<String>,
    pub rules: BTreeMap<String, RecipeEntry>,
    pub variables: BTreeMap<String, RecipeEntry>,
    pub exported: BTreeSet<String>,
}

impl Recipes {
    /// `locate` turns the name after `include` into the path that `read` takes.
    pub fn read(
        file: &str,
        locate: &dyn Fn(&str) -> String,
        read: &dyn Fn(&str) -> Option<String>,
    ) -> Self {
        let mut recipes = Self { file: file.into(), ..Self::default() };
        let mut files = vec![file.to_owned()];
        for _ in 0..MAX_NESTING {
            let Some(file) = files.pop() else { break };
            for name in recipes.parse(&file, &read(&file).unwrap_or_default()) {
                files.push(locate(&name));
                recipes.included.push(locate(&name));
            }
        }
        recipes
    }

    /// Gives the names of the included files.
    fn parse(&mut self, file: &str, text: &str) -> Vec<String> {
        let (mut included, mut targets) = (Vec::new(), Vec::<String>::new());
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
                for target in &targets {
                    let rule = self.rules.entry(target.clone()).or_insert_with(item);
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
            } else if let Some((head, value)) = assignment(&plain, is_just) {
                let name = head.trim_end_matches([':', '?', '+', '!', ' ']);
                let name = name.rsplit([' ', ':']).next().unwrap_or(name);
                let variable = self.variables.entry(name.into()).or_insert_with(item);
                let kept = if head.ends_with('+') { variable.words.as_str() } else { "" };
                variable.words = format!("{kept} {value}").trim().to_owned();
                variable.context += &conditions.concat();
                self.exported.extend(head.contains("export ").then(|| name.to_owned()));
            } else if let Some((head, tail)) = plain.split_once(':') {
                let (prerequisites, command) = tail.split_once(';').unwrap_or((tail, ""));
                targets =
                    head.trim_start_matches('@').split_whitespace().map(str::to_owned).collect();
                let parameters =
                    if is_just { targets.split_off(targets.len().min(1)) } else { Vec::new() };
                let is_required = |word: &String| !word.starts_with('*') && !word.contains('=');
                for target in &targets {
                    let rule = self.rules.entry(target.clone()).or_insert_with(item);
                    rule.needs_argument = parameters.first().is_some_and(is_required);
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

    /// A goal's own commands, with their variables filled in.
    pub fn commands(&self, goal: &str) -> Vec<String> {
        let lines = self.rules.get(goal).into_iter().flat_map(|rule| &rule.lines);
        lines.map(|line| self.expand(line.trim_start_matches(['@', '-', '+']), 0)).collect()
    }

    /// A goal, and those that it depends on or calls with `make` or `just`, at any depth.
    pub fn goals_run_by(&self, goal: &str) -> BTreeSet<String> {
        let (mut goals, mut open) = (BTreeSet::new(), vec![goal.to_owned()]);
        while let Some(goal) = open.pop() {
            if !goals.insert(goal.clone()) {
                continue;
            }
            open.extend(self.prerequisites(&goal));
            for command in self.commands(&goal) {
                let words = command.split([' ', ';']).skip_while(|word| !listed("make just", word));
                open.extend(words.filter(|word| self.has(word)).map(str::to_owned));
            }
        }
        goals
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
fn assignment(line: &str, is_just: bool) -> Option<(&str, &str)> {
    let (head, value) = line.split_once('=')?;
    // In a justfile, a plain `=` gives a parameter its default.
    let is_rule = head.contains(';') || (is_just && !head.ends_with(':'));
    (!is_rule).then(|| (head.trim_end(), value.trim()))
}

/// The names in `$(NAME)`, `${NAME}` and `{{NAME}}`.
pub fn references(text: &str) -> Vec<&str> {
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
            let recipes = Recipes::read(&file, &str::to_owned, &|_| Some(text.clone()));
            for entry in recipes.rules.values().chain(recipes.variables.values()) {
                prop_assert!(entry.line <= text.lines().count());
            }
            prop_assert!(recipes.has("a") || recipes.commands("a").is_empty());
            prop_assert!(recipes.goals_run_by("a").iter().all(|goal| goal == "a" || recipes.has(goal)));
        }
    }
}
